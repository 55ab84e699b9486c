"""Questions in LoCoMo's form (docs/questions.md)."""

import json
import math
import re
from collections.abc import Container, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from parlai_internal.conversations import Conversation, DialogueState, Turn, jsonl
from parlai_internal.conversations.jsonl import BadRecord
from parlai_internal.conversations.values import ASSISTANT, USER
from parlai_internal.retrieval.search import MAX_QUERY_CHARACTERS
from parlai_internal.tasks.questions.scoring import ADVERSARIAL, scored_part, verdict
from parlai_internal.tasks.questions.values import Place, Question

INSTRUCTIONS = "Answer in a few words."
NO_ANSWER = "Not mentioned."
_CATEGORIES = {"1": "1 multi-hop", "2": "2 temporal", "3": "3 open-domain", "4": "4 single-hop", "5": "5 adversarial"}
# LoCoMo itself has "D8:6; D9:17", "D:11:26" and "D".
_PLACE = re.compile(r"D:?(\d{1,9}):(\d{1,9})", re.IGNORECASE)


def asking_state(conversation: Conversation) -> DialogueState:
    """After every session, with the question still to be filled in. Without a bot, two newcomers speak."""
    speakers, bot = conversation.speakers, conversation.bot
    asker = next((who for who in speakers if who != bot), None) if bot else None
    times = [time for session in conversation.sessions for time in session.times if time]
    return DialogueState(
        past=conversation.sessions,
        turns=(Turn(asker or _unused(USER, speakers), ""),),
        speaker=bot or _unused(ASSISTANT, speakers),
        instructions=INSTRUCTIONS,
        time=times[-1] if times else None,
    )


def _unused(name: str, taken: Container[str]) -> str:
    return _unused(f"{name}'", taken) if name in taken else name


def written(value: Any, what: str) -> str:
    """A year or a count may come as a number."""
    is_number = type(value) is int or (type(value) is float and math.isfinite(value))
    if not (text := jsonl.text(str(value).removesuffix(".0") if is_number else value, what)):
        raise BadRecord(f"{what} is empty.")
    return text


def parse_question(record: dict[str, Any], conversation: str, asking: DialogueState) -> Question:
    text = written(record.get("question"), '"question"')
    if len(text) > MAX_QUERY_CHARACTERS:
        raise BadRecord(f'"question" is over the limit of {MAX_QUERY_CHARACTERS:,} characters.')
    category = "none" if record.get("category") in (None, "") else written(record["category"], '"category"')
    answer = NO_ANSWER if category == ADVERSARIAL else written(record.get("answer"), '"answer"')
    return Question(
        conversation,
        asking._replace(turns=(asking.turns[0]._replace(text=text),)),
        scored_part(answer, category),
        _CATEGORIES.get(category, category),
        _evidence(record.get("evidence")),
        partial(verdict, answer, category),
        meant_to_find=category != ADVERSARIAL,
    )


def _evidence(value: Any) -> tuple[Place, ...]:
    places: list[Place] = []
    for label in value if isinstance(value, list) else [] if value is None else [value]:
        if not isinstance(label, str) or re.search("[^D,; ]", _PLACE.sub("", label)):
            raise BadRecord(f'"evidence" should be like "D3:7" (session 3, turn 7), but is {json.dumps(label)[:40]}.')
        places += ((int(session), int(turn)) for session, turn in _PLACE.findall(label))
    return tuple(dict.fromkeys(places))


def read_questions(path: Path, states: Mapping[str, DialogueState]) -> tuple[list[Question], list[str]]:
    """Those about the conversations in `states`, and where each of the others is."""
    questions, others = [], []
    for number, _, line in jsonl.lines(path):
        with jsonl.at_line(path, number):
            record = jsonl.decode(line)
            if (name := written(record.get("id"), '"id"')) in states:
                questions.append(parse_question(record, name, states[name]))
            else:
                others.append(f'"{name}" on line {number}')
    return questions, others
