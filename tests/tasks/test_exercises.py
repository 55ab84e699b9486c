import json
import os
import re
import signal
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from random import Random

import pytest
from parlai.core.message import Message
from parlai.scripts.train_model import setup_args

from parlai_internal.conversations.dates import When
from parlai_internal.conversations.relationships import RELATIONSHIPS, cast
from parlai_internal.errors import UserError
from parlai_internal.retrieval import Passage
from parlai_internal.retrieval.recollection import Recollection
from parlai_internal.tasks.exercises import agents
from parlai_internal.tasks.exercises.composing import KINDS
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.exercises.memories import follow_up, remembered
from parlai_internal.tasks.exercises.persons import Other, capitalized, indirect, second, third
from parlai_internal.tasks.exercises.wording import NOT_MENTIONED, NOT_TOLD, Wording
from parlai_internal.tasks.loading import open_task
from tests.helpers import agent, parlai, words


def teacher(*flags):
    flags = words("-m internal:recall --retriever lexical -t internal:exercises", *flags)
    return open_task(setup_args().parse_args(flags))


def examples(*flags):
    targets = teacher(*flags).targets
    return [(targets.corpus.read(one.conversation).id, one) for one in targets]


@pytest.mark.parametrize(
    ("text", "to_you", "of_dana"),
    [
        ("I *study law and *love my cat.", "You study law and love your cat.", "Dana studies law and loves her cat."),
        ("*Am I late?", "Are you late?", "Is Dana late?"),
        ("Where *do I work?", "Where do you work?", "Where does Dana work?"),
        ("My dog bit me. I've had it.", "Your dog bit you. You've had it.", "Dana's dog bit her. She's had it."),
    ],
)
def test_a_sentence_goes_into_each_person(text, to_you, of_dana):
    assert capitalized(second(text)) == to_you and capitalized(third(text, Other("Dana", True))) == of_dana


def test_only_plain_questions_are_turned_round():
    turned = map(indirect, ["Where *do I live?", "What's my job?", "Why did I go?"])
    assert list(turned) == ["where I *live", "what my job is", None]


def test_no_split_shares_material_with_another():
    items = [
        {json.dumps(item) for kind in material(split)[:4] for item in kind} for split in ("train", "valid", "test")
    ]
    assert all(items) and len(set().union(*items)) == sum(map(len, items))


def test_exercises_are_seeded_varied_and_fully_written_out():
    made = examples("--exercises 150")
    assert made[:40] == examples("--exercises 20")[:40]
    assert {name.split("-", 2)[2] for name, _ in made} == set(KINDS)
    for _, one in made:
        said = [one.target, *(text for session in one.state.past for _, text in session.turns)]
        assert not re.search(r"[{}]|\*\w+ (?!.*\*)", " ".join([*said, *(text for _, text in one.state.turns)]))
    assert sum(bool(one.state.instructions) for _, one in made) > 50


def test_an_answer_whose_evidence_is_not_shown_becomes_an_admission():
    def share_admitted(room):
        made = examples("--exercises 20 --exercise-kinds onlooker --past-tokens", room)
        return sum(one.target in (NOT_TOLD, NOT_MENTIONED) for _, one in made) / len(made)

    assert share_admitted("0") == 1 and share_admitted("768") < 0.3


def test_a_value_is_taught_only_where_the_model_is_shown_it():
    targets, checked = teacher("--exercises 120 --exercise-kinds quiz --past-tokens 128").targets, 0
    values = {value.lower() for fact in material("train").facts for value in fact["values"] if len(value) > 8}
    for number in range(len(targets)):
        example, passages = targets.with_passages(number)
        shown = " ".join(one.text for one in (*passages, *example.state.turns)).lower()
        told = " ".join(text for session in example.state.past for _, text in session.turns).lower()
        if example.target.startswith(("Your ", "You ", "No, you", "Yes, you")) and "told me" not in example.target:
            for value in (one for one in values if one in example.target.lower() and one in told):
                checked += 1
                assert value in shown, example.target
    assert checked > 30


