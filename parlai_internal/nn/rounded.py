"""Training an adapter with the frozen weights' products in int8, forwards and backwards, on a CPU that lacks bf16."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from parlai_internal.nn.kernels import Product, in_bytes, int8_product
from parlai_internal.nn.rotation import in_blocks, largest_factor

_ROTATED_TOGETHER = 64
# Rounding makes several passes, over as many numbers as stay in a core's cache.
_ROUNDED_AT_ONCE = 2**17
_latest = WeakIdKeyDictionary()


def _rotated(x: Tensor) -> Tensor:
    """The same rotation of both sides of a product changes nothing but the rounding."""
    return in_blocks(x, largest_factor(x.shape[1], _ROTATED_TOGETHER))


def _rounded(x: Tensor) -> tuple[Tensor, Tensor]:
    """Queries, keys and values read one input in turn, so the latest is kept."""
    version, rounded = _latest.get(x, (None, None))
    if version != x._version:
        parts = x.split(max(1, _ROUNDED_AT_ONCE // x.shape[1]))
        rounded = tuple(map(torch.cat, zip(*(in_bytes(_rotated(part)) for part in parts), strict=True)))
        _latest.clear()
        _latest[x] = x._version, rounded
    return rounded


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, forwards: Product, backwards: Product) -> Tensor:
        context.backwards = backwards
        return forwards(x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.backwards(gradients[0].contiguous()), None, None


def rounded_linear(weight: Tensor, bias: Tensor | None) -> Product:
    """On [N, D], with a gradient for the input alone."""
    forwards = int8_product(_rotated(weight.contiguous()), bias, _rounded)
    backwards = int8_product(_rotated(weight.T.contiguous()), None, _rounded)
    return lambda x: _Linear.apply(x, forwards, backwards)
