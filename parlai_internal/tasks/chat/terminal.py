"""The chat behind `parlai interactive`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from parlai_internal.console import printable
from parlai_internal.conversations import Conversation, DialogueState, Gap, Reply, Session
from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.relationships import RELATIONSHIPS, roles
from parlai_internal.conversations.transcript import heading, transcript
from parlai_internal.errors import UserError
from parlai_internal.tasks.chat.dialogue import Dialogue, Responder, read_gap, read_relationship

MAX_MESSAGE_CHARACTERS = 100_000
HELP = """\
/new [GAP]            end this session and start the next, as in /new 3 days
/gap [GAP]            say how much time passed before this session
/relationship [NAME]  set the relationship, before a session's first turn
/role [NAME]          choose your side of it
/go                   let the bot speak next
/past                 show the conversation so far
/why                  show what the last reply retrieved from the past
/replay intervals     answer your last turn again under each interval (or: relationships)
/quit                 leave, as does Ctrl-D
Begin a message with // to send one that starts with a slash."""
# ParlAI's own words for the same.
_ALIASES = {"[DONE]": "/new", "[EXIT]": "/quit"}


def _show(text: str) -> None:
    print(printable(text), flush=True)


def _menu(command: str, options: Sequence[str]) -> None:
    _show("\n".join(f"  {command} {number:<2}  {option}" for number, option in enumerate(options, 1)))


class TerminalChat:
    def __init__(self, model: Responder, dialogue: Dialogue, on_change: Callable[[], None]) -> None:
        self._model, self._dialogue, self._on_change = model, dialogue, on_change
        self._last_reply = Reply("")
        self._commands: dict[str, Callable[[str], None]] = {
            "/new": self._new_session,
            "/gap": self._set_gap,
            "/relationship": self._set_relationship,
            "/role": self._set_role,
            "/go": lambda _: self._answer(),
            "/past": self._show_past,
            "/why": self._show_retrieved,
            "/replay": self._replay,
            "/help": lambda _: _show(HELP),
        }

    def run(self) -> None:
        typed = sys.stdin.isatty()
        with suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` line editing)
        _show("Type to chat. /new ends the session, /help lists the commands, /quit leaves.")
        self._show_heading()
        while True:
            try:
                line = input("You: " if typed else "").encode(errors="replace").decode().strip()
                if line and not typed:
                    _show(f"You: {line[:MAX_MESSAGE_CHARACTERS]}")
                if (line := _ALIASES.get(line, line)) == "/quit":
                    return
                self._take(line)
            except (EOFError, KeyboardInterrupt):
                print(end="\n" * typed)
                return
            except UserError as error:
                _show(str(error))
            self._on_change()

    def _take(self, line: str) -> None:
        if len(line) > MAX_MESSAGE_CHARACTERS:
            raise UserError(f"That is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters, and was not sent.")
        if line.startswith("/") and not line.startswith("//"):
            command, _, argument = line.partition(" ")
            if command not in self._commands:
                raise UserError(f"There is no command {command}. /help lists them.")
            self._commands[command](argument.strip())
        elif line:
            self._dialogue.state = self._dialogue.state.with_turn(self._dialogue.partner, line.removeprefix("/"))
            self._answer()

    def _answer(self) -> None:
        state = self._dialogue.state
        # A session is not over before the bot has said anything in it.
        may_end = any(turn.speaker == state.speaker for turn in state.turns)
        (self._last_reply,) = self._model.reply([state], may_end=may_end)
        if self._last_reply.ends_session:
            _show("The bot ended the session.")
            self._new_session("")
        else:
            _show(f"Bot: {self._last_reply.text}")
            self._dialogue.state = state.with_turn(state.speaker, self._last_reply.text)

    def _show_heading(self) -> None:
        state = self._dialogue.state
        cast = state.relationship and f"{state.relationship}, you are {self._dialogue.partner}"
        _show(heading(len(state.past) + 1, Session((), state.gap, relationship=cast)))

    def _new_session(self, argument: str) -> None:
        gap = read_gap(argument) if argument else None
        if not self._dialogue.state.turns:
            raise UserError("This session has no turns yet. /gap changes the time before it.")
        summary = self._model.summarize(self._dialogue.state)
        self._dialogue.end_session(gap, summary)
        if summary:
            _show(f"Summary: {summary}")
        self._show_heading()
        if gap is None:
            _show("To say how much time has passed, type /gap.")

    def _set_gap(self, argument: str) -> None:
        if not self._dialogue.state.past:
            raise UserError("The first session has no gap before it.")
        if not argument:
            _show("Type a length of time, as in /gap 3 days, or one of these:")
            return _menu("/gap", INTERVALS)
        self._dialogue.state = self._dialogue.state._replace(gap=read_gap(argument))
        return self._show_heading()

    def _set_relationship(self, argument: str) -> None:
        if not argument:
            return _menu("/relationship", RELATIONSHIPS)
        if self._dialogue.state.turns:
            raise UserError("A relationship changes between sessions. Type /new first.")
        self._dialogue.relate(read_relationship(argument))
        return self._show_heading()

    def _set_role(self, argument: str) -> None:
        relationship = self._dialogue.state.relationship
        if not argument:
            raise UserError(f"Type {' or '.join(f'/role {name}' for name in roles(relationship))}.")
        self._dialogue.relate(relationship, argument)
        self._show_heading()

    def _show_past(self, _: str) -> None:
        names = {self._dialogue.partner: "You", self._dialogue.state.speaker: "Bot"}
        sessions = self._dialogue.conversation("").sessions
        _show("\n".join(transcript(Conversation("So far", tuple(one.renamed(names) for one in sessions)))))

    def _show_retrieved(self, _: str) -> None:
        if not self._last_reply.retrieved:
            raise UserError("Nothing was retrieved. Only -m fid_rag retrieves, and only once there is a past.")
        for session, turn, probability, text in self._last_reply.retrieved:
            place = f"session {session}" + (f", turn {turn}" if turn else "")
            _show(f"  {probability:4.0%}  {place}: {text}".replace("\n", " / "))

    def _replay(self, argument: str) -> None:
        states: dict[str, DialogueState]
        if argument == "relationships":
            states = {name: self._dialogue.related(name)[0] for name in RELATIONSHIPS}
        elif argument == "intervals" and self._dialogue.state.past:
            states = {name: self._dialogue.state._replace(gap=Gap(name)) for name in INTERVALS}
        else:
            raise UserError("Type /replay relationships or, after the first session, /replay intervals.")
        asked = [
            state._replace(turns=state.turns[:-1])
            if state.turns and state.turns[-1].speaker == state.speaker
            else state
            for state in states.values()
        ]
        for name, reply in zip(states, self._model.reply(asked, may_end=False), strict=True):
            _show(f"  {name}: {reply.text}")
