"""`parlai experiment`: train what a recipe lacks, then compare."""

import gc
import json
from pathlib import Path
from typing import Any

from parlai.core.agents import create_agent
from parlai.core.opt import Opt

from parlai_internal.agents.training_run import train
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.console import say
from parlai_internal.errors import UserError
from parlai_internal.evaluation.comparison import compare, open_targets
from parlai_internal.evaluation.recipe import Recipe, Training
from parlai_internal.files import write_json


def run_experiment(recipe: Recipe, out: Path) -> dict[str, Any]:
    # A missing test split should stop the experiment now, not after a day of training.
    open_targets(recipe.compare)
    folders = {name: out / "models" / name for name in recipe.models}
    missing = [name for name, training in recipe.models.items() if not _is_finished(training, folders[name])]
    for name, training in recipe.models.items():
        say(f"== {name}{'' if name in missing else ': already trained'} ==")
        if name in missing:
            _record(training, folders[name], finished=False)
            _train(training, folders[name] / "model")
            _record(training, folders[name], finished=True)
            gc.collect()
    say("== comparison ==")
    return compare(Opt(recipe.compare, out=str(out)), {name: str(path / "model") for name, path in folders.items()})


def _settings(training: Training) -> list[str]:
    return training.arguments + ["untrained"] * training.untrained


def _record(training: Training, folder: Path, *, finished: bool) -> None:
    write_json(folder / "training.json", {"version": 1, "settings": _settings(training), "finished": finished})


def _is_finished(training: Training, folder: Path) -> bool:
    record, model = folder / "training.json", folder / "model"
    if not record.exists() or not (model.exists() or Path(f"{model}.checkpoint").exists()):
        return False
    earlier = json.loads(record.read_bytes())
    if changed := sorted(set(earlier["settings"]) ^ set(_settings(training))):
        raise UserError(
            f"{folder} was trained with other settings ({', '.join(changed)}). "
            "Delete it to train it again, or use another --out."
        )
    return earlier["finished"] and model.exists()


def _train(training: Training, path: Path) -> None:
    opt = training.opt
    opt["model_file"] = str(path)
    if not training.untrained:
        train(opt)
        return
    with quiet_unless(opt["verbose"]):
        create_agent(Opt(opt, datatype="valid")).save(str(path))
