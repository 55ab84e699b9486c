import json
import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from unittest import mock

import openai
import psycopg
import pytest

from parlai_internal.errors import UserError
from parlai_internal.memory.batching import BatchingSpeaker
from parlai_internal.memory.store import MemoryStore
from parlai_internal.web.chat import app
from parlai_internal.web.chat.app import chat_app
from parlai_internal.web.chat.service import ChatService
from parlai_internal.web.keys import server_key
from tests.helpers import Parrot, agent, parlai
from tests.llms import endpoint
from tests.servers import no_file_over, serving

KEY = "a-key-for-the-tests"


@contextmanager
def chat_server(location, model=None, key=None, max_queue=64):
    """A model that searches does so with its own retriever."""
    retriever = None if getattr(getattr(model, "retriever", None), "search", None) else "lexical"
    with MemoryStore(location, is_served=True) as store:
        speaker = BatchingSpeaker(model or Parrot(), store, None, None, retriever)
        with ChatService("parrot", speaker, store, 30, max_queue) as service, serving(chat_app(service, key)) as client:
            yield client


@pytest.fixture
def server(tmp_path):
    with chat_server(tmp_path / "memory.db") as client:
        yield client


def say(server, text, user="ana", **options):
    return server.call("POST", "/api/messages", {"text": text}, user=user, **options)


def stored(server, user="ana"):
    return [turn["text"] for one in server.call("GET", "/api/memory", user=user)["sessions"] for turn in one["turns"]]


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_json_api_holds_corrects_and_forgets_sessions(server):
    assert (
        server.call("GET", "/health") == {"status": "ok"}
        and "/api/messages" in server.call("GET", "/openapi.json")["paths"]
    )
    first = say(server, "one")
    server.call(
        "POST", "/api/sessions", {"gap": "3 days", "relationship": "Parent and Child", "role": "child"}, user="ana"
    )
    assert say(server, None)["text"] == "hello"
    server.call("DELETE", f"/api/turns/{first['turn']['id']}", user="bo", expect=404)
    server.call("PATCH", f"/api/turns/{first['turn']['id']}", {"text": "uno"}, user="ana")
    memory = server.call("DELETE", f"/api/turns/{first['reply']['id']}", user="ana")
    assert (memory["role"], memory["sessions"][1]["gap"], stored(server)) == ("Child", "3 days", ["uno", "hello"])
    server.call("PATCH", f"/api/sessions/{memory['sessions'][0]['id']}", {"summary": "Counted."}, user="ana")
    assert server.call("GET", "/api/export", user="ana")["sessions"][0]["summary"] == "Counted."
    assert server.call("DELETE", "/api/memory", user="ana")["sessions"] == []


def test_a_reply_streams_and_a_retry_gets_the_same_one(server):
    body = json.dumps({"text": "one", "stream": True, "request_id": "r1"})
    first, again = (
        [json.loads(event[6:]) for event in server.raw("POST", "/api/messages?user=ana", body)[1].split("\n\n")[:-1]]
        for _ in range(2)
    )
    assert first[0] == {"delta": "heard"} and first[-1] == again[-1] and stored(server) == ["one", "heard one"]


def test_a_client_that_does_not_count_its_tries_resends_without_storing_twice(server):
    uncounted = {"x-stainless-retry-count": openai.omit}
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused")
    assert [model.id for model in client.models.list()] == ["parrot"]

    def ask(*texts, user="ana", stream=False, headers=()):
        messages = [{"role": "assistant" if text.startswith("heard") else "user", "content": text} for text in texts]
        system = {"role": "system", "content": [{"type": "text", "text": "Be brief."}]}
        answer = client.chat.completions.create(
            model="any", messages=[system, *messages], user=user, stream=stream, extra_headers=uncounted | dict(headers)
        )
        return (
            "".join(one.choices[0].delta.content or "" for one in answer)
            if stream
            else answer.choices[0].message.content
        )

    assert ask("a") == ask("a") == ask("a", stream=True) == "heard a"
    assert ask("a", "heard a", "a", stream=True) == ask("a", "heard a", "a") == "heard a"
    assert ask("b") == "heard b" and ask("b", "c") == "heard c" and ask("a", "heard a", "a") == "heard a"
    for key in ("1", "2", "1"):
        ask("c", headers={"Idempotency-Key": key})
    assert stored(server) == [text for said in "aabccc" for text in (said, f"heard {said}")]
    assert ask("x", "heard x", "y", user="bo") and stored(server, "bo") == ["x", "heard x", "y", "heard y"]
    assert ask("z", user=openai.omit) == "heard z" and "z" not in stored(server)
    with pytest.raises(openai.BadRequestError, match="the last must have the role"):
        ask("a", "heard a")


