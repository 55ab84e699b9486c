"""What `--precision` means for each kind of work, on each device."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch

from parlai_internal.errors import UserError
from parlai_internal.nn import kernels
from parlai_internal.nn.lora import train_in_int8
from parlai_internal.nn.network import Network


class Precision(NamedTuple):
    asked: str = "auto"
    is_chat: bool = False
    is_training_run: bool = False

    @property
    def may_be_int8(self) -> bool:
        return self.asked == "int8" or (self.asked == "auto" and self.is_chat)

    def of(self, network: Network, *, training: bool) -> str:
        on_cpu = network.device.type == "cpu"
        has_int8 = on_cpu and kernels.has_int8_kernels()
        if self.asked == "int8" and not has_int8:
            raise UserError("--precision int8 needs to run on an x86 CPU with AVX2.")
        # Validation would otherwise round the adapter too, and anew each time.
        if self.asked == "int8" and self.is_training_run and not training:
            return "fp32"
        if self.asked != "auto":
            return self.asked
        if training:
            has_bf16 = kernels.has_bf16_kernels() if on_cpu else torch.cuda.is_bf16_supported(False)
            return "bf16" if has_bf16 else "fp32"
        return "int8" if has_int8 and self.is_chat and network.keeps_quality_in_int8 else "fp32"

    def in_use(self, network: Network, *, training: bool) -> AbstractContextManager[Any]:
        precision = self.of(network, training=training)
        if precision != "int8" or not network.runs_whole_in_engine:
            network.widen()
        if precision == "int8" and training:
            train_in_int8(network)
        if precision == "bf16":
            return torch.autocast(network.device.type, torch.bfloat16)
        if torch.is_grad_enabled() or network.device.type != "cpu" or not kernels.has_fp32_kernels():
            return nullcontext()
        return network.kernels(int8=precision == "int8").in_use()
