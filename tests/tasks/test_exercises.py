import json
import re

import pytest
from parlai.scripts.train_model import setup_args

from parlai_internal.errors import UserError
from parlai_internal.tasks.exercises.composing import KINDS
from parlai_internal.tasks.exercises.drills import NOT_MENTIONED, NOT_TOLD
from parlai_internal.tasks.exercises.material import material
from parlai_internal.tasks.exercises.persons import Other, capitalized, indirect, second, third
from parlai_internal.tasks.loading import open_task
from tests.helpers import parlai, words


def examples(*flags):
    opt = setup_args().parse_args(words("-m internal:recall --retriever lexical -t internal:exercises", *flags))
    targets = open_task(opt).targets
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
        {json.dumps(item) for kind in material(split)[:3] for item in kind} for split in ("train", "valid", "test")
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

    assert share_admitted("0") == 1 and share_admitted("768") < 0.2


@pytest.mark.parametrize(
    ("flags", "cause"), [("--sessions 2", "--sessions does not apply"), ("--exercise-kinds sums", "choose from quiz")]
)
def test_flags_that_do_not_fit_are_refused(flags, cause):
    with pytest.raises(UserError, match=cause):
        examples(flags)


def test_a_model_trains_on_them(causal, tmp_path):
    flags = "-m recall --retriever lexical --lora-rank 2 -t internal:exercises --exercises 4 -bs 4 -tstep 2 -vme 4"
    valid, _ = parlai("train_model", flags, "--backbone", causal("Llama"), "-mf", tmp_path / "model")
    assert valid["train_steps"] == 2 and valid["exs"] == 4
