"""Settling the options of a training run, new or resumed, and running it."""

import math
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt
from parlai.core.teachers import create_task_agent_from_taskname
from parlai.scripts.train_model import set_seed
from parlai.utils.distributed import num_workers

from parlai_internal.agents.overview import overview
from parlai_internal.agents.training import ResumableTrainLoop
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.console import say
from parlai_internal.errors import UserError

_DEFAULTS = {"batchsize": 8, "save_every_n_secs": 600, "seed": 42}


def train(opt: Opt) -> tuple[dict[str, Any], dict[str, Any]]:
    if str(opt.get("model")).removeprefix("internal:") == "llm":
        raise UserError("-m llm is prompted, not trained. Use it in compare, interactive or serve.")
    _settle_options(opt)
    set_seed(opt["seed"])
    with quiet_unless(opt.get("verbose", False)):
        if opt["lr_scheduler"] in ("linear", "cosine") and opt["num_epochs"] > 0:
            _schedule_over_epochs(opt)
        loop = ResumableTrainLoop(opt)
        if opt["task"] == "internal:conversations":
            say("\n".join(overview(loop.world.get_task_agent(), loop.agent)))
        weights = sum(weight.numel() for weight in loop.agent.model.parameters())
        say(
            f"Training {loop.agent.name} ({weights / 1e6:,.1f}M parameters) on "
            f"{loop.world.num_examples():,} examples, {opt['batchsize']} a batch"
            + (f" in each of {num_workers()} processes." if num_workers() > 1 else ".")
        )
        return loop.train()


def _settle_options(opt: Opt) -> None:
    """What was typed wins; then what the run was started with; then our defaults."""
    path = opt.get("model_file")
    if not path:
        raise UserError("Say where to save the model with -mf, such as -mf runs/haht/model.")
    if Path(path).is_dir():
        raise UserError(f"--model-file {path} is a folder. Name a file in it, such as {Path(path, 'model')}.")
    saves = [save for save in (f"{path}.checkpoint", path) if Path(save).exists() and Path(f"{save}.opt").exists()]
    settled = _DEFAULTS | (Opt.load(f"{saves[0]}.opt") if saves else {})
    # Saved under another name, so that it comes back when training resumes but not in evaluation.
    settled["precision"] = settled.get("training_precision", "auto")
    for key, value in settled.items():
        if key not in opt["override"] and key != "model_file":
            opt[key] = opt["override"][key] = value
    opt["training_precision"] = opt["override"]["training_precision"] = opt["precision"]
    if not opt.get("task"):
        raise UserError("Name a task with -t, such as -t internal:sample.")
    if opt["batchsize"] < 1:
        raise UserError(f"--batchsize {opt['batchsize']}: must be at least 1.")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    for leftover in Path(path).parent.glob("*.partial"):
        if leftover.name.startswith(f"{Path(path).name}."):
            leftover.unlink(missing_ok=True)


def _schedule_over_epochs(opt: Opt) -> None:
    """ParlAI's decaying schedules need their length in steps."""
    if opt["max_train_steps"] <= 0:
        examples = create_task_agent_from_taskname(Opt(opt))[0].num_examples()
        steps = math.ceil(opt["num_epochs"] * examples / (opt["batchsize"] * opt["update_freq"] * num_workers()))
        opt["max_train_steps"] = opt["override"]["max_train_steps"] = steps
