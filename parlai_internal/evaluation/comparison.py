"""`parlai compare`: the same targets for every model, then the report."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from parlai.core.opt import Opt

from parlai_internal.agents.options import require_at_least
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.console import say
from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.conversations.model import Kind
from parlai_internal.errors import UserError
from parlai_internal.evaluation import published
from parlai_internal.evaluation.analysis import analyse
from parlai_internal.evaluation.contestants import Contestant, parse_models
from parlai_internal.evaluation.curves import learning_curve
from parlai_internal.evaluation.elsewhere import read_replies, write_examples
from parlai_internal.evaluation.floors import best_constant, floors
from parlai_internal.evaluation.measures import VARIANTS, Results
from parlai_internal.evaluation.provenance import Provenance, described, model_remarks, set_apart
from parlai_internal.evaluation.questions.comparison import compare_questions
from parlai_internal.evaluation.recall_test.pairs import Pair, probes
from parlai_internal.evaluation.recall_test.scoring import recall_pairs, recall_rows
from parlai_internal.evaluation.remarks import sampling_remarks, setup_remarks
from parlai_internal.evaluation.report.finding import finding
from parlai_internal.evaluation.report.latex import check_label, parse_columns
from parlai_internal.evaluation.report.page import browsed_replies
from parlai_internal.evaluation.report.tables import REPORT_VERSION
from parlai_internal.evaluation.report.writing import write_report
from parlai_internal.evaluation.retrievers import with_retriever
from parlai_internal.evaluation.running import Runner
from parlai_internal.evaluation.sampling import sample
from parlai_internal.nn.devices import choose_device
from parlai_internal.tasks.loading import is_multi_session, open_task
from parlai_internal.tasks.questions.teacher import asks_questions
from parlai_internal.tasks.stock import StockTask
from parlai_internal.tasks.targets import Example
from parlai_internal.tasks.teacher import MultiSessionTeacher

_FOR_MODELS = (
    *("out", "decoding", "backbone", "recall_pairs", "recall_lm", "precision", "table_columns", "table_label"),
    *("llm", "endpoint", "past_as", "prompt_tokens", "retriever"),
)


def compare(
    opt: Opt, models: dict[str, str] | None = None, provenance: dict[str, Provenance] | None = None
) -> dict[str, Any]:
    """`models`, saved models by name, stands in for `--models`. With only examples to write, there is no report."""
    made = defaultdict(Provenance, provenance or {})
    if asks_questions(opt):
        return compare_questions(opt, lambda decoding: _contestants(opt, models, made, decoding), made)
    only_examples = opt["write_examples"] and not (models or opt["models"])
    if only_examples:
        _refuse_flags_for_models(opt)
    elif not opt["out"]:
        raise UserError("Say where the report goes with --out, such as --out runs/report.")
    teacher = open_targets(opt)
    kind, corpus, every = teacher.kind, teacher.targets.corpus, list(teacher.targets)
    has_openings = kind is Kind.REPLIES and not isinstance(teacher, StockTask)
    chosen = sample(every, opt["max_targets"], opt["max_replies"], has_openings=has_openings)
    examples, answered = [every[number] for number in chosen.numbers], chosen.answered.tolist()
    if opt["write_examples"]:
        _write_examples(opt, corpus, list(compress(examples, answered)))
    if only_examples:
        return {}

    decoding = opt["decoding"] or ("own" if kind is Kind.SUMMARIES else "decode/greedy")
    contestants = _contestants(opt, models, made, decoding)
    files = {one.name: Path(one.source) for one in contestants if one.is_replies_file}
    given = {name: read_replies(path, corpus, examples, answered) for name, path in files.items()}
    out = Path(opt["out"])
    out.mkdir(parents=True, exist_ok=True)

    remarks = [*setup_remarks(opt, teacher, list(files)), *sampling_remarks(chosen, len(every))]
    pairs = _recall_pairs(opt, teacher, every, remarks)
    asked = list(zip(*(probes(every[pair.example], pair) for pair in pairs), strict=True))
    conditions = _under_each_past(teacher, examples, chosen.numbers, remarks)
    runner = Runner(teacher.targets, conditions, answered, asked, out / "results", opt["batchsize"])
    with quiet_unless(opt["verbose"]):
        results = {one.name: given.get(one.name) or _every_seed(runner, one, made[one.name]) for one in contestants}
        results |= floors(examples, _constant_reply(teacher, remarks), kind)
    tokenizers_differ = len({tuple(one.tokens) for one in results.values() if one.tokens}) > 1
    if tokenizers_differ:
        remarks.append("The models' tokenizers differ, so only perplexity per word compares one model with another.")

    departures = published.departures(teacher, decoding)
    if chosen.drawn_for_replies.sum() < len(every):
        departures.append("they come from a sample of the targets")
    if files:
        departures.append("some replies were made elsewhere")
    if has_openings:
        remarks.append(
            f"These scores are not comparable with the HAHT paper's: {'; '.join(departures)}."
            if departures
            else "Rows marked (published) are copied from the HAHT paper's Tables 2, 4 and 5, not measured here."
        )
    analysis = analyse(examples, chosen, results, kind, teacher.own_metrics)
    for part, row in recall_rows(every, pairs, results):
        analysis[part].append(row)
    entries = [described(one, made[one.name], results[one.name], examples) for one in contestants]
    remarks += model_remarks(entries)
    used = {row["metric"] for row in analysis["rows"]}
    report: dict[str, Any] = {
        "version": REPORT_VERSION,
        **analysis,
        "curves": [point for one in contestants for point in learning_curve(one)],
        "published": [] if departures else published.published_rows(teacher),
        "models": entries,
        "metrics": {name: variant for name, variant in VARIANTS.items() if name in used}
        | {name: metric.description for name, metric in teacher.own_metrics.items()},
        "notes": remarks,
        "setup": {
            "task": opt["task"],
            "corpus": corpus.source,
            "split": opt["datatype"].split(":")[0],
            "speakers": teacher.targets.selection.speakers,
            "decoding": decoding,
            "summaries": kind is Kind.SUMMARIES,
            "tokenizers_differ": tokenizers_differ,
            "targets": len(examples),
            "conversations": len({example.conversation for example in examples}),
        },
    }
    report["finding"] = finding(set_apart(report))
    columns = parse_columns(opt["table_columns"], teacher.own_metrics)
    write_report(report, browsed_replies(corpus, examples, chosen, results), out, columns, opt["table_label"])
    return report


def open_targets(opt: Opt) -> MultiSessionTeacher:
    if not opt.get("task"):
        raise UserError("Name a task with -t, such as -t internal:sample.")
    require_at_least(opt, batchsize=1, max_targets=0, max_replies=0, recall_pairs=0)
    if "," in opt["task"] or opt["task"].startswith("#"):
        raise UserError(f"--task {opt['task']}: a comparison takes one task.")
    with quiet_unless(opt["verbose"]):
        teacher = open_task(opt) if is_multi_session(opt["task"]) else StockTask(opt)
    parse_columns(opt["table_columns"], teacher.own_metrics)
    check_label(opt["table_label"])
    choose_device(opt["no_cuda"], opt["gpu"])
    if opt["recall_pairs"] and teacher.kind is Kind.SUMMARIES:
        raise UserError("--recall-pairs needs a task of replies, not summaries.")
    if teacher.targets.selection.past != "own":
        raise UserError("--past does not apply here: compare runs own, none and swapped itself.")
    if teacher.targets.selection.session_ends:
        raise UserError("--end-targets does not apply here: every model gets the same targets, without [END].")
    return teacher


def _refuse_flags_for_models(opt: Opt) -> None:
    if typed := [key for key in _FOR_MODELS if key in opt["override"]]:
        raise UserError(f"--{typed[0].replace('_', '-')} does not apply to --write-examples without --models.")


def _write_examples(opt: Opt, corpus: Corpus, examples: list[Example]) -> None:
    def as_read(state: DialogueState) -> DialogueState:
        return state.without_summaries() if opt["summaries"] == "none" else state

    path = Path(opt["write_examples"])
    count = write_examples(path, corpus, examples, as_read)
    say(f'Wrote {count:,} examples to {path}. --models takes a .jsonl file with an "id" and a "reply" for each.')


def _contestants(
    opt: Opt, models: dict[str, str] | None, made: dict[str, Provenance], decoding: str
) -> list[Contestant]:
    options = {} if decoding == "own" else dict(Opt.load_init(decoding))
    options |= {"no_cuda": True} if opt["no_cuda"] else {}
    options |= {"gpu": opt["gpu"]} if opt["gpu"] != -1 else {}
    options |= {"precision": "bf16"} if opt["precision"] == "bf16" else {}
    options |= {"summaries": opt["summaries"]} if opt["summaries"] else {}
    contestants = [
        Contestant(name, source, _own_options(options, made[name])) for name, source in (models or {}).items()
    ]
    contestants = contestants or parse_models(opt["models"], options, opt["backbone"], opt["datapath"])
    prompting = {key: opt[key] for key in ("llm", "endpoint", "past_as", "prompt_tokens")}
    contestants = [replace(one, options=one.options | prompting) if one.is_llm else one for one in contestants]
    return with_retriever(contestants, opt)


def _own_options(options: dict[str, Any], made: Provenance) -> dict[str, Any]:
    """The summaries that a recipe denies one model, its `compare` section does not give back."""
    return options | {"summaries": made.summaries} if made.summaries and options.get("summaries") == "gold" else options


def _every_seed(runner: Runner, contestant: Contestant, made: Provenance) -> Results:
    pairs = zip(made.seeds[1:], made.reruns, strict=True)
    reruns = [replace(contestant, name=f"{contestant.name}, seed {seed}", source=source) for seed, source in pairs]
    return replace(runner.results(contestant), reruns=list(map(runner.results, reruns)))


def _recall_pairs(opt: Opt, teacher: MultiSessionTeacher, examples: list[Example], remarks: list[str]) -> list[Pair]:
    if not opt["recall_pairs"]:
        return []
    folder, device = Path(opt["out"], "results"), choose_device(opt["no_cuda"], opt["gpu"])
    pairs = recall_pairs(teacher.targets.corpus, examples, opt["recall_pairs"], opt["recall_lm"], folder, device)
    hard = sum(pair.is_hard for pair in pairs)
    remarks.append(
        f"The recall test has {len(pairs) - hard:,} pairs and {hard:,} hard ones, "
        f"with replacements chosen by {Path(opt['recall_lm']).name}."
        if pairs
        else "There is no recall test, because no target reuses a rare word that could be replaced."
    )
    return pairs


def _under_each_past(
    teacher: MultiSessionTeacher, examples: list[Example], numbers: list[int], remarks: list[str]
) -> dict[str, list[Example]]:
    conditions = {"own": examples}
    if teacher.kind is Kind.REPLIES and any(example.state.past for example in examples):
        try:
            others = {past: teacher.targets.with_past(past) for past in ("none", "swapped")}
            conditions |= {past: [targets[number] for number in numbers] for past, targets in others.items()}
        except UserError:
            remarks.append("There is no memory gain, because there is no other conversation's past to swap in.")
    return conditions


def _constant_reply(teacher: MultiSessionTeacher, remarks: list[str]) -> str | None:
    for split in ("train", "valid"):
        try:
            source = type(teacher)(Opt(teacher.opt, datatype=split, sessions=None, max_conversations=0))
        except UserError:
            continue
        # `fromfile` gives one file as every split.
        if source.targets.corpus.read(0) == teacher.targets.corpus.read(0):
            continue
        constant = best_constant(source.targets)
        remarks.append(f'floor:constant, chosen on {split}, always says "{constant}"')
        return constant
    remarks.append("There is no constant floor, because there is no separate train or valid split to choose it on.")
    return None
