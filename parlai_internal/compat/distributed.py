"""ParlAI's workers exchange values through CUDA tensors, so they cannot run on CPUs."""

from typing import Any

import torch.distributed as dist
from parlai.scripts import eval_model, train_model
from parlai.utils import distributed


def gather(value: Any) -> list[Any]:
    """Every process's value, in the order of their ranks."""
    if not distributed.is_distributed():
        return [value]
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def gather_on_any_device() -> None:
    for module in (distributed, train_model, eval_model):
        module.all_gather_list = gather
