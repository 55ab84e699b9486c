"""Sequences laid end to end, so that no layer but attention ever sees padding."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from parlai_internal.nn.kernels import kernels_in_use

# oneDNN, which also runs the CPU's bf16, compiles and keeps a kernel for each shape, so shapes must repeat.
_ROUND_ROWS = 32


def with_filler(rows: Tensor) -> Tensor:
    """[N, D] with zero rows added where the precision asks for round sizes."""
    extra = -len(rows) % _ROUND_ROWS if kernels_in_use() or torch.is_autocast_enabled("cpu") else 0
    return F.pad(rows, (0, 0, 0, extra)) if extra else rows


class Buckets(NamedTuple):
    """Sequences of about one length padded together. `spread` and `collect` index into and out of them."""

    masks: list[Tensor]
    spread: Tensor
    collect: Tensor


class Packing:
    """Where each token of [N, ...] stands in its sequence. Every sequence has at least one token."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.size = sum(lengths)
        self._lengths = torch.tensor(lengths, device=device)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self.rows = torch.repeat_interleave(self._lengths, output_size=self.size)
        self.positions = torch.arange(self.size, device=device) - self._starts[self.rows]
        self._slots, self.mask = self._grid(slice(None), max(lengths))

    def _grid(self, rows: slice | list[int], width: int) -> tuple[Tensor, Tensor]:
        columns = torch.arange(width, device=self._lengths.device)
        mask = columns < self._lengths[rows, None]
        return (self._starts[rows, None] + columns) * mask, mask

    def pad(self, packed: Tensor) -> Tensor:
        """[N, D] -> [B, L, D]. What stands where `mask` is false is arbitrary."""
        return packed.index_select(0, self._slots.flatten()).unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.rows * self.mask.shape[1] + self.positions)

    def max_pool(self, packed: Tensor) -> Tensor:
        return self.pad(packed).masked_fill(~self.mask[..., None], -torch.inf).max(1).values

    def sum(self, packed: Tensor) -> Tensor:
        return packed.new_zeros(len(self.lengths), *packed.shape[1:]).index_add(0, self.rows, packed)

    def preceding(self, tokens: Tensor, count: int) -> Tensor:
        """[N] -> [N, count]: the tokens before each, nearest first, with -1 before its sequence's start."""
        back = torch.arange(1, count + 1, device=tokens.device)
        places = torch.arange(self.size, device=tokens.device)[:, None] - back
        return tokens[places.clamp(min=0)].masked_fill(self.positions[:, None] < back, -1)

    @cached_property
    def buckets(self) -> Buckets:
        def width(row: int) -> int:
            step = 16 if self.lengths[row] <= 64 else 32
            return -(-self.lengths[row] // step) * step

        by_width = groupby(sorted(range(len(self.lengths)), key=width), key=width)
        slots, masks = zip(*(self._grid(list(rows), size) for size, rows in by_width), strict=True)
        spread = torch.cat([grid.flatten() for grid in slots])
        real = torch.cat([mask.flatten() for mask in masks]).nonzero()[:, 0]
        return Buckets(list(masks), spread, real[spread[real].argsort()])


def pack(sequences: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Packing]:
    tokens = torch.tensor([token for sequence in sequences for token in sequence], device=device)
    return tokens, Packing([len(sequence) for sequence in sequences], device)
