"""The test's model-written chats, as the files in written/ give them. A file's name is its skill."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from parlai_internal.tasks.skills.wording import USER, any_of, tidy

OPENING, NOT_TOLD = "opening", "not-told"
_FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Chat:
    """Lines alternate, and the user begins. Values are regular expressions for whole words, in any case."""

    id: str
    skill: str
    topic: str
    today: date
    # The lines to bury, by day. A file may give the day as so many days ago.
    told: dict[date, list[str]]
    # The current session. With no lines, the model speaks first.
    now: list[str] = field(default_factory=list)
    instructions: str | None = None
    # The user has its first role.
    relationship: str | None = None
    # Each third person, as "Name|what else they are called".
    others: list[str] = field(default_factory=list)
    # The reply states each value in `says`, and as `whose` it is: "user", "bot", the bot's "advice", or a Name.
    says: list[str] = field(default_factory=list)
    whose: str = USER
    # Values that it may give only as someone else's, only as past, and only as having come later.
    rival: str = ""
    stale: str = ""
    newer: str = ""
    # The day asked for, or the first and the last that it may have been.
    when: list[date] = field(default_factory=list)
    # Plain regular expressions, for the reply in lower case.
    must: str = ""
    never: str = ""
    # The report shows the first as the answer. The tests run the checks on both.
    right: str
    wrong: str

    @property
    def text(self) -> str:
        """All that the model is given of it."""
        lines = [line for said in (*self.told.values(), self.now) for line in said]
        return tidy(" ".join([*lines, self.instructions or "", self.relationship or ""]))

    def off_limits(self) -> re.Pattern[str]:
        """Words with which a real session might answer or contradict it."""
        touched = [
            one for name, one in topics().items() if name == self.topic or any_of(one["about"]).search(self.text)
        ]
        patterns = [pattern for one in touched for pattern in one.values()]
        names = [other.partition("|")[0] for other in self.others]
        return any_of(*patterns, *names, *self.says, self.rival, self.stale, self.newer)


def _load(path: Path) -> Any:
    return yaml.safe_load(path.read_bytes())


@cache
def topics() -> dict[str, dict[str, str]]:
    return _load(_FOLDER / "topics.yaml")


@cache
def chats() -> list[Chat]:
    return [chat for path in sorted(_FOLDER.glob("written/*.yaml")) for chat in _read(path)]


def _read(path: Path) -> Iterator[Chat]:
    for number, fields in enumerate(_load(path), 1):
        name = f"{path.stem}-{number}"
        today = fields.get("today") or date(2025, 1, 1) + timedelta(random.Random(name).randrange(365))
        told = fields.get("told", {}).items()
        days = {day if isinstance(day, date) else today - timedelta(day): lines for day, lines in told}
        yield Chat(**fields | {"id": name, "skill": path.stem, "today": today, "told": days})
