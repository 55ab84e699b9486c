"""Changes to one user's memory, inside a transaction that no one else shares."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from parlai_internal.conversations import Gap
from parlai_internal.conversations.times import seconds_between
from parlai_internal.errors import UserError
from parlai_internal.memory.marks import Mark, Marks
from parlai_internal.memory.records import Memory, Source, StoredSession, StoredTurn
from parlai_internal.memory.schema import erasures, notes, sessions, sources, turns, users, vectors
from parlai_internal.memory.zones import check_zone

_SESSION_FIELDS = ("gap", "summary", "relationship", "role", "thread")


def read_memory(connection: sa.Connection, user: str) -> Memory:
    row = connection.execute(sa.select(users).where(users.c.id == user)).first()
    if row is None:
        return Memory(user)
    own = sessions.c.user_id == user
    headers = sa.select(*sessions.c[(*_SESSION_FIELDS, "id")]).where(own).order_by(sessions.c.position)
    found = {header.id: StoredSession(*header) for header in connection.execute(headers)}
    spoken = sa.select(*turns.c[StoredTurn._fields], turns.c.session_id).join(sessions).where(own).order_by(turns.c.id)
    for turn in connection.execute(spoken).all():
        found[turn[-1]].turns.append(StoredTurn._make(turn[:-1]))
    return Memory(user, row.bot, row.revision, list(found.values()), row.time_zone)


class Editor:
    """Keeps `memory` in step with what it writes. It calls `before_erasing` before it takes any text away."""

    def __init__(self, connection: sa.Connection, user: str, before_erasing: Callable[[], None]) -> None:
        self._execute, self._before_erasing = connection.execute, before_erasing
        self.memory, self.marks = read_memory(connection, user), Marks(connection, user)
        self.has_erased = False

    def _add_user(self) -> None:
        memory = self.memory
        if memory.revision is None:
            memory.revision = uuid.uuid4().hex
            self._execute(users.insert().values(id=memory.user, bot=memory.bot, revision=memory.revision))

    def name_bot(self, name: str) -> None:
        """Before anything is said. The user may be stored already, for a time zone."""
        self.memory.bot = name
        self._execute(users.update().where(users.c.id == self.memory.user).values(bot=name))

    def set_time_zone(self, zone: str | None) -> None:
        if zone != self.memory.time_zone:
            self.memory.time_zone = None if zone is None else check_zone(zone)
            self._add_user()
            self._execute(users.update().where(users.c.id == self.memory.user).values(time_zone=zone))

    def add_session(self, session: StoredSession) -> StoredSession:
        memory = self.memory
        self._add_user()
        own = sessions.c.user_id == memory.user
        after = sa.select(sa.func.coalesce(sa.func.max(sessions.c.position), 0) + 1).where(own).scalar_subquery()
        fields = {name: getattr(session, name) for name in _SESSION_FIELDS}
        insert = sessions.insert().values(user_id=memory.user, position=after, **fields)
        added = StoredSession(**fields, id=self._execute(insert.returning(sessions.c.id)).scalar_one())
        memory.sessions.append(added)
        self.add_turns(added, session.turns)
        return added

    def add_turns(self, session: StoredSession, new: Sequence[StoredTurn]) -> None:
        if not new:
            return
        rows = [dict(zip(StoredTurn._fields[:-1], turn, strict=False), session_id=session.id) for turn in new]
        stored = self._execute(turns.insert().returning(*turns.c[StoredTurn._fields]), rows)
        session.turns += sorted(map(StoredTurn._make, stored), key=lambda turn: turn.id)
        # Even the last session has been read as a past one, if another thread went on beside it.
        self._drop_notes(session)

    def set_source(self, reply: StoredTurn, source: Source | None) -> None:
        """Unless that turn has been replaced meanwhile."""
        if source and any(turn.id == source.turn for turn in self.memory.turns):
            self._execute(
                sources.insert().values(reply_id=reply.id, turn_id=source.turn, probability=source.probability)
            )

    def change_session(self, session: StoredSession, **fields: Any) -> None:
        if fields:
            self._execute(sessions.update().where(sessions.c.id == session.id).values(**fields))
            vars(session).update(fields)

    def reorder(self, order: list[StoredSession]) -> None:
        for position, session in enumerate(order, 1):
            self._execute(sessions.update().where(sessions.c.id == session.id).values(position=position))
        self.memory.sessions = order

    def fresh_session(self) -> StoredSession:
        """End the current session, unless nothing has been said in it."""
        current = self.memory.current
        if current.id and not current.turns:
            return current
        return self.add_session(StoredSession(relationship=current.relationship, role=current.role))

    def split(self, session: StoredSession, place: int) -> StoredSession:
        """A new last session, of the turns from `place` on."""
        ended, began = session.turns[place - 1].time, session.turns[place].time
        gap = Gap.of(seconds_between(ended, began)) if ended and began else None
        new = self.add_session(StoredSession(gap, relationship=session.relationship, role=session.role))
        moved = (turns.c.session_id == session.id) & (turns.c.id >= session.turns[place].id)
        self._execute(turns.update().where(moved).values(session_id=new.id))
        session.turns, new.turns = session.turns[:place], session.turns[place:]
        # A summary may tell of the moved turns, and would outlast their being forgotten.
        self.change_session(session, summary=None)
        self._drop_notes(session)
        return new

    def set_aside(self, replaced: Sequence[StoredTurn]) -> None:
        """Remove the turns that an edit or another reply has replaced. The client still has them."""
        if not replaced:
            return
        memory, ids = self.memory, {turn.id for turn in replaced}
        self._execute(turns.delete().where(turns.c.id == sa.bindparam("one")), [{"one": one} for one in ids])
        self.marks.add(Mark.REPLACED, map(memory.line, replaced))
        self.marks.add(Mark.REMOVED, map(memory.identity, replaced))
        for session in [one for one in memory.sessions if any(turn.id in ids for turn in one.turns)]:
            session.turns = [turn for turn in session.turns if turn.id not in ids]
            self.change_session(session, summary=None)
            self._drop_notes(session)
            if not session.turns and session is not memory.current:
                self.drop_session(session)

    def correct_turn(self, turn_id: int, text: str) -> None:
        session = self.memory.session_of_turn(turn_id)
        (old,) = (turn for turn in session.turns if turn.id == turn_id)
        if old.text == text:
            return
        self.set_summary(session.id, None)
        new = old._replace(text=text)
        self._execute(turns.update().where(turns.c.id == turn_id).values(text=text))
        self._execute(vectors.delete().where(vectors.c.turn_id == turn_id))
        self._execute(sources.delete().where((sources.c.reply_id == turn_id) | (sources.c.turn_id == turn_id)))
        session.turns = [new if turn is old else turn for turn in session.turns]
        self._mark_forgotten([old])
        self.marks.add(Mark.CORRECTION, [self.memory.identity(new)])

    def set_summary(self, session_id: int, summary: str | None) -> None:
        session = self.memory.session_with_id(session_id)
        self._begin_erasing()
        self.change_session(session, summary=summary)
        self._drop_notes(session)

    def forget_turn(self, turn_id: int) -> None:
        session = self.memory.session_of_turn(turn_id)
        (turn,) = (one for one in session.turns if one.id == turn_id)
        self.set_summary(session.id, None)
        self._execute(turns.delete().where(turns.c.id == turn_id))
        session.turns.remove(turn)
        self._mark_forgotten([turn], ends_session=not session.turns)
        if not session.turns and session is not self.memory.current:
            self.forget_session(session.id)

    def forget_session(self, session_id: int) -> None:
        session, everything = self.memory.session_with_id(session_id), self.memory.sessions
        place = everything.index(session)
        self._begin_erasing()
        self.drop_session(session)
        self._mark_forgotten(session.turns, ends_session=True)
        if place == len(everything):
            # The session before has ended, and must not be taken up again.
            self.add_session(StoredSession(relationship=session.relationship, role=session.role))
            return
        first, second = (Gap(one.gap or "").seconds for one in (session, everything[place]))
        joined = Gap.of(first + second) if place and first is not None and second is not None else None
        self.change_session(everything[place], gap=joined)

    def forget_user(self) -> None:
        """Imports are no longer held back, so that an export can restore the user."""
        if self.memory.revision is None:
            return
        self._begin_erasing()
        self._execute(users.delete().where(users.c.id == self.memory.user))
        self.marks.clear(Mark.REMOVED, Mark.ENDING, Mark.CORRECTION, Mark.ERASED)
        self._keep_out_of_transcripts(list(self.memory.turns))
        self.marks.add(Mark.ERASED, [None])
        self.memory = Memory(self.memory.user)

    def forget_numbered(self, session: int | None, turn: int | None) -> None:
        if session is None and turn is not None:
            raise UserError("A turn is counted within its session, so name the session too.")
        if session is None:
            self.forget_user()
        elif turn is None:
            self.forget_session(self.memory.session_numbered(session).id)
        else:
            self.forget_turn(self.memory.turn_numbered(session, turn).id)

    def drop_session(self, session: StoredSession) -> None:
        self._execute(sessions.delete().where(sessions.c.id == session.id))
        self.memory.sessions.remove(session)

    def _drop_notes(self, session: StoredSession) -> None:
        self._execute(notes.delete().where(notes.c.session_id == session.id))

    def _mark_forgotten(self, gone: Sequence[StoredTurn], *, ends_session: bool = False) -> None:
        self._keep_out_of_transcripts(gone)
        self.marks.add(Mark.REMOVED, map(self.memory.identity, gone))
        if ends_session:
            self.marks.add(Mark.ENDING, map(self.memory.identity, gone[-1:]))

    def _keep_out_of_transcripts(self, gone: Sequence[StoredTurn]) -> None:
        # An earlier version of a message may hold the same secret.
        self.marks.clear(Mark.REPLACED)
        self.marks.add(Mark.FORGOTTEN, set(map(self.memory.line, gone)))
        requests = [(turn.request, turn.answers) for turn in gone if turn.request]
        self.marks.add(Mark.REQUEST, [*requests, *(request for request, _ in requests)])

    def _begin_erasing(self) -> None:
        self._before_erasing()
        self.has_erased, self.memory.revision = True, uuid.uuid4().hex
        self._execute(users.update().where(users.c.id == self.memory.user).values(revision=self.memory.revision))
        self._execute(erasures.update().values(total=erasures.c.total + 1))
