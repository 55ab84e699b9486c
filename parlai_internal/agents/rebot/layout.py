"""The released ReBot's input, which is not the formula in its paper:

<relationship> Classmates <A few days after> {summary} [now] <Classmates A> {turn} <Classmates B>
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from parlai_internal.agents.framing import Piece, newest
from parlai_internal.agents.markers import plain, tag, tagged
from parlai_internal.conversations import DialogueState
from parlai_internal.nn.generator import Tokens

UNKNOWN_RELATIONSHIP = "Unknown"
UNKNOWN_INTERVAL = "An unknown time after"
_NOW = "[now]"


class Layout(NamedTuple):
    relationship: str
    past: list[tuple[str, str]]
    turns: list[tuple[str, str]]
    next_speaker: str

    def tokens(self, encode: Callable[[str], Tokens], room: int) -> Tokens:
        """What does not fit goes oldest first: summaries, then turns. The frame around them stays."""

        def spaced(text: str) -> Tokens:
            return encode(f" {text}") if text else ()

        def pieces(parts: list[tuple[str, str]]) -> list[Piece]:
            return [(spaced(marker), spaced(text)) for marker, text in parts]

        head, now, tail = encode(self.relationship), spaced(_NOW), spaced(self.next_speaker)
        left = room - len(head) - len(now) - len(tail)
        spoken = pieces(self.turns)
        past = newest(pieces(self.past), left - sum(len(marker) + len(text) for marker, text in spoken))
        return (head + past + now + newest(spoken, left) + tail)[-room:]


def lay_out(state: DialogueState, summaries: Sequence[str], *, intervals: bool, relationship: bool) -> Layout:
    """`summaries` has one for each past session. Each stands after the gap that followed its session."""
    gaps = [*(session.gap for session in state.past[1:]), state.gap][: len(state.past)]
    markers = (tag((intervals and gap and gap.interval) or UNKNOWN_INTERVAL) for gap in gaps)
    name = (relationship and state.relationship) or UNKNOWN_RELATIONSHIP
    if not relationship:
        state = _without_roles(state)
    return Layout(
        f"<relationship> {plain(name)}",
        list(zip(markers, map(plain, summaries), strict=True)),
        tagged(state.turns),
        tag(state.speaker),
    )


def _without_roles(state: DialogueState) -> DialogueState:
    """A tag such as <Doctor> would give the relationship away."""
    turns = tuple(turn._replace(speaker="bot" if turn.speaker == state.speaker else "user") for turn in state.turns)
    return state._replace(turns=turns, speaker="bot")
