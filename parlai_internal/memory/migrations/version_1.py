"""Version 1 of the memory database."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None

_TEXT_COLUMNS = {
    "users": ("bot",),
    "sessions": ("gap", "summary", "relationship", "role"),
    "turns": ("speaker", "text"),
    "notes": ("summary", "encoding"),
}


def upgrade() -> None:
    def owner(name: str, table: str, kind: type[sa.Text | sa.Integer], **options: bool) -> sa.Column:
        return sa.Column(name, kind, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)  # type: ignore[arg-type]

    op.create_table(
        "memory_users",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("bot", "revision")),
    )
    op.create_table(
        "memory_sessions",
        sa.Column("id", sa.Integer, primary_key=True),
        owner("user_id", "memory_users", sa.Text, index=True),
        sa.Column("position", sa.Integer, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("gap", "summary", "relationship", "role")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_turns",
        sa.Column("id", sa.Integer, primary_key=True),
        owner("session_id", "memory_sessions", sa.Integer, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("speaker", "text")),
        *(sa.Column(name, sa.Text) for name in ("time", "request")),
        sa.Column("answers", sa.Integer),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_notes",
        owner("session_id", "memory_sessions", sa.Integer, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("summary", sa.Text),
        sa.Column("encoding", sa.LargeBinary),
    )
    erasures = op.create_table("memory_erasures", sa.Column("total", sa.Integer, nullable=False))
    op.bulk_insert(erasures, [{"total": 0}])
    if op.get_bind().dialect.name == "postgresql":
        # The planner would keep samples of what people said, where forgetting does not reach.
        for table, columns in _TEXT_COLUMNS.items():
            for column in columns:
                op.execute(f"ALTER TABLE memory_{table} ALTER COLUMN {column} SET STATISTICS 0")
