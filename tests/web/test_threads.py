"""Clients that keep the transcript themselves. The endpoint's replies are r1, r2 and so on."""

import json
import uuid

import openai
import pytest

from tests.helpers import Parrot
from tests.memory.test_store import stored_bytes
from tests.web.front_ends import Thread, completions, numbered, relaying, sent, sessions
from tests.web.test_chat_api import chat_server


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with relaying(tmp_path_factory.mktemp("threads") / "memory.db") as server:
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.upstream.calls.clear()
    return shared_server


@pytest.fixture
def user():
    return uuid.uuid4().hex


def web_ui(server, user, chat, **headers):
    return Thread(server, None, {"X-OpenWebUI-User-Id": user, "X-OpenWebUI-Chat-Id": chat} | headers)


@pytest.fixture(params=["the SDK", "Open WebUI"])
def new_thread(request, server, user):
    return lambda: Thread(server, user) if request.param == "the SDK" else web_ui(server, user, uuid.uuid4().hex)


def forget(server, user, text):
    turns = (turn for one in server.call("GET", "/api/memory", user=user)["sessions"] for turn in one["turns"])
    server.call("DELETE", f"/api/turns/{next(turn['id'] for turn in turns if turn['text'] == text)}", user=user)


def test_an_edit_and_another_reply_replace_the_old_until_the_client_goes_back(server, user, new_thread):
    thread = new_thread()
    for text in ("hi", "cat", "more"):
        thread.say(text)
    first_branch = list(thread.texts)
    thread.say("dog", instead_of="cat")
    assert sent(server) == ("", ["hi", "r1", "dog"]) and sessions(server, user) == ["hi r1 dog r4"]
    assert thread.say("dog", instead_of="dog") == "r5"
    assert sent(server) == ("", ["hi", "r1", "dog"]) and sessions(server, user) == ["hi r1 dog r5"]
    thread.texts = first_branch
    thread.say("on")
    assert sessions(server, user) == ["hi r1 cat r2 more r3 on r6"]


def test_a_named_chat_can_change_its_first_message(server, user):
    thread = Thread(server, user, {"X-Chat-Id": "one", "x-stainless-retry-count": "0"})
    thread.say("cat")
    assert thread.say("cat", instead_of="cat") == "r2" and sessions(server, user) == ["cat r2"]
    thread.say("dog", instead_of="cat")
    assert sent(server) == ("", ["dog"]) and sessions(server, user) == ["dog r3"]


def test_each_thread_goes_on_from_itself_and_remembers_the_others(server, user, new_thread):
    poem, sums = new_thread(), new_thread()
    for thread, text in ((poem, "poem"), (sums, "sum"), (sums, "again"), (poem, "shorter")):
        thread.say(text)
    system, rest = sent(server)
    assert rest == ["poem", "r1", "shorter"] and "User: sum" in system and "poem" not in system
    sums.say("twice", instead_of="again")
    assert sessions(server, user) == ["poem r1 shorter r4", "sum r2 twice r5"]


def test_threads_that_begin_alike_and_examples_in_a_prompt_replace_nothing(tmp_path):
    with chat_server(tmp_path / "memory.db") as server:
        one, other = Thread(server), Thread(server)
        for thread, text in ((one, "hi"), (one, "cat"), (other, "hi"), (other, "dog"), (one, "goat")):
            thread.say(text, instead_of="cat" if text == "goat" else None)
        assert all(pet in " ".join(sessions(server)) for pet in ("cat", "dog", "goat"))
        for text in ("one", "two"):
            examples = Thread(server, "bo")
            examples.texts = ["example", "answer"]
            examples.say(text)
        assert sessions(server, "bo") == ["example answer one heard one two heard two"]


def test_a_transcript_whose_start_is_cut_off_goes_on_in_its_session(server, user):
    thread = Thread(server, user)
    for text in "abcd":
        thread.texts = thread.texts[-2:]
        thread.say(text)
    system, rest = sent(server)
    assert sessions(server, user) == ["a r1 b r2 c r3 d r4"] and rest == ["c", "r3", "d"] and "User: b" in system


