"""One user's chat: every turn is stored before it is answered, and every answer before it is final."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from parlai_internal.conversations import Gap, Reply
from parlai_internal.conversations.answers import Answer, Settings
from parlai_internal.conversations.choices import read_gap, read_relationship, read_role
from parlai_internal.conversations.times import now
from parlai_internal.conversations.values import Retrieved
from parlai_internal.errors import UserError
from parlai_internal.memory.attribution import source_of
from parlai_internal.memory.editing import Editor
from parlai_internal.memory.marks import Mark
from parlai_internal.memory.records import Forgotten, Line, Memory, StoredTurn
from parlai_internal.memory.searching import search_memory
from parlai_internal.memory.speaker import Question, Speaker
from parlai_internal.memory.store import MemoryStore, check_user
from parlai_internal.memory.threads import Threads
from parlai_internal.memory.timeline import Spoken, add_spoken, live_session, read_time
from parlai_internal.memory.transcripts import Reception, Transcript

MAX_MESSAGE_CHARACTERS = 10_000
DEFAULT_IDLE_MINUTES = 30.0


class TooLong(UserError):
    """Over `MAX_MESSAGE_CHARACTERS`."""


class MemoryChanged(UserError):
    """A reply was written from text that has since been forgotten."""


class Exchange(NamedTuple):
    """`memory` is as the model read it, and so gives meaning to the numbers in `reply.retrieved`."""

    answer: Answer
    memory: Memory
    asked: StoredTurn | None
    answered: StoredTurn | None

    @property
    def reply(self) -> Reply:
        return self.answer.reply


def check_text(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise TooLong(f"That is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters, and was not sent.")
    if not text.strip():
        raise UserError("The message is empty.")
    return text.encode(errors="replace").decode().replace("\0", "\ufffd").strip()


def _again(reply: StoredTurn) -> Answer:
    return Answer(Reply(reply.text), reply.finish or "stop")


class Chat:
    def __init__(
        self, speaker: Speaker, store: MemoryStore, user: str, idle_minutes: float = DEFAULT_IDLE_MINUTES
    ) -> None:
        self.speaker, self.store, self.user = speaker, store, check_user(user)
        self._idle_seconds = 60 * idle_minutes

    def say(
        self,
        text: str | None,
        *,
        request: str | None = None,
        on_text: Callable[[str], None] | None = None,
        may_end: bool = False,
    ) -> Exchange:
        """With no text, the bot speaks next."""
        text = None if text is None else check_text(text)
        with self.store.editing(self.user) as editor:
            memory, asked = editor.memory, self._receive(editor, text, request)
        if known := asked and (asked if asked.speaker == memory.bot else memory.answer_to(asked.id)):
            return Exchange(_again(known), memory, asked if asked is not known else None, known)
        # A session is not over before the bot has said anything in it.
        may_end = may_end and any(turn.speaker == memory.bot for turn in memory.current.turns)
        answer = self.speaker.answer(Question(memory.state(), memory, on_text, may_end))
        return self._keep(answer, memory, asked, None if asked else request)

    def _receive(self, editor: Editor, text: str | None, request: str | None) -> StoredTurn | None:
        if request and (repeated := next((turn for turn in editor.memory.turns if turn.request == request), None)):
            return repeated
        if request and editor.marks.has(Mark.REQUEST, request):
            raise Forgotten
        session = live_session(editor, self._idle_seconds)
        if text is None:
            return None
        editor.add_turns(session, [StoredTurn(editor.memory.name_of(False), text, now(), request)])
        return session.turns[-1]

    def follow(
        self,
        transcript: Transcript,
        instructions: str | None,
        settings: Callable[[Collection[Line]], Settings],
        *,
        on_text: Callable[[str], None] | None = None,
    ) -> Exchange:
        """Answer a client that keeps the thread itself. `settings` is told which of its lines to withhold."""
        with self.store.editing(self.user) as editor:
            reception = Reception(editor, transcript, self._idle_seconds)
            memory, asked, withheld = reception.receive(repeats_ended_sessions=not self.speaker.is_remote)
        if known := asked and editor.memory.answer_to(asked.id):
            return Exchange(_again(known), memory, asked, known)
        state = memory.state()._replace(instructions=instructions)
        answer = self.speaker.answer(Question(state, memory, on_text, settings=settings(withheld)))
        if not asked:
            if self.store.revision(self.user) != memory.revision:
                self.speaker.heed_erasures(surely=True)
            return Exchange(answer, memory, None, None)
        return self._keep(answer, memory, asked, replaces=bool(on_text) or transcript.is_retry is False)

    def add(self, turns: Sequence[Spoken]) -> tuple[Memory, list[StoredTurn]]:
        """All of them or none, with no reply. Returns those that were new."""
        checked = [Spoken(by_bot, check_text(text), read_time(time)) for by_bot, text, time in turns]
        with self.store.editing(self.user) as editor:
            return editor.memory, add_spoken(editor, checked, self._idle_seconds)

    def _keep(
        self, answer: Answer, read: Memory, asked: StoredTurn | None, request: str | None = None, replaces: bool = False
    ) -> Exchange:
        """A retry may have been answered meanwhile, here or in another process. That stands, unless this `replaces`."""
        source = source_of(answer.reply.text, answer.read or answer.reply.retrieved, read)
        with self.store.editing(self.user) as editor:
            memory = editor.memory
            is_gone = asked is not None and asked not in memory.turns
            if memory.revision == read.revision and not is_gone:
                same = (turn for turn in memory.turns if request and turn.request == request)
                earlier = memory.answer_to(asked.id) if asked else next(same, None)
                if earlier and not replaces:
                    return Exchange(answer.saying(earlier.text), read, asked, earlier)
                session = memory.session_of_turn(asked.id) if asked else memory.session_with_id(read.current.id)
                is_followed = earlier and Threads(memory).next_after(earlier, session.thread)
                if is_followed or answer.reply.ends_session or answer.tool_calls or not answer.reply.text:
                    return Exchange(answer, read, asked, None)
                editor.set_aside([earlier] if earlier else [])
                follows, finish = asked.id if asked else None, None if answer.finish == "stop" else answer.finish
                editor.add_turns(session, [StoredTurn(memory.bot, answer.reply.text, now(), request, follows, finish)])
                editor.set_source(session.turns[-1], source)
                return Exchange(answer.saying(session.turns[-1].text), read, asked, session.turns[-1])
        self.speaker.heed_erasures(surely=True)
        if is_gone:
            raise Forgotten
        raise MemoryChanged("The memory changed while the reply was being written, so the reply was dropped.")

    def search(self, query: str, top: int) -> tuple[Memory, list[Retrieved]]:
        """With the memory that gives meaning to their numbers."""
        memory = self.store.read(self.user)
        found = search_memory(self.store, self.speaker.search, memory, query, top)
        if self.store.revision(self.user) == memory.revision:
            return memory, found
        self.speaker.heed_erasures(surely=True)
        return self.search(query, top)

    def set_time_zone(self, zone: str | None) -> Memory:
        with self.store.editing(self.user) as editor:
            editor.set_time_zone(zone)
        return editor.memory

    def new_session(self, gap: str | None = None, relationship: str | None = None, role: str | None = None) -> Memory:
        """End the current session, or change it if nothing has been said in it.

        A new session's gap is the clock's unless one is given. An empty `gap` also takes back one given before.
        """
        return self.arrange(gap, relationship, role, ending=True)

    def arrange(
        self, gap: str | None = None, relationship: str | None = None, role: str | None = None, *, ending: bool = False
    ) -> Memory:
        changes: dict[str, str | Gap | None] = {}
        if gap is not None:
            changes["gap"] = read_gap(gap) if gap else None
        with self.store.editing(self.user) as editor:
            memory = editor.memory
            session = editor.fresh_session() if ending or not memory.sessions else memory.current
            if gap and len(memory.sessions) == 1:
                raise UserError("The first session has no gap before it.")
            if relationship and (name := read_relationship(relationship)) != session.relationship:
                changes |= {"relationship": name, "role": None}
            if role:
                changes["role"] = read_role(changes.get("relationship") or session.relationship, role)
            editor.change_session(session, **changes)
        return memory

    def summary_of_last_session(self, memory: Memory) -> str | None:
        """Has the model read the sessions that have ended, which it would otherwise do at the next reply."""
        if len(memory.sessions) < 2:
            return None
        self.speaker.take_notes(memory, memory.state())
        return memory.sessions[-2].summary or self.store.written_summaries(self.user).get(memory.sessions[-2].id)
