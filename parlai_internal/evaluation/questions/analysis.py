"""From answers to verdicts, and from those to the rows, breakdowns and paired differences of a report."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.stats import binomtest

from parlai_internal.evaluation.analysis import Row, score_row
from parlai_internal.evaluation.bootstrap import Bootstrap, Estimate, Scale, holm
from parlai_internal.evaluation.measures import percent
from parlai_internal.evaluation.questions.running import Answer
from parlai_internal.tasks.questions.teacher import FLOORS
from parlai_internal.tasks.questions.values import VARIANTS, Question, Verdict


def floor_name(floor: str, model: str) -> str:
    return f"floor:{floor}:{model}"


def judged(name: str, questions: Sequence[Question], answers: Sequence[Answer]) -> list[Verdict]:
    """A model that never says what it retrieved has no evidence scores, and neither has a floor."""
    retrieves = not name.startswith("floor:") and any(one.retrieved or one.text is None for one in answers)
    verdicts = []
    for question, (text, retrieved) in zip(questions, answers, strict=True):
        scores, fault = Verdict({}) if text is None else question.judge(text)
        verdicts.append(Verdict(scores | (question.evidence_scores(retrieved) if retrieves else {}), fault))
    return verdicts


def analyse(questions: Sequence[Question], verdicts: dict[str, list[Verdict]], by: str) -> dict[str, list[Row]]:
    report: dict[str, list[Row]] = {"rows": [], "breakdowns": [], "differences": []}
    owners, groups = np.array([one.conversation for one in questions]), np.array([one.group for one in questions])
    scopes: list[tuple[Row, np.ndarray]] = [({"session": "all"}, np.full(len(questions), True))]
    scopes += [({"by": by, "group": group}, groups == group) for group in sorted(set(groups.tolist()))]
    for metric in VARIANTS:
        columns = {name: np.array([one.scores.get(metric, np.nan) for one in its]) for name, its in verdicts.items()}
        # Whether a metric applies depends on the question alone, so all that have it have it for the same ones.
        columns = {name: column for name, column in columns.items() if not np.isnan(column).all()}
        for scope, members in scopes if columns else ():
            if not (chosen := members & ~np.isnan(next(iter(columns.values())))).any():
                continue
            bootstrap, count = Bootstrap(owners[chosen]), int(chosen.sum())
            estimates = {
                name: bootstrap.estimate(np.column_stack([column[chosen], np.ones(count)]), percent, Scale(0, 100))
                for name, column in columns.items()
            }
            rows = [
                _doubted(score_row(name, scope, metric, estimate, count), columns[name][chosen])
                for name, estimate in estimates.items()
            ]
            report["rows" if "session" in scope else "breakdowns"] += rows
            if "session" in scope:
                report["differences"] += _differences(scope | {"metric": metric}, estimates)
    return report


def _doubted(row: Row, scores: np.ndarray) -> Row:
    """Resampling sees little doubt where nearly all answers are right, or wrong. Clopper and Pearson's bound does."""
    if row["low"] is None or not np.isin(scores, (0, 1)).all():
        return row
    low, high = binomtest(int(scores.sum()), len(scores)).proportion_ci()
    return row | {"low": min(row["low"], 100 * low), "high": max(row["high"], 100 * high)}


def _differences(scope: Row, estimates: dict[str, Estimate]) -> Iterator[Row]:
    """Every model against every other and against its own floors; Holm's correction covers these pairs."""
    models = [name for name in estimates if not name.startswith("floor:")]
    pairs = [*combinations(models, 2), *((model, floor_name(floor, model)) for model in models for floor in FLOORS)]
    rows = [
        {"model": first, "against": second, **scope, **estimates[first].against(estimates[second])}
        for first, second in pairs
        if second in estimates
    ]
    for row, p in zip(rows, holm([1.0 if row["p"] is None else row["p"] for row in rows]), strict=True):
        yield row | {"p_holm": None if row["p"] is None else p, "significant": p < 0.05}
