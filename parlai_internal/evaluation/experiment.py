"""`parlai experiment`: train what a recipe lacks, then compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt

from parlai_internal.console import say
from parlai_internal.errors import UserError
from parlai_internal.evaluation.comparison import compare, open_targets
from parlai_internal.evaluation.provenance import Provenance, Sweep, Trial, listed
from parlai_internal.evaluation.recipe import Candidate, Plan, Recipe
from parlai_internal.evaluation.runs import Run, require_unchanged
from parlai_internal.tasks.questions.teacher import asks_questions

_LOSSES = ("loss", "ppl", "ppl_word")


def run_experiment(recipe: Recipe, out: Path, only: Sequence[str] = (), *, train_only: bool = False) -> dict[str, Any]:
    if unknown := [name for name in only if name not in recipe.models]:
        raise UserError(f"--only {unknown[0]}: the recipe's models are {', '.join(recipe.models)}.")
    plans = {name: plan for name, plan in recipe.models.items() if name in only or not only}
    if asks_questions(recipe.compare) and any(len(plan.seeds) > 1 for plan in plans.values()):
        raise UserError(f'"seeds" does not apply to {recipe.compare["task"]}: questions are put to one run of a model.')
    # A missing test split should stop the experiment now, not after a day of training.
    open_targets(recipe.compare)

    def jobs(start: Run | None) -> list[_Job]:
        return [_Job(name, plan, out / "models" / name, out / "trials" / name, start) for name, plan in plans.items()]

    start, start_sweep = None, None
    if recipe.warm_start:
        warming = _Job("warm-start", recipe.warm_start, out / "warm-start", out / "warm-start-trials", None)
        warming.check()
        if len(recipe.warm_start.candidates) == 1:
            for job in jobs(*warming.runs(recipe.warm_start.candidates[0])):
                job.check()
        (start,), start_sweep = warming.train()
    for job in jobs(start):
        job.check()
    models, provenance = {}, {}
    for job in jobs(start):
        runs, sweep = job.train()
        first, *others = (str(run.model) for run in runs)
        own = runs[0].training.opt["summaries"]
        models[job.name] = first
        provenance[job.name] = Provenance(job.plan.seeds, others, sweep, start_sweep, None if own == "gold" else own)
    if train_only:
        say(f"The models are in {out / 'models'}. The same command without --train-only compares them.")
        return {}
    say("== comparison ==")
    return compare(Opt(recipe.compare, out=str(out)), models, provenance)


@dataclass
class _Job:
    """All the runs of one model: a trial for each candidate if there are several, then the best one for each seed."""

    name: str
    plan: Plan
    folder: Path
    trials: Path
    start: Run | None

    def runs(self, candidate: Candidate) -> list[Run]:
        full = candidate.full.after(self.start)
        seeded = [full.seeded(seed).into(self.folder / f"seed-{seed}") for seed in self.plan.seeds]
        return seeded or [full.into(self.folder)]

    def _trial(self, candidate: Candidate) -> Run:
        name = "_".join(f"{key}={value}" for key, value in sorted(candidate.values.items()))
        return candidate.trial.after(self.start).into(self.trials / name)

    def check(self) -> None:
        for possible in zip(*map(self.runs, self.plan.candidates), strict=True):
            require_unchanged(possible)
        for candidate in self.plan.candidates:
            if candidate.values:
                require_unchanged([self._trial(candidate)])

    def train(self) -> tuple[list[Run], Sweep | None]:
        sweep = self._sweep() if len(self.plan.candidates) > 1 else None
        best = next(one for one in self.plan.candidates if not sweep or one.values == sweep["chosen"])
        runs = self.runs(best)
        for run in runs:
            self._announce(run, "" if run.folder == self.folder else f", {run.folder.name}")
            run.finish([self._trial(best)] if sweep else [])
        return runs, sweep

    def _sweep(self) -> Sweep:
        trials: list[Trial] = []
        for candidate in self.plan.candidates:
            trial = self._trial(candidate)
            self._announce(trial, f", trial of {listed(candidate.values)}")
            trials.append({"values": candidate.values, "score": trial.score(self.runs(candidate))})
        scored = [(one["score"], one["values"]) for one in trials if one["score"] is not None]
        if not scored:
            raise UserError(f"Every trial of {self.name} diverged. Try a lower learningrate.")
        _, full, short = self.plan.candidates[0]
        metric = short.opt["validation_metric"]
        choose = min if metric in _LOSSES or short.opt["validation_metric_mode"] == "min" else max
        score, chosen = choose(scored, key=lambda pair: pair[0])
        say(f"{self.name}: {listed(chosen)} is best, with valid {metric} {score:.4g}.")
        shortened = [one for one in short.arguments if one not in full.arguments and not one.startswith("--seed=")]
        return {"metric": metric, "trial_flags": shortened, "trials": trials, "chosen": chosen}

    def _announce(self, run: Run, detail: str) -> None:
        say(f"== {self.name}{detail}{': already trained' if run.is_finished() else ''} ==")
