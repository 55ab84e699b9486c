"""Passages as lines of a prompt, each under its date and after its speaker."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from parlai_internal.conversations import DialogueState
from parlai_internal.conversations.dates import When, whens, with_dates
from parlai_internal.retrieval import Passage


def quoted(state: DialogueState, passages: Sequence[Passage]) -> Iterator[str]:
    """The other side is "User". Where there are several others, those who are not here keep their names."""
    others = {who for session in state.past for who, _ in session.turns} - {state.speaker}
    here = {who for who, _ in state.turns} - {state.speaker}
    absent = others - here if len(others | here) > 1 else set()
    labels = {"": "Note", state.speaker: "You"} | {who: " ".join(who.split()) for who in absent}
    dates = whens(state)

    def heading(passage: Passage) -> tuple[int, When]:
        return passage.session, dates[passage.session - 1].of_turn(state.past[passage.session - 1], passage.turn)

    for (number, when), members in groupby(passages, heading):
        yield f"({str(when) or f'chat {number}'})"
        for one in members:
            yield f"{labels.get(one.speaker, 'User')}: {with_dates(' '.join(one.text.split()), when.day)}"
