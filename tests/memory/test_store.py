import math
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from parlai_internal.conversations import Gap, Reply
from parlai_internal.conversations.answers import Answer, Settings
from parlai_internal.conversations.native import to_line
from parlai_internal.conversations.notes import Note
from parlai_internal.errors import UserError
from parlai_internal.memory import schema
from parlai_internal.memory.chat import Chat, MemoryChanged
from parlai_internal.memory.editing import Editor
from parlai_internal.memory.records import Line, NotFound, StoredSession, StoredTurn
from parlai_internal.memory.speaker import Speaker
from parlai_internal.memory.store import MemoryStore, StoredShelf
from parlai_internal.memory.transcripts import Transcript
from tests.helpers import FIXTURES, Parrot
from tests.servers import no_file_over


@pytest.fixture
def store(database):
    with MemoryStore(database) as opened:
        yield opened


def chat_with(store, user="ana", model=None):
    return Chat(Speaker(model or Parrot(), store), store, user)


def texts(store, user="ana"):
    return [[turn.text for turn in session.turns] for session in store.read(user).sessions]


def stored_bytes(database):
    """Of every file that holds tables. PostgreSQL's write-ahead log is beyond a client's reach."""
    folder = Path(database).parent
    if "://" in database:
        with psycopg.connect(database, autocommit=True) as connection:
            connection.execute("ANALYZE")
            connection.execute("CHECKPOINT")
            query = (
                "SELECT current_setting('data_directory'), 'base', oid::text"
                " FROM pg_database WHERE datname = current_database()"
            )
            folder = Path(*connection.execute(query).fetchone())
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_the_migrations_build_the_schema(store):
    with store.database.transaction("") as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "memory_version", "compare_type": False}
        )
        assert compare_metadata(context, schema.metadata) == []


def test_users_are_kept_apart_whatever_their_names_and_words(store):
    names = ["ana", "Ana", "a%", "x'; DROP TABLE memory_turns; --", "../é/中"]
    for name in names:
        chat_with(store, name).say(f"I am {name} \0 \ud83d")
    assert [texts(store, name)[0][0] for name in names] == [f"I am {name} \ufffd ?" for name in names]
    not_hers = store.read("Ana").current.turns[0].id
    with store.editing("ana") as editor, pytest.raises(NotFound):
        editor.forget_turn(not_hers)
    for name in ("", " ana", "a\nb", "x" * 201):
        with pytest.raises(UserError, match="user id"):
            store.read(name)


def test_a_turn_is_stored_before_the_model_answers_and_outlives_its_failure(store):
    seen = []
    chat = chat_with(store, model=Parrot(lambda: seen.append(texts(store))))
    with pytest.raises(RuntimeError):
        chat.say("crash")
    assert seen == [[["crash"]]] == [texts(store)]


def test_silence_ends_a_session_and_the_clock_gives_the_gap(store, monkeypatch):
    model = Parrot()
    for text, time in (("one", "01T10:00"), ("two", "01T10:29"), ("three", "08T12:40")):
        for module in ("chat", "timeline"):
            monkeypatch.setattr(f"parlai_internal.memory.{module}.now", lambda at=time: f"2025-03-{at}:00.000+00:00")
        chat_with(store, model=model).say(text)
    assert texts(store) == [["one", "heard one", "two", "heard two"], ["three", "heard three"]]
    assert (model.states[-1].gap, len(model.states[-1].past)) == ("7 days 2 hours", 1)


def test_the_model_sees_the_speakers_in_their_present_roles(store):
    chat = chat_with(store, model=(model := Parrot()))
    chat.say("one")
    chat.new_session("3 weeks", "patient and doctor", "doctor")
    chat.say("two")
    state = model.states[-1]
    assert (state.speaker, state.gap, state.relationship) == ("Patient", "3 weeks", "Patient and Doctor")
    assert [turn.speaker for turn in state.past[0].turns + state.turns] == ["Doctor", "Patient", "Doctor"]


@pytest.mark.parametrize("how", ["turn", "session", "user", "correction"])
def test_forgotten_text_is_gone_from_the_files_with_its_summaries(store, database, how):
    chat = chat_with(store)
    chat.speaker.answer = lambda question: Answer(Reply("hello"))
    chat.say("My PIN is zanzibar")
    for number in range(30):
        chat_with(store, "bo").say(f"filler {number} " * 40)
    memory = chat.new_session()
    with store.editing("ana") as editor:
        editor.set_summary(memory.sessions[0].id, "Given: zanzibar")
    StoredShelf(store, store.read("ana"), "model").put(0, Note("Written: zanzibar", b"zanzibar"))
    assert stored_bytes(database).count(b"zanzibar") >= 4
    with store.editing("ana") as editor:
        if how == "correction":
            editor.correct_turn(memory.sessions[0].turns[0].id, "My PIN is secret")
        else:
            editor.forget_numbered(None if how == "user" else 1, 1 if how == "turn" else None)
    left = stored_bytes(database)
    assert b"zanzibar" not in left and b"filler 29" in left


