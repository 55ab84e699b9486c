"""Sequences that begin alike, laid out so that a decoder reads what they share once.

Each token of a tree attends to its ancestors alone, so it computes exactly what it would in its own sequence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from parlai_internal.zoo.tokenizers import Tokens

# Branches grow a tree to this many tokens, or to this many times a sequence's length. That bounds a pass's memory.
_LARGEST, _LARGEST_GROWTH = 2560, 1.25


@dataclass
class Tree:
    """`paths` has, for each sequence by its number, the place in `tokens` of each of its own."""

    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    paths: dict[int, list[int]] = field(default_factory=dict)

    @property
    def has_branches(self) -> bool:
        return self.positions[-1] != len(self.positions) - 1

    def visible(self, width: int, device: torch.device | None = None) -> Tensor:
        """[width, width]: what each token attends to. Padding sees only itself."""
        # Tokens stand in depth-first order, so each one's descendants follow it, up to the end of its last path.
        last = np.arange(width)
        for path in self.paths.values():
            last[path] = path[-1]
        places = torch.arange(width, device=device)
        return (places <= places[:, None]) & (places[:, None] <= torch.from_numpy(last).to(device))


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def plant(sequences: Sequence[Tokens], *, may_branch: bool) -> list[Tree]:
    """A sequence joins a tree if a third of it is there already: attention costs the square of a tree's size."""
    trees: list[Tree] = []
    before: Tokens = ()
    path: list[int] = []
    for number in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[number]
        shared = shared_length(before, sequence)
        extends = bool(before) and shared == len(before)
        size = len(trees[-1].tokens) + len(sequence) - shared if trees else 0
        fits = size <= max(_LARGEST, _LARGEST_GROWTH * len(sequence))
        if not (extends or (may_branch and fits and 3 * shared >= len(sequence))):
            trees.append(Tree())
            shared = 0
        tree = trees[-1]
        path = [*path[:shared], *range(len(tree.tokens), len(tree.tokens) + len(sequence) - shared)]
        tree.tokens += sequence[shared:]
        tree.positions += range(shared, len(sequence))
        tree.paths[number], before = path, sequence
    return trees
