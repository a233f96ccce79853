"""Seeded, varied data: Findings through the door, and a long history written straight into the tables."""

import random
from datetime import timedelta

import sqlalchemy as sa

from models.accounts import user_named
from models.bulk import insert_rows, reserve_ids, table_of
from models.changes import open_door
from models.database import db, write
from models.fields import FINDING
from models.provenance import Cause, Provenance
from models.rules import RuleVersion
from models.runs import Run, TraceRow
from models.times import utc_now, utc_today
from tests.factories import SETUP, make_admin, make_asset, make_organization, make_test, make_user
from tests.graphs import make_rule, manual, tag, when

SCAN_TYPES = ["Trivy Scan", "SARIF", "Semgrep JSON Report", "Anchore Grype", "ZAP Scan", "Bandit Scan"]
WEAKNESSES = [
    "Injection",
    "Path traversal",
    "Denial of service",
    "Prototype pollution",
    "Open redirect",
    "Overflow",
]
WORDS = [
    "request",
    "header",
    "parser",
    "buffer",
    "token",
    "session",
    "input",
    "length",
    "value",
    "remote",
    "crafted",
    "allows",
    "when",
    "without",
]
TAGS = ["pci", "internet", "legacy", "vendor", "ci", "prod", "staging", "triaged"]
STATUSES = {"": 70, "is_mitigated": 22, "duplicate": 5, "false_p": 2, "out_of_scope": 1}


def add_findings(total):
    """Half have a CVSS score from 5 up to 9, and none of those is Critical."""
    lot = random.Random(total)
    admin = make_admin("admin")
    organizations = [make_organization(f"Unit {number}") for number in range(12 if total else 0)]
    assets = [
        make_asset(f"service-{number}", lot.choice(organizations)) for number in range(-(-total // 1000))
    ]
    make_user("few", reads=assets[:1], writes=assets[1:3], rule_view=True)
    make_user("many", writes=organizations[:9], rule_view=True, rule_edit=True)
    tests = [make_test(asset, scan_type) for asset in assets for scan_type in lot.sample(SCAN_TYPES, 2)]
    texts = [" ".join(lot.choices(WORDS, k=lot.randint(30, 160))) for _ in range(500)]
    made = 0
    while made < total:
        with write():
            for _ in range(50):
                test, size = lot.choice(tests), min(total - made, lot.choice([20, 100, 300, 900]))
                days = [utc_today() - timedelta(days=lot.randrange(700)) for _ in range(8)]
                findings = [_finding(lot, test, texts, days, admin) for _ in range(size)]
                with open_door(SETUP, [test.engagement.asset_id]) as door:
                    door.create(FINDING, findings)
                made += size


def _finding(lot, test, texts, days, admin):
    score = round(
        lot.choice([lot.uniform(5, 8.9), lot.choices([lot.uniform(0, 4.9), lot.uniform(9, 10)], [5, 1])[0]]),
        1,
    )
    severity = next(
        name
        for name, least in (("Critical", 9), ("High", 7), ("Medium", 4), ("Low", 1), ("Info", 0))
        if score >= least
    )
    component, cve = (
        f"lib{int(lot.paretovariate(0.6)) % 4000}",
        f"CVE-{lot.randint(2015, 2026)}-{lot.randrange(4000)}",
    )
    status = lot.choices(list(STATUSES), list(STATUSES.values()))[0]
    return {
        "asset_id": test.engagement.asset_id,
        "test_id": test.id,
        "title": f"{cve}: {lot.choice(WEAKNESSES)} in {component}",
        "description": lot.choice(texts),
        "mitigation": f"Upgrade {component}.",
        "severity": severity,
        "scanner_severity": severity,
        "cvssv3_score": score,
        "cwe": lot.choice([20, 22, 79, 79, 89, 400, 502, lot.randrange(1400)]),
        "vulnerability_ids": (cve,),
        "epss_score": round(lot.random() ** 8, 5) if lot.random() < 0.7 else None,
        "known_exploited": lot.random() < 0.005,
        "component_name": component,
        "component_version": f"{lot.randrange(6)}.{lot.randrange(20)}.{lot.randrange(9)}",
        "file_path": f"{lot.choice(['src', 'tests', 'vendor'])}/{lot.choice(WORDS)}/{lot.choice(WORDS)}.py",
        "service": f"image-{test.id}",
        "hash_code": f"{lot.getrandbits(128):032x}",
        "date": lot.choice(days),
        "last_seen": utc_now(),
        "tags": tuple(sorted(lot.sample(TAGS, lot.choice([0, 0, 1, 1, 2])))),
        "assignee": admin.username if lot.random() < 0.02 else None,
        "verified": not status and lot.random() < 0.1,
        **({"active": False, status: True} if status else {}),
    }


def add_history(findings):
    """A run for every five Findings, over 178 days, and four more timeline entries for each Finding."""
    lot, admin = random.Random(findings), user_named("admin")
    for number in range(40):
        make_rule(
            admin, manual(active=True), when("finding.cwe", "eq", 79), tag("xss"), name=f"Rule {number}"
        )
    versions, total = db.session.scalars(sa.select(RuleVersion)).all(), max(40, findings // 5)
    for first in range(0, total, 5000):
        with write():
            runs, causes, entries, trace = [], [], [], []
            size = min(5000, total - first)
            ids = zip(reserve_ids(table_of(Run), size), reserve_ids(table_of(Cause), size), strict=True)
            for number, (run_id, cause_id) in enumerate(ids, first):
                version, at = lot.choice(versions), utc_now() - timedelta(days=178 * (1 - number / total))
                failed = lot.random() < 0.01
                changed = 0 if failed else min(findings, lot.choice([0, 0, 0, 1, 2, 5, 32, 120]))
                named = {"rule_id": version.rule_id, "rule_name": version.name, "kind": "finding"}
                runs.append(named | _run(lot, run_id, version, at, failed, changed))
                trace += [
                    _trace_row(run_id, order, node) for order, node in enumerate(version.graph["nodes"], 1)
                ]
                if changed:
                    causes.append(
                        named
                        | {"id": cause_id, "run_id": run_id, "created": at, "by": "rule", "is_send": False}
                    )
                    start = lot.randint(1, findings - changed + 1)
                    entries += [
                        (cause_id, item, "updated", '{"tags":[[],["xss"]]}')
                        for item in range(start, start + changed)
                    ]
            for model, rows in ((Run, runs), (TraceRow, trace), (Cause, causes)):
                db.session.execute(sa.insert(table_of(model)), rows)
            insert_rows(table_of(Provenance), ("cause_id", "item_id", "action", "changes"), entries)


def _run(lot, run_id, version, at, failed, changed):
    return {
        "id": run_id,
        "version_id": version.id,
        "owner_id": 1,
        "mode": "simulate",
        "trigger": lot.choice(
            ["finding.created", "finding.updated", "finding.updated", "schedule", "manual"]
        ),
        "triggered_by_id": lot.choice([None, 1]),
        "status": "error" if failed else "success",
        "error": "An item reached this node." if failed else None,
        **dict.fromkeys(("queued", "started", "finished"), at),
        "items_changed": changed,
        "items_left_alone": lot.randrange(500),
    }


def _trace_row(run_id, order, node):
    counts = {"items_in": 9, "items_out": {"out": 9}, "summary": {}, "conditions": [], "seconds": 0.001}
    return {
        "run_id": run_id,
        "order": order,
        "node_id": node["id"],
        "type": node["type"],
        "name": node["id"],
        "status": "success",
    } | counts
