import shutil
import sqlite3
from contextlib import closing
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal import api
from parlai_internal.api import Session, Turn, UserChat, UserError
from parlai_internal.retrieval import encoders, index
from parlai_internal.retrieval.search import RETRIEVERS, Search
from tests.helpers import FIXTURES, Parrot, parlai

each_retriever = pytest.mark.parametrize("retriever", RETRIEVERS)


def talk(day, *lines, speakers=("Ana", "Ben")):
    turns = tuple(Turn(speakers[place % 2], line) for place, line in enumerate(lines))
    return Session(turns, times=(f"{day}T10:00:00.000+00:00",) * len(turns))


FILLER = ["Good morning!", "Any news?", "Not much, the weather is grey.", "I have to go now."]
PAST = (
    talk("2025-01-05", *FILLER, "My sister lives in Lisbon.", "My sister lives in Quito."),
    talk("2025-03-10", *FILLER, "I baked bread.", "What do you call your goat?", "Pickles, after the jar.", "Ha!"),
    talk("2025-06-20", *FILLER, "I baked scones.", "Nice."),
)


@each_retriever
@pytest.mark.parametrize(
    ("query", "asker", "among", "wanted"),
    [
        ("Where does Ben's sister live?", None, 1, "Quito"),
        ("Where does ana\u2019s sister live?", None, 1, "Lisbon"),
        ("Do you remember where my sister lives?", "Ben", 1, "Quito"),
        ("Do you remember where my sister lives?", None, 1, "Lisbon"),
        ("Where does your sister live?", "Ana", 1, "Quito"),
        ("What did Ana bake in March 2025?", None, 1, "bread"),
        ("What did Ana bake on 20 June?", None, 1, "scones"),
        ("What is Ana's goat called?", None, 2, "Pickles"),
    ],
)
def test_it_knows_who_spoke_and_when_and_what_answers_a_question(retriever, query, asker, among, wanted):
    found = api.search(PAST, query, among, asker=asker, retriever=retriever)
    assert any(wanted in one.text for one in found)
    assert all(PAST[session - 1].turns[turn - 1].text == text for session, turn, _, text in found)


def test_meaning_finds_what_shares_no_word_and_both_sides_of_a_change():
    moves = (talk("2025-07-01", "I work as a nurse."), *PAST, talk("2025-09-01", "Ana here: I became a pilot."))
    assert {one.session for one in api.search(moves, "What is my profession?", 2)} == {1, 5}
    assert api.search(moves, "What is my profession?", retriever="lexical") == []


def test_ones_own_fact_is_found_before_small_talk_that_shares_a_word():
    chatter = ("What are you doing this evening?", "Not much, just working late.", "Work is busy, I see.", "It is!")
    past = (
        talk("2025-07-01", "Signed my contract with Northgate Hospital.", "Well done!"),
        talk("2025-08-01", *chatter),
    )
    assert "Northgate" in api.search((*past, *PAST), "Which company am I going to work for?", 1)[0].text


def test_the_same_sessions_are_indexed_once_and_a_turn_is_embedded_once():
    search = Search("hybrid")
    with (
        mock.patch.object(encoders, "embed", wraps=encoders.embed) as embed,
        mock.patch.object(index, "_Bm25", wraps=index._Bm25) as indexed,
    ):
        search.best(PAST, "goat", 5)
        once = indexed.call_count
        search.best(list(PAST), "sister", 5)
        assert indexed.call_count == once
        search.best((*PAST, talk("2025-07-01", "Something new")), "goat", 5)
    turns = [text for call in embed.call_args_list for text in call.args[1] if text.startswith("passage")]
    assert len(turns) == len(set(turns)) == 11 + 1 + 1


texts = st.text(max_size=12) | st.sampled_from(["a goat?", "31 February 0000", "in May", "I", "you said"])
turns = st.lists(st.builds(Turn, st.sampled_from(["A", "B", "", "Ana B"]), texts), max_size=5).map(tuple)
times = st.lists(st.sampled_from([None, "2025-05-01T00:00:00+00:00"]), max_size=5).map(tuple)


@given(st.lists(st.builds(Session, turns, times=times), max_size=4), texts.filter(str.strip), st.integers(1, 9))
def test_any_search_gives_different_real_turns_best_first(sessions, query, top):
    found = Search("lexical").best(sessions, query, top)
    chances = [one.probability for one in found]
    assert len({one[:2] for one in found}) == len(found) <= top
    assert chances == sorted(chances, reverse=True) and sum(chances) < 1.001
    assert all(sessions[session - 1].turns[turn - 1].text == text for session, turn, _, text in found)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": " "}, "empty"),
        ({"query": "a" * 2001}, "at most 2,000"),
        ({"query": "a", "top": 0}, "at least 1"),
        ({"query": "a", "retriever": "best"}, "no retriever best"),
    ],
)
def test_a_bad_search_says_why(arguments, cause):
    with pytest.raises(UserError, match=cause):
        api.search(PAST, **arguments)


def test_a_vector_is_stored_once_and_goes_with_its_turn(database, capsys):
    def embedded_by_the_command():
        with mock.patch.object(encoders, "embed", wraps=encoders.embed) as embed:
            parlai(
                "memory search --user ana --top 1 --query",
                ["What pet do I have?"],
                "--time-zone UTC --memory",
                [database],
            )
        return [text for call in embed.call_args_list for text in call.args[1] if text.startswith("passage")]

    with UserChat(Parrot(), "ana", database) as chat:
        chat.add("I have a goat.", time="2025-03-01T09:30:00Z")
        chat.add("I have a cat.", "bot", time="2025-03-01T09:31:00Z")
        assert chat.search("What pet do I have?")[0].text == "I have a goat."
        assert embedded_by_the_command() == []
        assert capsys.readouterr().out == "   1.1  2025-03-01  user: I have a goat.\n"
        with chat._store.editing("ana") as editor:
            editor.correct_turn(editor.memory.turn_numbered(1, 1).id, "I have a hen.")
        assert embedded_by_the_command() == ["passage: I have a hen."]
        chat.forget(1, 1)
        assert [one.text for one in chat.search("hen")] == ["I have a cat."]
        assert not chat._chat.speaker.search.knows("I have a goat.")
        with chat._store.database.transaction("") as connection:
            assert connection.exec_driver_sql("SELECT count(*) FROM memory_vectors").scalar() == 1


def test_a_lexical_search_of_a_version_1_memory_loads_no_model(tmp_path, capsys):
    path = shutil.copy(FIXTURES / "memory-v1.db", tmp_path)
    with mock.patch.object(encoders, "_load", side_effect=AssertionError):
        parlai("memory search --user ana --retriever lexical --query zzz --memory", [path])
    assert capsys.readouterr().out == "Nothing was found.\n"
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT count(*) FROM memory_vectors").fetchone() == (0,)
