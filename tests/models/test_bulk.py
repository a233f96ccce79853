import random

import pytest
import sqlalchemy as sa

from models.bulk import delete_columns, insert_columns, table_of, update_columns
from models.database import db, write
from models.provenance import Provenance

ENTRIES = table_of(Provenance)
NAMES = ("cause_id", "item_id", "action", "delivery_id")


def columns_of(size, lot):
    """Shared by all rows, different in each, the same but for one in the middle, and partly empty."""
    actions = ["updated"] * size
    actions[size // 2] = "it's 100% ?"
    deliveries = [lot.choice([None, 1]) for _ in range(size)]
    values = ([lot.randrange(99)] * size, lot.sample(range(9999), size), actions, deliveries)
    return dict(zip(NAMES, values, strict=True))


def stored(*names):
    rows = db.session.execute(sa.select(*ENTRIES.c[names]).order_by(ENTRIES.c.id)).all()
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


@pytest.mark.parametrize("size", [1, 19, 20, 199, 200, 443])
def test_any_number_of_rows_is_inserted_updated_and_deleted_as_given(app, size):
    lot = random.Random(size)
    first, second = columns_of(size, lot), columns_of(size, lot)
    with write():
        insert_columns(ENTRIES, {**first, "changes": ["{}"] * size})
        assert stored(*NAMES) == first
        ids = stored("id")["id"]
        update_columns(ENTRIES, ids, second, bump_version=False)
        assert stored(*NAMES) == second
        delete_columns(ENTRIES, {"id": ids[::2], "item_id": second["item_id"][::2]})
        assert stored("id") == {"id": ids[1::2]}