@pytest.mark.parametrize("split", ["train", "valid", "test"])
def test_all_the_material_in_free_words_can_be_filled_in_and_finds_its_evidence(split):
    texts = material(split)
    wording = Wording(texts, Random(0))
    for item in map(wording.filled, (*texts.memories, *texts.scenes)):
        assert set(re.findall(r"\{(\w+)\}", json.dumps(item))) <= {"said", "date"}
        if "relationship" in item:
            assert item["relationship"] in RELATIONSHIPS and cast(item["relationship"], item["role"])[0] == item["role"]
        if "told" in item:
            assert len(remembered(item).questions) == len(item["ask"])
        if "later" in item:
            assert follow_up(item).evidence


def test_slots_of_one_kind_get_different_values_and_a_capital_where_a_sentence_begins():
    item = {"slots": {"a": ["rye", "oats"], "b": ["rye", "oats"]}, "turns": ["I like {a}. {b} too.", "{a} and {b}"]}
    filled = {tuple(Wording(material("valid"), Random(seed)).filled(item)["turns"]) for seed in range(20)}
    assert filled == {("I like rye. Oats too.", "rye and oats"), ("I like oats. Rye too.", "oats and rye")}


def test_an_answer_that_rests_on_two_turns_needs_both():
    memory = {"told": [["My boss is Ann.", "Ah."], ["Ann left.", "Oh."]], "time": "yesterday"}
    (question,) = remembered(memory | {"ask": [["Boss news?", "She left {date}.", ["left", "boss"]]]}).questions
    (text, evidence, more), admission = question.answers
    assert (evidence, more, admission.text) == ("Ann left.", ("My boss is Ann.",), NOT_TOLD)
    assert text(When(date(2024, 3, 1), 9)) == "She left on 29 February 2024."


def test_training_never_denies_a_memory_of_which_a_part_is_shown():
    def denials(split):
        targets, count = teacher("--exercises 60 --exercise-kinds memory --past-tokens 96 -dt", split).targets, 0
        for number in range(len(targets)):
            example, passages = targets.with_passages(number)
            exercise = targets._exercises[example.conversation]
            best = exercise.cues[number - targets.starts[example.conversation]].replies[0][1]
            count += example.target != best and any(one.text in exercise.linked for one in passages)
        return count

    assert denials("train") == 0 < denials("valid")


def test_a_drills_questions_share_passages_that_hold_every_best_answers_evidence():
    targets, wrong = teacher("--exercises 40 --exercise-kinds drill --past-tokens 288").targets, 0
    for place, exercise in enumerate(targets._exercises):
        read = [targets.with_passages(number) for number in range(*targets.starts[place : place + 2])]
        assert len({tuple(passages) for _, passages in read}) == 1
        assert [example.target for example, _ in read] == [cue.replies[0][1] for cue in exercise.cues]
        parts = [part for cue in exercise.cues for evidence, _ in cue.replies for part in evidence if part]
        wrong += any(not any(part in one.text for part in parts) for one in read[0][1])
    assert wrong > 10


def test_kinds_come_in_the_shares_that_are_given():
    made = teacher("--exercises 100 --exercise-kinds fresh-talk=9,fresh-scene=1").targets._exercises
    assert 80 < sum(one.conversation.id.endswith("fresh-talk") for one in made) < 100


