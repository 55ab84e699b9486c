"""Stage 4: for each chain a relationship, intervals, five sessions and their summaries."""

import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from parlai_internal.conversations.gaps import INTERVALS
from parlai_internal.conversations.relationships import RELATIONSHIPS, letters, roles
from parlai_internal.llm import Completion, Request
from parlai_internal.synthesis.calls import Caller
from parlai_internal.synthesis.chains import LENGTH
from parlai_internal.synthesis.filters import Rejected, parse_session
from parlai_internal.synthesis.prompting import Prompts

_ROUNDS_AT_ONCE = 4


@dataclass
class Draft:
    """An episode as the LLM wrote it. It stops at its first `fault`, since the rest would be paid for and dropped."""

    id: str
    split: str
    events: list[str]
    intervals: list[str]
    relationship: str = ""
    sessions: list[str] = field(default_factory=list)
    summaries: list[str] = field(default_factory=list)
    fault: str = ""


def new_draft(number: int, split: str, events: list[str], seed: int) -> Draft:
    intervals = random.Random(f"{seed} {events}").choices(INTERVALS, k=LENGTH - 1)
    return Draft(f"episode-{number}", split, events, ["Start", *intervals])


def read_relationship(answer: str) -> str:
    """The one of the ten that the answer names, with its roles in either order or in the singular."""
    said = letters(answer)
    spellings = {name: (name.removesuffix("s"), " and ".join(name.split(" and ")[::-1])) for name in RELATIONSHIPS}
    named = [name for name, forms in spellings.items() if any(letters(form) in said for form in forms)]
    if len(named) != 1:
        raise Rejected("no single relationship chosen")
    return named[0]


class Writer:
    def __init__(self, prompts: Prompts, seed: int, temperature: float, session_tokens: int) -> None:
        self._prompts, self._seed, self._temperature, self._session_tokens = prompts, seed, temperature, session_tokens

    def request(self, draft: Draft) -> Request:
        """For whatever the draft lacks next."""
        fill, number = self._prompts.fill, len(draft.sessions)
        seed = zlib.crc32(f"{self._seed} {draft.events} {number} {len(draft.summaries)}".encode()) >> 1
        if not draft.relationship:
            # In an order of its own for each episode, because models favour the first choices.
            choices = random.Random(seed).sample(RELATIONSHIPS, len(RELATIONSHIPS))
            return Request(fill("relationship", events=_list(draft.events), relationships=_list(choices)), 24, 0, seed)
        if number == LENGTH:
            return Request(fill("summary", dialogue=draft.sessions[len(draft.summaries)]), 160, 0, seed)
        times = ["At first", *(f"{interval} that" for interval in draft.intervals[1:])]
        earlier = _list([f"{time}: {event}" for time, event in zip(times[:number], draft.events, strict=False)])
        history = f"They have talked before.\n{earlier}\n{times[number]}, they meet again." if number else ""
        first, second = roles(draft.relationship)
        fields = {"first": first, "second": second, "relationship": draft.relationship, "history": history}
        return Request(
            fill("session", event=draft.events[number], **fields), self._session_tokens, self._temperature, seed
        )

    def write(self, drafts: Sequence[Draft], caller: Caller, on_step: Callable[[float], None]) -> Iterator[Draft]:
        """A few at a time, so that a run that is stopped has whole episodes to show."""
        size, steps = _ROUNDS_AT_ONCE * caller.concurrency, 1 + 2 * LENGTH
        for start in range(0, len(drafts), size):
            group = drafts[start : start + size]
            for step in range(1, steps + 1):
                alive = [draft for draft in group if not draft.fault]
                for draft, answer in zip(alive, caller.answers([self.request(one) for one in alive]), strict=True):
                    try:
                        _add(draft, answer)
                    except Rejected as cause:
                        draft.fault = str(cause)
                on_step((start + len(group) * step / steps) / len(drafts))
            yield from group


def _list(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _add(draft: Draft, answer: Completion) -> None:
    # A choice is whole even when the explanation after it is cut.
    if answer.outcome != "ok" and (draft.relationship or answer.outcome != "truncated"):
        raise Rejected(f"{answer.outcome} reply")
    if not draft.relationship:
        draft.relationship = read_relationship(answer.text)
    elif len(draft.sessions) < LENGTH:
        draft.sessions.append(answer.text)
        parse_session(answer.text, draft.relationship)
    else:
        draft.summaries.append(" ".join(answer.text.split()))