def test_what_is_malformed_or_over_a_limit_is_refused_and_not_stored(server):
    for body, status, cause in (
        (json.dumps({"text": "x" * 10_001}), 413, "10,000 characters"),
        (json.dumps({"text": " "}), 400, "empty"),
        (json.dumps({"text": 3}), 400, "text: "),
        (json.dumps({"txet": "hi"}), 400, "text: "),
        ("{", 400, "JSON object"),
        ("[" * 100_000, 400, "body"),
        (iter([b" " * 2**19] * 2 + [b"{}"]), 413, "1 MB"),
    ):
        got, text = server.raw("POST", "/api/messages?user=ana", body)
        assert (got, cause in json.loads(text)["error"]["message"]) == (status, True), text
    assert server.raw("POST", "/api/messages?user=ana", None, {"Content-Length": "9999999"})[0] == 413
    server.call("POST", "/api/sessions", {"gap": "soon"}, user="ana", expect=400)
    server.call("DELETE", f"/api/turns/{10**30}", user="ana", expect=404)
    assert stored(server) == []


def test_names_that_are_not_utf8_are_refused_with_a_code_in_words(server):
    for name in ("Jos%E9", "Jos%E8"):
        status, text = server.raw("POST", f"/api/messages?user={name}", '{"text": "hi"}')
        assert (status, json.loads(text)["error"]["code"]) == (400, "invalid_request") and "UTF-8" in text
    body = json.dumps({"messages": [{"role": "user", "content": "hi"}]})
    assert server.raw("POST", "/v1/chat/completions", body, {"X-OpenWebUI-User-Id": b"Jos\xe9"})[0] == 400
    assert server.raw("POST", "/v1/chat/completions", body, {"X-OpenWebUI-User-Id": "José".encode()})[0] == 200
    assert stored(server, "José") == ["hi", "heard hi"] and stored(server, "Jos\ufffd") == []


def test_turns_are_added_with_their_own_times_and_no_reply(server):
    def add(*turns, expect=200):
        body = [{"from": side, "text": text, "time": time and f"2025-03-{time}"} for side, text, time in turns]
        return server.call("POST", "/api/turns", {"turns": body}, user="ana", expect=expect)

    march = [("user", "one", "01T10:00+01:00"), ("bot", "two", "01T09:05"), ("user", "five", "09T09:05")]
    first = add(*march)["turns"][0]
    assert (first["from"], first["time"]) == ("user", "2025-03-01T09:00:00.000+00:00")
    add(("user", "six", None), ("user", "three", "04T09:00"), ("bot", "four", "04T09:05"))
    sessions = server.call("GET", "/api/memory", user="ana")["sessions"]
    assert [one["gap"] for one in sessions[:3]] == [None, "2 days 23 hours", "5 days"]
    assert stored(server) == ["one", "two", "three", "four", "five", "six"]
    server.call("DELETE", f"/api/turns/{first['id']}", user="ana")
    assert add(*march)["turns"] == []
    assert "Cannot read the time" in add(("user", "seven", None), ("bot", "x", "32"), expect=400)["error"]["message"]
    add(("Ana", "seven", None), expect=400)
    assert stored(server) == ["two", "three", "four", "five", "six"]


def test_health_says_when_the_database_would_not_take_a_turn(database, monkeypatch):
    monkeypatch.setattr("parlai_internal.database.health._SECONDS_TO_WAIT", 0.05)
    is_sqlite = "://" not in database
    with chat_server(database) as server, closing((sqlite3 if is_sqlite else psycopg).connect(database)) as other:
        other.execute("BEGIN IMMEDIATE" if is_sqlite else "LOCK TABLE memory_turns")
        assert server.call("GET", "/health", expect=503)["error"]["code"] == "database_unavailable"
        other.rollback()
        with no_file_over(Path(database).stat().st_size) if is_sqlite else nullcontext():
            server.call("GET", "/health", expect=503 if is_sqlite else 200)
        assert server.call("GET", "/health") == {"status": "ok"}
        if is_sqlite:
            # Permissions do not hold root back, but SQLite only reads a file that names a later format.
            with open(database, "r+b") as file:
                os.pwrite(file.fileno(), b"\3", 18)
        else:
            other.execute(f"ALTER DATABASE {other.info.dbname} SET default_transaction_read_only = on")
            other.commit()
            others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            other.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}")
        server.call("GET", "/health", expect=503)


