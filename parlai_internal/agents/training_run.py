"""Settling the options of a training run, new or resumed, and running it."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt
from parlai.core.teachers import create_task_agent_from_taskname
from parlai.scripts.train_model import set_seed
from parlai.utils.distributed import num_workers

from parlai_internal.agents.options import require_at_least
from parlai_internal.agents.overview import overview
from parlai_internal.agents.resuming import apply_changes, typed_changes
from parlai_internal.agents.stock_flags import REFUSED
from parlai_internal.agents.training import ResumableTrainLoop
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.compat.options import saved_options
from parlai_internal.compat.shipped import copies_folder
from parlai_internal.console import say
from parlai_internal.errors import UserError
from parlai_internal.processes import run_here, run_in_processes
from parlai_internal.zoo.backbones import names_causal_model
from parlai_internal.zoo.shapes import CausalShape

Reports = tuple[dict[str, Any], dict[str, Any]]

_DEFAULTS = {"batchsize": 8, "save_every_n_secs": 600, "seed": 42}
_LOGGERS = {"tensorboard_log": "tensorboardX", "wandb_log": "wandb", "clearml_log": "clearml"}
_ADAPTER_RATE = 2e-3
# One pass serves all of a speaker's turns in a conversation, so they are dealt together.
_DECODER_ONLY = {"batchsize": 32, "group_size": 128, "validation_max_exs": 512}


def run_training(opt: Opt, *, in_processes: bool) -> Reports:
    """What `train_model` and `multiprocessing_train` do with our agents."""
    return (run_in_processes if in_processes else run_here)(_train_and_tell, opt)


def _train_and_tell(opt: Opt) -> Reports:
    valid, test = train(opt)
    path, metric = opt["model_file"], opt["validation_metric"]
    if metric in valid:
        print(f"valid {metric} {valid[metric]:.4g} over {valid['exs']:,} examples, at step {valid['train_steps']:,}")
    say(f"The best model is {path}. Score it with `parlai eval_model -mf {path} -dt test` and the task's flags.")
    return valid, test


def train(opt: Opt) -> Reports:
    if "backbone" not in opt:
        raise UserError(f"-m {opt['model']} is not one of this package's models that can be trained.")
    changes = _settle_options(opt)
    _check_logs(opt)
    set_seed(opt["seed"])
    with quiet_unless(opt.get("verbose", False)):
        if opt["lr_scheduler"] in ("linear", "cosine") and opt["num_epochs"] > 0:
            _schedule_over_epochs(opt)
        loop = ResumableTrainLoop(opt)
        try:
            # Only the agent knows a rank that comes from --init-model.
            if opt["precision"] == "int8" and (not loop.agent.opt["lora_rank"] or num_workers() > 1):
                raise UserError("--precision int8 trains only an adapter (--lora-rank), and in one process.")
            if changes is not None:
                apply_changes(loop, changes)
            if not loop.is_finished():
                _announce(loop)
            return loop.train()
        finally:
            loop.close_logs()


def _announce(loop: ResumableTrainLoop) -> None:
    if loop.opt["task"] == "internal:conversations":
        say("\n".join(overview(loop.world.get_task_agent(), loop.agent)))
    say(
        f"Training {loop.agent.title()} ({_size(loop.agent)} parameters) on "
        f"{loop.world.num_examples():,} examples, {loop.opt['batchsize']} a batch"
        + (f" in each of {num_workers()} processes." if num_workers() > 1 else ".")
    )


def _check_logs(opt: Opt) -> None:
    for key, package in _LOGGERS.items():
        if opt.get(key) and not find_spec(package):
            raise UserError(f"--{key.replace('_', '-')} needs {package}. Run: pip install {package}")
    if opt["world_logs"] and "world_logs" in opt["override"]:
        raise UserError("--world-logs does not apply here: training never reads the test split. Use eval_model.")


def _size(agent: Any) -> str:
    weights = list(agent.model.parameters())
    total, trained = sum(one.numel() for one in weights), sum(one.numel() for one in weights if one.requires_grad)
    return f"{trained / 1e6:,.1f}M of {total / 1e6:,.1f}M" if agent.opt["lora_rank"] else f"{total / 1e6:,.1f}M"


def _settle_options(opt: Opt) -> dict[str, Any] | None:
    """What was typed wins; then what the run began with; then our defaults. Gives what a resumed run changes."""
    path = opt.get("model_file")
    if not path:
        raise UserError("Say where to save the model with -mf, such as -mf runs/haht/model.")
    if copies_folder(opt["datapath"]) in Path(path).parents:
        raise UserError("A shipped model cannot be changed. Start from it with --init-model, and save with -mf.")
    if Path(path).is_dir():
        raise UserError(f"--model-file {path} is a folder. Name a file in it, such as {Path(path, 'model')}.")
    saves = [save for save in (f"{path}.checkpoint", path) if Path(save).exists() and Path(f"{save}.opt").exists()]
    saved = dict(Opt.load(f"{saves[0]}.opt")) if saves else {}
    changes = typed_changes(opt, saved) if "backbone" in saved else None
    start = {"started_from": opt.get("init_model") or opt["backbone"], "spreads_validation": True}
    settled = _DEFAULTS | (saved or start | _defaults_for_start(opt))
    # Saved under another name, so that it comes back when training resumes but not in evaluation.
    settled["precision"] = settled.get("training_precision", "auto")
    if "max_train_steps" in opt["override"]:
        settled["steps_follow_epochs"] = False
    elif (
        saved.get("steps_follow_epochs")
        and opt["override"].get("num_epochs", saved["num_epochs"]) != saved["num_epochs"]
    ):
        settled["max_train_steps"] = -1
    for key, value in settled.items():
        if key not in opt["override"] and key not in ("model_file", "world_logs", *REFUSED):
            opt[key] = opt["override"][key] = value
    opt["training_precision"] = opt["override"]["training_precision"] = opt["precision"]
    if not opt.get("task"):
        raise UserError("Name a task with -t, such as -t internal:sample.")
    require_at_least(opt, batchsize=1)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    for leftover in Path(path).parent.glob("*.partial"):
        if leftover.name.startswith(f"{Path(path).name}."):
            leftover.unlink(missing_ok=True)
    return changes


def _defaults_for_start(opt: Opt) -> dict[str, Any]:
    """Those that suit an adapter, and a decoder-only backbone."""
    start = opt.get("init_model") or opt["backbone"]
    earlier = saved_options(start)
    is_causal = earlier.get("backbone_kind") == CausalShape.kind if earlier else names_causal_model(start)
    defaults: dict[str, Any] = dict(_DECODER_ONLY) if is_causal else {}
    if opt.get("init_model") and "past_tokens" in opt:
        # The exercises search as the model does, so the task must see what the model takes over.
        defaults |= {key: earlier[key] for key in ("past_tokens", "retriever", "summaries") if key in earlier}
    takes_rank_over = opt.get("init_model") and "lora_rank" not in opt["override"]
    if earlier.get("lora_rank") if takes_rank_over else opt["lora_rank"]:
        defaults["learningrate"] = _ADAPTER_RATE
        if "learningrate" not in opt["override"]:
            # New layers keep the rate that they have in full training.
            defaults["new_layers_lr_scale"] = opt["new_layers_lr_scale"] * opt["learningrate"] / _ADAPTER_RATE
        if max(opt["max_train_steps"], opt["num_epochs"], opt["max_train_time"]) > 0:
            defaults["lr_scheduler"] = "linear"
    return defaults


def _schedule_over_epochs(opt: Opt) -> None:
    """ParlAI's decaying schedules need their length in steps."""
    if opt["max_train_steps"] <= 0:
        examples = create_task_agent_from_taskname(Opt(opt))[0].num_examples()
        steps = math.ceil(opt["num_epochs"] * examples / (opt["batchsize"] * opt["update_freq"] * num_workers()))
        for key, value in (("max_train_steps", steps), ("steps_follow_epochs", True)):
            opt[key] = opt["override"][key] = value
