"""A report in LaTeX: all of its tables, and one for a paper."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from parlai_internal.errors import UserError
from parlai_internal.evaluation.report.tables import LABELS, LOWER_IS_BETTER, Row, main_metrics, number, tables, where

_ESCAPES = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_PER_TOKEN = ("ppl", "ppl-own", "ppl-none", "ppl-swapped")
_FITS_ONE_COLUMN = 3


class Column(NamedTuple):
    session: str | int
    metric: str

    @property
    def scope(self) -> str:
        return {"all": "", "openings": "openings"}.get(str(self.session), f"session {self.session}")


def _text(value: object) -> str:
    return "".join(_ESCAPES.get(char, char) for char in " ".join(str(value).split()))


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def all_tables(report: Row) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {_text(remark)}" for remark in report["notes"])]
    for table in tables(report):
        lines += [
            r"\begin{table*}\centering\scriptsize",
            rf"\caption{{{_text(table.section)}: {_text(table.title)}}}",
            rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}\toprule",
            _line([*map(_text, ["Model", *table.columns])]) + r" \midrule",
            *(_line([*map(_text, [name, *cells])]) for name, cells in table.lines()),
            r"\bottomrule\end{tabular}\end{table*}\clearpage" + "\n",
        ]
    return "\n".join(lines)


def parse_columns(listed: str | None, own_metrics: Collection[str]) -> list[Column]:
    """Entries are METRIC or SCOPE:METRIC."""
    columns = []
    for entry in filter(None, map(str.strip, (listed or "").split(","))):
        scope, _, metric = entry.rpartition(":")
        if metric not in LABELS and metric not in own_metrics:
            raise UserError(f"--table-columns {entry}: choose from {', '.join([*LABELS, *own_metrics])}.")
        if not re.fullmatch("|all|openings|[1-9][0-9]{0,8}", scope):
            raise UserError(f"--table-columns {entry}: before the colon stands openings or a session's number.")
        columns.append(Column(int(scope) if scope.isdigit() else scope or "all", metric))
    return columns


def check_label(label: str) -> None:
    if not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise UserError(f"--table-label {label}: use letters, digits and : . / - _ only.")


def paper_table(report: Row, columns: Sequence[Column], label: str) -> str:
    """With no `columns`, the main metrics on all targets."""
    wanted = columns or [Column("all", metric) for metric in main_metrics(report)]
    found = {column: where(report["rows"], **column._asdict()) for column in wanted}
    if empty := [column for column in columns if not found[column]]:
        raise UserError(
            f"--table-columns: no model has a score for {empty[0].metric} on {empty[0].scope or 'all targets'}, "
            "so the report has no table.tex."
        )
    found = {column: rows for column, rows in found.items() if rows}
    cells = [_cells(rows, _direction(report, column.metric)) for column, rows in found.items()]
    names = list(dict.fromkeys(row["model"] for rows in found.values() for row in rows))
    models = [model["name"] for model in report["models"]]

    def body(some: list[str]) -> list[str]:
        return [r"\midrule", *(_line([_text(name), *(one.get(name, "--") for one in cells)]) for name in some)]

    floors = [name for name in names if name not in models]
    scopes = [column.scope for column in found]
    environment = "table" if len(found) <= _FITS_ONE_COLUMN else "table*"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        rf"\begin{{{environment}}}[t]",
        r"\centering\small\renewcommand{\arraystretch}{1.2}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(found)}}}",
        r"\toprule",
        _line(["Model", *(_heading(column, _direction(report, column.metric)) for column in found)]),
        *([_line(["", *(f"({scope})" if scope else "" for scope in scopes)])] if any(scopes) else []),
        *body(models),
        *(body(floors) if floors else []),
        r"\midrule",
        _line(["$n$", *(f"{rows[0]['n']:,}" for rows in found.values())]),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_caption(report, found)}}}",
        rf"\label{{{label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _direction(report: Row, metric: str) -> int:
    """1 where higher is better, -1 where lower is, and 0 where no score is the best."""
    if metric in _PER_TOKEN:
        return 0 if report["setup"]["tokenizers_differ"] else -1
    if metric == "length" or metric not in LABELS:
        return 0
    return -1 if metric in LOWER_IS_BETTER else 1


def _heading(column: Column, direction: int) -> str:
    arrow = {1: r" $\uparrow$", -1: r" $\downarrow$", 0: ""}[direction]
    return _text(LABELS.get(column.metric, column.metric)) + arrow


def _cells(rows: list[Row], direction: int) -> dict[str, str]:
    """Scores that print alike are bold alike. Where all do, none stands out."""
    shown = {row["model"]: number(row["value"]) for row in rows}
    best = number(max(rows, key=lambda row: direction * row["value"])["value"])
    has_best = direction != 0 and len(set(shown.values())) > 1
    cells = {}
    for row in rows:
        value = shown[row["model"]]
        cell = re.sub("^-", "$-$", value)
        if has_best and value == best:
            cell = rf"\textbf{{{cell}}}"
        if row["low"] is not None:
            below, above = number(row["value"] - row["low"]), number(row["high"] - row["value"])
            cell += rf" {{\scriptsize$\pm${above}}}" if below == above else f"$^{{+{above}}}_{{-{below}}}$"
        cells[row["model"]] = cell
    return cells


def _caption(report: Row, columns: Collection[Column]) -> str:
    setup = report["setup"]
    sentences = [
        f"Scores on the {_text(setup['split'])} split of {_text(setup['task'])}, with the best in bold.",
        r"Small figures give the 95\% interval, by a bootstrap over conversations.",
    ]
    if setup["tokenizers_differ"] and any(column.metric in _PER_TOKEN for column in columns):
        sentences.append("The models' tokenizers differ, so their perplexities per token do not compare.")
    return " ".join(sentences)
