"""The memory's tables as they are now. A change here needs a file in `migrations/`."""

import sqlalchemy as sa

from parlai_internal.database import StoredText

metadata = sa.MetaData()


def _belongs_to(column: str) -> sa.ForeignKey:
    return sa.ForeignKey(column, ondelete="CASCADE")


users = sa.Table(
    "memory_users",
    metadata,
    sa.Column("id", StoredText, primary_key=True),
    sa.Column("bot", StoredText, nullable=False),
    # Changes whenever text is taken away, so that work begun on the old text is not stored.
    sa.Column("revision", StoredText, nullable=False),
    sa.Column("time_zone", StoredText),
)
# Ids are never used again, so that a stale page cannot point at newer text.
sessions = sa.Table(
    "memory_sessions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("user_id", _belongs_to("memory_users.id"), nullable=False, index=True),
    sa.Column("position", sa.Integer, nullable=False),
    *(sa.Column(name, StoredText) for name in ("gap", "summary", "relationship", "role")),
    # A digest of the client's name for the thread that it belongs to.
    sa.Column("thread", StoredText),
    sqlite_autoincrement=True,
)
turns = sa.Table(
    "memory_turns",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("session_id", _belongs_to("memory_sessions.id"), nullable=False, index=True),
    sa.Column("speaker", StoredText, nullable=False),
    sa.Column("text", StoredText, nullable=False),
    sa.Column("time", StoredText),
    # What a retry knows its turn by.
    sa.Column("request", StoredText),
    # The turn that it follows in its thread, where that is known.
    sa.Column("answers", sa.Integer),
    # Why a reply ended, if it was cut short.
    sa.Column("finish", StoredText),
    sqlite_autoincrement=True,
)
# The turn that a reply took its detail from.
sources = sa.Table(
    "memory_sources",
    metadata,
    sa.Column("reply_id", _belongs_to("memory_turns.id"), primary_key=True),
    sa.Column("turn_id", _belongs_to("memory_turns.id"), nullable=False, index=True),
    sa.Column("probability", sa.Float, nullable=False),
)
# A cache: what the model last used made of each session.
notes = sa.Table(
    "memory_notes",
    metadata,
    sa.Column("session_id", _belongs_to("memory_sessions.id"), primary_key=True),
    sa.Column("model", StoredText, nullable=False),
    sa.Column("summary", StoredText),
    sa.Column("encoding", sa.LargeBinary),
)
# A cache: each turn as a search's encoder sees it, in little-endian float16.
vectors = sa.Table(
    "memory_vectors",
    metadata,
    sa.Column("turn_id", _belongs_to("memory_turns.id"), primary_key=True),
    sa.Column("encoder", StoredText, nullable=False),
    sa.Column("vector", sa.LargeBinary, nullable=False),
)
# See `marks.py`.
marks = sa.Table(
    "memory_marks",
    metadata,
    sa.Column("owner", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.SmallInteger, nullable=False),
    sa.Column("digest", sa.BigInteger, nullable=False),
    sa.Index("ix_memory_marks", "owner", "kind", "digest"),
)
# One row, which running processes watch to know when to empty their own caches.
erasures = sa.Table("memory_erasures", metadata, sa.Column("total", sa.Integer, nullable=False))
