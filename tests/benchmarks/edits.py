"""What each kind of edit costs per change, against the benchmark sweep."""

from functools import partial
from statistics import median

import sqlalchemy as sa

from models.changes import open_door
from models.database import db, end_read
from models.fields import ASSET
from models.provenance import Provenance
from tests.benchmarks.site import timed
from tests.benchmarks.sweeps import HALF, SWEEP
from tests.factories import SETUP
from tests.graphs import chain, graph, manual, node, tag, when
from tests.support.pages import counted_in

NODES = [
    node("finding.set_severity", severity="Critical"),
    node("finding.set_status", status="mitigated"),
    node("finding.set_field", field="mitigation", mode="append", value="Ask the owner of {{product.name}}."),
    tag("component:{{finding.component_name}}"),
    node("finding.remove_tags", tags="pci, internet, legacy, vendor, ci, prod, staging, triaged"),
    node("finding.add_note", note="{{finding.title}} needs a look."),
    node("finding.assign", user="few"),
    node("finding.risk_accept", reason="Behind the firewall", days=30),
]


def twenty_nodes():
    checks = [
        ("finding.component_version", "lt", "2.17.1"),
        ("finding.file_path", "matches", "^tests?/"),
        ("finding.severity", "gte", "High"),
        ("finding.tags", "has", "pci"),
        ("finding.date", "older_than_days", 365),
        ("finding.title", "contains", "injection"),
        ("finding.epss_score", "gt", 0.1),
        ("product.name", "endswith", "7"),
        ("finding.cwe", "in", [79, 89]),
    ]
    nodes, edges, before = [manual()], [], ["start"]
    for number, check in enumerate(checks):
        nodes += [when(*check, node_id=f"if{number}"), tag(f"t{number}", f"tag{number}")]
        edges += [*(f"{source}>if{number}" for source in before), f"if{number}.true>tag{number}"]
        before = [f"if{number}.false", f"tag{number}"]
    return graph([*nodes, node("finding.set_severity", severity="High")], *edges, "tag8>set_severity")


def per_change(work):
    """Microseconds for each timeline entry that the work leaves."""

    def entries():
        last = db.session.scalar(sa.select(sa.func.max(Provenance.id)))
        end_read()
        return last

    before = entries()
    return timed(work) * 1e6 / (entries() - before)


def measure(bench):
    size = bench.sized(100_000)

    def rule(document):
        return lambda site: partial(site.run, f"rules/{site.add_rule(document)}/run/")

    def cost(prepare):
        with bench.site(size) as site:
            return per_change(prepare(site))

    def by_hand(site):
        browser = site.browser()
        counted = counted_in(browser.get(f"{site.url}/findings/counted?severity=Medium,High"))
        form = counted | {"set.severity": "Critical"}
        return lambda: browser.post(
            f"{site.url}/findings/edit?severity=Medium,High", form, allow_redirects=False
        )

    def undo(site):
        _, run = rule(SWEEP)(site)()
        return lambda: site.run(f"runs/{run['id']}/undo/")

    def asset_sweep(site):
        with open_door(SETUP, []) as door:
            door.create(
                ASSET, [{"name": f"host-{n}", "organization_id": 1 + n % 12} for n in range(size // 2)]
            )
        set_field = node("asset.set_field", field="lifecycle", value="production")
        return rule(chain(manual("assets"), set_field, node("asset.add_tags", tags="seen")))(site)

    sweep = median(cost(rule(SWEEP)) for _ in range(3))
    bench.report("The sweep, per change", sweep, "µs")
    work = {edit["type"]: rule(chain(manual(), HALF, edit)) for edit in NODES}
    work |= {
        "20 nodes": rule(twenty_nodes()),
        "Asset sweep": asset_sweep,
        "Bulk edit by hand": by_hand,
        "Undo": undo,
    }
    for name, prepare in work.items():
        bench.report(f"  {name}", cost(prepare) / sweep, "times", at_most=3)
