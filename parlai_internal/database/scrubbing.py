"""Getting deleted rows out of a database's files, where they linger."""

import os
import struct
import time
from collections.abc import Sequence
from typing import BinaryIO

import sqlalchemy as sa

from parlai_internal.console import say_once
from parlai_internal.database.connection import Database, DatabaseTrouble

_BYTES_AT_ONCE = 2**20
_SECONDS_BETWEEN_SLICES = 0.002
_REWRITTEN_UNNOTICED_BYTES = 4 * 2**20

# From "Database File Format" at sqlite.org. A B-tree page's first byte gives the length of its header.
_HEADER_LENGTHS = {2: 12, 5: 12, 10: 8, 13: 8}
# Every other page begins with a page number, whose first byte is below 2 in a file with fewer pages than this.
_MOST_PAGES = 2**25
_PAGE_SIZE, _CHANGE_COUNTER, _COUNT_VALID_FOR = 16, 24, 92


def scrub(database: Database, tables: Sequence[sa.Table], *, may_block: bool) -> None:
    """PostgreSQL can do it only by keeping everyone out of `tables`. For large ones that needs `may_block`."""
    if database.is_sqlite:
        return _scrub_sqlite(database)
    rewrite = f"VACUUM FULL {', '.join(table.name for table in tables)}"
    with database.outside_transactions() as connection:
        size = sum(connection.scalar(sa.select(sa.func.pg_table_size(table.name))) or 0 for table in tables)
        if may_block or size <= _REWRITTEN_UNNOTICED_BYTES:
            connection.exec_driver_sql(rewrite)
        else:
            say_once(f"Forgotten text may stay in PostgreSQL's files until you run, at a quiet time: {rewrite}")
    return None


def _scrub_sqlite(database: Database) -> None:
    """`secure_delete` zeroes a row, but not the copy that it left in a page's free space when it was last moved.

    VACUUM would reach those, but keeps everyone waiting and needs room for a second file. This needs neither.
    """
    if not os.path.isfile(database.name):
        return
    start = 0
    while True:
        with database.exclusively() as connection:
            if not _is_plain(connection):
                break
            # Closing the file drops this process's locks on it, which is harmless only while no one else can have one.
            with open(database.name, "r+b") as file:
                if not _zero_free_space(file, start):
                    return
        start += _BYTES_AT_ONCE
        time.sleep(_SECONDS_BETWEEN_SLICES)
    with database.outside_transactions() as connection:
        connection.exec_driver_sql("VACUUM")
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise DatabaseTrouble(f"{database.name}: another program is reading its write-ahead log.")


def _number_at(header: bytes, place: int) -> int:
    return int.from_bytes(header[place : place + 4], "big")


def _is_plain(connection: sa.Connection) -> bool:
    """As we make them. Its owner may since have turned on auto-vacuum, or a write-ahead log.

    Only a lasting lock keeps other programs from deleting such a log, so SQLite is asked and the file is not opened.
    """
    names = ("page_count", "journal_mode", "auto_vacuum")
    pages, journal, vacuums = (connection.exec_driver_sql(f"PRAGMA {name}").scalar_one() for name in names)
    return pages < _MOST_PAGES and journal != "wal" and not vacuums


def _zero_free_space(file: BinaryIO, start: int) -> bool:
    """In one slice of the file; false past its end. SQLite never reads these bytes, so a crash here does no harm."""
    header = file.read(100)
    (size,) = struct.unpack_from(">H", header, _PAGE_SIZE)
    size = 2**16 if size == 1 else size
    file.seek(start)
    pages, has_written = file.read(_BYTES_AT_ONCE), False
    for page in range(0, len(pages), size):
        if header_length := _HEADER_LENGTHS.get(pages[page]):
            cells, content = struct.unpack_from(">HH", pages, page + 3)
            first, end = page + header_length + 2 * cells, page + (content or 2**16)
            if first < end <= page + size and pages.count(0, first, end) < end - first:
                file.seek(start + first)
                file.write(bytes(end - first))
                has_written = True
    if has_written:
        # Every connection now drops its cached pages, which it might have written back.
        counter = struct.pack(">I", (_number_at(header, _CHANGE_COUNTER) + 1) % 2**32)
        for place in (_CHANGE_COUNTER, _COUNT_VALID_FOR):
            file.seek(place)
            file.write(counter)
    return bool(pages)
