"""Storing a feed, and bringing the Findings that exist in line with it."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa

from jobs.imports.feeds.files import KEV, FeedFile
from jobs.imports.feeds.lookup import Known
from models.bulk import encoder, insert_rows, table_of
from models.changes import Actor, Door, Edit, open_door
from models.changes.status import Values
from models.database import db, lock_name, write
from models.feeds import EpssEntry, Feed, KevEntry
from models.fields import FINDING, Item
from models.findings import Finding
from models.items import read_chunks, select_items
from models.sql import Clause, among
from models.times import utc_now

CHUNK = 5000
KEV_FIELDS = ("known_exploited", "kev_due_date")
EPSS_FIELDS = ("epss_score", "epss_percentile")


class Loaded(NamedTuple):
    name: str
    entries: int
    findings_changed: int

    def __str__(self) -> str:
        changed = f"Findings changed: {self.findings_changed:,}."
        return f"Loaded {self.entries:,} {self.name.upper()} entries. {changed}"


def feed_state(name: str) -> Feed:
    """Inside write()."""
    lock_name(f"feed {name}")
    return db.session.get(Feed, name) or db.session.merge(Feed(name=name))


def load_feed(feed: FeedFile) -> Loaded:
    table = table_of(KevEntry if feed.name == KEV else EpssEntry)
    encode = encoder(list(table.c)[1])
    with write() as session:
        state = feed_state(feed.name)
        earlier = set(session.scalars(sa.select(KevEntry.cve))) if feed.name == KEV else set()
        session.execute(sa.delete(table))
        insert_rows(table, table.c.keys(), ((cve, encode(first), *rest) for cve, first, *rest in feed.rows))
        state.entries, state.loaded, state.error = len(feed.rows), utc_now(), None
    if feed.name == KEV:
        changed = _refresh(KEV_FIELDS, partial(_kev_values, earlier), _store_with_history)
    else:
        changed = _refresh(EPSS_FIELDS, _epss_values, _store_quietly)
    return Loaded(feed.name, len(feed.rows), changed)


def refresh_findings(ids: Collection[int]) -> None:
    """For Findings that have been given other vulnerability ids, or older data than the feeds have."""
    _refresh(KEV_FIELDS, partial(_kev_values, set()), _store_with_history, among(Finding.id, ids))
    _refresh(EPSS_FIELDS, _epss_values, _store_quietly, among(Finding.id, ids))


def _kev_values(earlier: set[str], known: Known, finding: Item) -> Values:
    if due := known.kev_due_date(finding["vulnerability_ids"]):
        return {"known_exploited": True, "kev_due_date": due}
    # Only what has left the catalogue is cleared: a scanner may know of exploits that it does not list.
    has_left = any(name.upper() in earlier for name in finding["vulnerability_ids"])
    return {"known_exploited": False, "kev_due_date": None} if has_left else {}


def _epss_values(known: Known, finding: Item) -> Values:
    return dict(zip(EPSS_FIELDS, known.epss(finding["vulnerability_ids"]) or (), strict=False))


def _refresh(
    names: tuple[str, ...],
    values_of: Callable[[Known, Item], Values],
    store: Callable[[Door, dict[int, Values]], None],
    *only: Clause,
) -> int:
    """A short transaction per chunk, and none for a chunk that is up to date, so that nobody waits long."""
    query, changed = select_items(FINDING, {"asset_id", "vulnerability_ids", *names}), 0
    has_ids = Finding.vulnerability_ids != sa.literal_column("'[]'")
    for chunk in read_chunks(FINDING, query, sa.and_(has_ids, *only), CHUNK):
        known = Known(name for finding in chunk for name in finding["vulnerability_ids"])
        due = [(finding, values_of(known, finding)) for finding in chunk]
        due = [(finding, values) for finding, values in due if not values.items() <= finding.items()]
        if due:
            with open_door(
                Actor.system("KEV catalogue"), {finding["asset_id"] for finding, _ in due}
            ) as door:
                store(door, {finding["id"]: values for finding, values in due})
            changed += len(due)
    return changed


def _store_with_history(door: Door, values: dict[int, Values]) -> None:
    edit = Edit(("id", *KEV_FIELDS), lambda finding, _: values[finding["id"]])
    door.edit(FINDING, among(Finding.id, values), edit)


def _store_quietly(door: Door, values: dict[int, Values]) -> None:
    rows = [(*own.values(), finding_id) for finding_id, own in values.items()]
    door.touch(FINDING, EPSS_FIELDS, rows, is_recorded=False)  # Undo reads them from the feed again
