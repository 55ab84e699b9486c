"""A decoder-only model's input: the whole conversation as one chat, in which each session has a heading.

What changes with each turn comes last, so a prompt begins with the one before it and shared tokens are read once.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from parlai_internal.console import say_once
from parlai_internal.conversations import DialogueState, Gap
from parlai_internal.conversations.dates import today
from parlai_internal.models.framing import Framing
from parlai_internal.models.layout import Layout, Pasted
from parlai_internal.nn.network import Prompt
from parlai_internal.retrieval import Passage
from parlai_internal.retrieval.quoting import quoted
from parlai_internal.zoo.chat_template import INSTRUCTION
from parlai_internal.zoo.shapes import CausalShape
from parlai_internal.zoo.tokenizers import Tokens

# Templates want the two sides to alternate, so this is the user's turn where none was said or chosen.
_NO_TURN = "..."
_MEMORIES, _NOW = "[Memories]", "[Now]"


class _Line(NamedTuple):
    role: str
    tokens: Tokens


class Chat(Layout):
    """With a `past_room`, the passages have that many tokens beside those of the current session."""

    def __init__(self, framing: Framing, past_room: int = 0) -> None:
        super().__init__(framing)
        assert isinstance(framing.shape, CausalShape)
        self._shape = framing.shape
        self._context_room, self.past_room = framing.rooms(past_room)
        user, assistant = tuple(self._shape.user), tuple(self._shape.assistant)
        no_turn = framing.said_by("user", _NO_TURN)
        # What stands between a line by the first role and one by the second. The first line follows "system".
        self._joints: dict[tuple[str, str], Tokens] = {
            ("system", "user"): (),
            ("system", "assistant"): no_turn + assistant,
            ("user", "user"): framing.delimiter,
            ("user", "assistant"): assistant,
            ("assistant", "user"): user,
            ("assistant", "assistant"): user + no_turn + assistant,
        }
        self.longest_joint = max(len(user), len(assistant))

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        system = self._system(state, self._context_room // 2)
        room = self._context_room - len(system) + len(self._shape.prefix) - len(self._joints["system", "assistant"])
        now = [self._heading(state.gap), *(self._turn(who, text, state) for who, text in state.turns)]
        if now[-1].role == "assistant":
            now.append(self._line("user", _NO_TURN))
        now, spare = self._newest(now, room)
        found = [self._quoted(one, state) for one in passages if one.for_turn]
        found, spare = self._newest(found, self.past_room + spare)
        past, _ = self._newest(list(self._past(state, [one for one in passages if not one.for_turn])), spare)
        return self._joined(system, past + now + found)

    def _joined(self, system: Tokens, lines: Sequence[_Line]) -> Prompt:
        tokens, before = list(system), "system"
        for role, said in lines:
            tokens += self._joints[before, role] + said
            before = role
        return Prompt((*tokens, *self._shape.suffix))

    def _system(self, state: DialogueState, room: int) -> Tokens:
        if not state.relationship and not state.instructions:
            return tuple(self._shape.prefix)
        setting = f" Relationship: {state.relationship}. You are {state.speaker}." if state.relationship else ""
        said = self.framing.said_by("system", (state.instructions or INSTRUCTION) + setting)
        if len(said) > room:
            say_once(f"A system prompt was cut to {room} tokens. --text-truncate gives it more room.")
        return (*self._shape.system, *said[:room], *self._shape.first_user)

    def _line(self, role: str, text: str) -> _Line:
        return _Line(role, self.framing.said_by(role, text))

    def _heading(self, gap: Gap | None) -> _Line:
        return self._line("user", f"(New chat; gap: {gap})" if gap else "(New chat)")

    def _turn(self, speaker: str, text: str, state: DialogueState) -> _Line:
        return self._line("assistant" if speaker == state.speaker else "user", text)

    def _quoted(self, passage: Passage, state: DialogueState) -> _Line:
        whose = "" if not passage.speaker else ", assistant" if passage.speaker == state.speaker else ", user"
        return self._line("user", f"({'Earlier' if passage.turn else 'Summary'}{whose}) {passage.text}")

    def _past(self, state: DialogueState, passages: Sequence[Passage]) -> Iterator[_Line]:
        for number, members in groupby(passages, lambda passage: passage.session):
            yield self._heading(state.past[number - 1].gap)
            for one in members:
                yield self._turn(one.speaker, one.text, state) if one.turn else self._quoted(one, state)

    def _newest(self, lines: Sequence[_Line], room: int) -> tuple[list[_Line], int]:
        """The last `lines` that fit with their joints, or else the end of the very last; and the room left."""
        kept: list[_Line] = []
        for role, tokens in reversed(lines):
            room -= len(self._joints[role, kept[-1].role if kept else "user"])
            if len(tokens) > room:
                return kept[::-1] or ([_Line(role, tokens[-room:])] if room > 0 else []), 0
            kept.append(_Line(role, tokens))
            room -= len(tokens)
        return kept[::-1], room


class DatedChat(Chat):
    """The past is quoted with its dates: the session's passages first, and a turn's own just before that turn."""

    def prompt(self, state: DialogueState, passages: Sequence[Passage]) -> Prompt:
        system = self._system(state, self._context_room // 2)
        room = self._context_room - len(system) + len(self._shape.prefix) - len(self._joints["system", "assistant"])
        now = [self._turn(who, text, state) for who, text in state.turns]
        if now and now[-1].role == "assistant":
            now.append(self._line("user", _NO_TURN))
        moment = ", ".join(filter(None, (today(state), f"after {state.gap}" if state.past and state.gap else "")))
        now, spare = self._newest([self._line("user", f"[Now: {moment}]" if moment else _NOW), *now], room)
        found = self._memories(state, [one for one in passages if one.for_turn])
        found, spare = self._newest([*found, self._line("user", _NOW)] if found else [], self.past_room + spare)
        past, _ = self._newest(self._memories(state, [one for one in passages if not one.for_turn]), spare)
        return self._joined(system, past + now[:-1] + found + now[-1:])

    def _memories(self, state: DialogueState, passages: Sequence[Passage]) -> list[_Line]:
        return [self._line("user", text) for text in (_MEMORIES, *quoted(state, passages))] if passages else []


def plain_layout(framing: Framing, *, tagged: bool = True) -> Layout:
    """The passages, then the current turns, in the form that the backbone knows."""
    return Chat(framing) if isinstance(framing.shape, CausalShape) else Pasted(framing, tagged=tagged)