def test_a_lone_message_is_new_when_the_client_says_so_and_follows_its_own_thread(server, user):
    for _ in range(2):
        Thread(server, user).say("yes")
    assert sent(server) == ("", ["yes", "r1", "yes"])
    for headers in ({"x-stainless-retry-count": "1"}, {}):
        assert Thread(server, user, headers).say("yes") == "r2"
    for text, name in (("poem", "a"), ("sum", "b"), ("shorter", "a")):
        Thread(server, user, metadata={"thread": name}).say(text)
    assert sent(server)[1] == ["poem", "r3", "shorter"]
    assert sessions(server, user) == ["yes r1 yes r2", "poem r3 shorter r5", "sum r4"]


def test_a_front_ends_own_requests_and_those_marked_so_are_not_stored(server, user):
    thread = Thread(server, openai.omit, safety_identifier=user)
    thread.say("aside", store=False)
    thread.say("goat")
    thread.say("psst", store=False)
    thread.say("on")
    assert sent(server)[1] == ["aside", "r1", "goat", "r2", "psst", "r3", "on"]
    for chore in (
        f"### Task:\nGenerate 1-3 broad tags.\n<chat_history>\n{'long ' * 3000}\n</chat_history>",
        "Provide a concise, 5-word-or-less title for the conversation, using title case conventions.\n\nUser: hi",
    ):
        Thread(server, user).say(chore)
        assert sent(server) == ("", [chore])
    web_ui(server, user, "one", **{"X-OpenWebUI-Task": "title_generation"}).say("Name this chat")
    web_ui(server, user, "local:abc").say("temporary")
    assert "goat" in sent(server)[0] and sessions(server, user) == ["goat r2 on r4"]


def test_an_erased_user_goes_on_and_only_what_is_said_anew_is_stored(database):
    with relaying(database) as server:
        thread = Thread(server)
        for text in ("zanzibar", "quokka"):
            thread.say(text)
        server.call("DELETE", "/api/memory", user="ana")
        assert thread.say("quokka", instead_of="quokka") == "r3" and sessions(server) == []
        thread.say("on")
        assert sessions(server) == ["on r4"] and sent(server) == ("", ["...", "r3", "on"])
        assert not any(word in stored_bytes(database) for word in (b"zanzibar", b"quokka"))
        thread.say("quokka")
        Thread(server).say("zanzibar")
        assert sessions(server) == ["on r4 quokka r5 zanzibar r6"]


def test_a_forgotten_turn_is_neither_stored_nor_sent_again(server, user, new_thread):
    thread = new_thread()
    for text in ("hi", "secret", "later"):
        thread.say(text)
    forget(server, user, "secret")
    thread.say("on")
    assert sessions(server, user) == ["hi r1 r2 later r3 on r4"] and "secret" not in json.dumps(sent(server))
    thread.say("off", instead_of="on")
    forget(server, user, "off")
    thread.say("off", instead_of="off")
    assert sessions(server, user) == ["hi r1 r2 later r3 r5"]


def test_a_delete_during_a_reply_is_not_undone_by_a_retry(tmp_path):
    def script(number, prompt):
        if prompt.endswith("secret"):
            server.call("DELETE", "/api/memory", user="ana")
        return numbered(number, prompt)

    with relaying(tmp_path / "memory.db", script) as server:
        for texts in ([], ["hi", "hello"]):
            (thread := Thread(server)).texts = texts
            with pytest.raises(openai.ConflictError, match="forgotten"):
                thread.say("secret")
            messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(thread.texts)]
            with pytest.raises(openai.ConflictError, match="forgotten"):
                retry = {"x-stainless-retry-count": "1"}
                completions(server).create(model="any", user="ana", messages=messages, extra_headers=retry)
        for _ in range(2):
            server.call("POST", "/api/messages", {"text": "secret", "request_id": "1"}, user="ana", expect=409)
        assert sessions(server) == [] and len(server.upstream.calls) == 3


def test_our_own_models_keep_a_threads_ended_sessions_as_their_past(tmp_path):
    with chat_server(tmp_path / "memory.db", model := Parrot()) as server:
        (thread := Thread(server)).say("goat")
        server.call("POST", "/api/sessions", {"gap": "3 days"}, user="ana")
        thread.say("back")
        state = model.states[-1]
        assert (state.gap, state.past[0].turns[0].text, len(state.turns)) == ("3 days", "goat", 3)
        assert sessions(server) == ["goat heard goat", "back heard back"]
