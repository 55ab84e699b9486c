"""The keys and values of an encoder-decoder's replies in the making, written in place."""

from torch import Tensor

_FIRST_CAPACITY = 32


class ReplyCache:
    """`layers` is [layers, keys and values, hypotheses, heads, capacity, D], of which `length` places are in use."""

    def __init__(self, like: Tensor, layers: int, hypotheses: int, heads: int, head_size: int) -> None:
        self.layers, self.length = like.new_empty(layers, 2, hypotheses, heads, _FIRST_CAPACITY, head_size), 0

    def lengthen(self) -> None:
        """By one place, which is yet to be written."""
        if self.length == self.layers.shape[4]:
            self._replace(self.layers, 2 * self.length)
        self.length += 1

    def follow(self, parents: Tensor) -> None:
        used = self.layers[..., : self.length, :]
        if len(parents) != used.shape[2]:
            self._replace(used[:, :, parents], self.layers.shape[4])
        elif moved := [row for row, parent in enumerate(parents.tolist()) if row != parent]:
            used[:, :, moved] = used[:, :, parents[moved]]

    def _replace(self, used: Tensor, capacity: int) -> None:
        self.layers = used.new_empty(*used.shape[:4], capacity, used.shape[5])
        self.layers[..., : self.length, :] = used
