"""Change sets, also for the history that is stored already."""

import sqlalchemy as sa
from alembic import op

from models.migrations import old_history

revision = "0005"
down_revision = "0004"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Moment = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_tables_and_columns()
    old_history.convert(op.get_bind())
    op.drop_column("provenance", "restore")


def _add_tables_and_columns() -> None:
    op.create_table(
        "change_sets",
        sa.Column("id", Id, nullable=False),
        sa.Column("by", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("by_id", Id),
        sa.Column("created", Moment, nullable=False),
        sa.Column("asset_id", Id),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("undone", Moment),
        sa.Column("undone_by", sa.Text()),
        sa.Column("undo_run_id", Id),
        sa.Column("is_partly_undone", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_change_sets")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_change_sets_asset_id", "change_sets", ["asset_id"])
    op.create_table(
        "change_records",
        sa.Column("id", Id, nullable=False),
        sa.Column("change_set_id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("first_id", Id, nullable=False),
        sa.Column("last_id", Id, nullable=False),
        sa.Column("steps", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_change_records")),
        sqlite_autoincrement=True,
    )
    columns = ["change_set_id", "kind", "first_id", "last_id"]
    op.create_index(f"ix_change_records_{'_'.join(columns)}", "change_records", columns)

    op.add_column("finding_details", sa.Column("sighting_id", Id))
    op.add_column("notes", sa.Column("change_set_id", Id))
    for table, name in (
        ("causes", "change_set_id"),
        ("imports", "change_set_id"),
        ("runs", "change_set_id"),
        ("runs", "undoes_change_set_id"),
        ("runs", "woken_by_id"),
    ):
        op.add_column(table, sa.Column(name, Id))
        op.create_index(f"ix_{table}_{name}", table, [name])
