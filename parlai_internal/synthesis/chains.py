"""Stage 3: the events divided among the splits, and chains of five within each."""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import networkx as nx

from parlai_internal.conversations.corpus import SPLITS

LENGTH = 5
_SHARES = dict(zip(SPLITS, (0.8, 0.1, 0.1), strict=True))
# Training comes first, and the first three episodes give each split one.
_ROUND = ("train", "valid", "test", *["train"] * 7)
_FAILED_WALKS = 2000
_SMALL_GROUP = 50

Edges = Mapping[int, Sequence[int]]
Chain = tuple[int, ...]


def walks(edges: Edges, events: set[int], chance: random.Random) -> Iterator[Chain]:
    """Random paths within `events`, no two sharing four. It ends when walk after walk finds no new one."""
    onward = {one: [other for other in edges[one] if other in events] for one in sorted(events)}
    starts, failures = [one for one, others in onward.items() if others], 0
    used: set[Chain] = set()
    while starts and failures < _FAILED_WALKS + 20 * len(starts):
        path = [chance.choice(starts)]
        while len(path) < LENGTH and (steps := [other for other in onward[path[-1]] if other not in path]):
            path.append(chance.choice(steps))
        fours = set(combinations(sorted(path), LENGTH - 1))
        failures += 1
        if len(path) == LENGTH and used.isdisjoint(fours):
            used |= fours
            failures = 0
            yield tuple(path)


def divide(edges: Edges, seed: int) -> dict[str, set[int]]:
    """Linked events stay together: dealt one by one, a tenth of them would hold almost no chain."""
    graph = nx.Graph(dict(edges))
    groups: list[set[int]] = []
    for component in nx.connected_components(graph):
        is_small = len(component) <= max(_SMALL_GROUP, len(graph) // 10)
        groups += [component] if is_small else nx.community.louvain_communities(graph.subgraph(component), seed=seed)
    chance = random.Random(seed)
    groups = [one for one in sorted(groups, key=min) if len(one) >= LENGTH and next(walks(edges, one, chance), None)]
    chance.shuffle(groups)
    splits: dict[str, set[int]] = {split: set() for split in SPLITS}
    for group in sorted(groups, key=len, reverse=True):
        splits[min(SPLITS, key=lambda split: len(splits[split]) / _SHARES[split])] |= group
    return splits


def sample_chains(edges: Edges, count: int, seed: int) -> list[tuple[str, Chain]]:
    """Up to `count`, each with its split. A larger count begins with the same ones."""
    sources = {
        split: walks(edges, events, random.Random(f"{seed}{split}")) for split, events in divide(edges, seed).items()
    }
    chains: list[tuple[str, Chain]] = []
    while len(chains) < count:
        found = [(split, chain) for split in _ROUND if (chain := next(sources[split], None))]
        if not found:
            break
        chains += found
    return chains[:count]
