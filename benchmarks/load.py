"""`python -m benchmarks.load`: `parlai serve` on loopback, under many users, kills, size and a slow endpoint."""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path

from benchmarks.servers import Server, fill, serving
from benchmarks.timing import medians, show
from benchmarks.waiting import bystanders, endpoint_crowd, raters

_REPLIES_OF_24_TOKENS = "--inference beam --beam-size 1 --beam-min-length 24 --label-truncate 24"


def _together(server: Server, users: list[str], messages: int) -> dict[str, list[str]]:
    def chat(user: str) -> list[str]:
        return [turn for _ in range(messages) for turn in server.say(user)]

    with ThreadPoolExecutor(len(users)) as threads:
        return dict(zip(users, threads.map(chat, users), strict=True))


def crowd(model: list[str], scratch: Path) -> None:
    with serving(model, scratch / "crowd.db") as server:
        heard = _together(server, [f"u{number}" for number in range(50)], 4)
        wrong = [user for user, turns in heard.items() if server.remembered(user) != turns]
    if wrong:
        raise SystemExit(f"FAILED: the memories of {wrong} are not what they said and heard.")
    print(f"50 users at once: {sum(map(len, heard.values()))} turns, each in its own user's memory.")


def users(name: str, scratch: Path) -> None:
    """Rows of `python -m benchmarks`, for a saved model."""
    memory = fill(scratch / "users.db", {"old": 300} | {f"u{number}": 4 for number in range(32)})
    with serving(["-mf", name, *_REPLIES_OF_24_TOKENS.split()], memory) as server:

        def new_users(count: int) -> object:
            return _together(server, [f"new{random.randrange(10**9)}" for _ in range(count)], 4)

        seconds = medians({"one": lambda: new_users(1), "eight": lambda: new_users(8)}, rounds=2)
        one, eight = 4 / seconds["one"], 32 / seconds["eight"]
        print(f"| Replies a second | One user: {one:.2f} | Eight: {eight:.2f} | {eight / one:.2f}x |")
        server.say("u0")
        after = medians({user: partial(server.say, user) for user in ("u1", "old")}, rounds=1, warm_ups=0)
        show("The first reply after an import", {"4 sessions": after["u1"], "300 sessions": after["old"]})
        sizes = []
        for start in (0, 16):
            _together(server, [f"u{number}" for number in range(start, start + 16)], 1)
            sizes.append(server.gigabytes())
        print(f"| The server's memory | 16 users at once: {sizes[0]:.2f} GB | 16 more: {sizes[1]:.2f} GB | |")


def kills(model: list[str], scratch: Path) -> None:
    acknowledged: dict[str, list[str]] = {f"u{number}": [] for number in range(8)}

    def chat_until_killed(server: Server, user: str) -> None:
        with suppress(OSError, HTTPException):
            while True:
                acknowledged[user] += server.say(user)

    for attempt in range(21):
        with ThreadPoolExecutor(8) as threads, serving(model, scratch / "kills.db") as server:
            for user, turns in acknowledged.items():
                stored = iter(server.remembered(user))
                if not all(turn in stored for turn in turns):
                    raise SystemExit(f"FAILED: kill {attempt} lost a turn of {user}.")
            if attempt < 20:
                server.say("first")
                for user in acknowledged:
                    threads.submit(chat_until_killed, server, user)
                time.sleep(random.uniform(1.5, 3.5))
    print(f"20 kills under load: all {sum(map(len, acknowledged.values()))} acknowledged turns were kept.")


def size(model: list[str], scratch: Path) -> None:
    few = fill(scratch / "few.db", {"usual": 4, "old": 300})
    many = fill(scratch / "many.db", {f"u{number}": 4 for number in range(10_000)})
    with serving(model, few) as small, serving(model, many) as large:
        started = time.perf_counter()
        small.say("old")
        print(f"Reading 300 imported sessions, once: {time.perf_counter() - started:.0f} s.")
        rivals = {
            "usual": lambda: small.say("usual"),
            "300 sessions": lambda: small.say("old"),
            "10,000 users": lambda: large.say("u5000"),
        }
        seconds = medians(rivals, rounds=15)
        for name in list(rivals)[1:]:
            print(f"A reply with {name}: {seconds[name]:.3f} s, {seconds[name] / seconds['usual']:.2f}x the usual.")
        for first in (0, 100):
            for start in range(first, first + 100, 10):
                _together(large, [f"u{number}" for number in range(start, start + 10)], 1)
            print(f"The server after {first + 100} users: {large.gigabytes():.2f} GB.")


def main() -> None:
    parts = {part.__name__: part for part in (crowd, kills, size)}
    with_an_endpoint = {part.__name__: part for part in (bystanders, raters, endpoint_crowd)}
    names = [*parts, *with_an_endpoint]
    parser = argparse.ArgumentParser("python -m benchmarks.load", description=__doc__)
    parser.add_argument("--backbone", default="facebook/bart-base")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    options = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            if name in parts:
                parts[name](
                    ["-m", "haht", "--backbone", options.backbone, *_REPLIES_OF_24_TOKENS.split()], Path(scratch)
                )
            else:
                with_an_endpoint[name](Path(scratch))


if __name__ == "__main__":
    main()
