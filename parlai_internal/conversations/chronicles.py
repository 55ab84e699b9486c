"""Conversation Chronicles' official records, and the cleaning that they need."""

from collections import Counter
from functools import lru_cache
from typing import Any

from parlai_internal.conversations.gaps import Gap
from parlai_internal.conversations.jsonl import BadRecord, expect, optional_text, text
from parlai_internal.conversations.relationships import canonical_relationship, letters, roles
from parlai_internal.conversations.values import Conversation, Session, Turn

ORDINALS = ("first", "second", "third", "fourth", "fifth")


def parse_episode(record: dict[str, Any], dropped: Counter[str]) -> Conversation:
    name = text(record.get("dataID"), '"dataID"')
    relationship = canonical_relationship(text(record.get("relationship"), '"relationship"'))
    intervals, summaries = (_one_a_session(record, key) for key in ("time_interval", "summary"))
    sessions = []
    for number, ordinal in enumerate(ORDINALS):
        interval = Gap(intervals[number] or "").interval if number else None
        if number and interval is None:
            dropped["unreadable intervals"] += 1
        turns = _turns(record, ordinal, relationship, dropped)
        sessions.append(Session(turns, Gap(interval) if interval else None, summaries[number]))
    return Conversation(name, tuple(sessions), relationship)


def _one_a_session(record: dict[str, Any], key: str) -> list[str | None]:
    values = expect(record.get(key), list, f'"{key}"')
    if len(values) != len(ORDINALS):
        raise BadRecord(f'"{key}" should have {len(ORDINALS)} entries, but has {len(values)}.')
    return [optional_text(value, f'an entry of "{key}"') for value in values]


def _turns(record: dict[str, Any], ordinal: str, relationship: str, dropped: Counter[str]) -> tuple[Turn, ...]:
    keys = f"{ordinal}_session_speakers", f"{ordinal}_session_dialogue"
    labels, lines = (expect(record.get(key), list, f'"{key}"') for key in keys)
    if len(labels) != len(lines):
        dropped["turns of sessions whose speakers and lines differ in number"] += len(lines)
        return ()
    turns = []
    for label, line in zip(labels, lines, strict=True):
        said = optional_text(line, "a line of dialogue")
        speaker = role_of(optional_text(label, "a speaker") or "", relationship)
        if not said:
            dropped["empty turns"] += 1
        elif speaker is None:
            dropped["turns by neither of the two speakers"] += 1
        else:
            turns.append(Turn(speaker, said))
    return tuple(turns)


@lru_cache(maxsize=4096)
def role_of(label: str, relationship: str) -> str | None:
    """The role that a label such as " HUSBAND ", "- Neighbors A" or "Classmate B" means, if any."""
    for role in roles(relationship):
        spellings = [role]
        if role.startswith(f"{relationship} "):
            spellings += [relationship.removesuffix("s") + role[-1], role[-1]]
        if letters(label) in map(letters, spellings):
            return role
    return None
