"""One training run of an experiment, in a folder whose training.json says how it was made and how far it got."""

import gc
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from parlai.core.agents import create_agent
from parlai.core.opt import Opt
from parlai.scripts.train_model import set_seed

from parlai_internal.agents.training_run import train
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import Diverged, UserError
from parlai_internal.files import write_json
from parlai_internal.zoo.weights import read_torch_file


class Training(NamedTuple):
    """`arguments` are the flags as given, by which a later run knows that the recipe is unchanged."""

    opt: Opt
    arguments: list[str]
    untrained: bool

    @property
    def settings(self) -> list[str]:
        return [*self.arguments, "untrained"] if self.untrained else self.arguments

    def _with(self, arguments: list[str], **options: Any) -> "Training":
        opt = Opt(self.opt, **options, override=self.opt["override"] | options)
        return self._replace(opt=opt, arguments=self.arguments + arguments)

    def seeded(self, seed: int) -> "Training":
        return self._with([f"--seed={seed}"], seed=seed)

    def after(self, warm_start: "Run | None") -> "Training":
        """A model's settings include its warm start's, so that a change there is noticed too."""
        if not warm_start:
            return self
        inherited = [f"warm-start {setting}" for setting in warm_start.training.settings]
        return self._with(inherited, backbone=str(warm_start.model))

    def into(self, folder: Path) -> "Run":
        return Run(self._with([], model_file=str(folder / "model")), folder)


class Run(NamedTuple):
    training: Training
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    def _record(self) -> dict[str, Any]:
        """Empty until there is something to lose."""
        path = self.folder / "training.json"
        record = json.loads(path.read_bytes()) if path.exists() else {}
        has_weights = self.model.exists() or Path(f"{self.model}.checkpoint").exists()
        return record if has_weights or record.get("diverged") else {}

    def _write_record(self, **progress: bool) -> None:
        write_json(self.folder / "training.json", {"version": 1, "settings": self.training.settings, **progress})

    def changes(self) -> list[str]:
        """The settings in which the folder's run differs from this one."""
        record = self._record()
        return sorted(set(record["settings"]) ^ set(self.training.settings)) if record else []

    def is_finished(self) -> bool:
        return not self.changes() and self._record().get("finished", False) and self.model.exists()

    def finish(self, twins: Sequence["Run"] = ()) -> None:
        """One of the `twins` that has finished with the same settings gives its files."""
        require_unchanged([self])
        if self.is_finished():
            return
        same = (one for one in twins if set(one.training.settings) == set(self.training.settings))
        self._write_record(finished=False)
        if twin := next((one for one in same if one.is_finished()), None):
            for file in twin.folder.glob("model*"):
                _link(file, self.folder / file.name)
        else:
            _train(self.training)
            gc.collect()
        self._write_record(finished=True)

    def score(self, twins: Sequence["Run"] = ()) -> float | None:
        """Its best model's on valid, once it is trained. None if its loss stopped being finite."""
        if self._record().get("diverged") and not self.changes():
            return None
        try:
            self.finish(twins)
        except Diverged:
            self._write_record(finished=False, diverged=True)
            return None
        best = read_torch_file(self.model)["progress"]["valid_reports"][-1]
        return best[self.training.opt["validation_metric"]]


def require_unchanged(possible: Sequence[Run]) -> None:
    """For runs of one folder, any of which it may hold."""
    if changed := min((run.changes() for run in possible), key=len):
        raise UserError(
            f"{possible[0].folder} was trained with other settings ({', '.join(changed)}). "
            "Delete it to train it again, or use another --out."
        )


def _link(file: Path, link: Path) -> None:
    """Saving replaces a file and never writes into it, so two folders can share one."""
    link.unlink(missing_ok=True)
    try:
        link.hardlink_to(file)
    except OSError:
        shutil.copyfile(file, link)


def _train(training: Training) -> None:
    opt = training.opt
    if not training.untrained:
        train(opt)
        return
    with quiet_unless(opt["verbose"]):
        set_seed(opt["seed"] or 0)
        create_agent(Opt(opt, datatype="valid")).save(opt["model_file"])
