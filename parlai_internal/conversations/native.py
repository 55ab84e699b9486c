"""The conversations format: JSON Lines, one conversation a line (docs/data.md)."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from dateutil.parser import isoparse

from parlai_internal.conversations.gaps import Gap
from parlai_internal.conversations.jsonl import BadRecord, check_turns, expect, optional_text, text
from parlai_internal.conversations.times import stamp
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
    check_turns(sum(len(session.turns) for session in sessions))
    name = optional_text(_number_as_text(record.get("id")), '"id"')
    # Without an id, the first session names it, so that the name outlives added lines and sessions.
    name = name or hashlib.sha256(json.dumps([first.turns for first in sessions[:1]]).encode()).hexdigest()[:12]
    relationship, bot = (optional_text(record.get(key), f'"{key}"') for key in ("relationship", "bot"))
    return Conversation(name, sessions, relationship, bot)


def _parse_session(record: Any, where: str, dropped: Counter[str]) -> Session:
    expect(record, dict, where)
    turns, times = [], []
    for number, turn in enumerate(expect(record.get("turns"), list, f'"turns" of {where}'), 1):
        place = f"turn {number} of {where}"
        speaker = text(_number_as_text(expect(turn, dict, place).get("speaker")), f'"speaker" of {place}')
        if said := text(turn.get("text"), f'"text" of {place}'):
            turns.append(Turn(speaker, said))
            times.append(None if turn.get("time") is None else _time(turn["time"], place))
        else:
            dropped["empty turns"] += 1
    gap, summary, relationship, role = (
        optional_text(record.get(key), f'"{key}" of {where}') for key in ("gap", "summary", "relationship", "role")
    )
    known_times = tuple(times) if any(times) else ()
    return Session(tuple(turns), Gap(gap) if gap else None, summary, relationship, role, known_times)


def _time(value: Any, place: str) -> str:
    try:
        return stamp(isoparse(text(value, f'"time" of {place}')))
    except (ValueError, OverflowError):
        raise BadRecord(f'"time" of {place} should be like "2025-12-13T09:30:00Z", but is "{value[:40]}".') from None


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def to_line(conversation: Conversation) -> str:
    return json.dumps(to_record(conversation), ensure_ascii=False) + "\n"


def to_record(conversation: Conversation) -> dict[str, Any]:
    sessions = [
        _without_blanks(gap=session.gap, relationship=session.relationship, role=session.role, summary=session.summary)
        | {
            "turns": [
                _without_blanks(**turn._asdict(), time=at) for turn, at in zip_longest(session.turns, session.times)
            ]
        }
        for session in conversation.sessions
    ]
    header = _without_blanks(
        version=VERSION, id=conversation.id, relationship=conversation.relationship, bot=conversation.bot
    )
    return header | {"sessions": sessions}


def _without_blanks(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def write_conversations(path: str | Path, conversations: Iterable[Conversation]) -> None:
    write_text(path, "".join(map(to_line, conversations)))
