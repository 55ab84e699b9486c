"""Reading JSON Lines so that every fault names its file and line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from parlai_internal.errors import UserError

MAX_LINE_BYTES = 64 * 2**20
MAX_TURNS = 250_000
TOO_DEEP = "the JSON is nested too deeply or holds a number that is too long."
_KIND_NAMES = {str: "text", list: "a list", dict: "an object", int: "a whole number"}

T = TypeVar("T")


class BadRecord(Exception):
    """A fault within one line; `at_line` says which."""


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except BadRecord as error:
        raise UserError(f"{path}, line {number}: {error}") from None


def lines(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """The number, byte offset and bytes of each line that is not blank."""
    with path.open("rb") as file:
        number = offset = 0
        while line := file.readline(MAX_LINE_BYTES + 1):
            number += 1
            if len(line) > MAX_LINE_BYTES:
                raise UserError(f"{path}, line {number}: longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
            if line.removeprefix(b"\xef\xbb\xbf").strip():
                yield number, offset, line
            offset += len(line)


def decode(line: bytes) -> dict[str, Any]:
    try:
        return expect(parse(line.decode("utf-8-sig")), dict, "the line")
    except UnicodeDecodeError:
        raise BadRecord("not UTF-8 text. Save the file as UTF-8.") from None


def parse(line: str) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise BadRecord(
            f"not valid JSON ({error.msg}, column {error.colno}). Each line must hold one whole record."
        ) from None
    except (RecursionError, ValueError):
        raise BadRecord(TOO_DEEP) from None


def check_turns(count: int) -> None:
    if count > MAX_TURNS:
        raise BadRecord(f"one conversation is over the limit of {MAX_TURNS:,} turns.")


def expect(value: Any, kind: type[T], what: str) -> T:
    if not isinstance(value, kind):
        found = "missing" if value is None else f"{json.dumps(value)[:40]}"
        raise BadRecord(f"{what} should be {_KIND_NAMES[kind]}, but is {found}.")
    return value


def text(value: Any, what: str) -> str:
    # JSON can spell half of an emoji, which no tokenizer or terminal accepts.
    return expect(value, str, what).encode(errors="replace").decode().strip()


def optional_text(value: Any, what: str) -> str | None:
    return None if value is None else text(value, what) or None
