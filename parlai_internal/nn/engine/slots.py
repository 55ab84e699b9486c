"""Keys and values of the sequences last read, so that what a new one shares with them is not read again.

The engine works on neighbouring slots, in place. So sequences are moved, and only where they differ.
"""

from collections.abc import Sequence
from itertools import count

import torch
from torch import Tensor

from parlai_internal.nn.heap import release_free_memory
from parlai_internal.nn.trees import shared_length
from parlai_internal.zoo.tokenizers import Tokens

_ROUND_CAPACITY = 128
_MOST_SLOTS = 64


def _capacity(length: int) -> int:
    return -(-length // _ROUND_CAPACITY) * _ROUND_CAPACITY


class Slots:
    """`layers` are [keys and values, slots, heads, capacity, D]. Together, the slots hold at most `room` tokens."""

    def __init__(self, layers: int, heads: int, head_size: int, room: int) -> None:
        self.layers: list[Tensor] = [torch.empty(2, 0, heads, 0, head_size)] * layers
        self.tokens: list[list[int]] = []
        self._room, self._clock = room, count(1)
        self._last_used: list[int] = []

    def most(self, length: int) -> int:
        """How many sequences of that length fit."""
        return min(self._room // _capacity(length), _MOST_SLOTS)

    def reserve(self, slots: int, length: int) -> None:
        """Past `room` if it must. What was used last is kept."""
        _, present, heads, capacity, size = self.layers[0].shape
        can_shrink = present * capacity > self._room and slots <= self.most(length)
        if slots <= present and length <= capacity and not can_shrink:
            return
        capacity, slots = _capacity(length), max(slots, self.most(length))
        kept = sorted(range(present), key=lambda slot: -self._last_used[slot])[:slots]
        self.tokens = [self.tokens[slot][:capacity] for slot in kept] + [[] for _ in range(slots - len(kept))]
        self._last_used = [self._last_used[slot] for slot in kept] + [0] * (slots - len(kept))
        for number, old in enumerate(self.layers):
            self.layers[number] = new = old.new_empty(2, slots, heads, capacity, size)
            for slot, (source, tokens) in enumerate(zip(kept, self.tokens, strict=False)):
                new[:, slot, :, : len(tokens)] = old[:, source, :, : len(tokens)]
        del old
        release_free_memory()

    def forget(self) -> None:
        self.tokens, self._last_used = [], []
        self.layers = [layer.new_empty(2, 0, layer.shape[2], 0, layer.shape[4]) for layer in self.layers]

    def best_for(self, sequence: Tokens, among: Sequence[int]) -> int:
        """The slot that it goes on from, or else the one that has been idle longest."""
        nearest = self._nearest(sequence, among)
        goes_on = 2 * shared_length(self.tokens[nearest], sequence) > len(self.tokens[nearest])
        return nearest if goes_on else min(among, key=self._last_used.__getitem__)

    def _nearest(self, sequence: Sequence[int], among: Sequence[int]) -> int:
        return max(among, key=lambda slot: shared_length(self.tokens[slot], sequence))

    def place(self, sequence: Tokens, slot: int, taken: range) -> None:
        """Leaves in `slot` as much of its beginning as any slot holds. Those `taken` are not disturbed."""
        everyone = range(len(self.tokens))
        self._swap(slot, self.best_for(sequence, [one for one in everyone if one not in taken]))
        source = self._nearest(sequence, [slot, *everyone])
        self._copy(source, slot, shared_length(self.tokens[source], sequence))
        self._last_used[slot] = next(self._clock)

    def follow(self, sources: Sequence[int], first: int) -> list[int]:
        """A slot for each of `sources`, with its content. Together they are a run that begins at `first`."""
        run = range(first, first + len(sources))
        free = [slot for slot in run if slot not in sources]
        homes: dict[int, int] = {}
        slots = []
        for source in sources:
            if source not in homes and source in run:
                slot = source
            else:
                free.remove(slot := self._nearest(self.tokens[homes.get(source, source)], free))
                if source in homes:
                    self._copy(homes[source], slot, len(self.tokens[homes[source]]))
                else:
                    self._swap(source, slot)
            homes.setdefault(source, slot)
            slots.append(slot)
        return slots

    def _copy(self, source: int, slot: int, length: int) -> None:
        if (start := shared_length(self.tokens[source], self.tokens[slot])) < length:
            for layer in self.layers:
                layer[:, slot, :, start:length] = layer[:, source, :, start:length]
        self.tokens[slot] = self.tokens[source][:length]

    def _swap(self, one: int, other: int) -> None:
        start = shared_length(self.tokens[one], self.tokens[other])
        own, others = (slice(start, len(self.tokens[slot])) for slot in (one, other))
        for layer in self.layers if one != other else ():
            held = layer[:, one, :, own].clone()
            layer[:, one, :, others] = layer[:, other, :, others]
            layer[:, other, :, own] = held
        self.tokens[one], self.tokens[other] = self.tokens[other], self.tokens[one]
        self._last_used[one], self._last_used[other] = self._last_used[other], self._last_used[one]