def test_other_sites_pages_are_refused(server):
    for headers in (
        {"Origin": "https://site.invalid"},
        {"Origin": "null"},
        {"Host": "site.invalid"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert server.raw("POST", "/api/messages?user=ana", '{"text": "hi"}', headers)[0] == 403
    assert stored(server) == [] and server.raw("GET", "/", None, {"Origin": server.url})[0] == 200


def test_another_address_needs_a_key_and_a_link_opens_one_memory(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="needs a key"):
        server_key("0.0.0.0")
    monkeypatch.setenv("PARLAI_SERVE_KEY", KEY)
    with chat_server(tmp_path / "memory.db", key=server_key("0.0.0.0")) as server:
        token = server.call("GET", "/api/link", user="ana", key=KEY)["token"]
        say(server, "mine", key=token)
        paths = server.call("GET", "/openapi.json")["paths"]
        routes = [
            (method.upper(), path) for path in paths for method in paths[path] if path not in ("/health", "/api/about")
        ]
        assert len(routes) == 15
        for method, path in routes:
            body = {"messages": [], "user": "bo"} if "v1" in path else {}
            for key in (None, token, "wrong"):
                server.call(method, path.format(turn=1, session=1), body, user="bo", key=key, expect=401)


def test_waiting_requests_are_batched_and_a_full_queue_refuses_at_once(tmp_path):
    go = threading.Event()
    with (
        chat_server(tmp_path / "memory.db", model := Parrot(go.wait), max_queue=5) as server,
        ThreadPoolExecutor(5) as pool,
    ):
        try:
            replies = [pool.submit(say, server, "0", "u0")]
            wait_for(lambda: model.batches)
            replies += [pool.submit(say, server, str(n), f"u{n}") for n in range(1, 5)]
            wait_for(lambda: all(stored(server, f"u{n}") for n in range(5)))
            say(server, "late", expect=429)
        finally:
            go.set()
        assert [reply.result()["text"] for reply in replies] == [f"heard {n}" for n in range(5)]
        assert model.batches == [1, 4] and stored(server) == []


def test_two_servers_share_a_database_and_heed_what_a_command_forgets(database):
    with chat_server(database, model := Parrot()) as one, chat_server(database) as two, ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: say((one, two)[n % 2], f"u{n % 3} {n}", f"u{n % 3}"), range(24)))
        for user in range(3):
            said = [f"u{user} {n}" for n in range(user, 24, 3)]
            kept = stored(two, f"u{user}")
            assert len(kept) == 16 and sorted(text for text in kept if text[0] == "u") == sorted(said)
        parlai("memory forget --user u0 --yes true --memory", [database])
        wait_for(lambda: model.emptied)
        say(one, "new", "u0")
        assert [turn.text for turn in model.states[-1].turns] == ["new"]


def test_serve_searches_as_its_model_does_and_dates_in_its_zone(bart, tmp_path):
    def served(*flags):
        with mock.patch("parlai_internal.web.running.run"), mock.patch.object(app, "chat_app") as made:
            parlai("serve --port 0 --memory", tmp_path / "memory.db", *flags)
        return made.call_args.args[0]

    agent("recall", bart).save(str(tmp_path / "model"))
    for flags, name in (("", "lexical"), ("--retriever reranked", "reranked")):
        speaker = served("-mf", tmp_path / "model", flags).speaker
        assert speaker.search is speaker._model.retriever.search and speaker.search.name == name
    with endpoint() as upstream:
        flags = "-m llm --llm m --past-as summaries --retriever lexical --time-zone Asia/Kolkata --endpoint"
        service = served(flags, upstream.url)
    assert service.speaker.search.name == "lexical" and service.store.read("ana").state().time.endswith("+05:30")
    with pytest.raises(UserError, match="no time zone"):
        served("-mf", tmp_path / "model", "--time-zone Oslo")
