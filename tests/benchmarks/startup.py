"""`triage serve`: how soon it is healthy, and how much memory it holds while idle."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil

from jobs.processes.worker import IDLE_SECONDS
from tests.benchmarks.site import timed
from tests.graphs import chain, manual, tag

PAGES = ["/", "/findings", "/findings/1", "/findings?q=absent", "/assets", "/rules", "/runs"]


def report_idle_memory(bench, site, when):
    time.sleep(IDLE_SECONDS + 5)
    processes = [psutil.Process(site.server.process.pid), *site.server.processes()]
    held = sum(process.memory_full_info().pss for process in processes) / 2**20
    bench.report(f"Idle memory of its {len(processes)} processes (PSS), {when}", held, "MB", at_most=400)


def measure(bench):
    with bench.site(bench.sized(100_000)) as site:
        starts = []
        for _ in range(3):
            site.server.stop()
            starts.append(timed(site.server.start))
        bench.report("Start to healthy, after the first (median)", median(starts), "s", at_most=3)
        report_idle_memory(bench, site, "after starting")

        rule_ids = [site.add_rule(chain(manual(), tag(f"tag{number}"))) for number in range(5)]
        browsers = [site.browser() for _ in range(20)]
        with ThreadPoolExecutor(25) as pool:
            sweeps = pool.map(site.run, [f"rules/{rule_id}/run/" for rule_id in rule_ids])
            list(pool.map(lambda browser: [browser.get(site.url + path) for path in PAGES], browsers))
            list(sweeps)
        report_idle_memory(bench, site, "after heavy use")

    with bench.site(arguments=["--demo"]) as site:
        browser = site.browser()
        for path in PAGES * 4:
            browser.get(site.url + path)
        report_idle_memory(bench, site, "with --demo")
