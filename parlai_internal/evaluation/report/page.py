"""report.html: one file, with no outside resource."""

from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np

from parlai_internal.conversations.corpus import Corpus
from parlai_internal.conversations.dates import day_of
from parlai_internal.evaluation.measures import Results
from parlai_internal.evaluation.questions.running import Answer
from parlai_internal.evaluation.report.charts import charts
from parlai_internal.evaluation.report.drawing import render
from parlai_internal.evaluation.report.tables import LABELS, Row, is_of_questions, tables
from parlai_internal.evaluation.sampling import Sample
from parlai_internal.tasks.questions.values import Question, Verdict
from parlai_internal.tasks.targets import Example

_BROWSED_CONVERSATIONS = 50


def page(report: Row, browsed: Row) -> str:
    sections = {name: list(members) for name, members in groupby(tables(report), lambda table: table.section)}
    return render(
        f"evaluation/report/{'questions' if is_of_questions(report) else 'report'}.html",
        title=f"Comparison on {report['setup']['task']}",
        report=report,
        sections=sections,
        charts=list(charts(report)),
        labels=LABELS,
        browsed=browsed,
    )


def browsed_replies(corpus: Corpus, examples: Sequence[Example], sample: Sample, results: dict[str, Results]) -> Row:
    """What replies.js shows. A summary is read for many targets, so replies give its place in `summaries`."""
    models = {name: one for name, one in results.items() if not name.startswith("floor:")}
    summaries: dict[str, int] = {}

    def reply(name: str, number: int) -> Row:
        its = models[name]
        read = [[session, summaries.setdefault(text, len(summaries))] for session, text in its.summaries[number]]
        retrieved = [source[:3] for source in its.retrieved[number]]
        return {"model": name, "text": its.replies[number], "retrieved": retrieved, "summaries": read}

    def target(number: int) -> Row:
        session, turn, _ = examples[number].place
        return {
            "session": session + 1,
            "turn": turn + 1,
            "opening": bool(sample.openings[number]),
            "text": examples[number].target,
            "replies": [reply(name, number) for name in models],
        }

    conversations = []
    by_conversation = groupby(np.flatnonzero(sample.answered).tolist(), lambda number: examples[number].conversation)
    for position, numbers in islice(by_conversation, _BROWSED_CONVERSATIONS):
        conversation, targets = corpus.read(position), list(map(target, numbers))
        sessions = [{"gap": one.gap, "turns": one.turns} for one in conversation.sessions[: targets[-1]["session"]]]
        conversations.append({"id": conversation.id, "sessions": sessions, "targets": targets})
    return {"conversations": conversations, "summaries": list(summaries)}


def browsed_answers(
    questions: Sequence[Question], answers: dict[str, list[Answer]], verdicts: dict[str, list[Verdict]]
) -> list[Row]:
    """What questions.js shows, and answers.jsonl holds."""

    def quoted(question: Question, session: int, turn: int | None) -> Row:
        if not (turn and question.has((session, turn))):
            return {"session": session, "turn": turn}
        said = question.state.past[session - 1]
        day = day_of(said.times[turn - 1] if said.times else None)
        return {"session": session, "turn": turn, **said.turns[turn - 1]._asdict(), "day": day and str(day)}

    def reply(name: str, number: int) -> Row:
        (text, retrieved), (scores, fault) = answers[name][number], verdicts[name][number]
        # A floor's sessions are numbered within its own past.
        places = [] if name.startswith("floor:") else [quoted(questions[number], *place) for place in retrieved]
        scores = {metric: round(100 * score, 2) for metric, score in scores.items()}
        return {"model": name, "text": text, "scores": scores, "fault": fault, "retrieved": places}

    return [
        {
            "conversation": one.conversation,
            "group": one.group,
            "instructions": one.state.instructions,
            "relationship": one.state.relationship and f"{one.state.relationship}, as {one.state.speaker}",
            "day": one.state.time and str(day_of(one.state.time)),
            "before": [turn._asdict() for turn in one.state.turns[:-1]],
            "question": one.text,
            "answer": one.answer,
            "evidence": [quoted(one, *place) for place in one.evidence],
            "replies": [reply(name, number) for name in answers],
        }
        for number, one in enumerate(questions)
    ]
