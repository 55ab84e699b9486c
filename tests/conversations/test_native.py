import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.conversations import Conversation, Gap, Session, Turn, corpus, jsonl
from parlai_internal.conversations.corpus import SPLITS, open_file, open_split
from parlai_internal.conversations.native import parse_conversation, write_conversations
from parlai_internal.errors import UserError
from tests.helpers import FIXTURES, session, write_lines

RECORD = {"id": "c", "sessions": [{"turns": [{"speaker": "Zoë", "text": "Hi\u2028there"}]}]}
LINE = json.dumps(RECORD, ensure_ascii=False)
texts = st.text(min_size=1).map(str.strip).filter(bool)
maybe = st.none() | texts
turns = st.lists(st.builds(Turn, texts, texts), max_size=3).map(tuple)
sessions = st.builds(Session, turns, st.none() | texts.map(Gap), maybe, maybe, maybe, st.just(()))
conversations = st.builds(Conversation, texts, st.lists(sessions, min_size=1, max_size=3).map(tuple), maybe, maybe)


def everything(found):
    return [found.read(position) for position in sorted(set(found.sessions["conversation"]))]


def read(path):
    return everything(open_file(path, parse_conversation, path.parent / "indexes"))


@given(st.lists(conversations, max_size=3))
def test_what_is_written_is_read_back(written):
    with tempfile.TemporaryDirectory() as folder:
        write_conversations(Path(folder, "chats.jsonl"), written)
        assert read(Path(folder, "chats.jsonl")) == written


def test_version_1_opens_whole():
    (found,) = read(FIXTURES / "conversations-v1.jsonl")
    assert found == Conversation(
        "c1",
        (
            Session((Turn("Ana", "I got a cat!"), Turn("Bo", "Name?")), summary="Ana adopted a cat."),
            Session((Turn("Bo", "How is the cat?"),), Gap("3 days"), relationship="Co-workers"),
        ),
        "Neighbors",
    )
    assert [found.relationship_in(number) for number in (0, 1)] == ["Neighbors", "Co-workers"]


@pytest.mark.parametrize("content", [f"\ufeff{LINE}\r\n{LINE}\r\n", f"\ufeff\n{LINE}\n \n\n{LINE}"])
def test_marks_line_endings_and_blank_lines_change_nothing(tmp_path, content):
    (tmp_path / "a.jsonl").write_bytes(content.encode())
    assert read(tmp_path / "a.jsonl") == [parse_conversation(RECORD, Counter())] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{oops", "not valid JSON"),
        (b"[1]", "the line should be an object"),
        (b"{}", '"sessions" should be a list, but is missing'),
        (b'{"sessions": [{"turns": [{"speaker": "A", "text": 3}]}]}', '"text" of turn 1 of session 1 should be text'),
        (b'{"version": 2, "sessions": []}', "format version 2"),
        (LINE.replace("\u2028", "").encode("latin-1"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 200_001, "longer than the limit"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_named(tmp_path, monkeypatch, line, cause):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 200_000)
    (tmp_path / "a.jsonl").write_bytes(LINE.encode() + b"\n\n" + line)
    with pytest.raises(UserError, match=rf"a\.jsonl, line 3: .*{cause}"):
        read(tmp_path / "a.jsonl")


def test_half_an_emoji_becomes_text_that_can_be_encoded():
    record = {"sessions": [{"turns": [{"speaker": "A", "text": "hi \ud83d"}]}]}
    assert parse_conversation(record, Counter()).sessions[0].turns[0].text == "hi ?"


def test_a_missing_split_is_never_another(tmp_path):
    path = write_lines(tmp_path / "valid.jsonl", [RECORD])
    with pytest.raises(UserError, match="no test split"):
        open_split(tmp_path, "test", parse_conversation, tmp_path)
    with pytest.raises(UserError, match="is a valid split, not train"):
        open_split(path, "train", parse_conversation, tmp_path)


def test_one_file_is_split_apart_and_added_lines_move_nobody(tmp_path):
    def names(count):
        write_conversations(tmp_path / "all.jsonl", [Conversation(str(n), (session("Hi"),)) for n in range(count)])
        splits = (open_split(tmp_path / "all.jsonl", split, parse_conversation, tmp_path) for split in SPLITS)
        return [{one.id for one in everything(split)} for split in splits]

    before, after = names(200), names(400)
    assert sum(map(len, before)) == len(set.union(*before)) == 200
    assert all(few and few < many for few, many in zip(before, after, strict=True))


def test_a_large_file_is_scanned_once_and_again_when_it_or_its_index_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "KEEP_INDEX_FROM_BYTES", 0)
    parsed = []

    def parse(record, dropped):
        parsed.append(record["id"])
        return parse_conversation(record, dropped)

    def lines_parsed_to_open():
        parsed.clear()
        open_file(path, parse, tmp_path / "indexes")
        return len(parsed)

    path = write_lines(tmp_path / "a.jsonl", [RECORD | {"id": str(n)} for n in range(5)])
    assert [lines_parsed_to_open(), lines_parsed_to_open()] == [5, 0]
    assert open_file(path, parse, tmp_path / "indexes").read(3).id == "3"
    assert parsed == ["3"]
    next((tmp_path / "indexes").iterdir()).write_bytes(b"PK\x03\x04 damaged")
    assert lines_parsed_to_open() == 5
    write_lines(path, [RECORD] * 6)
    assert lines_parsed_to_open() == 6


@pytest.mark.parametrize(
    ("gap", "unit"),
    [
        ("20 minutes", "hours"),
        ("6 hours", "hours"),
        ("1 day", "days"),
        ("7 days", "days"),
        ("6 days 3 hours ago", "days"),
        ("two weeks later", "weeks"),
        ("A few weeks after", "weeks"),
        ("1 month", "months"),
        ("A couple of years", "years"),
        ("Start", None),
        ("not 3 days", None),
        ("-3 days", None),
    ],
)
def test_gaps_fall_in_the_five_intervals_or_in_none(gap, unit):
    interval = Gap(gap).interval
    assert (interval and interval.split()[-2]) == unit
