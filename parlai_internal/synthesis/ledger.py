"""Every finished piece of slow or paid work, so that no run does it twice."""

import hashlib
import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from parlai_internal.errors import UserError

_VERSION = 1


class Ledger:
    """While it is open, no other run can open it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            if self._database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise UserError(f"{path} was written by a later release. Upgrade parlai_internal.")
            self._database.executescript(
                f"PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version = {_VERSION};"
                "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, result TEXT NOT NULL, tokens INTEGER NOT NULL);"
            )
        except sqlite3.Error as error:
            raise UserError(f"{path}: {error}. Is another run using this folder?") from None

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: Any) -> Any:
        with self._lock:
            return self._database.execute(statement, values).fetchone()

    def get(self, question: Any) -> Any:
        row = self._execute("SELECT result FROM work WHERE key = ?", _key(question))
        return row and json.loads(row[0])

    def put(self, question: Any, result: Any, tokens: int = 0) -> None:
        self._execute("INSERT OR IGNORE INTO work VALUES (?, ?, ?)", _key(question), json.dumps(result), tokens)

    def tokens(self) -> int:
        return self._execute("SELECT coalesce(sum(tokens), 0) FROM work")[0]


def _key(question: Any) -> str:
    return hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()
