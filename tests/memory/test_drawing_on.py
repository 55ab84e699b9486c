"""What a reply read, and the turn that it took its detail from."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from parlai_internal.api import UserChat
from parlai_internal.conversations import Reply
from parlai_internal.conversations.values import Retrieved
from parlai_internal.memory import searching, speaker
from parlai_internal.memory.attribution import source_of
from parlai_internal.memory.records import Memory, StoredSession, StoredTurn
from parlai_internal.retrieval import Passage, encoders
from parlai_internal.retrieval.listing import best_first
from tests.helpers import Parrot, agent, parlai
from tests.llms import endpoint
from tests.web.front_ends import relaying
from tests.web.test_chat_api import chat_server, say

PAST = [
    ("user", "My goat ate my hat."),
    ("assistant", "That is great news!"),
    ("user", "I named her Pickles."),
    ("assistant", "Pickles is a splendid name. Try feeding her alfalfa."),
    ("user", "The weather is grey."),
]


@pytest.mark.parametrize("whole_session", [False, True])
@pytest.mark.parametrize(
    ("question", "reply", "turn"),
    [
        ("What is my goat called?", "Your goat is called Pickles.", 3),
        ("What is my goat called?", "Pickles is a splendid name.", 3),
        ("What pet do I have?", "You have goats.", 1),
        ("What food did you suggest?", "I suggested alfalfa.", 4),
        ("My goat won a prize.", "That is great news about your goat!", None),
        ("Any tips for Rome?", "Book museums early, carry water, wear sturdy shoes and check the weather.", None),
    ],
)
def test_the_source_has_a_word_of_the_reply_that_the_question_did_not_supply(question, reply, turn, whole_session):
    past = StoredSession(turns=[StoredTurn(*one, id=number) for number, one in enumerate(PAST, 1)])
    memory = Memory("ana", sessions=[past, StoredSession(turns=[StoredTurn("user", question)])])
    read = [Retrieved(1, one.id, 0.0, one.text) for one in past.turns]
    read = [Retrieved(1, None, 0.0, "\n".join(one.text for one in read))] if whole_session else read
    source = source_of(reply, read, memory)
    assert (source and source.turn) == turn


def test_what_was_found_is_listed_first_and_each_turn_once():
    lasting = [Passage(1, turn, "A", f"t{turn}", worth) for turn, worth in ((1, 3.0), (2, 1.0), (3, 4.0))]
    found = [Passage(1, 2, "A", "t2", 0.1, True), Passage(1, 4, "A", "t4", 0.6, True)]
    assert [one[1:3] for one in best_first(lasting + found)] == [(4, 0.6), (2, 0.1), (3, 0), (1, 0)]
    assert [one[1:3] for one in best_first(lasting)] == [(3, 0.5), (1, 0.375), (2, 0.125)]


class Quoting(Parrot):
    def reply(self, states, **_):
        return [Reply("Pickles", retrieved=(Retrieved(1, 1, 0.5, one.past[0].turns[0].text),)) for one in states]


def test_a_source_is_stored_and_goes_when_either_turn_is_forgotten_or_corrected(database):
    with chat_server(database, Quoting()) as server:
        for number, (method, side) in enumerate((a, b) for a in ("DELETE", "PATCH") for b in ("source", "reply")):
            user, body = f"u{number}", {"text": "Where?", "request_id": "r"}
            added = server.call("POST", "/api/turns", {"turns": [{"text": "It is Pickles."}]}, user=user)["turns"][0]
            session = server.call("POST", "/api/sessions", {}, user=user)["sessions"][0]["id"]
            first, retry = (server.call("POST", "/api/messages", body, user=user) for _ in range(2))
            kept = server.call("GET", "/api/memory", user=user)["sessions"][1]["turns"][1]
            expected = [{"session": session, "turn": added["id"], "probability": 0.5}]
            assert first["drew_on"] == retry["drew_on"] == kept["drew_on"] == first["retrieved"] == expected
            turn = {"source": added, "reply": kept}[side]["id"]
            memory = server.call(method, f"/api/turns/{turn}", {"text": "Other"}, user=user)
            assert not any(turn["drew_on"] for one in memory["sessions"] for turn in one["turns"])


def test_the_terminal_shows_the_source_after_a_restart_too(tmp_path, capsys):
    with endpoint(lambda _, prompt: {"message": {"content": "Pickles." if "?" in prompt else "Nice."}}) as server:
        chat = ("interactive -m llm --llm m --retriever lexical --user ana --endpoint", server.url)
        for script in ("My goat ate my hat.\nI named her Pickles.\n/new\nWhat is my goat called?\n", ""):
            parlai(*chat, "--memory", tmp_path / "memory.db", stdin=f"{script}/why\n/memory\n")
            shown = capsys.readouterr().out
            assert "Drew on session 1, turn 3: I named her Pickles." in shown and "%" not in shown
            assert "Bot: Pickles.\n        (Drew on 1.3)" in shown


@pytest.fixture
def embed():
    """In the encoder's place, since only what it is asked matters here."""
    with mock.patch.object(encoders, "embed", side_effect=lambda _, texts, device: np.ones((len(texts), 4))) as embed:
        embed.turns = lambda: [one for call in embed.call_args_list for one in call.args[1] if "passage: " in one]
        yield embed


