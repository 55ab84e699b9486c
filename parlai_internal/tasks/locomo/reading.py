"""LoCoMo's official file: a list of conversations, each with its questions. Images are left out."""

import re
from pathlib import Path
from typing import Any

from dateutil import parser

from parlai_internal.conversations import Conversation, Session, Turn
from parlai_internal.conversations.jsonl import BadRecord, expect, text
from parlai_internal.conversations.logs.records import json_records
from parlai_internal.conversations.times import stamp
from parlai_internal.errors import UserError
from parlai_internal.tasks.questions.reading import asking_state, parse_question, written
from parlai_internal.tasks.questions.values import Question

_TIME = re.compile(r"\d\d?:\d\d ?[ap]m on \d\d? [a-z]+,? \d{4}", re.IGNORECASE)


def read_locomo(path: Path) -> list[Question]:
    questions, place = [], ""
    try:
        for entry, record in json_records(path, "utf-8"):
            place = f"{entry}: "
            asked = expect(expect(record, dict, "it").get("qa"), list, 'LoCoMo\'s "qa"')
            name = written(record.get("sample_id", entry), '"sample_id"')
            state = asking_state(Conversation(name, _sessions(record.get("conversation"))))
            for number, one in enumerate(asked, 1):
                place = f"{entry}, question {number}: "
                questions.append(parse_question(expect(one, dict, "it"), name, state))
    except BadRecord as error:
        raise UserError(f"{path}, {place}{error}") from None
    return questions


def _sessions(record: Any) -> tuple[Session, ...]:
    """Each keeps its number, by which evidence names it. Some dates have no session."""
    keys = expect(record, dict, '"conversation"')
    numbers = [int(found[1]) for key in keys if (found := re.fullmatch(r"session_(\d{1,4})", key))]
    return tuple(_session(record, f"session_{number}") for number in range(1, max(numbers, default=0) + 1))


def _session(record: dict[str, Any], key: str) -> Session:
    turns = []
    for number, turn in enumerate(expect(record.get(key, []), list, f'"{key}"'), 1):
        place = f"turn {number} of {key}"
        said = expect(turn, dict, place)
        turns.append(Turn(*(text(said.get(field), f'"{field}" of {place}') for field in Turn._fields)))
    when = record.get(f"{key}_date_time")
    return Session(tuple(turns), times=(_time(when, f'"{key}_date_time"'),) * len(turns) if when else ())


def _time(value: Any, what: str) -> str:
    try:
        if _TIME.fullmatch(text(value, what)):
            return stamp(parser.parse(value))
    except ValueError:
        pass
    raise BadRecord(f'{what} should be like "1:56 pm on 8 May, 2023", but is "{value[:40]}".')
