"""Archived Assets, and the indexes that deleting needs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("assets", sa.Column("archived", sa.Boolean(), server_default=sa.false(), nullable=False))
    resembles = sa.text("resembles_id IS NOT NULL")
    op.create_index(
        "ix_findings_resembles_id",
        "findings",
        ["resembles_id"],
        sqlite_where=resembles,
        postgresql_where=resembles,
    )
    for column in ("engagement_id", "test_id"):
        op.create_index(f"ix_imports_{column}", "imports", [column])
