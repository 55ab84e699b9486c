"""A report's charts, as images that live inside its page."""

import base64
import io
import warnings
from collections.abc import Iterator
from typing import Any

from parlai_internal.evaluation.measures import LOWER_IS_BETTER
from parlai_internal.evaluation.tables import LABELS, main_metrics

_SERIES = {"all": ("All targets", "#2457a7", "o"), "openings": ("Openings", "#c8651b", "s")}
_LONGEST_NAME = 24


def charts(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The title and data URI of one chart for each main metric."""
    for metric in main_metrics(report):
        rows = [row for row in report["rows"] if row["metric"] == metric and row["session"] in _SERIES]
        if rows:
            title = f"{LABELS[metric]} ({'lower' if metric in LOWER_IS_BETTER else 'higher'} is better)"
            yield title, _chart(title, rows, zero_line=metric == "memory-gain")


def _chart(title: str, rows: list[dict[str, Any]], *, zero_line: bool) -> str:
    from matplotlib.figure import Figure

    models = list(dict.fromkeys(row["model"] for row in rows))
    figure = Figure(figsize=(4.4, 1.2 + 0.32 * len(models)), layout="constrained")
    axes = figure.subplots()
    for shift, (session, (label, colour, marker)) in zip((-0.15, 0.15), _SERIES.items(), strict=True):
        if points := [row for row in rows if row["session"] == session]:
            reach = [
                [abs(row["value"] - row[end]) if row[end] is not None else 0 for row in points]
                for end in ("low", "high")
            ]
            heights = [models.index(row["model"]) + shift for row in points]
            values = [row["value"] for row in points]
            axes.errorbar(values, heights, xerr=reach, fmt=marker, color=colour, ms=4, capsize=2, label=label)
    if zero_line:
        axes.axvline(0, color="#666", linewidth=0.8)
    names = [name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..." for name in models]
    axes.set_yticks(range(len(models)), names, parse_math=False)
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.grid(axis="x", color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, fontsize=11)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
