"""A comparison's charts."""

from collections.abc import Iterator
from typing import Any

from parlai_internal.evaluation.report.drawing import interval_chart, line_chart
from parlai_internal.evaluation.report.tables import LABELS, LOWER_IS_BETTER, main_metrics, perplexities

_SERIES = {"all": "All targets", "openings": "Openings"}
# What a model that is blind to the past scores.
_BLIND = {"memory-gain": 0, "recall-accuracy": 50, "recall-accuracy-hard": 50}


def charts(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The title and data URI of one chart for each main metric, and of the learning curves."""
    for metric in main_metrics(report):
        rows = [row for row in report["rows"] if row["metric"] == metric and row["session"] in _SERIES]
        if rows:
            title = f"{LABELS[metric]} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"
            series = {label: [row for row in rows if row["session"] == key] for key, label in _SERIES.items()}
            series = {label: some for label, some in series.items() if some}
            yield title, interval_chart(title, series, "model", line=_BLIND.get(metric))
    curves: dict[str, list[tuple[float, float]]] = {}
    metric = perplexities(report)[0]
    for point in report.get("curves", ()):
        if metric in point:
            curves.setdefault(point["model"], []).append((point["examples"], point[metric]))
    if any(len(points) > 1 for points in curves.values()):
        title = f"Valid {LABELS[metric].lower()} in training"
        yield title, line_chart(title, "Examples seen", curves)
