import hashlib
import json

import pytest
from parlai.core.params import ParlaiParser
from parlai.core.teachers import create_task_agent_from_taskname

from parlai_internal.conversations import DialogueState, Turn
from parlai_internal.errors import UserError
from parlai_internal.retrieval import turns_of
from parlai_internal.retrieval.quoting import quoted
from parlai_internal.tasks.locomo import agents as locomo
from parlai_internal.tasks.questions.scoring import abstains, answer_f1
from tests.helpers import parlai, words, write_lines
from tests.questions import locomo_records, write_locomo


def asked(*flags):
    return create_task_agent_from_taskname(ParlaiParser().parse_args(words("-dt test", *flags)))[0].questions


@pytest.mark.parametrize(
    ("reply", "answer", "category", "expected"),
    [
        ("The adopted dogs, and a CAT!", "cat adopting dog", "4", 1),
        ("On 7 May", "7 May 2023", "2", 2 / 3),
        ("Likely no", "Likely no; she is busy", "3", 1),
        ("Likely no", "Likely no; she is busy", "4", 4 / 7),
        ("pottery, long swims", "swimming, pottery, chess", "1", (2 / 3 + 1 + 0) / 3),
        ("", "the", "4", 0),
    ],
)
def test_answer_f1_is_locomos(reply, answer, category, expected):
    assert answer_f1(reply, answer, category) == pytest.approx(expected)


def test_abstaining_is_recognised_in_natural_words_but_not_beside_a_guess():
    abstaining = (
        "Not mentioned in the conversation.|No information available|You haven’t told me.|I don't know|Unknown."
        "|I don't think you ever said.|I'm not sure.|That never came up.|I have no idea. Maybe you can tell me?"
        "|I do not have any information on that.|You haven't brought it up|That isn't something you've shared."
    )
    answering = (
        "In Paris.|No, she did not go.|You told me in May.|She doesn't have a car.|Not sure, but probably Rome.|"
    )
    assert [one for one in abstaining.split("|") if not abstains(one)] == []
    assert [one for one in answering.split("|") if abstains(one)] == []


def test_the_official_file_is_read_with_its_quirks(tmp_path):
    first, year, both, adversarial, no_evidence = asked(write_locomo(tmp_path), "--conversations 1")
    past, time = first.state.past, "2023-05-25T00:09:00.000+00:00"
    turns = (Turn("user", "What did Mara adopt?"),)
    assert first.state == DialogueState(past, turns, "assistant", instructions="Answer in a few words.", time=time)
    assert [one.times[0] for one in past] == ["2023-05-08T13:56:00.000+00:00", time]
    assert (year.answer, year.evidence, both.evidence) == ("2022", ((2, 1),), ((1, 1), (2, 2)))
    assert adversarial.judge("I don't know").scores == {"abstention": 1} and not adversarial.evidence_scores([(1, 1)])
    assert not no_evidence.evidence_scores([])
    assert list(both.evidence_scores([(2, 2), (1, None), (2, 2), (1, 2), (2, 1), (1, 1)]).values()) == [1, 0.5]
    handed = first.with_only_evidence()
    assert list(quoted(handed, turns_of(handed.past[0], 1)))[1:] == ["Mara: I adopted a ferret."]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("2-", "c2 c3"), ("1-2", "c1 c2"), ("c3,1", "c1 c3"), ("2-3 --max-conversations 1", "c2")],
)
def test_conversations_are_chosen_by_place_or_id(tmp_path, flags, expected):
    assert {one.conversation for one in asked(write_locomo(tmp_path), "--conversations", flags)} == {*expected.split()}


def own_corpus(folder, *questions):
    def conversation(name, *speakers, **fields):
        return {"id": name, "sessions": [{"turns": [{"speaker": who, "text": "Hi"} for who in speakers]}], **fields}

    write_lines(folder / "test.jsonl", [conversation(1, "Robo", "Ana", bot="Robo"), conversation(2, "user", "Bo")])
    write_lines(folder / "questions.jsonl", [{"id": 1, "question": "Who?", "answer": "Me"} | one for one in questions])
    return ["-t", "internal:conversations:questions", "--corpus", str(folder)]


def test_a_bot_is_asked_by_its_user_and_newcomers_take_no_speakers_name(tmp_path, capsys):
    questions = asked(own_corpus(tmp_path, {}, {"id": 2}, {"id": 3}))
    names = [(one.state.turns[0].speaker, one.state.speaker, one.state.time) for one in questions]
    assert names == [("Ana", "Robo", None), ("user'", "assistant", None)]
    assert 'lacks their id: 1, such as "3" on line 3' in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"answer": None}, 'line 2: "answer" should be text, but is missing'),
        ({"question": " "}, 'line 2: "question" is empty'),
        ({"evidence": ["turn 3"]}, 'line 2: "evidence" should be like "D3:7"'),
    ],
)
def test_a_bad_question_is_named_by_its_line(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        asked(own_corpus(tmp_path, {}, change))


def test_a_bad_time_in_the_official_file_is_named(tmp_path):
    records = locomo_records()
    records[1]["conversation"]["session_2_date_time"] = "1:56 pm on 38 May, 2023"
    with pytest.raises(UserError, match='entry 2: "session_2_date_time" should be like'):
        asked(write_locomo(tmp_path, records))


def test_the_download_is_kept_only_with_the_right_checksum(tmp_path, monkeypatch):
    content, flags = json.dumps(locomo_records()).encode(), ["-t internal:locomo"]
    monkeypatch.setenv("PARLAI_DATAPATH", str(tmp_path))

    def fetch(url, path):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)

    monkeypatch.setattr(locomo, "fetch", fetch)
    with pytest.raises(UserError, match="wrong checksum"):
        asked(*flags)
    monkeypatch.setattr(locomo, "SHA256", hashlib.sha256(content).hexdigest())
    assert len(asked(*flags)) == 15
    monkeypatch.delattr(locomo, "fetch")
    assert len(asked(*flags)) == 15


def test_parlais_commands_show_and_score_questions_but_do_not_train(tmp_path, capsys, bart):
    task = write_locomo(tmp_path)
    parlai("display_data -n 1", task)
    assert "What did Mara adopt?" in capsys.readouterr().out
    report = parlai("eval_model -m repeat_label", task)
    assert (report["answer-f1"], report["abstention"], report["false-abstention"]) == (1, 1, 0)
    parlai("eval_model -m recall --retriever lexical --label-truncate 2 --backbone", bart, task)
    assert "evidence-hit@5  1 " in capsys.readouterr().out
    with pytest.raises(UserError, match="for measuring, not training"):
        parlai("train_model -m blenderbot --backbone", bart, "-mf", tmp_path / "model", task)
