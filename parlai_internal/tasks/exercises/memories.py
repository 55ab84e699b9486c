"""Things told and asked in free words: no rule makes any part of a question or its answer."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

from parlai_internal.conversations import Turn
from parlai_internal.conversations.dates import When, meaning
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.tasks.exercises.material import Item
from parlai_internal.tasks.exercises.stories import on_the_day
from parlai_internal.tasks.exercises.wording import NOT_SAID, NOT_TOLD, Answer, Exchange, Question, Subject


def alternating(texts: Sequence[str]) -> Exchange:
    """The user begins, unless the first text is empty."""
    return tuple(Turn(who, text) for who, text in zip(cycle((USER, ASSISTANT)), texts) if text)


def _turns_with(memory: Item, evidence: str | list[str]) -> list[Turn]:
    told = [turn for texts in memory["told"] for turn in alternating(texts)]
    parts = [evidence] if isinstance(evidence, str) else evidence
    return [next(turn for turn in told if part.lower() in turn.text.lower()) for part in parts if part]


def _dated(text: str, time: str, when: When) -> str:
    """{said} is when the evidence was said, and {date} what its {when} then meant."""
    said = f"{'on ' * bool(when.day)}{when}" if str(when) else "in an earlier chat"
    date = on_the_day(meaning(time, when.day)) if when.day else f'"{time}" when you told me'
    return text.replace("{said}", said).replace("{date}", date)


def _answer(memory: Item, text: str, turns: Sequence[Turn]) -> Answer:
    evidence, *more = [turn.text for turn in turns] or [""]
    return Answer(partial(_dated, text, memory["time"]) if "{" in text else text, evidence, tuple(more))


def _question(
    memory: Item, said: str | list[str], text: str, evidence: str | list[str], fallback: str = ""
) -> Question:
    *before, last = alternating([said] if isinstance(said, str) else said)
    turns = _turns_with(memory, evidence)
    admission = NOT_SAID if turns and turns[0].speaker == ASSISTANT else NOT_TOLD
    return Question(last.text, [_answer(memory, text, turns), Answer(fallback or admission)], tuple(before))


def remembered(memory: Item) -> Subject:
    """Its slots must be filled."""
    return Subject(list(map(alternating, memory["told"])), [_question(memory, *entry) for entry in memory["ask"]])


def follow_up(memory: Item) -> Answer:
    text, evidence = memory["later"]
    return _answer(memory, text, _turns_with(memory, evidence))
