"""Version 3 of the memory database: each user's time zone, and the turn that each reply drew on."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"


def upgrade() -> None:
    op.add_column("memory_users", sa.Column("time_zone", sa.Text))
    op.create_table(
        "memory_sources",
        sa.Column("reply_id", sa.Integer, sa.ForeignKey("memory_turns.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("turn_id", sa.Integer, sa.ForeignKey("memory_turns.id", ondelete="CASCADE"), nullable=False),
        sa.Column("probability", sa.Float, nullable=False),
    )
    op.create_index("ix_memory_sources_turn_id", "memory_sources", ["turn_id"])
