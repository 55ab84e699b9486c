"""A report's numbers as tables, and those tables as Markdown and terminal text."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from parlai_internal.evaluation import measures
from parlai_internal.tasks.questions.values import HIT, RECALL

Row = dict[str, Any]

REPORT_VERSION = 1
LOWER_IS_BETTER = (*measures.LOWER_IS_BETTER, "false-abstention")
LABELS = {
    "ppl": "Perplexity",
    "ppl-word": "Perplexity / word",
    "memory-gain": "Memory gain %",
    "recall-accuracy": "Recall accuracy %",
    "recall-accuracy-hard": "Hard recall %",
    "bleu-2": "BLEU-2",
    "bleu-3": "BLEU-3",
    "rouge-l": "ROUGE-L recall",
    "rouge-l-f1": "ROUGE-L F1",
    "rouge-1-f1": "ROUGE-1 F1",
    "rouge-2-f1": "ROUGE-2 F1",
    "sacrebleu": "sacreBLEU",
    "f1": "Word F1",
    "distinct-1": "Distinct-1",
    "distinct-2": "Distinct-2",
    "length": "Words",
    "ppl-own": "Own past",
    "ppl-none": "No past",
    "ppl-swapped": "Swapped past",
    "answer-f1": "Answer F1",
    HIT: "Evidence hit@5",
    RECALL: "Evidence recall@5",
    "abstention": "Abstention %",
    "false-abstention": "False abstention %",
    "skill-accuracy": "Skill accuracy %",
}
_MAIN = ("memory-gain", "recall-accuracy", "recall-accuracy-hard", "bleu-2", "bleu-3", "rouge-l")
_MAIN_FOR_SUMMARIES = ("rouge-1-f1", "rouge-2-f1", "rouge-l-f1")
_OTHER = ("rouge-l-f1", "sacrebleu", "f1", "distinct-1", "distinct-2", "length")
_MEMORY = ("ppl-own", "ppl-none", "ppl-swapped", "memory-gain")
_BREAKDOWNS = {
    "openings": "Openings of session {}",
    "relationship": "Relationship: {}",
    "interval": "Interval: {}",
    "distance": "Sessions since the word was said: {}",
    "source": "The false word is from {}",
}


class Cell(NamedTuple):
    value: str = "-"
    interval: str = ""
    significant: bool = False

    def __str__(self) -> str:
        return f"{self.value}{'*' if self.significant else ''} {self.interval}".strip()


class Table(NamedTuple):
    """`counts` has each column's number of targets, where they differ. Otherwise the title has it."""

    section: str
    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]
    counts: list[str]

    def lines(self) -> list[tuple[str, list[Cell]]]:
        footer = [("Targets", [Cell(count) for count in self.counts])] if self.counts else []
        return [*self.rows.items(), *footer]


def perplexities(report: Row) -> tuple[str, str]:
    """The one that compares the report's models, then the other."""
    return ("ppl-word", "ppl") if report["setup"].get("tokenizers_differ") else ("ppl", "ppl-word")


def is_of_questions(report: Row) -> bool:
    return "questions_by" in report["setup"]


def main_metrics(report: Row) -> tuple[str, ...]:
    if is_of_questions(report):
        return tuple(report["metrics"])
    return (perplexities(report)[0], *(_MAIN_FOR_SUMMARIES if report["setup"]["summaries"] else _MAIN))


def number(value: float) -> str:
    text = f"{value:.3g}" if abs(value) >= 1e5 else f"{value:.2f}"
    return "0.00" if text == "-0.00" else text


def _cell(row: Row | None) -> Cell:
    if row is None:
        return Cell()
    interval = "" if row.get("low") is None else f"[{number(row['low'])}, {number(row['high'])}]"
    interval += f" sd {number(row['sd'])}" if "sd" in row else ""
    return Cell(number(row["value"]), interval, row.get("significant", False))


