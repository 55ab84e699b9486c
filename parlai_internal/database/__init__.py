"""SQLite and PostgreSQL behind one small interface, for the memory and for studies."""

from parlai_internal.database.columns import StoredText
from parlai_internal.database.connection import Database, DatabaseTrouble

__all__ = ["Database", "DatabaseTrouble", "StoredText"]