def fill(store, users, turns):
    """Interleaved and of uneven length, as real chats are. Each turn begins with its user's name in brackets."""
    chance = random.Random(0)
    with store.database.transaction("") as connection:
        editors = [Editor(connection, f"u{number}", lambda: None) for number in range(users)]
        for editor in editors:
            editor.add_session(StoredSession())
        for editor in chance.choices(editors, k=turns):
            text = f"[{editor.memory.user}]" + "x" * int(chance.lognormvariate(4.5, 1.2))
            editor.add_turns(editor.memory.current, [StoredTurn("user", text)])


def test_no_copy_stays_where_sqlite_moved_a_row_though_the_file_is_not_rewritten(tmp_path):
    with MemoryStore(path := tmp_path / "memory.db") as store, MemoryStore(path) as other:
        fill(store, 12, 1500)
        size, last = path.stat().st_size, texts(store, "u11")
        for number in range(11):
            with store.editing(f"u{number}") as editor:
                editor.forget_user()
            chat_with(other, "bo").say("Hi")
            assert set(re.findall(rb"\[u(\d+)\]", path.read_bytes())) == {b"%d" % n for n in range(number + 1, 12)}
        assert path.stat().st_size >= size and texts(other, "u11") == last
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def other_program(path, statement):
    """Prints the statement's rows, and keeps the database open until its input ends."""
    code = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]);"
        "print(db.execute(sys.argv[2]).fetchall(), flush=True); sys.stdin.read(); db.close()"
    )
    command = [sys.executable, "-S", "-c", code, path, statement]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_another_process_may_take_the_lock_as_soon_as_a_scrubbed_file_is_closed(tmp_path):
    with MemoryStore(path := tmp_path / "memory.db") as store:
        with store.database.exclusively():
            path.read_bytes()
            other = other_program(path, "BEGIN EXCLUSIVE")
            assert other.stdout.readline() == "[]\n"
        other.communicate()
        chat_with(store).say("Hi")
        assert texts(store)[0][0] == "Hi"


def test_a_write_ahead_log_loses_the_forgotten_text_and_no_later_turn(tmp_path):
    with MemoryStore(path := tmp_path / "memory.db") as store:
        other_program(path, "PRAGMA journal_mode = WAL").communicate()
        chat_with(store).say("My PIN is zanzibar")
        with store.editing("ana") as editor:
            editor.forget_user()
        assert b"zanzibar" not in Path(f"{path}-wal").read_bytes()
        other_program(path, "SELECT text FROM memory_turns").communicate()
        chat_with(store).say("Later")
        assert "Later" in other_program(path, "SELECT text FROM memory_turns").communicate()[0]
    assert b"zanzibar" not in path.read_bytes()


def test_forgetting_needs_no_room_for_a_second_database(tmp_path, capsys):
    with MemoryStore(path := tmp_path / "memory.db") as store:
        fill(store, 1, 600)
        chat_with(store).say("My PIN is zanzibar")
        with no_file_over(path.stat().st_size), store.editing("ana") as editor:
            editor.forget_user()
    assert b"zanzibar" not in path.read_bytes() and not capsys.readouterr().err


def test_a_servers_reserve_is_free_while_text_is_erased_on_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("parlai_internal.database.reserve._PLENTY_OF_BYTES", math.inf)
    reserve = tmp_path / "memory.db-reserve"
    with MemoryStore(tmp_path / "memory.db", is_served=True) as store:
        chat_with(store).say("Hi")
        for place in ((1, 1), (1, None), (None, None)):
            with store.editing("ana") as editor:
                assert reserve.stat().st_size == 2**20
                editor.forget_numbered(*place)
                assert reserve.stat().st_size == 0


def test_a_server_does_not_lock_large_postgresql_tables_to_scrub_them(postgresql_url, monkeypatch, capsys):
    monkeypatch.setattr("parlai_internal.database.scrubbing._REWRITTEN_UNNOTICED_BYTES", 0)
    with MemoryStore(postgresql_url, is_served=True) as store, psycopg.connect(postgresql_url) as bystander:
        chat_with(store).say("My PIN is zanzibar")
        bystander.execute("SELECT * FROM memory_turns")
        with store.editing("ana") as editor:
            editor.forget_user()
        assert texts(store) == [] and "VACUUM FULL memory_users" in capsys.readouterr().err


