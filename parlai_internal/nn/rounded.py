"""Training an adapter with the frozen weights' products in int8, forwards and backwards, on a CPU that lacks bf16."""

from typing import Any

import torch
from torch import Tensor

from parlai_internal.nn.kernels import Product, int8_product
from parlai_internal.nn.rotation import in_blocks, largest_factor

_ROTATED_TOGETHER = 64


def _product(weight: Tensor, bias: Tensor | None) -> Product:
    """The same rotation of both sides changes nothing but the rounding."""
    block = largest_factor(weight.shape[1], _ROTATED_TOGETHER)
    product = int8_product(in_blocks(weight, block), bias)
    return lambda x: product(in_blocks(x, block))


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
