"""Training an adapter with the frozen weights' products in int8, forwards and backwards, on a CPU that lacks bf16."""

from typing import Any

import torch
from torch import Tensor

from parlai_internal.nn.kernels import Product, in_bytes, int8_product
from parlai_internal.nn.rotation import in_blocks, largest_factor

_ROTATED_TOGETHER = 64
# Rounding makes several passes, over as many numbers as stay in a core's cache.
_ROUNDED_AT_ONCE = 2**17


def _product(weight: Tensor, bias: Tensor | None) -> Product:
    """The same rotation of both sides changes nothing but the rounding."""
    block = largest_factor(weight.shape[1], _ROTATED_TOGETHER)
    rows = max(1, _ROUNDED_AT_ONCE // weight.shape[1])

    def rounding(x: Tensor) -> tuple[Tensor, Tensor]:
        wholes, steps = zip(*(in_bytes(in_blocks(part, block)) for part in x.split(rows)), strict=True)
        return torch.cat(wholes), torch.cat(steps)

    return int8_product(in_blocks(weight, block), bias, rounding)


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
    forwards, backwards = _product(weight.contiguous(), bias), _product(weight.T.contiguous(), None)
    return lambda x: _Linear.apply(x, forwards, backwards)
