import json

import pytest

from parlai_internal.conversations import Conversation
from parlai_internal.conversations.corpus import Corpus
from parlai_internal.evaluation.recall_test import pairs as details
from parlai_internal.evaluation.recall_test import replacing, words
from parlai_internal.tasks.targets import Selection, Targets
from tests.evaluation.reports import compare, rows
from tests.helpers import PETS, parlai, session, write_corpus
from tests.llms import save_tiny_llm


def test_a_pair_is_a_rare_word_of_the_past_that_the_session_has_not_used():
    first = session("My Goats and my violin are well.", "Good.", summary="A has a goat.")
    last = session("The violin is well.", "And the goat? The violin?")
    others = [Conversation(name, (session(f"The {name} and they are well."),)) for name in ("horse", "piano", "well")]
    corpus = Corpus.of("pets", [Conversation("c", (first, session("Good."), last)), *others])
    examples = list(Targets(corpus, Selection(sessions=(3,), speakers="second")))
    offered = []
    (pair,) = details.find_pairs(corpus, examples, lambda *asked: offered.append(asked) or "horse")
    assert offered == [("And the ", "goat", "? The violin?", ["horse", "piano"])]
    assert pair == (0, "goat", "horse", 2, details.ELSEWHERE)
    probes = details.probes(examples[0], pair)
    assert [one.target for one in probes] == ["And the goat? The violin?", "And the horse? The violin?"] * 2
    assert [one.state.past[0].summary for one in probes] == ["A has a goat."] * 2 + ["A has a horse."] * 2
    assert probes[2].state.past[0].turns[0].text == "My horse and my violin are well."


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    return save_tiny_llm(tmp_path_factory.mktemp("lm") / "tiny")


def test_a_replacement_must_fit_about_as_well(lm, monkeypatch):
    replacer = replacing.Replacer(str(lm))
    monkeypatch.setattr(replacing, "_TOLERANCE_IN_NATS", 1e-4)
    assert replacer("I have a ", "dog", ".", ["cat", "dog", "goat"]) == "dog"
    assert replacer("I have a ", "dog", ".", ["cat", "goat"]) is None


def test_a_blind_model_scores_exactly_half(tmp_path, monkeypatch, capsys, lm, pets, pet_recall, pet_blind, stock_model):
    monkeypatch.setattr(words, "_RARE_SHARE", 0.3)
    models = [f"{pet_recall},{pet_blind},stock={stock_model}"]
    for _ in range(2):
        capsys.readouterr()
        parlai("compare --recall-pairs 30 --models", models, pets, "--recall-lm", lm, "--out", tmp_path)
    assert "running" not in capsys.readouterr().err
    report = json.loads((tmp_path / "report.json").read_text())
    rows, by_distance, differences = (
        [row for row in report[part] if row["metric"] == "recall-accuracy"]
        for part in ("rows", "breakdowns", "differences")
    )
    scores = {row["model"]: row["value"] for row in rows}
    assert scores["no_past"] == scores["stock"] == 50 and scores["recall"] > 90 and rows[0]["n"] == 30
    assert {(row["by"], row["group"]) for row in by_distance} == {("distance", "1")}
    assert [row["significant"] for row in differences if "floor:" not in row["against"]] == [True, True, False]
    assert "Sessions since the word was said: 1" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("target", "offered"),
    [("How is your goat?", ["horse", "dog"]), ("The goat eats.", ["horse", "dog", "sings"]), ("A goat!", [])],
)
def test_a_hard_pair_has_a_word_of_the_same_past_that_something_rules_out(target, offered):
    first = session("My goat eats.", "My horse, my dog.", "It sings.")
    corpus = Corpus.of("pets", [Conversation("c", (first, session("Hi", target)))])
    examples, asked = list(Targets(corpus, Selection(sessions=(2,), speakers="second"))), []

    def first_offered(before, word, after, others):
        asked.extend(others)
        return next(iter(others), None)

    pairs = list(details.find_pairs(corpus, examples, first_offered, hard=True))
    assert asked == offered and pairs == [(0, "goat", "horse", 1, "the other speaker")] * bool(offered)
    for pair in pairs:
        altered = details.probes(examples[0], pair)[3]
        assert [text for _, text in altered.state.past[0].turns[:2]] == ["My horse eats.", "My goat, my dog."]
        assert altered.target == target.replace("goat", "horse")


def two_pets(chance):
    own, others = chance.sample(PETS, 2)
    return Conversation("", (session(f"I have a {others}.", f"I have a {own}."), session("Hi", f"I fed my {own}.")))


def test_preferring_a_word_of_the_past_solves_the_easy_pairs_and_no_hard_one(tmp_path, monkeypatch, lm, pet_blind):
    for share in ("_RARE_SHARE", "_SPECIFIC_SHARE"):
        monkeypatch.setattr(words, share, 0.5)
    task = [write_corpus(tmp_path, two_pets, (2, 2, 40)), "--sessions 2 --speakers second --max-replies 1"]
    report = compare(tmp_path / "out", [pet_blind], *task, "--recall-pairs 12 --recall-lm", lm)
    easy, hard = rows(report, "recall-accuracy"), rows(report, "recall-accuracy-hard")
    assert [one["floor:past-word"]["value"] for one in (easy, hard)] == [100, 50]
    assert [(one["no_past"]["value"], one["no_past"]["n"]) for one in (easy, hard)] == [(50, 12)] * 2
    assert "The false word is from the other speaker" in (tmp_path / "out/report.html").read_text()
