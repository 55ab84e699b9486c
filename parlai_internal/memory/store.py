"""The database of every user's memory."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import platformdirs
import sqlalchemy as sa

from parlai_internal.console import say
from parlai_internal.conversations.notes import Note
from parlai_internal.database import Database, DatabaseTrouble, Reserve, scrub
from parlai_internal.errors import UserError
from parlai_internal.memory.editing import Editor, read_memory
from parlai_internal.memory.records import Memory, Source
from parlai_internal.memory.schema import erasures, notes, sessions, sources, turns, users, vectors
from parlai_internal.memory.zones import check_zone

MAX_USER_CHARACTERS = 200
NOWHERE = ":memory:"


class UserSummary(NamedTuple):
    user: str
    sessions: int
    turns: int
    last_time: str | None


def default_location() -> Path:
    return platformdirs.user_data_path("parlai") / "memory.db"


def check_user(user: str) -> str:
    if not 1 <= len(user) <= MAX_USER_CHARACTERS or user != user.strip():
        raise UserError(f"A user id has 1 to {MAX_USER_CHARACTERS} characters, and no space at either end.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in user):
        raise UserError("A user id cannot hold control characters.")
    return user


class MemoryStore:
    """One that `is_served` has others waiting on it. `default_zone` is for users who have no time zone."""

    def __init__(
        self, location: str | Path | None = None, *, is_served: bool = False, default_zone: str | None = None
    ) -> None:
        self._is_served, self._default_zone = is_served, None if default_zone is None else check_zone(default_zone)
        self.database = Database(location or default_location(), "memory", Path(__file__).with_name("migrations"))
        self._reserve = Reserve(self.database)
        if is_served:
            self._reserve.create()

    def __enter__(self) -> "MemoryStore":
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def read(self, user: str) -> Memory:
        with self.database.transaction(check_user(user)) as connection:
            return replace(read_memory(connection, user), default_zone=self._default_zone)

    @contextmanager
    def editing(self, user: str) -> Iterator[Editor]:
        """All of the changes or none. Text that they take away is then scrubbed from the files."""
        with ExitStack() as afterwards, self.database.transaction(check_user(user)) as connection:

            def make_room() -> None:
                self._reserve.release_if_needed()
                afterwards.callback(self._reserve.fill)

            editor = Editor(connection, user, make_room)
            editor.memory.default_zone = self._default_zone
            yield editor
        if editor.has_erased:
            try:
                scrub(self.database, (users, sessions, turns, notes, vectors, sources), may_block=not self._is_served)
            except (DatabaseTrouble, OSError) as error:
                say(f"The text is forgotten, but may stay in the files until more is forgotten. {error}")

    def users(self) -> list[UserSummary]:
        counts = (sa.func.count(sa.distinct(turns.c.session_id)), sa.func.count(turns.c.id), sa.func.max(turns.c.time))
        query = sa.select(users.c.id, *counts).select_from(users.outerjoin(sessions).outerjoin(turns))
        with self.database.transaction("") as connection:
            return sorted(map(UserSummary._make, connection.execute(query.group_by(users.c.id))))

    def revision(self, user: str) -> str | None:
        with self.database.transaction(user) as connection:
            return connection.scalar(sa.select(users.c.revision).where(users.c.id == user))

    def erasures(self) -> int:
        with self.database.transaction("") as connection:
            return connection.execute(sa.select(erasures.c.total)).scalar_one()

    def sources(self, user: str) -> dict[int, Source]:
        """By the reply's id."""
        own = sa.select(sources).join(turns, turns.c.id == sources.c.reply_id).join(sessions)
        with self.database.transaction(user) as connection:
            return {reply: Source(*rest) for reply, *rest in connection.execute(own.where(sessions.c.user_id == user))}

    def written_summaries(self, user: str) -> dict[int, str]:
        """By session id: those that a model wrote."""
        own = sa.select(notes.c.session_id, notes.c.summary).join(sessions).where(sessions.c.user_id == user)
        with self.database.transaction(user) as connection:
            return {session: summary for session, summary in connection.execute(own) if summary}


class StoredShelf:
    """One model's notes on the sessions of `memory`."""

    def __init__(self, store: MemoryStore, memory: Memory, model: str) -> None:
        self._database, self._memory, self._model = store.database, memory, model

    def take(self, wanted: Sequence[int]) -> dict[int, Note]:
        if not wanted:
            return {}
        places = {self._memory.sessions[place].id: place for place in wanted}
        query = sa.select(notes.c.session_id, notes.c.summary, notes.c.encoding).where(
            notes.c.model == self._model, notes.c.session_id.in_(places)
        )
        with self._database.transaction(self._memory.user) as connection:
            return {places[session]: Note(*note) for session, *note in connection.execute(query)}

    def put(self, place: int, note: Note) -> None:
        memory, session = self._memory, self._memory.sessions[place]
        revision = sa.select(users.c.revision).where(users.c.id == memory.user)
        length = sa.select(sa.func.count()).where(turns.c.session_id == session.id)
        with self._database.transaction(memory.user) as connection:
            if (connection.scalar(revision), connection.scalar(length)) == (memory.revision, len(session.turns)):
                connection.execute(notes.delete().where(notes.c.session_id == session.id))
                connection.execute(notes.insert().values(session_id=session.id, model=self._model, **note._asdict()))