def test_a_turn_that_only_the_model_searches_is_embedded_once_stored_and_erased(embed, bart, tmp_path):
    def chat_with(model):
        return UserChat(model, "ana", tmp_path / "memory.db")

    first, second = (agent("recall", bart, retriever="hybrid", label_truncate=2).core for _ in range(2))
    with chat_with(first) as chat:
        for text in ("I have a goat.", "I swim."):
            chat.add(text)
        chat.end_session()
        assert chat.reply("What pet do I have?").retrieved
    with chat_with(second) as chat:
        assert chat.reply("What pet was it?").retrieved and len(embed.turns()) == 2
        chat.search("goat")
        assert len(embed.turns()) == len(set(embed.turns())) and second.retriever.search.knows("I have a goat.")
        chat.forget(1, 1)
        assert not second.retriever.search.knows("I have a goat.") and not second.retriever._chosen
        chat.reply("Do I swim?")
        assert embed.turns().count("passage: I swim.") == 1


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_first_reply_after_an_import_holds_up_no_other_user(embed, is_remote, bart, tmp_path):
    def slowly(store, search, user, new):
        store_vectors(store, search, user, new)
        if user == "ana":
            begun.set()
            assert go.wait(60)

    begun, go, store_vectors, path = threading.Event(), threading.Event(), searching._store_vectors, tmp_path / "m.db"
    served = (
        relaying(path, retriever="hybrid")
        if is_remote
        else chat_server(path, agent("recall", bart, retriever="hybrid", label_truncate=2).core)
    )
    with served as server, mock.patch.object(searching, "_store_vectors", slowly), ThreadPoolExecutor(1) as pool:
        for user, count in (("ana", 40), ("bo", 1)):
            turns = [{"text": f"{user} has goat {n}", "time": f"2025-03-01T10:{n:02}"} for n in range(count)]
            server.call("POST", "/api/turns", {"turns": turns}, user=user)
        try:
            slow = pool.submit(say, server, "Which goat?")
            assert begun.wait(60) and say(server, "Which goat?", "bo")["retrieved"] and not slow.done()
            server.call("DELETE", "/api/memory", user="bo")
        finally:
            go.set()
        assert slow.result()["retrieved"] and len(embed.turns()) == 41


def test_after_a_long_import_each_reply_embeds_only_the_newest_turns_that_are_left(embed, bart, tmp_path):
    model = agent("recall", bart, retriever="hybrid", label_truncate=2).core
    with mock.patch.object(speaker, "_EMBEDDED_FOR_A_REPLY", 4), UserChat(model, "ana", tmp_path / "m.db") as chat:
        for text in ("My goat is called Bess.", *(f"Note {number}." for number in range(13))):
            chat.add(text)
        chat.end_session()
        assert chat.reply("What is my goat called?").retrieved[0].text == "My goat is called Bess."
        assert sorted(embed.turns()) == sorted(f"passage: Note {number}." for number in range(9, 13))
        chat.reply("And my note?")
        assert len(embed.turns()) == 8
        chat.search("goat")
        assert "passage: My goat is called Bess." in embed.turns() and len(embed.turns()) == len(set(embed.turns()))
