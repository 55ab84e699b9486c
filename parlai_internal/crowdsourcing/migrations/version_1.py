"""Version 1 of a study's database."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "1", None


def upgrade() -> None:
    op.create_table(
        "study_design", *(sa.Column(name, sa.JSON, nullable=False) for name in ("meaning", "flags", "fingerprints"))
    )
    op.create_table(
        "study_items", sa.Column("id", sa.Integer, primary_key=True), sa.Column("content", sa.JSON, nullable=False)
    )
    op.create_table(
        "study_raters",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("consented", sa.Text, nullable=False),
        sa.Column("onboarded", sa.Boolean, nullable=False),
        sa.Column("excluded", sa.Text),
    )
    op.create_table(
        "study_assignments",
        sa.Column("ticket", sa.Text, primary_key=True),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("study_items.id"), nullable=False, index=True),
        sa.Column("rater_id", sa.Text, sa.ForeignKey("study_raters.id"), nullable=False, index=True),
        sa.Column("started", sa.Text, nullable=False),
        sa.Column("has_check", sa.Boolean, nullable=False),
        sa.Column("chat", sa.JSON, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("held_until", "submitted", "comment")),
        sa.Column("passed_check", sa.Boolean),
        sa.Column("scores", sa.JSON),
        sa.UniqueConstraint("item_id", "rater_id"),
    )
