"""A report cut down to its headline, small enough to commit. It has report.json's form."""

import json
from typing import Any

from parlai_internal.evaluation.report.tables import LOWER_IS_BETTER, Row, main_metrics, perplexities, where

_PERPLEXITIES = ("ppl", "ppl-word", "ppl-own", "ppl-none", "ppl-swapped")
_DIGITS = 5


def compact(report: Row) -> Row:
    """Every pair is tested on perplexity. On another score, each model is tested against the best."""
    headline = {*main_metrics(report), *_PERPLEXITIES}
    rows = [row for row in report["rows"] if row["session"] in ("all", "openings") and row["metric"] in headline]
    all_pairs = {("all", "ppl"), ("all", "ppl-word"), ("openings", perplexities(report)[0])}
    tests = []
    for session, metric in dict.fromkeys((row["session"], row["metric"]) for row in rows):
        choose = min if metric in LOWER_IS_BETTER else max
        scored = where(rows, session=session, metric=metric)
        models = [row for row in scored if not row["model"].startswith("floor:")]
        best = choose(models or scored, key=lambda row: row["value"])["model"]
        for test in where(report["differences"], session=session, metric=metric):
            if (session, metric) in all_pairs or best in (test["model"], test["against"]):
                tests.append(test)
    return report | {
        "rows": rows,
        "breakdowns": [],
        "differences": tests,
        "published": [],
        "metrics": {name: variant for name, variant in report["metrics"].items() if name in headline},
    }


def compact_json(report: Row) -> str:
    """A row a line, rounded, so that a change reads well in a diff."""

    def line(value: Any) -> str:
        rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.{_DIGITS}g}"))
        return json.dumps(rounded, ensure_ascii=False, separators=(",", ":"))

    def part(value: Any) -> str:
        return "[\n" + ",\n".join(map(line, value)) + "\n]" if value and isinstance(value, list) else line(value)

    return "{\n" + ",\n".join(f"{line(key)}:{part(value)}" for key, value in compact(report).items()) + "\n}\n"
