"""Part of migration 0005: turns the timelines that release 0.1.0 stored into change sets and their steps.

It imports nothing of the product, so that a later change there leaves the migration as it is.

`grouping` makes the change sets. Then, for a window of items at a time, `reading` sorts the entries into
`tracks`, `values` and `records` work out what the entries left unsaid, `inheriting` follows decisions to the
duplicates that copied them, and `writing` stores the steps.
"""

import sqlalchemy as sa

from models.migrations.old_history.grouping import make_change_sets
from models.migrations.old_history.reading import KINDS, Reader
from models.migrations.old_history.records import follow_records
from models.migrations.old_history.values import make_whole
from models.migrations.old_history.writing import write


def convert(connection: sa.Connection) -> None:
    make_change_sets(connection)
    for kind in KINDS:
        reader = Reader(connection, kind)
        for ids in reader.windows():
            items, entries = reader.read(ids)
            for item in items.values():
                make_whole(item)
            follow_records(items, entries)
            write(connection, kind, [items[each] for each in ids if each in items], items)
