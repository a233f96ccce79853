"""Wakes the rules that listen for scans, in the import's own transaction."""

import sqlalchemy as sa

from jobs.nodes import Graph
from jobs.nodes.scan_group import GROUP_CLOSED, OnImportGroup
from jobs.nodes.scans import ScanTrigger
from models.changes.events import ids_in_scope, listening_rules
from models.cycles import Cycle
from models.database import db
from models.imports import Import, ImportStatus
from models.rules import Rule
from models.runs import queue_run
from models.times import utc_now


def wake_scan_rules(record: Import) -> None:
    """Call it with the Asset locked: its scans then join a cycle one at a time."""
    if record.asset_id is None:
        return
    listeners = listening_rules()
    for event in (f"import.{record.status}", f"dast_scan.{record.status}", GROUP_CLOSED):
        for rule in listeners.get(event, ()):
            trigger = Graph(rule.graph).trigger
            if not isinstance(trigger, ScanTrigger) or not trigger.on_import(record):
                continue
            if not ids_in_scope(rule, "asset", [record.asset_id]):
                continue
            if isinstance(trigger, OnImportGroup):
                _join_cycle(rule, trigger, record)
            else:
                given = {"import": record.id}
                queue_run(rule, event, triggered_by_id=record.user_id, import_id=record.id, input=given)


def leave_cycles(record: Import) -> None:
    """For an import that is undone. A cycle takes back the scan that it had replaced, or waits for one."""
    of_asset = sa.select(Cycle).where(Cycle.asset_id == record.asset_id).order_by(Cycle.id)
    for cycle in db.session.scalars(of_asset.with_for_update()).all():
        trigger = Graph(cycle.rule.graph).trigger
        if record.id not in cycle.imports.values() or not isinstance(trigger, OnImportGroup):
            continue
        cycle.imports = {name: each for name, each in cycle.imports.items() if each != record.id}
        earlier = sa.select(Import).filter_by(
            asset_id=record.asset_id, scan_type=record.scan_type, status=ImportStatus.COMPLETED
        )
        for other in db.session.scalars(earlier.where(Import.finished >= cycle.opened).order_by(Import.id)):
            if trigger.key_of(other) == cycle.key:
                cycle.imports = cycle.imports | {record.scan_type or "": other.id}
        if cycle.imports:
            cycle.due = trigger.due(cycle, utc_now())
        else:
            db.session.delete(cycle)


def queue_closed(cycle: Cycle) -> None:
    queue_run(
        cycle.rule,
        GROUP_CLOSED,
        triggered_by_id=cycle.user_id,
        import_id=max(cycle.imports.values()),
        input=cycle.as_input(),
    )


def _join_cycle(rule: Rule, trigger: OnImportGroup, record: Import) -> None:
    place = {"rule_id": rule.id, "asset_id": record.asset_id, "key": trigger.key_of(record)}
    query = sa.select(Cycle).filter_by(**place).with_for_update().execution_options(populate_existing=True)
    cycle = db.session.scalar(query)
    # The clock has not closed it yet, but this scan began too late to belong to it.
    if cycle and cycle.due < record.started:
        db.session.delete(cycle)
        db.session.flush()
        queue_closed(cycle)
        cycle = None
    cycle = cycle or Cycle(**place, opened=record.finished, imports={}, failed=[])
    scan_type, failed = record.scan_type or "", record.status == ImportStatus.FAILED
    # A failure does not take back a scan that has arrived.
    if not failed or scan_type not in cycle.imports or scan_type in cycle.failed:
        cycle.imports = cycle.imports | {scan_type: record.id}
        cycle.failed = [name for name in cycle.failed if name != scan_type] + [scan_type] * failed
    cycle.user_id, cycle.due = record.user_id, trigger.due(cycle, record.finished)
    db.session.add(cycle)
