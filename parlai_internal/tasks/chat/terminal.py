"""The chat behind `parlai interactive`."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from parlai_internal.console import printable
from parlai_internal.conversations import Gap, Reply, Session
from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.relationships import RELATIONSHIPS, roles
from parlai_internal.conversations.times import now, seconds_between
from parlai_internal.conversations.transcript import heading
from parlai_internal.database import DatabaseTrouble
from parlai_internal.errors import UserError
from parlai_internal.memory.chat import MAX_MESSAGE_CHARACTERS, Chat, check_text
from parlai_internal.memory.display import memory_lines
from parlai_internal.memory.records import Memory
from parlai_internal.memory.speaker import Question

HELP = """\
/new [GAP]            end this session and start the next, as in /new 3 days
/gap [GAP]            say how much time passed before this session
/relationship [NAME]  set the relationship, before a session's first turn
/role [NAME]          choose your side of it
/go                   let the bot speak next
/memory               show what the bot remembers, with each turn's number
/correct 2.3 TEXT     replace turn 3 of session 2
/forget 2.3           forget that turn (or a session: /forget 2, or everything: /forget all)
/why                  show the turn that the last reply drew on, and what else it retrieved
/replay intervals     answer your last turn again under each interval (or: relationships)
/quit                 leave, as do Ctrl-D and Ctrl-C
Begin a message with // to send one that starts with a slash."""
# ParlAI's own words for the same.
_ALIASES = {"[DONE]": "/new", "[EXIT]": "/quit"}
_PLACE = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


