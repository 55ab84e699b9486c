"""What `--precision` means for each kind of work, on each device."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from parlai.core.opt import Opt

from parlai_internal.errors import UserError
from parlai_internal.nn import kernels
from parlai_internal.nn.generator import ReplyModel


def chosen_precision(opt: Opt, device: torch.device, *, training: bool) -> str:
    asked, on_cpu = opt["precision"], device.type == "cpu"
    has_int8 = on_cpu and kernels.has_int8_kernels()
    if asked == "int8" and training:
        raise UserError("--precision int8 is for using a model, not for training one.")
    if asked == "int8" and not has_int8:
        raise UserError("--precision int8 needs to run on an x86 CPU with AVX2.")
    if asked != "auto":
        return asked
    if training:
        return "bf16" if (kernels.has_bf16_kernels() if on_cpu else torch.cuda.is_bf16_supported(False)) else "fp32"
    return "int8" if has_int8 and opt.get("interactive_mode") else "fp32"


def computing_in(precision: str, model: ReplyModel) -> AbstractContextManager[Any]:
    if precision == "bf16":
        return torch.autocast(model.device.type, torch.bfloat16)
    if torch.is_grad_enabled() or model.device.type != "cpu" or not kernels.has_fp32_kernels():
        return nullcontext()
    return model.kernels(int8=precision == "int8").in_use()
