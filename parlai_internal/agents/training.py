"""ParlAI's training loop for our agents: it shows progress, and nothing it saves can be lost."""

import math
import random
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from parlai.core.exceptions import StopTrainException
from parlai.core.metrics import dict_report
from parlai.core.opt import Opt
from parlai.scripts.train_model import TrainLoop, load_eval_worlds
from parlai.utils.distributed import get_rank, is_primary_worker, num_workers

from parlai_internal.compat.distributed import gather
from parlai_internal.console import Progress, say
from parlai_internal.errors import Diverged, UserError
from parlai_internal.files import write_json, write_text
from parlai_internal.signals import on_stop_signals
from parlai_internal.zoo.weights import read_torch_file

# Our names for what a resumed run carries over, and TrainLoop's.
_COUNTERS = {
    "parleys": "parleys",
    "train_steps": "_train_steps",
    "total_epochs": "_total_epochs",
    "last_valid_epoch": "last_valid_epoch",
    "last_valid_steps": "_last_valid_steps",
    "best_valid": "best_valid",
    "impatience": "impatience",
    "train_reports": "train_reports",
    "valid_reports": "valid_reports",
}
_TEACHER_FORCED_METRICS = ("ppl", "ppl_word", "loss", "token_acc")


def _anywhere(condition: object) -> bool:
    """Clocks and signals differ between processes, but all must take the same turn."""
    return any(gather(bool(condition)))


def _sample_size(opt: Opt) -> int | None:
    """For each task. A run begun on the head of the file stays on it, so that its scores still compare."""
    if opt["validation_max_exs"] <= 0 or not opt.get("spreads_validation"):
        return None
    return math.ceil(opt["validation_max_exs"] / len((opt["evaltask"] or opt["task"]).split(",")))


