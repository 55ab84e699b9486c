"""From per-example results to the rows, breakdowns and paired differences of a report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import stdev
from typing import Any

import numpy as np

from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.model import Kind
from parlai_internal.evaluation.bootstrap import Bootstrap, Estimate, holm
from parlai_internal.evaluation.measures import Measures, Results, scale_of
from parlai_internal.evaluation.sampling import Sample
from parlai_internal.tasks.own_metrics import OwnMetric
from parlai_internal.tasks.targets import Example

Row = dict[str, Any]
_NOT_COMPARED = ("ppl-own", "ppl-none", "ppl-swapped")


def analyse(
    examples: Sequence[Example], sample: Sample, results: dict[str, Results], kind: Kind, own: dict[str, OwnMetric]
) -> dict[str, list[Row]]:
    targets = [example.target for example in examples]
    measures = {name: [Measures(run, targets, kind, own) for run in one.runs] for name, one in results.items()}
    owners = np.array([example.conversation for example in examples])
    has_past = np.array([bool(example.state.past) for example in examples])
    report: dict[str, list[Row]] = {"rows": [], "breakdowns": [], "differences": []}
    for scope, chosen in _scopes(examples, sample, kind):
        replied = sample.openings if "openings" in (scope.get("session"), scope.get("by")) else sample.drawn_for_replies
        estimates: dict[str, dict[str, Estimate]] = defaultdict(dict)
        for subset, take in (
            (chosen, Measures.of_losses),
            (chosen[replied[chosen]], Measures.of_replies),
            (chosen[has_past[chosen]], Measures.of_memory),
        ):
            if not len(subset):
                continue
            bootstrap = Bootstrap(owners[subset])
            for model, runs in measures.items():
                taken = [take(run, subset) for run in runs]
                for metric in taken[0]:
                    by_seed = [bootstrap.estimate(*run[metric], scale_of(metric)) for run in taken]
                    estimate = estimates[metric][model] = Estimate.mean(by_seed)
                    row = score_row(model, scope, metric, estimate, len(subset))
                    report["rows" if "session" in scope else "breakdowns"].append(row)
        if "session" in scope:
            for metric, by_model in estimates.items():
                report["differences"] += differences(scope | {"metric": metric}, by_model, results)
    return report


def score_row(model: str, scope: Row, metric: str, estimate: Estimate, count: int) -> Row:
    low, high = estimate.interval()
    row = {"model": model, **scope, "metric": metric, "value": estimate.value, "low": low, "high": high, "n": count}
    return row | {"sd": stdev(estimate.seeds), "by_seed": list(estimate.seeds)} if estimate.seeds else row


def _scopes(examples: Sequence[Example], sample: Sample, kind: Kind) -> Iterator[tuple[Row, np.ndarray]]:
    groups: dict[str, dict[Any, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, (_, place, state, *_) in enumerate(examples):
        if sample.openings[number]:
            groups["openings"][place.session + 1].append(number)
        if not sample.drawn[number]:
            continue
        groups["session"][place.session + 1].append(number)
        groups["relationship"][state.relationship or "Unknown"].append(number)
        if state.past and kind is Kind.REPLIES:
            groups["interval"][(state.gap and state.gap.interval) or "Unknown"].append(number)
    yield {"session": "all"}, np.flatnonzero(sample.drawn)
    if groups["openings"]:
        yield {"session": "openings"}, np.sort(np.concatenate(list(groups["openings"].values())))
    for by, members in groups.items():
        if set(members) == {"Unknown"}:
            continue
        for group in sorted(members, key=[*INTERVALS, "Unknown"].index if by == "interval" else lambda g: g):
            yield ({"session": group} if by == "session" else {"by": by, "group": group}), np.array(members[group])


def differences(scope: Row, estimates: dict[str, Estimate], results: dict[str, Results]) -> list[Row]:
    """Every model against every other and against each floor; Holm's correction covers these pairs."""
    if scope["metric"] in _NOT_COMPARED:
        return []
    rows = [
        {"model": first, "against": second, **scope, **estimates[first].against(estimates[second])}
        for first, second in combinations(estimates, 2)
        if not first.startswith("floor:")
        # Perplexity per token compares only where the tokens are the same.
        and (scope["metric"] != "ppl" or results[first].tokens == results[second].tokens)
    ]
    adjusted = holm([1.0 if row["p"] is None else row["p"] for row in rows])
    for row, p in zip(rows, adjusted, strict=True):
        row |= {"p_holm": None if row["p"] is None else p, "significant": p < 0.05}
    return rows