def _show(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def _menu(command: str, options: Sequence[str]) -> None:
    _show("\n".join(f"  {command} {number:<2}  {option}" for number, option in enumerate(options, 1)))


def _quotation(session: int, turn: int | None, text: str) -> str:
    return f"session {session}{f', turn {turn}' if turn else ''}: {text}".replace("\n", " / ")


class TerminalChat:
    def __init__(self, chat: Chat, on_change: Callable[[], None]) -> None:
        self._chat, self._on_change = chat, on_change
        self._last_reply = Reply("")
        self._commands: dict[str, Callable[[str], None]] = {
            "/new": self._new_session,
            "/gap": self._set_gap,
            "/relationship": self._set_relationship,
            "/role": self._set_role,
            "/go": lambda _: self._answer(None),
            "/memory": self._show_memory,
            "/correct": self._correct,
            "/forget": self._forget,
            "/why": self._show_retrieved,
            "/replay": self._replay,
            "/help": lambda _: _show(HELP),
        }

    @property
    def _memory(self) -> Memory:
        return self._chat.store.read(self._chat.user)

    def run(self) -> None:
        typed = sys.stdin.isatty()
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` line editing)
        _show("Type to chat. /new ends the session, /help lists the commands, /quit leaves.")
        self._show_heading(self._memory, by_the_clock=True)
        while True:
            try:
                line = input("You: " if typed else "").encode(errors="replace").decode().strip()
                if line and not typed:
                    _show(f"You: {line[:MAX_MESSAGE_CHARACTERS]}")
                if (line := _ALIASES.get(line, line)) == "/quit":
                    return
                self._take(line)
            except (EOFError, KeyboardInterrupt):
                print(end="\n" if typed else "")
                return
            except DatabaseTrouble:
                raise
            except UserError as error:
                _show(str(error))
            finally:
                self._on_change()

    def _take(self, line: str) -> None:
        if line.startswith("/") and not line.startswith("//"):
            command, _, argument = line.partition(" ")
            if command not in self._commands:
                raise UserError(f"There is no command {command[:40]}. /help lists them.")
            self._commands[command](argument.strip())
        elif line:
            self._answer(line.removeprefix("/"))

    def _answer(self, text: str | None) -> None:
        shown = ""

        def show_more(so_far: str) -> None:
            nonlocal shown
            if so_far:
                _show(f"Bot: {so_far}".removeprefix(shown), end="")
                shown = f"Bot: {so_far}"

        self._last_reply = self._chat.say(text, on_text=show_more, may_end=True).reply
        if self._last_reply.ends_session:
            _show("The bot ended the session.")
            self._new_session("")
        else:
            _show(f"Bot: {self._last_reply.text}".removeprefix(shown))

    def _show_heading(self, memory: Memory, *, by_the_clock: bool = False) -> None:
        current, gap = memory.current, memory.current.gap
        if by_the_clock and not gap and memory.last_time:
            gap = Gap.of(seconds_between(memory.last_time, now()))
        cast = current.relationship and f"{current.relationship}, you are {memory.roles[0]}"
        _show(heading(max(1, len(memory.sessions)), Session((), Gap(gap) if gap else None, relationship=cast)))

    def _new_session(self, argument: str) -> None:
        if not self._memory.current.turns:
            raise UserError("This session has no turns yet. /gap changes the time before it.")
        memory = self._chat.new_session(argument)
        if summary := self._chat.summary_of_last_session(memory):
            _show(f"Summary: {summary}")
        self._show_heading(memory)
        if not argument:
            _show("The gap is taken from the clock. To skip ahead, type /gap.")

    def _set_gap(self, argument: str) -> None:
        if argument:
            return self._show_heading(self._chat.arrange(gap=argument))
        _show("Type a length of time, as in /gap 3 days, or one of these:")
        return _menu("/gap", INTERVALS)

    def _set_relationship(self, argument: str) -> None:
        if not argument:
            return _menu("/relationship", RELATIONSHIPS)
        if self._memory.current.turns:
            raise UserError("A relationship changes between sessions. Type /new first.")
        return self._show_heading(self._chat.arrange(relationship=argument))

    def _set_role(self, argument: str) -> None:
        if not argument:
            names = roles(self._memory.current.relationship)
            raise UserError(f"Type {' or '.join(f'/role {name}' for name in names)}.")
        self._show_heading(self._chat.arrange(role=argument))

    def _show_memory(self, _: str) -> None:
        _show("\n".join(memory_lines(self._chat.store, self._memory, as_you=True)) or "The bot remembers nothing.")

    def _correct(self, argument: str) -> None:
        where, _, text = argument.partition(" ")
        if not (place := _PLACE.fullmatch(where)) or not place[2] or not text:
            raise UserError("Type a turn's number from /memory and its new text, as in /correct 1.1 I have a cat.")
        with self._chat.store.editing(self._chat.user) as editor:
            editor.correct_turn(editor.memory.turn_numbered(int(place[1]), int(place[2])).id, check_text(text))
        self._chat.speaker.heed_erasures()
        self._last_reply = Reply("")
        _show(f"Corrected turn {where}.")

    def _forget(self, argument: str) -> None:
        place = _PLACE.fullmatch(argument)
        if not place and argument != "all":
            raise UserError(
                "Type /forget 2.3 for a turn, /forget 2 for a session, or /forget all. /memory has the numbers."
            )
        session, turn = (int(number) if number else None for number in (place.groups() if place else (None, None)))
        with self._chat.store.editing(self._chat.user) as editor:
            editor.forget_numbered(session, turn)
        self._chat.speaker.heed_erasures()
        self._last_reply = Reply("")
        _show(f"Forgot {'everything' if not place else ('turn ' if place[2] else 'session ') + argument}.")

    def _show_retrieved(self, _: str) -> None:
        memory = self._memory
        reply = max((turn.id for turn in memory.turns if turn.speaker == memory.bot), default=0)
        source = self._chat.store.sources(memory.user).get(reply)
        drawn = source and memory.places().get(source.turn)
        others = [
            (session, turn, text) for session, turn, _, text in self._last_reply.retrieved if (session, turn) != drawn
        ]
        if drawn:
            _show(f"Drew on {_quotation(*drawn, memory.turn_numbered(*drawn).text)}")
        elif others:
            _show("The reply shares no detail with what was retrieved.")
        else:
            raise UserError("Nothing was retrieved. Only recall, llm and fid_rag retrieve, once there is a past.")
        for one in others:
            _show(f"  Retrieved {_quotation(*one)}")

    def _replay(self, argument: str) -> None:
        memory = self._memory
        state = memory.state()
        if state.turns and state.turns[-1].speaker == state.speaker:
            state = state._replace(turns=state.turns[:-1])
        if argument == "relationships":
            states = {name: state._replace(relationship=name).in_roles(state.speaker, None) for name in RELATIONSHIPS}
        elif argument == "intervals" and state.past:
            states = {name: state._replace(gap=Gap(name)) for name in INTERVALS}
        else:
            raise UserError("Type /replay relationships or, after the first session, /replay intervals.")
        self._chat.speaker.embed_past(memory)
        answers = self._chat.speaker.answer_all([Question(one) for one in states.values()])
        for name, answer in zip(states, answers, strict=True):
            _show(f"  {name}: {answer.reply.text}")
