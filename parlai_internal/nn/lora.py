"""Low-rank adapters (Hu et al., 2021) on any network's linear layers, under the names that PEFT gives them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from parlai_internal.nn.kernels import Product, copies_weights, for_autocast, linear_in_place, project
from parlai_internal.nn.rounded import rounded_linear

# PEFT's lora_alpha over the rank.
SCALE = 2
_OUTPUT_LAYERS = ("lm_head", "embed_out")
# Keys, and the layers that widen a feed-forward block. An adapter is half the size without them.
_NOT_ADAPTED = {
    *("k", "k_lin", "k_proj", *_OUTPUT_LAYERS),
    *("lin1", "fc1", "c_fc", "wi", "wi_0", "wi_1", "gate_proj", "up_proj", "gate_up_proj", "dense_h_to_4h"),
}


class Projection(nn.Module):
    """In place of a linear layer, with its weights. It can have an adapter, and uses our kernels when they are on."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        # GPT-2's Conv1D is a linear layer that is stored the other way round.
        self.is_transposed = not isinstance(layer, nn.Linear)
        self.has_adapter, self.dropout = False, 0.0
        self._rounded: Product | None = None

    def _own_matrix(self) -> Tensor:
        return self.weight.T if self.is_transposed else self.weight

    def add_adapter(self, rank: int) -> None:
        outputs, inputs = self._own_matrix().shape
        self.lora_A = nn.Linear(inputs, rank, bias=False, device=self.weight.device)
        self.lora_B = nn.Linear(rank, outputs, bias=False, device=self.weight.device)
        nn.init.zeros_(self.lora_B.weight)
        self.has_adapter = True

    def train_in_int8(self) -> None:
        self._rounded = self._rounded or rounded_linear(self._own_matrix(), self.bias)

    def matrix(self) -> Tensor:
        """[outputs, inputs], with the adapter merged in."""
        own = self._own_matrix().float()
        return own.addmm(self.lora_B.weight, self.lora_A.weight, alpha=SCALE) if self.has_adapter else own

    @torch.no_grad()
    def merge_adapter(self) -> None:
        self.weight.data = self.weight.data.float()
        self._own_matrix().copy_(self.matrix())
        del self.lora_A, self.lora_B
        self.has_adapter = False

    def forward(self, x: Tensor) -> Tensor:
        if copies_weights():
            return project(x.reshape(-1, x.shape[-1]), self).unflatten(0, x.shape[:-1])
        rows = x.flatten(0, -2)
        if self._rounded and self.training:
            y = self._rounded(rows)
        else:
            weight = for_autocast(self.weight)
            y = linear_in_place(rows, weight.T if self.is_transposed else weight, self.bias)
        if self.has_adapter:
            y = y.addmm_(self.lora_A(rows), self.lora_B.weight.T.to(y.dtype), alpha=SCALE)
        y = y.unflatten(0, x.shape[:-1])
        return F.dropout(y, self.dropout) if self.training and self.dropout else y


def as_projections(root: nn.Module, skip: Iterable[nn.Module] = ()) -> dict[str, Projection]:
    """Makes each linear layer outside `skip` a `Projection`. They are returned by name."""
    skipped = {module for layer in skip for module in layer.modules()}
    for name, module in list(root.named_modules()):
        if module not in skipped and (type(module) is nn.Linear or type(module).__name__ == "Conv1D"):
            parent, _, child = name.rpartition(".")
            setattr(root.get_submodule(parent), child, Projection(module))
    return {name: module for name, module in root.named_modules() if isinstance(module, Projection)}


def add_adapters(network: nn.Module, rank: int, new_layers: list[nn.Module]) -> None:
    """From here on, only they and `new_layers` train."""
    network.requires_grad_(False)
    for layer in new_layers:
        layer.requires_grad_(True)
    for name, projection in as_projections(network, new_layers).items():
        if name.rpartition(".")[2] not in _NOT_ADAPTED:
            projection.add_adapter(rank)


def train_in_int8(network: nn.Module) -> None:
    """Not the output layer, where rounding would lose the many small parts of a softmax's gradient."""
    for name, module in network.named_modules():
        if isinstance(module, Projection) and not module.weight.requires_grad and not name.endswith(_OUTPUT_LAYERS):
            module.train_in_int8()


def is_adapter(weight: str) -> bool:
    return weight.endswith((".lora_A.weight", ".lora_B.weight"))


def merge_adapters(network: nn.Module) -> None:
    for module in list(network.modules()):
        if isinstance(module, Projection) and module.has_adapter:
            module.merge_adapter()


@contextmanager
def merging(network: nn.Module, rank: int, new_layers: list[nn.Module]) -> Iterator[None]:
    """Around loading an adapter into a network that is to have none."""
    trained = [weight for weight in network.parameters() if weight.requires_grad]
    add_adapters(network, rank, new_layers)
    yield
    merge_adapters(network)
    for weight in trained:
        weight.requires_grad_(True)
