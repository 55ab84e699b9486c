"""What commands say besides their results: notices and progress, on standard error."""

import re
import sys
import time
from datetime import timedelta
from functools import cache

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LOG_LINES = 30


def printable(text: str) -> str:
    """Keep a corpus's or a model's text from sending escape codes to the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@cache
def say_once(message: str) -> None:
    say(message)


class Progress:
    """A bar with the time left; when the output is a file, a line now and then instead."""

    def __init__(self, title: str) -> None:
        from rich import progress
        from rich.console import Console

        self._title = title
        self._began = self._last_line = time.monotonic()
        self._began_at: float | None = None
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=20),
            progress.TextColumn("{task.fields[status]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task(title, total=1, status="")

    def __enter__(self) -> "Progress":
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self, fraction: float, detail: str = "") -> None:
        now = time.monotonic()
        if self._began_at is None:
            self._began, self._began_at = now, fraction
        status = f"{fraction:4.0%}"
        if fraction > self._began_at:
            left = (now - self._began) * max(0, 1 - fraction) / (fraction - self._began_at)
            status += f", {timedelta(seconds=round(left))} left"
        status += f", {detail}" if detail else ""
        self._bar.update(self._task, completed=fraction, status=status)
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LOG_LINES:
            self._last_line = now
            say(f"{self._title} {status}")
