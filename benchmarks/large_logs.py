"""`python -m benchmarks.large_logs`: how the time and memory to load a chat log grow with its messages."""

import argparse
import csv
import json
import random
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import groupby
from pathlib import Path

from openpyxl import Workbook

from benchmarks.large_corpus import WORDS, read

_COLUMNS = ("user_id", "role", "content", "timestamp")
_MESSAGES_A_USER, _MESSAGES_A_SESSION = 100, 20


def _rows(count: int) -> Iterator[tuple[str, ...]]:
    chance, start = random.Random(0), datetime(2025, 1, 1, tzinfo=timezone.utc)
    for number in range(count):
        user, turn = divmod(number, _MESSAGES_A_USER)
        time = start + timedelta(days=turn // _MESSAGES_A_SESSION, minutes=turn, seconds=user)
        yield f"u{user}", ("user", "assistant")[turn % 2], " ".join(chance.choices(WORDS, k=15)), time.isoformat()


def write_log(path: Path, count: int) -> Path:
    if path.suffix == ".xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        sheet.append(_COLUMNS)
        for row in _rows(count):
            sheet.append(row)
        book.save(path)
        return path
    chats = (
        {"user_id": user, "messages": [dict(zip(_COLUMNS[1:], row[1:], strict=True)) for row in rows]}
        for user, rows in groupby(_rows(count), lambda row: row[0])
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(_COLUMNS)
            csv.writer(file).writerows(_rows(count))
        elif path.suffix == ".jsonl":
            file.writelines(json.dumps(chat) + "\n" for chat in chats)
        else:
            file.writelines(",["[number == 0] + json.dumps(chat) + "\n" for number, chat in enumerate(chats))
            file.write("]")
    return path


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.large_logs", description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl", "json", "xlsx"])
    options = parser.parse_args()
    print("| Format | File | Start to first example | Peak memory | Loading, against a quarter of the messages |")
    print("|---|---|---|---|---|")
    for suffix in options.formats:
        with tempfile.TemporaryDirectory() as scratch:
            counts = (10 * _MESSAGES_A_USER, options.messages // 4, options.messages)
            logs = [write_log(Path(scratch, f"{count}.{suffix}"), count) for count in counts]
            (start, _), (quarter, _), (whole, megabytes) = (read("internal:conversations", log) for log in logs)
            size, growth = logs[-1].stat().st_size / 1e6, (whole - start) / (quarter - start)
            print(f"| {suffix} | {size:.0f} MB | {whole:.0f} s | {megabytes:.0f} MB | {growth:.1f}x |", flush=True)


if __name__ == "__main__":
    main()
