"""Pages at 1,000,000 Findings, 200,000 runs and 5,000,000 timeline entries, alone and under load."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import quote

import sqlalchemy as sa

from jobs.demo.reports import TRIVY, write_report
from models.database import db, end_read
from models.provenance import Provenance
from models.runs import Run
from models.times import utc_now
from tests.benchmarks.site import p95, timed
from tests.benchmarks.sweeps import SWEEP
from tests.graphs import chain, manual, tag
from tests.support.history import keep_for
from tests.support.server import run_triage

# Common, rare and absent values, since each has its own worst plan.
FILTERS = """
    severity=High severity=Info,Critical active=true active=false verified=true false_p=true
    out_of_scope=true duplicate=true is_mitigated=true risk_accepted=true tag=pci tag=absent product=2
    product_type=3 engagement=5 test=7 scan_type=SARIF scan_type=Absent service=image-3 service=absent
    component_name=lib1 component_name=lib3999 component_name=absent vulnerability_id=CVE-2021-77 cwe=79
    cwe=1399 cwe=9999 known_exploited=true epss_min=0.1 epss_min=0.9999 assignee=admin sla_overdue=true
    sla_overdue=false date_to=2000-01-01 date_from=2000-01-01 changed_by_rule=3 changed_by_run=10 id=5,500
    active=true&severity=Critical&known_exploited=true product_type=3&tag=pci&severity=Low
    verified=true&is_mitigated=true sort=-severity sort=date sort=sla sort=title active=true&sort=-severity
    tag=pci&sort=sla product=2&sort=title
"""
# Filters that the sort's index does not serve, and pages from the middle of each order.
SORTED = """
    cwe=79&sort=title known_exploited=true&sort=title scan_type=SARIF&sort=title component_name=lib1&sort=sla
    tag=pci&severity=Info&sort=title severity=Low&sort=sla epss_min=0.9999&sort=title
    verified=true&is_mitigated=true&sort=date verified=true&is_mitigated=true&sort=-sla
    sort=title&after=["cve-2021-5",1] active=true&sort=-title&after=["cve-2021-5",1]
    sort=severity&after=["High",1] tag=pci&sort=-severity&after=["High",1]
