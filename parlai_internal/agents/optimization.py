"""How an agent's weights are updated, by one process or by several."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from parlai.core.metrics import GlobalAverageMetric
from parlai.core.opt import Opt
from parlai.core.torch_agent import Batch
from parlai.core.torch_generator_agent import TorchGeneratorAgent
from parlai.nn.lr_scheduler import ParlAILRScheduler
from parlai.utils.distributed import is_distributed, num_workers
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from parlai_internal.errors import Diverged, UserError
from parlai_internal.nn.parallel import OneProcess, Replicated, Sharded, is_share

_NOT_FINITE = "The {} is no longer finite, so training stopped unsaved. Lower --learningrate."


class OptimizingAgent(TorchGeneratorAgent):
    """`self.model` is always the bare model; `self.parallel` holds whatever wraps it for training."""

    _number_grad_accum: int
    _number_training_updates: int
    _full_rates: list[Any]
    # Of --max-train-time. The loop keeps it up to date.
    share_of_time_spent = 0.0

    def __init__(self, opt: Opt, shared: dict[str, Any] | None = None) -> None:
        self._backend = opt.get("ddp_backend") or "ddp"
        # Under a name that it does not know, ParlAI leaves the model unwrapped.
        super().__init__(Opt(opt, ddp_backend="own") if is_distributed() else opt, shared)
        if not hasattr(self, "parallel"):
            self.parallel: OneProcess = shared["parallel"] if shared else OneProcess(self.model)

    def share(self) -> dict[str, Any]:
        return super().share() | {"parallel": self.parallel}

    def _spread(self) -> OneProcess:
        if self.opt["checkpoint_activations"]:
            self.model.checkpoint_activations()
        if not is_distributed():
            return OneProcess(self.model)
        if self._backend == "ddp":
            return Replicated(self.model)
        if not self.model.backbone_layers():
            raise UserError(f"--ddp-backend {self._backend} does not shard this backbone. Use --ddp-backend ddp.")
        return Sharded(self.model, free_after_forward=self._backend == "zero3")

    def init_optim(self, params: Any, **saved: Any) -> bool:
        """In groups, which also carry the settings that ParlAI does not pass to AdamW."""
        opt = self.opt
        self.parallel = self._spread()
        trained = [(name, weight) for name, weight in self.model.named_parameters() if weight.requires_grad]
        new = {id(weight) for layer in self.model.new_layers() for weight in layer.parameters()}
        settings: dict[str, Any] = {}
        if opt["optimizer"] == "adamw":
            settings = {"betas": tuple(opt["betas"]), "eps": opt["adam_eps"], "weight_decay": opt["weight_decay"] or 0}
        # One kernel cannot take whole tensors and shares of tensors together.
        if any(is_share(weight) for _, weight in trained):
            kernel = {"fused": None, "foreach": False}
        else:
            kernel = {"fused": opt["optimizer"] == "adamw" or None, "foreach": None}
        groups = [
            settings | kernel | {"params": members, "lr": opt["learningrate"] * scale}
            for is_new, scale in ((False, 1), (True, opt["new_layers_lr_scale"]))
            if (members := [weight for _, weight in trained if (id(weight) in new) == is_new])
        ]
        self._full_rates = [group["lr"] for group in groups]
        for group in (saved.get("optim_states") or {}).get("param_groups", ()):
            group.update(kernel)
        was_reset = super().init_optim(groups, **saved)
        self.parallel.adopt(self.optimizer)
        return was_reset

    def build_lr_scheduler(self, states: dict[str, Any] | None = None, hard_reset: bool = False) -> None:
        """Building a schedule resets the learning rate, which a resumed run must keep."""
        rates = [group["lr"] for group in self.optimizer.param_groups]
        opt, is_new = self.opt, hard_reset or "optimizer" not in (states or {})
        by_time = opt["lr_scheduler"] == "linear" and opt.get("max_train_steps", 0) <= 0 < opt.get("max_train_time", 0)
        try:
            self.scheduler = ParlAILRScheduler.lr_scheduler_factory(
                Opt(opt, max_train_steps=sys.maxsize) if by_time else opt, self.optimizer, states or {}, is_new
            )
        except ValueError as error:
            raise UserError(f"{error}.") from None
        if by_time and self.scheduler:
            self.scheduler.scheduler.lr_lambdas = [lambda _: max(0.0, 1 - self.share_of_time_spent)] * len(rates)
        if states and "optimizer" in states and not hard_reset:
            self._number_training_updates = states["number_training_updates"]
            for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
                group["lr"] = rate

    def take_new_rates(self) -> None:
        """In place of the saved optimiser's. A warm-up, or a decay by steps, goes on from where it was."""
        schedules = [self.scheduler.scheduler, self.scheduler.warmup_scheduler] if self.scheduler else []
        by_steps = schedules and (isinstance(schedules[0], LambdaLR) or self.scheduler._is_lr_warming_up())
        for group, rate in zip(self.optimizer.param_groups, self._full_rates, strict=True):
            share = group["lr"] / group["initial_lr"] if by_steps and group.get("initial_lr") else 1
            group.update(lr=rate * share, initial_lr=rate)
        for schedule in filter(None, schedules):
            schedule.base_lrs = self._full_rates

    def mean_loss(self, loss: Tensor, tokens: float) -> Tensor:
        """Scaled so that the processes' average gradient is that of one batch of all their tokens."""
        total_loss, total_tokens = self.parallel.total(torch.stack([loss.detach(), loss.new_tensor(tokens)]))
        if not total_loss.isfinite():
            raise Diverged(_NOT_FINITE.format("loss"))
        return loss * num_workers() / total_tokens

    def passes(self, batch: Batch) -> Iterator[Batch]:
        """The parts of a batch, each with its own backward pass."""
        yield batch

    def train_step(self, batch: Batch) -> None:
        """ParlAI's skips a batch that does not fit in memory, which would train on short examples alone."""
        batches = self.opt["update_freq"]
        self.model.train()
        self.zero_grad()
        self._number_grad_accum = (self._number_grad_accum + 1) % batches
        syncing: AbstractContextManager[Any] = (
            self.parallel.accumulating() if self._number_grad_accum else nullcontext()
        )
        try:
            with syncing:
                for part in self.passes(batch):
                    (self.compute_loss(part) / batches).backward()
        except torch.OutOfMemoryError:
            raise UserError(
                "Out of GPU memory. Lower --batchsize and raise --update-freq, or set --checkpoint-activations true."
            ) from None
        if not self._number_grad_accum:
            self.update_params()

    def update_params(self) -> None:
        norm = self.parallel.finish_gradients(self.opt["gradient_clip"])
        if not norm.isfinite():
            raise Diverged(_NOT_FINITE.format("gradient"))
        self.global_metrics.add("gnorm", GlobalAverageMetric(norm))
        self.optimizer.step()
        self._number_training_updates += 1
        if self.scheduler:
            self.scheduler.step(self._number_training_updates)
