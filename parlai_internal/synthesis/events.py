"""Stage 1: the events, from SODA's narratives, the user's list or ours."""

import csv
import random
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from parlai_internal.conversations.jsonl import BadRecord, text
from parlai_internal.conversations.logs.records import json_records
from parlai_internal.conversations.logs.text import text_lines
from parlai_internal.errors import UserError, first_line
from parlai_internal.synthesis.embedded import EVENTS

SODA = "allenai/soda"
_COLUMNS = ("narrative", "event", "text")
_HEADER = re.compile(rf'(?:^|[,;\t]) *"?(?:{"|".join(_COLUMNS)}) *"? *(?:[,;\t\r\n]|$)', re.IGNORECASE)
_MAX_CHARACTERS = 2000


def read_events(source: str | None, most: int, seed: int, encoding: str) -> list[str]:
    """Distinct events; a seeded sample of them, if there are more than `most`."""
    try:
        found = EVENTS if source is None else _texts(_download() if source == "soda" else Path(source), encoding)
        events = list(dict.fromkeys(filter(None, (" ".join(event.split()) for event in found))))
    except (BadRecord, csv.Error) as error:
        raise UserError(f"{source}: {error}") from None
    if long := next((event for event in events if len(event) > _MAX_CHARACTERS), None):
        raise UserError(f'{source}: the event "{long[:40]}..." is over the limit of {_MAX_CHARACTERS:,} characters.')
    if len(events) < 5:
        raise UserError(f"{source} has {len(events)} different events, and an episode needs five.")
    return random.Random(seed).sample(events, most) if len(events) > most else events


def _download() -> Path:
    from huggingface_hub import hf_hub_download, utils

    try:
        return Path(hf_hub_download(SODA, "train.parquet", repo_type="dataset"))
    except (OSError, utils.HfHubHTTPError, utils.EntryNotFoundError) as error:
        raise UserError(f"Could not download {SODA} ({first_line(error)}). Give --events one of its files.") from None


def _column(names: Any) -> str:
    known = {str(name).strip().lower(): name for name in names}
    if name := next((known[one] for one in _COLUMNS if one in known), None):
        return name
    raise BadRecord(f"no column or key is called {' or '.join(_COLUMNS)}.")


def _texts(path: Path, encoding: str) -> Iterator[str]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from _parquet(path)
    elif suffix in (".json", ".jsonl"):
        for place, record in json_records(path, encoding):
            yield text(record[_column(record)] if isinstance(record, dict) else record, place)
    elif suffix in (".csv", ".tsv"):
        yield from _table(text_lines(path, encoding))
    else:
        yield from text_lines(path, encoding)


def _table(lines: Iterator[str]) -> Iterator[str]:
    """The header may lie below a title."""
    above, header = next(((n, line) for n, line in enumerate(lines) if _HEADER.search(line)), (0, ""))
    rows = csv.DictReader(chain([header], lines), delimiter=max(",;\t", key=header.count), strict=True)
    column = _column(rows.fieldnames or ())
    for row in rows:
        if any(row.get(None) or ()):
            raise BadRecord(
                f"line {above + rows.line_num} has more cells than the header. Put its text in quotation marks."
            )
        yield row[column] or ""


def _parquet(path: Path) -> Iterator[str]:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(path)
        for batch in file.iter_batches(columns=[_column(file.schema_arrow.names)]):
            yield from (text(value, "an event") for value in batch.column(0).to_pylist() if value)
    except ArrowException as error:
        raise BadRecord(f"not a readable Parquet file ({first_line(error)}).") from None