def test_work_begun_before_an_erasure_is_not_stored_after_it(store):
    def forget_first_turn():
        with store.editing("ana") as editor:
            editor.forget_numbered(1, 1)

    chat = chat_with(store)
    chat.say("secret")
    before = chat.new_session()
    with pytest.raises(MemoryChanged):
        chat_with(store, model=(model := Parrot(forget_first_turn))).say("again")
    StoredShelf(store, before, "model").put(0, Note("secret"))
    assert texts(store) == [["heard secret"], ["again"]] and not store.written_summaries("ana") and model.emptied


def test_forgetting_a_session_joins_its_gaps_and_reopens_nothing(store):
    chat = chat_with(store)
    for text, gap in (("one", "2 days"), ("two", "3 days"), ("three", "1 hour")):
        chat.say(text)
        chat.new_session(gap)
    chat.say("four")
    for session in (4, 2):
        with store.editing("ana") as editor:
            editor.forget_numbered(session, None)
    chat.say("five")
    assert [one[0] for one in texts(store)] == ["one", "three", "five"]
    assert store.read("ana").sessions[1].gap == "5 days"


def test_retries_that_arrive_together_on_several_connections_store_one_turn(database):
    def send(_):
        with MemoryStore(database) as store:
            return chat_with(store).say("hi", request="first").answered.id

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(send, range(6)))) == 1
    with MemoryStore(database) as store:
        assert texts(store) == [["hi", "heard hi"]]


def test_the_default_file_is_in_the_data_folder_and_its_owners_alone():
    with MemoryStore() as store:
        path = Path(store.database.name)
    assert path.is_relative_to(os.environ["XDG_DATA_HOME"]) and path.stat().st_mode & 0o777 == 0o600


def test_what_is_not_a_memory_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes").write_text("Not a database, but long enough to have a header. " * 4)
    MemoryStore(tmp_path / "later").database.close()
    for name, statement in (("other", "CREATE TABLE t (x)"), ("later", "UPDATE memory_version SET version_num = '99'")):
        with closing(sqlite3.connect(tmp_path / name)) as connection, connection:
            connection.execute(statement)
    for name, cause in (("notes", "not a database"), ("other", "holds other data"), ("later", "later release")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(UserError, match=cause):
            MemoryStore(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(UserError, match="not mysql"):
        MemoryStore("mysql://")
    with pytest.raises(UserError) as error:
        MemoryStore(f"postgresql://ana:hunter2@/db?host={tmp_path}")
    assert "hunter2" not in str(error.value)


def test_a_version_1_memory_opens_whole(tmp_path):
    with MemoryStore(shutil.copy(FIXTURES / "memory-v1.db", tmp_path)) as store:
        assert to_line(store.read("ana").conversation()) == (FIXTURES / "memory-v1.jsonl").read_text()
        assert chat_with(store).say("Still there?").reply.text == "heard Still there?"


def test_a_version_2_memory_opens_with_its_threads_and_marks(tmp_path):
    with MemoryStore(shutil.copy(FIXTURES / "memory-v2.db", tmp_path)) as store:
        lines = [Line(False, "My PIN is zanzibar"), Line(True, "heard My PIN is zanzibar"), Line(False, "I have a cat")]
        transcript = Transcript(lines=lines, thread="first", is_whole=True, is_retry=True)
        exchange = chat_with(store, model=(model := Parrot())).follow(transcript, None, lambda _: Settings())
        assert exchange.reply.text == "heard I have a cat" and not model.states
        assert [turn.text for turn in exchange.memory.current.turns] == ["I have a cat"]
        assert texts(store) == [["I have a cat", "heard I have a cat"]]


def test_a_version_3_memory_opens_with_its_time_zone_and_sources(tmp_path):
    with MemoryStore(shutil.copy(FIXTURES / "memory-v3.db", tmp_path)) as store:
        memory, ((reply, source),) = store.read("ana"), store.sources("ana").items()
        assert (memory.places()[reply], memory.places()[source.turn]) == ((2, 2), (1, 1))
        assert memory.state().past[0].times == ("2025-03-02T05:00:00.000+09:00",)


@given(st.floats(0, 1e9))
def test_a_measured_gap_reads_back_a_little_short_at_most(seconds):
    assert 0.95 * seconds - 1 <= Gap.of(seconds).seconds <= seconds
