"""Encode each distinct piece of the past once a batch and, outside training, once for good."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

Key = TypeVar("Key", bound=Hashable)


class VectorCache(Generic[Key]):
    """Keeps the `capacity` vectors last used. Its owner clears it whenever the weights may change."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._vectors: OrderedDict[Key, Tensor] = OrderedDict()

    def __contains__(self, key: Key) -> bool:
        return key in self._vectors

    def clear(self) -> None:
        self._vectors.clear()

    def add(self, keys: Sequence[Key], vectors: Tensor) -> None:
        """The next call of `vectors` makes room for them."""
        self._vectors.update(zip(keys, map(torch.clone, vectors), strict=True))

    def vectors(self, keys: Sequence[Key], encode: Callable[[list[Key]], Tensor]) -> Tensor:
        """[keys, D]. Where gradients are wanted, nothing is taken from the cache or put in it."""
        if torch.is_grad_enabled():
            return once_each(keys, encode)
        if new := [key for key in dict.fromkeys(keys) if key not in self._vectors]:
            self.add(new, encode(new))
        for key in keys:
            self._vectors.move_to_end(key)
        found = torch.stack([self._vectors[key] for key in keys])
        while len(self._vectors) > self._capacity:
            self._vectors.popitem(last=False)
        return found


def once_each(keys: Sequence[Key], encode: Callable[[list[Key]], Tensor]) -> Tensor:
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return encode(list(places))[[places[key] for key in keys]]
