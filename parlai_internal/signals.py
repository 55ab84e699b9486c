"""Ctrl-C and SIGTERM, for work that must end in good order."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    stops = (signal.SIGINT, signal.SIGTERM)
    earlier = {stop: signal.signal(stop, lambda number, _: handle(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)
