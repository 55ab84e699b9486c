"""Matrix products for inference on x86 CPUs, on weights laid out once: oneDNN's in fp32 and FBGEMM's in int8."""

import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.weak import WeakIdKeyDictionary

Product = Callable[[Tensor], Tensor]

_in_use: ContextVar["Kernels | None"] = ContextVar("kernels", default=None)
_ZERO_POINT = 128
_in_bf16 = WeakIdKeyDictionary()


@cache
def has_fp32_kernels() -> bool:
    return torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


@cache
def has_int8_kernels() -> bool:
    """Torch lists FBGEMM only on a CPU with AVX2, and may one day drop the tensors that feed it."""
    engines = torch.backends.quantized.supported_engines if hasattr(torch, "_make_per_channel_quantized_tensor") else ()
    return has_fp32_kernels() and "fbgemm" in engines


@cache
def has_bf16_kernels() -> bool:
    """Elsewhere bf16 is emulated, several times slower than fp32."""
    return torch.cpu._is_avx512_bf16_supported()


def kernels_in_use() -> bool:
    return _in_use.get() is not None


def for_autocast(weight: Tensor) -> Tensor:
    """Autocast converts a frozen weight again at every use, which takes a CPU a fifth of a training step."""
    # A whole copy would undo sharding.
    if weight.requires_grad or not torch.is_autocast_enabled("cpu") or torch.distributed.is_initialized():
        return weight
    version, converted = _in_bf16.get(weight, (None, weight))
    if version != weight._version:
        version, converted = _in_bf16[weight] = weight._version, weight.detach().bfloat16()
    return converted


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

    def __init__(self, *, int8: bool) -> None:
        self._prepare = _int8_product if int8 else _fp32_product
        self._products: dict[tuple[nn.Module, ...], Product] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    def product(self, layers: tuple[Any, ...]) -> Product:
        if layers not in self._products:
            weight = torch.cat([_matrix(layer) for layer in layers]).detach()
            has_bias = getattr(layers[0], "bias", None) is not None
            bias = torch.cat([layer.bias for layer in layers]).detach() if has_bias else None
            self._products[layers] = self._prepare(weight, bias)
        return self._products[layers]


def _matrix(layer: Any) -> Tensor:
    """A layer that is more than its `weight` says what it amounts to."""
    return layer.weight if type(layer) is nn.Linear or isinstance(layer, nn.Embedding) else layer.matrix()


def _fp32_product(weight: Tensor, bias: Tensor | None) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 16)
    linear = torch.ops.mkldnn._linear_pointwise.default
    return lambda x: linear(x, packed, bias, "none", [], "")


def _int8_product(weight: Tensor, bias: Tensor | None) -> Product:
    """Each row of the weights and of the input has its own scale, so no result depends on its batch-mates."""
    # Without VNNI, pairs of products are summed in 16 bits, which full 8-bit weights would overflow.
    largest = 127 if torch.cpu._is_vnni_supported() else 63
    scales = weight.abs().amax(1).clamp_(min=1e-12) / largest
    rounded = (weight / scales[:, None]).round_().to(torch.int8)
    with warnings.catch_warnings():
        # Torch deprecates these tensors, but its other int8 product takes twice as long on a few rows.
        warnings.filterwarnings("ignore", "torch.quantize_per_tensor")
        zeros = torch.zeros(len(weight), dtype=torch.long)
        quantized = torch._make_per_channel_quantized_tensor(rounded, scales.double(), zeros, 0)
    engine, torch.backends.quantized.engine = torch.backends.quantized.engine, "fbgemm"
    packed = torch.ops.quantized.linear_prepack(quantized, None)
    torch.backends.quantized.engine = engine
    linear = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default

    def product(x: Tensor) -> Tensor:
        peaks = x.abs().amax(1, keepdim=True).clamp_(min=1e-12)
        y = linear(x / peaks, 1 / 127, _ZERO_POINT, packed)
        return y.mul_(peaks) if bias is None else torch.addcmul(bias, y, peaks, out=y)

    return product
