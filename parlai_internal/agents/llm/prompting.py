"""A `DialogueState` as chat messages within a token budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from parlai_internal.conversations import DialogueState, Session, Turn
from parlai_internal.conversations.answers import Json
from parlai_internal.conversations.dates import today, whens
from parlai_internal.retrieval import Passage
from parlai_internal.retrieval.quoting import quoted
from parlai_internal.retrieval.terms import excerpt

# What a chat template adds around each message, and a session's heading, at a generous guess.
_OVERHEAD = 12
_YOUR_TURN = "(Your turn to speak.)"
_REMEMBERED, _FOUND = "From your earlier sessions:", "What may bear on the newest message:"
# With this much room left, a summary that does not fit is a long one, and older ones may still.
_ROOM_FOR_A_SUMMARY = 256

Count = Callable[[str], int]
SummaryOf = Callable[[Session], str | None]


class Prompted(NamedTuple):
    """`read` is the passages that are in the `messages`."""

    messages: list[dict[str, str]]
    read: list[Passage]


def transcript_lines(turns: Iterable[Turn], me: str) -> list[str]:
    return [f"{'You' if who == me else 'They'}: {' '.join(text.split())}" for who, text in turns]


class Budget:
    def __init__(self, tokens: int, count: Count) -> None:
        self.left, self._count = tokens, count

    def take(self, text: str, overhead: int = 1) -> bool:
        """What does not fit costs nothing."""
        cost = self._count(text) + overhead
        fits = cost <= self.left
        self.left -= cost * fits
        return fits

    def newest(self, texts: Sequence[str], overhead: int = 1, *, may_cut: bool = False) -> list[str]:
        """As many of the last as fit. If none does and `may_cut`, the end of the very last."""
        kept: list[str] = []
        for text in reversed(texts):
            while may_cut and not kept and len(text) > 1 and self._count(text) + overhead > self.left:
                text = text[len(text) // 4 + 1 :]
            if not self.take(text, overhead) and (kept or not may_cut):
                break
            kept.append(text)
        return kept[::-1]


def chat_messages(
    state: DialogueState,
    instructions: str,
    tokens: int,
    count: Count,
    passages: Sequence[Passage] = (),
    summary_of: SummaryOf | None = None,
) -> Prompted:
    """The room goes to the newest turn, what was found for it, the turns before it, and then the rest of the past."""
    setting = [instructions]
    if state.relationship:
        setting.append(f"Your relationship: {state.relationship}. You are {state.speaker}.")
    gap = state.gap and state.past and f"Time since the last session: {state.gap}."
    now = " ".join(part for part in (today(state) and f"Today is {today(state)}.", gap) if part)
    budget = Budget(tokens - count(" ".join([*setting, now, _YOUR_TURN, _YOUR_TURN])) - 4 * _OVERHEAD, count)
    texts = [turn.text for turn in state.turns]
    said = budget.newest(texts[-1:], _OVERHEAD, may_cut=True)
    found, for_turn = _quotations(_FOUND, state, [one for one in passages if one.for_turn], budget)
    # As many characters as the budget has tokens are about a quarter of it.
    before = [text if count(text) <= tokens // 2 else excerpt(text, texts[-1], tokens) for text in texts[-tokens:-1]]
    said[:0] = budget.newest(before, _OVERHEAD)
    roles = ["assistant" if who == state.speaker else "user" for who, _ in state.turns[len(state.turns) - len(said) :]]
    remembered, lasting = _quotations(_REMEMBERED, state, [one for one in passages if not one.for_turn], budget)
    summaries = list(_summaries(state, budget, summary_of))[::-1] if summary_of else []
    # Many templates insist that the user begins and that the two alternate.
    turns = list(zip(roles, said, strict=True))
    if roles[:1] != ["user"]:
        turns.insert(0, ("user", _YOUR_TURN))
    if turns[-1][0] != "user":
        turns.append(("user", _YOUR_TURN))
    runs = groupby(turns, lambda turn: turn[0])
    system = "\n\n".join(filter(None, [" ".join(setting).strip(), *summaries, remembered, found, now]))
    spoken = [{"role": role, "content": "\n".join(text for _, text in run)} for role, run in runs]
    return Prompted([{"role": "system", "content": system}, *spoken], lasting + for_turn)


def joined(ours: Sequence[Json], theirs: Sequence[Json]) -> list[Json]:
    """`chat_messages` of what came before a client's own messages, and then those."""
    system, *earlier = ours
    messages = [system] if system["content"] else []
    for message in (*(earlier[:-1] if earlier[-1]["content"] == _YOUR_TURN else earlier), *theirs):
        # A turn that got no reply, or one that was forgotten, leaves one side speaking twice.
        if messages and _is_plain(message) and _is_plain(messages[-1]) and message["role"] == messages[-1]["role"]:
            messages[-1] = {"role": message["role"], "content": f"{messages[-1]['content']}\n{message['content']}"}
        else:
            messages.append(message)
    return messages


def _is_plain(message: Json) -> bool:
    return message.keys() == {"role", "content"} and isinstance(message["content"], str)


def _quotations(
    title: str, state: DialogueState, passages: Sequence[Passage], budget: Budget
) -> tuple[str, list[Passage]]:
    """The best that fit, in their order, as text and as passages."""
    if not passages:
        return "", []
    text, needs = quoted(state, passages), {}
    for session, members in groupby(passages, lambda one: one.session):
        heading = next(text)
        for one in members:
            needs[one] = {"title": title, session: heading, one: next(text)}
    taken: dict[object, str] = {}
    for one in sorted(passages, key=lambda one: -(one.score or 0)):
        if budget.take("\n".join(line for key, line in needs[one].items() if key not in taken), 2):
            taken |= needs[one]
    kept = [one for one in passages if one in taken]
    return "\n".join({key: line for one in kept for key, line in needs[one].items()}.values()), kept


def _summaries(state: DialogueState, budget: Budget, summary_of: SummaryOf) -> Iterator[str]:
    """Newest first, so that no session is summed up only to be left out."""
    for number, (session, when) in reversed(list(enumerate(zip(state.past, whens(state), strict=True), 1))):
        heading = f"Earlier session {number}{f' ({when})' if str(when) else ''}:"
        if summary := session.turns and summary_of(session):
            if budget.take(text := f"{heading}\n{summary}", 2):
                yield text
            elif budget.left < _ROOM_FOR_A_SUMMARY:
                return
