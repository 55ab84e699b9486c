"""A study's tables as they are now. A change here needs a file in `migrations/`."""

import sqlalchemy as sa

metadata = sa.MetaData()

# One row: the study as it was when its items were drawn.
design = sa.Table(
    "study_design",
    metadata,
    *(sa.Column(name, sa.JSON, nullable=False) for name in ("meaning", "flags", "fingerprints")),
)
items = sa.Table(
    "study_items",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
)
raters = sa.Table(
    "study_raters",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("consented", sa.Text, nullable=False),
    sa.Column("onboarded", sa.Boolean, nullable=False),
    # The reason, where there is one.
    sa.Column("excluded", sa.Text),
)
assignments = sa.Table(
    "study_assignments",
    metadata,
    # Random, because it is the only id that a browser sees.
    sa.Column("ticket", sa.Text, primary_key=True),
    sa.Column("item_id", sa.ForeignKey("study_items.id"), nullable=False, index=True),
    sa.Column("rater_id", sa.ForeignKey("study_raters.id"), nullable=False, index=True),
    sa.Column("started", sa.Text, nullable=False),
    # Until when the item is kept for this rater. Null once it has gone to another.
    sa.Column("held_until", sa.Text),
    sa.Column("has_check", sa.Boolean, nullable=False),
    sa.Column("chat", sa.JSON, nullable=False),
    sa.Column("submitted", sa.Text),
    sa.Column("passed_check", sa.Boolean),
    # [system, criterion, value, position on the page] for each answer.
    sa.Column("scores", sa.JSON),
    sa.Column("comment", sa.Text),
    sa.UniqueConstraint("item_id", "rater_id"),
)
