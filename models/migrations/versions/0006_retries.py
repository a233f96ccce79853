"""Which runs are attempts at the same input."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "retries",
        sa.Column("run_id", Id, autoincrement=False, nullable=False),
        sa.Column("first_run_id", Id, nullable=False),
        sa.Column("has_succeeded", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_retries")),
    )
    op.create_index("ix_retries_first_run_id", "retries", ["first_run_id"])
    fill(op.get_bind())


def fill(connection: sa.Connection) -> None:
    connection.exec_driver_sql(
        """
        INSERT INTO retries (run_id, first_run_id, has_succeeded)
        WITH RECURSIVE attempts (id, first_id, status) AS (
            SELECT id, id, status FROM runs WHERE retry_of_id IS NULL AND status = 'error'
            UNION ALL
            SELECT runs.id, first_id, runs.status FROM runs JOIN attempts ON runs.retry_of_id = attempts.id
        )
        SELECT id, first_id, status = 'success' FROM attempts WHERE id <> first_id
        """
    )
