"""The conversations format: JSON Lines, one conversation a line (docs/data.md)."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from parlai_internal.conversations.gaps import Gap
from parlai_internal.conversations.jsonl import BadRecord, expect, optional_text, text
from parlai_internal.conversations.values import Conversation, Session, Turn
from parlai_internal.files import write_text

VERSION = 1


def parse_conversation(record: dict[str, Any], dropped: Counter[str]) -> Conversation:
    if record.get("version", VERSION) != VERSION:
        raise BadRecord(f"format version {record['version']!r} is not {VERSION}. Upgrade parlai_internal.")
    sessions = tuple(
        _parse_session(session, f"session {number}", dropped)
        for number, session in enumerate(expect(record.get("sessions"), list, '"sessions"'), 1)
    )
    name = optional_text(_number_as_text(record.get("id")), '"id"')
    # Without an id, the first session names it, so that the name outlives added lines and sessions.
    name = name or hashlib.sha256(json.dumps([first.turns for first in sessions[:1]]).encode()).hexdigest()[:12]
    return Conversation(name, sessions, optional_text(record.get("relationship"), '"relationship"'))


def _parse_session(record: Any, where: str, dropped: Counter[str]) -> Session:
    expect(record, dict, where)
    turns = []
    for number, turn in enumerate(expect(record.get("turns"), list, f'"turns" of {where}'), 1):
        place = f"turn {number} of {where}"
        speaker = text(_number_as_text(expect(turn, dict, place).get("speaker")), f'"speaker" of {place}')
        if said := text(turn.get("text"), f'"text" of {place}'):
            turns.append(Turn(speaker, said))
        else:
            dropped["empty turns"] += 1
    gap, summary, relationship = (
        optional_text(record.get(key), f'"{key}" of {where}') for key in ("gap", "summary", "relationship")
    )
    return Session(tuple(turns), Gap(gap) if gap else None, summary, relationship)


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def to_line(conversation: Conversation) -> str:
    sessions = [
        _without_blanks(gap=session.gap, relationship=session.relationship, summary=session.summary)
        | {"turns": [turn._asdict() for turn in session.turns]}
        for session in conversation.sessions
    ]
    header = _without_blanks(version=VERSION, id=conversation.id, relationship=conversation.relationship)
    return json.dumps(header | {"sessions": sessions}, ensure_ascii=False) + "\n"


def _without_blanks(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def write_conversations(path: str | Path, conversations: Iterable[Conversation]) -> None:
    write_text(path, "".join(map(to_line, conversations)))
