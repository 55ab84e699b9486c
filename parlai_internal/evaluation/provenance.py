"""What a report says of each model beside its scores: its seeds, the values tried, and whose summaries it read."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

from parlai_internal.compat.options import saved_options
from parlai_internal.conversations import Session
from parlai_internal.evaluation.contestants import Contestant
from parlai_internal.evaluation.measures import Results
from parlai_internal.tasks.targets import Example

Row = dict[str, Any]
SUMMARIES_READ = {"corpus": "corpus summaries", "generated": "generated summaries", "both": "mixed summaries"}


class Trial(TypedDict):
    values: dict[str, str]
    score: float | None


class Sweep(TypedDict):
    metric: str
    trial_flags: list[str]
    trials: list[Trial]
    chosen: dict[str, str]


class Provenance(NamedTuple):
    """From a recipe. `reruns` are the saved models of the seeds after the first; `summaries` is the model's own."""

    seeds: Sequence[int] = ()
    reruns: Sequence[str] = ()
    sweep: Sweep | None = None
    warm_start_sweep: Sweep | None = None
    summaries: str | None = None


def listed(values: dict[str, str]) -> str:
    return " and ".join(f"{key} {value}" for key, value in values.items())


def described(contestant: Contestant, made: Provenance, results: Results, examples: Sequence[Example]) -> Row:
    """Its entry under a report's `models`."""
    return origin(contestant, made) | {"summaries": _whose_summaries(contestant, results, examples)}


def origin(contestant: Contestant, made: Provenance) -> Row:
    source = contestant.source.partition("@")[0] if contestant.is_llm else contestant.source
    optional = {"seeds": list(made.seeds), "sweep": made.sweep, "warm_start_sweep": made.warm_start_sweep}
    return {"name": contestant.name, "source": source} | {key: value for key, value in optional.items() if value}


def _whose_summaries(contestant: Contestant, results: Results, examples: Sequence[Example]) -> str | None:
    """By what it took up for its replies, not by what it might have."""
    if contestant.is_replies_file:
        return None
    options = saved_options(contestant.source) | contestant.options
    sees_the_corpus = options.get("summaries", "gold") == "gold"
    found = {
        "corpus" if sees_the_corpus and _squeezed(text) in _squeezed(session.summary or "") else "generated"
        for example, read in zip(examples, results.summaries, strict=True)
        for number, text in read
        if _is_summary(text, session := example.state.past[number - 1])
    }
    return "both" if len(found) > 1 else min(found, default="none")


def _is_summary(text: str, session: Session) -> bool:
    """ReBot reads a session's turns where it has no summary."""
    return bool(text) and text != " ".join(f"{who}: {said}" for who, said in session.turns)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def model_remarks(models: Sequence[Row]) -> Iterator[str]:
    if any(model.get("summaries") in SUMMARIES_READ for model in models):
        for kind, what in (SUMMARIES_READ | {"none": "no summaries"}).items():
            if names := [model["name"] for model in models if model["summaries"] == kind]:
                yield f"Read {what}: {', '.join(names)}."
    repeated = [model for model in models if len(model.get("seeds", ())) > 1]
    for seeds in dict.fromkeys(tuple(model["seeds"]) for model in repeated):
        names = [model["name"] for model in repeated if tuple(model["seeds"]) == seeds]
        yield (
            f"Means over seeds {', '.join(map(str, seeds))}: {', '.join(names)}. Their intervals and tests include "
            "the spread across seeds (sd), and the replies shown are the first seed's."
        )
    sweeps = {"The warm start": models[0].get("warm_start_sweep")} | {one["name"]: one.get("sweep") for one in models}
    yield from (_sweep_remark(name, sweep) for name, sweep in sweeps.items() if sweep)


def _sweep_remark(name: str, sweep: Sweep) -> str:
    trials = f"trials with {' '.join(sweep['trial_flags'])}" if sweep["trial_flags"] else "full runs"
    scores = "; ".join(
        f"{listed(one['values'])}: {'diverged' if one['score'] is None else format(one['score'], '.4g')}"
        for one in sweep["trials"]
    )
    return f"{name} has {listed(sweep['chosen'])}, chosen by valid {sweep['metric']} in {trials} ({scores})."


def set_apart(report: Row) -> Row:
    """For showing: a model that read summaries says so in its name, and follows those that did not."""
    readers = {one["name"]: one["summaries"] for one in report["models"] if one.get("summaries") in SUMMARIES_READ}
    names = {name: f"{name} ({SUMMARIES_READ[kind]})" for name, kind in readers.items()}

    def renamed(row: Row) -> Row:
        return row | {key: names[row[key]] for key in ("name", "model", "against") if row.get(key) in names}

    def reads(row: Row) -> bool:
        return any(row.get(key) in names for key in ("name", "model", "against"))

    parts = {"models", "rows", "breakdowns", "differences", "curves"} & set(report)
    return report | {part: [renamed(row) for row in sorted(report[part], key=reads)] for part in parts}
