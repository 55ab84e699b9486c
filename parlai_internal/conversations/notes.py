"""The meeting point of a model and a memory: the model makes notes of finished sessions, the memory keeps them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Note(NamedTuple):
    summary: str | None = None
    encoding: bytes | None = None


class Shelf(Protocol):
    """One model's notes on one state's past, by each session's place in it."""

    def take(self, sessions: Sequence[int]) -> dict[int, Note]: ...

    def put(self, session: int, note: Note) -> None: ...
