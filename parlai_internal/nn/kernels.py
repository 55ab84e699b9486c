"""Matrix products for inference on x86 CPUs, on weights laid out once for oneDNN, in fp32 or int8."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

from parlai_internal.nn.rotation import block_size, in_blocks

Product = Callable[[Tensor], Tensor]
Engine = TypeVar("Engine")

_in_use: ContextVar["Kernels | None"] = ContextVar("kernels", default=None)
ZERO_POINT, LARGEST = 128, 127
_in_bf16 = WeakIdKeyDictionary()


@cache
def has_fp32_kernels() -> bool:
    return torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


@cache
def has_int8_kernels() -> bool:
    return has_fp32_kernels() and torch.cpu._is_avx2_supported()


@cache
def has_bf16_kernels() -> bool:
    """Elsewhere bf16 is emulated, several times slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


def kernels_in_use() -> bool:
    return _in_use.get() is not None


def copies_weights() -> bool:
    return (kernels := _in_use.get()) is not None and kernels.copies_weights


def int8_kernels() -> "Kernels | None":
    """Those in use, if they are in int8."""
    kernels = _in_use.get()
    return kernels if kernels and kernels.is_int8 else None


def for_autocast(weight: Tensor) -> Tensor:
    """Autocast converts a frozen weight again at every use, which takes a CPU a fifth of a training step."""
    # A whole copy would undo sharding.
    if weight.requires_grad or not torch.is_autocast_enabled("cpu") or torch.distributed.is_initialized():
        return weight
    version, converted = _in_bf16.get(weight, (None, weight))
    if version != weight._version:
        version, converted = _in_bf16[weight] = weight._version, weight.detach().bfloat16()
    return converted


def linear_in_place(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """On a few rows oneDNN is faster than torch's default, even on weights as they lie."""
    if kernels_in_use() and weight.is_contiguous():
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return F.linear(x, weight, bias)


def project(x: Tensor, layer: nn.Module) -> Tensor:
    """A linear layer, or an embedding as the output layer, on [N, D]."""
    kernels = _in_use.get()
    if kernels is None:
        return F.linear(x, for_autocast(layer.weight)) if isinstance(layer, nn.Embedding) else layer(x)
    return kernels.product((layer,))(x)


def project_each(x: Tensor, *layers: nn.Linear) -> Sequence[Tensor]:
    """Several layers of one size; in one product where their weights can be joined ahead of time."""
    kernels = _in_use.get()
    if kernels is None:
        return [layer(x) for layer in layers]
    return kernels.product(layers)(x).chunk(len(layers), 1)


class Kernels:
    """A model's weights in the kernels' own layout. Its owner drops it whenever they may change."""

    def __init__(self, *, int8: bool, copies_fp32: bool = True) -> None:
        self.copies_weights = int8 or copies_fp32
        self.is_int8, self._prepare = int8, _rotated_int8_product if int8 else _fp32_product
        self.built_engine: Any = None
        self._products: dict[tuple[nn.Module, ...], Product] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def engine(self, build: Callable[[], Engine]) -> Engine:
        self.built_engine = self.built_engine or build()
        return self.built_engine

    def product(self, layers: tuple[Any, ...]) -> Product:
        if layers not in self._products:
            weight = torch.cat([matrix_of(layer) for layer in layers]).detach()
            has_bias = getattr(layers[0], "bias", None) is not None
            bias = torch.cat([layer.bias for layer in layers]).detach() if has_bias else None
            self._products[layers] = self._prepare(weight, bias)
        return self._products[layers]


def matrix_of(layer: Any) -> Tensor:
    """A layer that is more than its `weight` says what it amounts to."""
    return layer.weight if type(layer) is nn.Linear or isinstance(layer, nn.Embedding) else layer.matrix()


def _fp32_product(weight: Tensor, bias: Tensor | None) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    linear = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: linear(x, packed, bias, "none", [], "")


def _rotated_int8_product(weight: Tensor, bias: Tensor | None) -> Product:
    block = block_size(weight.shape[1])
    return int8_product(in_blocks(weight, block), bias, lambda x: in_bytes(in_blocks(x, block)))


def in_int8(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and a scale for each row."""
    # Without VNNI, pairs of products are summed in 16 bits, which full 8-bit weights would overflow.
    largest = LARGEST if torch.cpu._is_vnni_supported() else LARGEST // 2
    scales = weight.abs().amax(1).clamp_(min=1e-12) / largest
    return (weight / scales[:, None]).round_().to(torch.int8), scales


def in_bytes(x: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers around `ZERO_POINT`, and each row's step."""
    steps = x.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(LARGEST)
    return (x / steps).add_(ZERO_POINT + 0.5).to(torch.uint8), steps


def int8_product(weight: Tensor, bias: Tensor | None, rounding: Callable[[Tensor], tuple[Tensor, Tensor]]) -> Product:
    """Each row of the weights and of the input has its own scale, so no result depends on its batch-mates."""
    rounded, scales = in_int8(weight)
    packed, zeros = torch.ops.onednn.qlinear_prepack(rounded, None), torch.zeros(len(weight), dtype=torch.long)
    linear = torch.ops.onednn.qlinear_pointwise.default

    def product(x: Tensor) -> Tensor:
        whole, steps = rounding(x)
        y = linear(whole, 1.0, ZERO_POINT, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], "")
        return y.mul_(steps) if bias is None else torch.addcmul(bias, y, steps, out=y)

    return product