"""
SEARCHES = {
    "Text search": ["q=injection", "q=lib3999", "q=absent", "q=absent&sort=title"],
    "Search of descriptions": ["description=buffer", "description=absent"],
}
RUN_FILTERS = ["rule=3", "status=error", "status=success", "changed=true", "trigger=manual", "sort=rule"]


def details(findings, runs):
    """The addresses of each page that should cost the same at any size."""
    return {
        "Runs list": lambda lot: f"/runs?after={quote(f'[{lot.randint(2, runs)}]')}",
        "Runs list, filtered": lambda lot: f"/runs?{lot.choice(RUN_FILTERS)}",
        "A run": lambda lot: f"/runs/{lot.randint(1, runs)}",
        "The polling partial": lambda lot: f"/runs/{lot.randint(1, runs)}/status",
        "A Finding": lambda lot: f"/findings/{lot.randint(1, findings)}",
        "A timeline": lambda lot: f"/findings/{lot.randint(1, findings)}/timeline",
    }


def lists(findings):
    starts = ("", f"&after={quote(f'[{findings // 2}]')}")
    return [
        f"/findings?{query}{start}"
        for query in FILTERS.split()
        for start in starts[: 1 if "sort" in query else 2]
    ]


def milliseconds(site, browser, paths):
    return [timed(lambda path=path: browser.get(site.url + path)) * 1000 for path in paths]


def count_of(model):
    total = db.session.scalar(sa.select(sa.func.count()).select_from(model))
    end_read()
    return total


def time_details(site, findings):
    browser, lot, found = site.browser(), random.Random(1), {}
    for name, address in details(findings, count_of(Run)).items():
        found[name] = p95(milliseconds(site, browser, [address(lot) for _ in range(70)])[10:])
    return found


def report_worst(bench, name, site, browser, paths, at_most):
    """Each address by its own p95, so that quick ones cannot hide a slow one."""
    milliseconds(site, browser, paths)
    by_path = {path: p95(milliseconds(site, browser, [path] * 5)) for path in paths}
    worst = sorted(by_path, key=by_path.get, reverse=True)
    bench.report(f"{name}: slowest of {len(paths)}", by_path[worst[0]], "ms", at_most=at_most)
    for path in worst:
        if by_path[path] > at_most or path == worst[0]:
            bench.report(f"  {path[:60]}", by_path[path], "ms")


def under_load(bench, site, findings):
    """Twenty people each open a page a second, and one edits, during a sweep, an import and a pruning."""
    report = write_report(bench.folder / "report.json", TRIVY, range(bench.sized(50_000)))
    browsers, rule_id = [site.browser() for _ in range(20)], site.add_rule(SWEEP)
    pages, filtered = list(details(findings, count_of(Run)).values()), lists(findings)
    oldest_kept = db.session.scalar(
        sa.select(sa.func.min(Run.id)).where(Run.finished > utc_now() - timedelta(days=140))
    )
    keep_for(runs=150)

    def upload():
        names = {
            "product_type_name": "Unit 1",
            "product_name": "new",
            "engagement_name": "main",
            "auto_create_context": "true",
        }
        with report.open("rb") as file:
            site.api_client().post(
                f"{site.url}/api/v2/reimport-scan/", names | {"scan_type": TRIVY}, files={"file": file}
            )

    def prune():
        assert run_triage("prune", settings=site.settings).returncode == 0

    def browse(browser, lot):
        waits = []
        while not all(job.done() for job in jobs):
            path = lot.choice(filtered) if lot.random() < 0.4 else lot.choice(pages)(lot)
            if not path.startswith("/runs/") or int(path.split("/")[2]) >= oldest_kept:
                waits += milliseconds(site, browser, [path])
                time.sleep(lot.uniform(0.5, 1.5))
        return waits

    def edit():
        client, waits = site.api_client(), []
        while not all(job.done() for job in jobs):
            address = f"{site.url}/api/v2/findings/{1 + len(waits) % findings}/"
            waits.append(timed(lambda address=address: client.patch(address, json={"title": "Edited"})))
            time.sleep(2)
        return waits

    with ThreadPoolExecutor(30) as pool:
        jobs = [pool.submit(site.run, f"rules/{rule_id}/run/"), pool.submit(upload), pool.submit(prune)]
        people = [
            pool.submit(browse, browser, random.Random(number)) for number, browser in enumerate(browsers)
        ]
        editor = pool.submit(edit)
        (seconds, run), _, _ = (job.result() for job in jobs)
    waits = [wait for person in people for wait in person.result()]
    bench.report(
        f"{len(waits):,} pages during a sweep, an import and a pruning (p95)", p95(waits), "ms", at_most=1000
    )
    bench.report("  the longest that a person's edit waited", max(editor.result()), "s")
    bench.report("  the sweep, meanwhile", seconds, "s")
    return run["id"]


def measure(bench):
    with bench.site(1000, history=True) as site:
        small = time_details(site, 1000)
    findings = bench.sized(1_000_000)
    with bench.site(findings, history=True) as site:
        print(f"  {findings:,} Findings, {count_of(Run):,} runs, {count_of(Provenance):,} timeline entries")
        for name, wait in time_details(site, findings).items():
            bench.report(f"{name} (p95)", wait, "ms", at_most=50)
            bench.report("  against a small database", wait / small[name], "times", at_most=2)
        admin, few = site.browser(), site.browser("few")
        report_worst(bench, "Findings list", site, admin, lists(findings), 200)
        report_worst(bench, "Findings list, with few grants", site, few, lists(findings), 200)
        in_order = [f"/findings?{query}" for query in SORTED.split()]
        report_worst(bench, "Findings list, filtered and sorted", site, admin, in_order, 200)
        many = site.browser("many")
        report_worst(
            bench, "Both, with grants on most Organizations", site, many, lists(findings) + in_order, 200
        )
        for name, queries in SEARCHES.items():
            report_worst(bench, name, site, admin, [f"/findings?{query}" for query in queries], 1000)
        retention = ["/admin/retention", "/admin/retention?runs=30&deliveries=30"]
        report_worst(bench, "Retention page, and another window", site, admin, retention, 200)
        report_worst(
            bench, "Home page, rules and Assets", site, admin, ["/", "/rules", "/assets", "/assets/3"], 200
        )

        run_id = under_load(bench, site, findings)
        of_sweep = [f"/findings?{name}={run_id}" for name in ("changed_by_run", "left_alone_by_run")]
        report_worst(bench, "Items Changed and Left Alone of that sweep", site, admin, of_sweep, 200)
        totals = [path.replace("?", "/total?") for path in (*of_sweep, "/findings?changed_by_rule=3")]
        report_worst(bench, "Their totals, which load afterwards", site, admin, totals, 1000)
        export = timed(lambda: admin.get(f"{site.url}/runs/{run_id}/changes.csv"))
        bench.report("That sweep's changes as CSV", export, "s")

        _, run = site.run(f"rules/{site.add_rule(chain(manual(), tag('every')))}/run/")
        nothing_left = [f"/findings?left_alone_by_run={run['id']}"]
        report_worst(bench, "Left Alone of a sweep that changed every one", site, admin, nothing_left, 200)