class ResumableTrainLoop(TrainLoop):
    """MODEL is the best model on valid; MODEL.checkpoint is the latest, with its optimiser.

    Each holds its own counters, so no crash can part the weights from the record of them.
    """

    val_every_n_epochs: float

    def __init__(self, opt: Opt) -> None:
        if opt["validation_metric"] == "ppl_word":
            opt["validation_metric_mode"] = "min"
        super().__init__(opt)
        self._signals: list[int] = []
        self._total_epochs, self._total_exs = 0.0, 0
        self.valid_worlds = load_eval_worlds(self.agent, Opt(opt, validation_sample=_sample_size(opt)), "valid")
        needs_replies = opt["validation_metric"] not in _TEACHER_FORCED_METRICS or opt.get("extra_metrics")
        if not needs_replies and "skip_generation" not in opt["override"]:
            self.agent.skip_generation = True
        limits = (self.val_every_n_secs, self.val_every_n_epochs, self.val_every_n_steps)
        if min(limits) == math.inf:
            self.val_every_n_epochs = 1
        self._restore(self.agent.progress)

    def _dealers(self) -> list[Any]:
        world = getattr(self.world, "world", self.world)
        teachers = (one.get_task_agent() for one in getattr(world, "worlds", [world]))
        return [teacher.dealer for teacher in teachers if hasattr(teacher, "dealer")]

    def _restore(self, progress: dict[str, Any]) -> None:
        fresh: dict[str, Any] = dict.fromkeys(_COUNTERS, 0)
        fresh |= {"best_valid": None, "train_reports": [], "valid_reports": []}
        for name, attribute in _COUNTERS.items():
            setattr(self, attribute, (progress or fresh)[name])
        self._preempted_epochs = self._total_epochs
        self.train_time.total = progress.get("train_time", 0)
        for dealer, position in zip(self._dealers(), progress.get("data_positions", ()), strict=False):
            dealer.position = position
        best_file = Path(self.opt["model_file"])
        if best_file.exists():
            # The best model may be newer than the checkpoint, so it alone says how good it is.
            best = read_torch_file(best_file)["progress"]
            reports = [report for report in best.get("valid_reports", ()) if self.opt["validation_metric"] in report]
            self.best_valid = reports[-1][self.opt["validation_metric"]] if reports else None
            if best.get("valid_reports") and not reports:
                raise UserError(f"{best_file} was not scored by {self.opt['validation_metric']}; use another -mf.")
        else:
            self.best_valid = None
        if progress and not self.is_finished():
            say(f"Resuming from step {self._train_steps:,}.")

    def save_model(self, suffix: str | None = None) -> None:
        path = self.opt["model_file"] + (suffix or "")
        self.agent.progress = {name: getattr(self, attribute) for name, attribute in _COUNTERS.items()} | {
            "train_time": self.train_time.time(),
            "data_positions": [dealer.position for dealer in self._dealers()],
        }
        self.agent.save(path, resumable=bool(suffix))
        if is_primary_worker():
            self._write_companions(path)
            if self.opt["wandb_log"] and self.opt["wandb_log_model"] and not suffix:
                self.wb_logger.log_model(path)
        # No process goes on, perhaps to read the file, before it is written.
        gather(None)

    def _write_companions(self, path: str) -> None:
        write_json(f"{path}.trainstats", self.agent.progress)
        # Only beside MODEL does ParlAI look for the agent's name, which `-mf MODEL` alone must find.
        for ending in (".dict", ".opt"):
            if not (companion := Path(self.opt["model_file"] + ending)).exists():
                write_text(companion, Path(path + ending).read_text("utf-8"))

    def _run_eval(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        with self.agent.parallel.whole_weights():
            report = super()._run_eval(*args, **kwargs)
        metric = self.opt["validation_metric"]
        if metric not in report:
            raise UserError(f"--validation-metric {metric}: choose from {', '.join(sorted(report))}.")
        if not math.isfinite(float(report[metric])):
            raise Diverged(f"Validation {metric} is not finite, so training stopped unsaved.")
        return report

    def validate(self) -> bool:
        self.last_valid_epoch, self._last_valid_steps = self._total_epochs, self._train_steps
        if self._last_log_steps:
            self.log()
        should_stop = super().validate()
        self.world.reset_metrics()
        metric = self.opt["validation_metric"]
        verdict = f"best so far {self.best_valid:.4g}" if self.impatience else "best so far, saved"
        say(f"Step {self._train_steps:,}: valid {metric} {self.valid_reports[-1][metric]:.4g} ({verdict})")
        return should_stop

    def _fraction_done(self) -> float:
        out_of_patience = 0 < self.opt["validation_patience"] <= self.impatience
        return max(
            float(out_of_patience),
            self._train_steps / self.max_train_steps,
            self._total_epochs / self.max_num_epochs,
            self.train_time.time() / self.max_train_time,
        )

    def is_finished(self) -> bool:
        return self._fraction_done() >= 1

    def _log_due(self) -> bool:
        return self._last_log_steps >= self.log_every_n_steps or self.log_time.time() > self.log_every_n_secs

    def _validation_due(self) -> bool:
        return (
            self.validate_time.time() > self.val_every_n_secs
            or self._total_epochs - self.last_valid_epoch >= self.val_every_n_epochs
            or self._train_steps - self._last_valid_steps >= self.val_every_n_steps
        )

    def _update(self) -> bool:
        """One optimiser step. False once the learning rate schedule has run out."""
        going_on = True
        self.agent.share_of_time_spent = max(gather(self.train_time.time() / self.max_train_time))
        # Chance follows from the step alone, so a resumed run draws what an unbroken one would.
        random.seed(f"{self.opt['seed']} {self._train_steps} {get_rank()}")
        torch.manual_seed(random.getrandbits(63))
        try:
            for _ in range(self.update_freq):
                self.parleys += 1
                self.world.parley()
        except StopTrainException:
            # It is raised after the step, in the middle of an exchange that must be closed.
            going_on = False
            self.world.reset()
            self._last_log_steps = -1
        self._train_steps += 1
        self._last_log_steps += 1
        self._total_exs = self.parleys * self.opt["batchsize"] * num_workers()
        self._total_epochs += self.update_freq * self.opt["batchsize"] * num_workers() / self.world.num_examples()
        return going_on

    def train_steps(self) -> Iterator[dict[str, Any]]:
        unbounded = min(self.max_train_steps, self.max_num_epochs, self.max_train_time) == math.inf
        with on_stop_signals(self._stop_soon), Progress("This epoch" if unbounded else "Training") as bar:
            while not _anywhere(self.is_finished() or self._signals) and self._update():
                ppl = self.world.report().get("ppl")
                fraction = self._total_epochs % 1 if unbounded else min(1, self._fraction_done())
                bar.update(fraction, f"step {self._train_steps:,}, train ppl {float(ppl):.1f}")
                if _anywhere(self._log_due()):
                    yield self.log()
                if _anywhere(self._validation_due()) and self.validate():
                    break
                if _anywhere(self.save_time.time() > self.save_every_n_secs):
                    self.save_model(".checkpoint")
                    self.save_time.reset()
            if not _anywhere(self._signals) and self._train_steps != self._last_valid_steps:
                self.validate()
            self.save_model(".checkpoint")
        if stopped_by := [number for signals in gather(self._signals) for number in signals]:
            say(f"Stopped and saved at step {self._train_steps:,}. The same command goes on from there.")
            raise SystemExit(128 + stopped_by[0])

    def _stop_soon(self, number: int) -> None:
        """Between steps; a second Ctrl-C does not wait."""
        if number == signal.SIGINT and number in self._signals:
            raise KeyboardInterrupt
        self._signals.append(number)

    def train(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The best model's report on valid. The test split is left for `eval_model` and `compare`."""
        for _ in self.train_steps():
            pass
        if not Path(self.opt["model_file"]).exists():
            self.validate()
        best = read_torch_file(Path(self.opt["model_file"]))["progress"].get("valid_reports") or [{}]
        return dict_report(best[-1]), {}

    def close_logs(self) -> None:
        if hasattr(self, "tb_logger"):
            self.tb_logger.writer.close()
        if hasattr(self, "wb_logger"):
            self.wb_logger.finish()
        if hasattr(self, "clearml_logger"):
            self.clearml_logger.close()
