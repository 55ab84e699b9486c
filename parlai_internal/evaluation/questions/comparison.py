"""The same questions for every model, then the report."""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from parlai.core.opt import Opt
from parlai.core.teachers import create_task_agent_from_taskname

from parlai_internal.agents.options import require_at_least
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import UserError
from parlai_internal.evaluation.contestants import Contestant
from parlai_internal.evaluation.provenance import Provenance, model_remarks, origin
from parlai_internal.evaluation.questions.analysis import analyse, floor_name, judged
from parlai_internal.evaluation.questions.running import Answer, Examiner
from parlai_internal.evaluation.report.finding import finding
from parlai_internal.evaluation.report.latex import check_label, parse_columns
from parlai_internal.evaluation.report.page import browsed_answers
from parlai_internal.evaluation.report.tables import REPORT_VERSION, Row
from parlai_internal.evaluation.report.writing import write_report
from parlai_internal.files import write_text
from parlai_internal.nn.devices import choose_device
from parlai_internal.tasks.questions.teacher import FLOORS, QuestionTeacher
from parlai_internal.tasks.questions.values import VARIANTS, Question

_NOT_FOR_QUESTIONS = ("write_examples", "max_replies", "recall_pairs", "recall_lm")
_FLOOR_STATES = dict(zip(FLOORS, (Question.without_past, Question.with_only_evidence), strict=True))
_FLOOR_NOTES = {"no-past": "with no past", "evidence": "with only the evidence turns as its past"}


def compare_questions(
    opt: Opt, contestants_under: Callable[[str], list[Contestant]], made: Mapping[str, Provenance]
) -> Row:
    """`contestants_under` a decoding preset."""
    _check_flags(opt)
    columns, floors = parse_columns(opt["table_columns"], ()), _floors(opt)
    with quiet_unless(opt["verbose"]):
        teacher: QuestionTeacher = create_task_agent_from_taskname(opt)[0]
    questions = _sample(teacher.questions, opt["max_targets"])
    decoding, out = opt["decoding"] or "decode/greedy", Path(opt["out"])
    contestants = contestants_under(decoding)
    _check_contestants(contestants, questions)
    out.mkdir(parents=True, exist_ok=True)

    answers: dict[str, list[Answer]] = {}
    with quiet_unless(opt["verbose"]):
        for one in contestants:
            examiner = Examiner(one, out / "results", opt["batchsize"])
            answers[one.name] = examiner.answers([question.state for question in questions], "own past")
            for floor in () if one.retriever else floors:
                states = list(map(_FLOOR_STATES[floor], questions))
                answers[floor_name(floor, one.name)] = examiner.answers(states, f"floor {floor}")
    verdicts = {name: judged(name, questions, its) for name, its in answers.items()}
    analysis = analyse(questions, verdicts, teacher.grouped_by)
    used = {row["metric"] for row in analysis["rows"]}
    entries = [origin(one, made[one.name]) for one in contestants]
    notes = _notes(opt, teacher, questions, floors if len(answers) > len(contestants) else [])
    report: Row = {
        "version": REPORT_VERSION,
        **analysis,
        "curves": [],
        "published": [],
        "models": entries,
        "metrics": {name: variant for name, variant in VARIANTS.items() if name in used},
        "notes": [*notes, *model_remarks(entries)],
        "setup": {
            "task": opt["task"],
            "corpus": teacher.source,
            "split": teacher.split,
            "decoding": decoding,
            "summaries": False,
            "tokenizers_differ": False,
            "questions_by": teacher.grouped_by,
            "targets": len(questions),
            "conversations": len({one.conversation for one in questions}),
        },
    }
    report["finding"] = finding(report)
    browsed = browsed_answers(questions, answers, verdicts)
    write_text(out / "answers.jsonl", "".join(f"{json.dumps(one, ensure_ascii=False)}\n" for one in browsed))
    write_report(report, {"questions": browsed}, out, columns, opt["table_label"])
    return report


def _check_flags(opt: Opt) -> None:
    if typed := [key for key in _NOT_FOR_QUESTIONS if key in opt["override"]]:
        raise UserError(f"--{typed[0].replace('_', '-')} does not apply to {opt['task']}, which asks questions.")
    if not opt["out"]:
        raise UserError("Say where the report goes with --out, such as --out runs/report.")
    require_at_least(opt, batchsize=1, max_targets=0)
    check_label(opt["table_label"])
    choose_device(opt["no_cuda"], opt["gpu"])


def _check_contestants(contestants: Sequence[Contestant], questions: Sequence[Question]) -> None:
    for one in contestants:
        if one.is_replies_file:
            raise UserError(f"--models {one.source}: a task of questions takes no file of replies.")
        if one.retriever and not any(question.meant_to_find and question.evidence for question in questions):
            raise UserError(f"--models {one.source}: a search only finds evidence, and these questions score none.")


def _floors(opt: Opt) -> list[str]:
    listed = opt.get("floors", ",".join(FLOORS))
    names = [] if listed == "none" else [name.strip() for name in listed.split(",")]
    if not set(names) <= set(FLOORS):
        raise UserError(f"--floors {listed}: choose from {', '.join(FLOORS)}, or none.")
    return [floor for floor in FLOORS if floor in names]


def _sample(questions: list[Question], most: int) -> list[Question]:
    """A smaller sample is part of a larger one. A conversation's questions stay together, to share its reading."""
    drawn = random.Random(1).sample(range(len(questions)), len(questions))[: most or None]
    return [questions[number] for number in sorted(drawn)]


def _notes(opt: Opt, teacher: QuestionTeacher, questions: list[Question], floors: list[str]) -> list[str]:
    notes = [
        *teacher.notes,
        *(f"{floor_name(floor, 'MODEL')} is that model {_FLOOR_NOTES[floor]}." for floor in floors),
    ]
    if len(questions) < len(teacher.questions):
        notes.append(f"Scores come from a fixed sample of {len(questions):,} of {len(teacher.questions):,} questions.")
    if len({one.conversation for one in questions}) == 1:
        notes.append("There are no intervals, because every question is about one conversation.")
    if opt["precision"] == "bf16":
        notes.append("Models that take --precision ran in bf16.")
    if opt["summaries"] == "none":
        notes.append("No model read the corpus's summaries.")
    return notes
