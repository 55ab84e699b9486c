"""A report's files, and what the terminal shows of it."""

from collections.abc import Sequence
from pathlib import Path

from parlai_internal.console import printable, say
from parlai_internal.evaluation.compact import compact_json
from parlai_internal.evaluation.provenance import set_apart
from parlai_internal.evaluation.report import latex, tables
from parlai_internal.evaluation.report.page import page
from parlai_internal.evaluation.report.tables import Row
from parlai_internal.files import write_json, write_text


def write_report(report: Row, browsed: Row, out: Path, columns: Sequence[latex.Column], label: str) -> None:
    write_json(out / "report.json", report)
    write_text(out / "report-compact.json", compact_json(report))
    report = set_apart(report)
    write_text(out / "report.md", tables.markdown(report))
    write_text(out / "report.tex", latex.all_tables(report))
    write_text(out / "report.html", page(report, browsed))
    print(printable(tables.terminal(report)), flush=True)
    # If its columns are refused, an earlier run's table must not pass for this one's.
    (out / "table.tex").unlink(missing_ok=True)
    write_text(out / "table.tex", latex.paper_table(report, columns, label))
    say(f"The report is {out / 'report.html'}, with .json, .md and .tex beside it, and table.tex for a paper.")