def test_an_article_suits_the_value_after_it():
    item = {"slots": {"a": ["owl"], "b": ["one-off"]}, "turns": ["A {a}, a {a} and a {b}."]}
    assert Wording(material("valid"), Random(0)).filled(item)["turns"] == ["An owl, an owl and a one-off."]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_let_a_run_save_and_never_outlive_it(causal, tmp_path, stop):
    flags = "train_model -m recall --retriever lexical -t internal:exercises --exercises 50 --search-workers 2 -bs 2"
    command = words(flags, "--past-tokens 60 -vme 2 --backbone", causal("Llama"), "-mf", tmp_path / "model")
    run = subprocess.Popen([sys.executable, "-m", "parlai", *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
    while len(workers := children.read_text().split()) < 2:
        assert run.poll() is None
        time.sleep(0.1)
    time.sleep(1)
    for pid in (*workers * (stop == signal.SIGTERM), run.pid):
        os.kill(int(pid), stop)
    # The workers hold the pipe too, so it ends only when they have.
    said, _ = run.communicate(timeout=60)
    assert (b"Stopped and saved" in said) == (stop == signal.SIGTERM)


def test_workers_deal_what_one_process_would_and_follow_a_resumed_run():
    def dealt(workers):
        task, seen = teacher("--exercises 30 --search-workers", workers), []
        for position in (0, 100):
            task.dealer.position = position
            seen += [task.act() for _ in range(70)]
        return [(one["state"], one["labels"], one["passages"]) for one in seen]

    assert dealt("2") == dealt("0")


def test_a_model_reads_the_passages_on_which_the_target_rests(causal):
    model, task = (
        agent("recall", causal("Llama")),
        teacher("--exercise-kinds quiz --exercises 1"),
    )
    message = task.get(0)
    message.force_set("passages", [Passage(1, 1, "user", "a goat named nobody", 1.0, True)])
    plain = Message({key: value for key, value in message.items() if key != "passages"})
    prompts = model.batchify([Message(one, text_vec=[0]) for one in (plain, message, plain)]).prompts
    assert ["goat named nobody" in model.dict.codec.spell(one.context) for one in prompts] == [False, True, False]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--sessions 2", "--sessions does not apply"),
        ("--exercise-kinds sums", "choose from drill"),
        ("--exercise-kinds talk=0", "a whole number above 0"),
        ("--exercise-kinds talk=1.5", "a whole number above 0"),
        ("--exercise-kinds talk=1,talk=2", "talk twice"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, cause):
    with pytest.raises(UserError, match=cause):
        examples(flags)


def test_a_model_trains_on_them_and_a_later_run_searches_as_it_does(causal, tmp_path, monkeypatch):
    flags = "-m recall -t internal:exercises --exercises 4 -bs 4 -tstep 2 -vme 4"
    start = "--retriever lexical --past-tokens 100 --lora-rank 2 --backbone", causal("Llama")
    valid, _ = parlai("train_model", flags, *start, "-mf", tmp_path / "model")
    assert valid["train_steps"] == 2 and valid["exs"] == 4

    rooms = set()
    monkeypatch.setattr(
        agents, "Recollection", lambda *given, **named: rooms.add(given[2]) or Recollection(*given, **named)
    )
    parlai("train_model", flags, "--init-model", tmp_path / "model", "-mf", tmp_path / "further")
    assert rooms == {100}


def test_a_model_that_would_not_read_their_passages_is_refused(bart, tmp_path):
    with pytest.raises(UserError, match="only -m recall, with a decoder-only"):
        flags = "-m recall --retriever lexical -t internal:exercises --exercises 4 -bs 4 -tstep 1 --backbone"
        parlai("train_model", flags, bart, "-mf", tmp_path / "model")


def test_a_target_is_the_same_under_every_past():
    targets = teacher("--exercises 30 -dt valid --past-tokens 128").targets
    own, none, swapped = ([one.target for one in targets.with_past(past)] for past in ("own", "none", "swapped"))
    assert own == none == swapped and NOT_TOLD in own


def test_real_talk_keeps_its_bot_and_only_what_was_stated_is_brought_up(tmp_path):
    said = [("ana", "I keep a tiny alpaca. Do you play the trombone?"), ("robot", "How nice."), ("ana", "Bye.")]
    session = {
        "turns": [{"speaker": who, "text": text} for who, text in said],
        "summary": "ana: I keep a tiny alpaca. I play the trombone.",
    }
    (tmp_path / "train.jsonl").write_text(json.dumps({"id": "one", "bot": "robot", "sessions": [session] * 2}))
    talk, quizzes = (
        {one.target for _, one in examples("--corpus", tmp_path, "--exercises 150 --exercise-kinds", kinds)}
        for kinds in ("talk,fresh-talk", "quiz")
    )
    assert talk == {"How nice."}
    assert "You said you keep a tiny alpaca." in quizzes and not any("trombone" in one for one in quizzes)