def _table(section: str, title: str, rows: list[Row], metrics: tuple[str, ...]) -> Iterator[Table]:
    rows = [row for row in rows if row["metric"] in metrics]
    found: dict[str, dict[str, Row]] = {}
    for row in rows:
        name = f"{row['model']} vs {row['against']}" if "against" in row else row["model"]
        found.setdefault(name, {})[row["metric"]] = row
    if present := [metric for metric in metrics if any(metric in cells for cells in found.values())]:
        counts = {row["metric"]: f"{row['n']:,}" for row in rows if "n" in row}
        if len(shared := set(counts.values())) == 1:
            title = f"{title} ({min(shared)} targets)"
        footer = [counts.get(metric, "-") for metric in present] if len(shared) > 1 else []
        # Floors go last, whichever metric met them first.
        ordered = sorted(found, key=lambda name: ("(published)" in name, "floor:" in name))
        cells = {name: [_cell(found[name].get(metric)) for metric in present] for name in ordered}
        yield Table(section, title, [LABELS.get(metric, metric) for metric in present], cells, footer)


def where(rows: list[Row], **wanted: Any) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def tables(report: Row) -> Iterator[Table]:
    return _of_questions(report) if is_of_questions(report) else _of_turns(report)


def _of_questions(report: Row) -> Iterator[Table]:
    """By category or skill, a table has one metric, and the groups are its columns."""
    main = main_metrics(report)
    yield from _table("Scores", "All questions", report["rows"], main)
    for metric in (metric for metric in main if "abstention" not in metric):
        rows = [row | {"metric": row["group"]} for row in where(report["breakdowns"], metric=metric)]
        groups = tuple(dict.fromkeys(row["group"] for row in rows))
        yield from _table("Scores", f"{LABELS[metric]} by {report['setup']['questions_by']}", rows, groups)
    yield from _table("Paired differences", "All questions", report["differences"], main)


def _of_turns(report: Row) -> Iterator[Table]:
    rows, main = report["rows"], main_metrics(report)
    other = (perplexities(report)[1], *_OTHER, *(metric for metric in report["metrics"] if metric not in LABELS))
    per_token = "token, by each model's own tokenizer" if report["setup"].get("tokenizers_differ") else "token"
    names = {"all": "All targets", "openings": "Session openings"}
    for session, name in names.items():
        yield from _table("Scores", name, where(rows, session=session), main)
    for session, name in names.items():
        yield from _table(
            "Use of the past", f"{name}: perplexity per {per_token}", where(rows, session=session), _MEMORY
        )
    for session, name in names.items():
        yield from _table("Paired differences", name, where(report["differences"], session=session), main)
    for session in dict.fromkeys(row["session"] for row in rows if row["session"] not in names):
        published = where(report["published"], session=session, turns="all")
        yield from _table("By session", f"Session {session}", where(rows, session=session) + published, main)
    for by, group in dict.fromkeys((row["by"], row["group"]) for row in report["breakdowns"]):
        chosen = where(report["breakdowns"], by=by, group=group)
        chosen += where(report["published"], session=group, turns=by)
        section = "Openings by session" if by == "openings" else f"By {by}"
        yield from _table(section, _BREAKDOWNS[by].format(group), chosen, main)
    for session, name in names.items():
        yield from _table("Other metrics", name, where(rows, session=session), other)


def markdown(report: Row) -> str:
    def text(value: object) -> str:
        return re.sub(r"([\\`*_|<>\[\]$&~#])", r"\\\1", " ".join(str(value).split()))

    blocks = [text(remark) for remark in (report.get("finding"), *report["notes"]) if remark]
    for table in tables(report):
        grid = [["Model", *table.columns], ["---", *["---:"] * len(table.columns)]]
        grid += [[name, *map(str, cells)] for name, cells in table.lines()]
        blocks.append(f"## {text(table.section)}: {text(table.title)}")
        blocks.append("\n".join(f"| {' | '.join(map(text, line))} |" for line in grid))
    return "\n\n".join(blocks) + "\n"


def terminal(report: Row) -> str:
    """The headline tables. Only memory gain keeps its interval, so that a line fits."""
    blocks = [report["finding"]]
    for table in (table for table in tables(report) if table.section == "Scores"):
        wide = [column == LABELS["memory-gain"] for column in table.columns]
        grid = [["", *table.columns]] + [
            [name, *(str(cell) if full else cell.value for cell, full in zip(cells, wide, strict=True))]
            for name, cells in table.lines()
        ]
        first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
        lines = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in grid)
        blocks.append("\n".join([table.title, *lines]))
    return "\n\n".join([*blocks, "\n".join(report["notes"])])
