"""Archiving and deleting an Asset with 100,000 Findings, while another Asset goes on importing."""

import time
from concurrent.futures import ThreadPoolExecutor

from jobs.batches import batches
from jobs.upkeep.statistics import update_statistics
from tests.benchmarks.duplicates import upload
from tests.benchmarks.site import timed
from tests.factories import make_findings, make_test
from tests.support import package_reports


def measure(bench):
    size, report = bench.sized(100_000), package_reports.trivy(100)
    with bench.site(size) as site:
        tests = [large_test(size), large_test(size)]
        asset_path = f"{site.url}/api/v2/products/{tests[0].engagement.asset_id}/"
        update_statistics()
        for name, archived in (("Archiving", True), ("Restoring", False)):
            seconds = timed(lambda given=archived: site.client.patch(asset_path, json={"archived": given}))
            bench.report(f"{name} an Asset with {size:,} Findings", seconds, "s")
        alone = [upload(site, report, product_name="other") for _ in range(10)]
        bench.report("Another Asset's import of 100, with nothing else going on", max(alone[1:]), "s")

        for name, path in (("the Asset", asset_path), ("a Test", f"{site.url}/api/v2/tests/{tests[1].id}/")):
            processes = site.server.processes()
            before, meanwhile, growth = memory_of(processes), [], 0
            with ThreadPoolExecutor(1) as thread:
                deletion = thread.submit(timed, lambda path=path: site.api_client().delete(path))
                while not deletion.done():
                    time.sleep(0.2)
                    meanwhile.append(upload(site, report, product_name="other"))
                    growth = max(growth, memory_of(processes) - before)
            bench.report(f"Deleting {name}, with {size:,} Findings", deletion.result(), "s")
            bench.report(f"  The slowest of {len(meanwhile)} such imports meanwhile", max(meanwhile), "s")
            bench.report("  Growth of the server's memory", growth / 2**20, "MB")


def large_test(size):
    test = make_test()
    for numbers in batches(range(size), 5000):
        own = [{"vulnerability_ids": [f"CVE-2030-{number}"]} for number in numbers]
        make_findings(own, test=test, tags=["ci"], description="A crafted request overflows a buffer. " * 15)
    return test


def memory_of(processes):
    return sum(each.memory_info().rss for each in processes if each.is_running())
