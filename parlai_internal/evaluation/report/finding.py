"""What a comparison found, in a sentence."""

from parlai_internal.evaluation.report.tables import LOWER_IS_BETTER, Row, is_of_questions, main_metrics, number, where
from parlai_internal.tasks.questions.values import HIT

# Memory gain has a clause of its own, so it never ranks the models.
_RANKS_BY = {
    "ppl": "perplexity",
    "ppl-word": "perplexity per word",
    "bleu-2": "BLEU-2",
    "rouge-1-f1": "ROUGE-1 F1",
    "answer-f1": "answer F1",
    "skill-accuracy": "skill accuracy",
    HIT: "hit@5 on the evidence",
    "abstention": "rate of abstention",
}


def finding(report: Row) -> str:
    rows = where(report["rows"], session="all")
    if is_of_questions(report):
        # These floors are the models themselves, and the one that is handed the evidence ought to win.
        rows = [row for row in rows if not row["model"].startswith("floor:")]
    return f"{'; '.join(filter(None, [_ranking(report, rows), _use_of_the_past(rows)]))}."


def _ranking(report: Row, rows: list[Row]) -> str:
    """By perplexity, unless too few models give one."""
    models = len(report["models"])
    given = [one for one in main_metrics(report) if one in _RANKS_BY and where(rows, metric=one)]
    metric = next((one for one in given if len(where(rows, metric=one)) >= min(models, 2)), given[0])
    name, is_loss = _RANKS_BY[metric], metric in LOWER_IS_BETTER
    if len(where(rows, metric=metric)) < models:
        name += " of the models that give one"
    best, *others = sorted(where(rows, metric=metric), key=lambda row: row["value"], reverse=not is_loss)
    leader, value = _named(best), number(best["value"])
    if not others:
        return f"{leader} has {'an' if name[0] in 'aeiou' else 'a'} {name} of {value}"
    second, superlative = others[0], "lowest" if is_loss else "highest"
    if number(second["value"]) == value:
        return f"{leader} and {_named(second)} share the {superlative} {name}, {value}"
    pair, tests = {best["model"], second["model"]}, where(report["differences"], session="all", metric=metric)
    lead = f"{leader} has the {superlative} {name}, {value}"
    rival = f"{number(second['value'])} for {_named(second)}"
    match [row for row in tests if {row["model"], row["against"]} == pair and row["p"] is not None]:
        case [{"significant": True}]:
            return f"{lead}, significantly better than {rival}"
        case [_]:
            return f"{lead}, but not significantly better than {rival}"
    return f"{lead}, against {rival}"


def _named(row: Row) -> str:
    return f"{row['model']} (no model)" if row["model"].startswith("floor:") else row["model"]


def _use_of_the_past(rows: list[Row]) -> str | None:
    gains = [row for row in where(rows, metric="memory-gain") if row["low"] is not None]
    if users := sorted((row for row in gains if row["low"] > 0), key=lambda row: -row["value"]):
        listed = ", ".join(f"{row['model']} ({number(row['value'])}%)" for row in users)
        return f"memory gain is above zero for {listed}"
    return "no memory gain is shown to be above zero" if gains else None
