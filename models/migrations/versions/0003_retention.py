"""The retention windows."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    # Left empty: any command may migrate, and its environment need not be the server's.
    op.create_table(
        "retention_windows",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("days", Id, nullable=False),
        sa.Column("graces", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_retention_windows")),
    )
