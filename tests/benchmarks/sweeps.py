"""The sweep that everything else is compared with, at 100,000 Findings and at a million."""

from statistics import median

import psutil

from models.accounts import user_named
from models.runs import Run
from tests.benchmarks import baselines
from tests.benchmarks.site import timed
from tests.factories import all_of
from tests.graphs import chain, make_rule, manual, node, tag, when

MID_SCORE = [
    {"path": "finding.cvssv3_score", "op": op, "value": value} for op, value in (("gte", 5), ("lt", 9))
]
HALF = node("filter.if", "half", conditions=MID_SCORE)
SWEEP = chain(manual(), HALF, node("finding.set_severity", "raise", severity="Critical"), tag("escalated"))
# Each joins another table as large as the Findings, which a bad plan reads again for every chunk.
READING = [
    chain(manual(**scope), when("finding.description", "contains", "absent"), tag("found"))
    for scope in ({}, {"tag": "pci"}, {"description": "buffer"})
]


def peak_megabytes(process):
    with open(f"/proc/{process.pid}/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def memory_of_last_worker():
    return peak_megabytes(psutil.Process(int(all_of(Run)[-1].worker.split(":")[-2])))


def sweep(site):
    """Seconds, then seconds with nothing left to change, and the peak memory of the worker that swept."""
    rule_id = site.add_rule(SWEEP)
    seconds, _ = site.run(f"rules/{rule_id}/run/")
    memory = memory_of_last_worker()
    again, run = site.run(f"rules/{rule_id}/run/")
    assert run["items_changed"] == 0
    return seconds, again, memory


def measure(bench):
    size, floors, sweeps, outcomes = bench.sized(100_000), [], [], set()
    for _ in range(5):
        with bench.copy(size):
            floors.append(timed(baselines.sweep_in_sql))
            outcomes.add(baselines.outcome())
        with bench.site(size) as site:
            sweeps.append(sweep(site))
            outcomes.add(baselines.outcome())
    with bench.copy(size):
        row_by_row = timed(baselines.sweep_row_by_row)
        outcomes.add(baselines.outcome())
    assert len(outcomes) == 1, "the engine and the baselines must leave the same rows"

    seconds, again, memory = map(median, zip(*sweeps, strict=True))
    bench.report(f"Sweep of {size:,}, half changed (median of 5)", seconds, "s")
    bench.report("  hand-written SQL", median(floors), "s")
    bench.report("  row by row through the ORM", row_by_row, "s")
    bench.report("  against hand-written SQL", seconds / median(floors), "times", at_most=1.5)
    bench.report("  again, with nothing to change", size / again, "a sec", at_least=100_000)
    bench.report("  worker's peak memory", memory, "MB")
    ten_times_as_many(bench, size * 10, seconds, memory)


def ten_times_as_many(bench, size, small_seconds, small_memory):
    with bench.copy(size):
        floor = timed(baselines.sweep_in_sql)
    sweeps = []
    for number in range(3):
        with bench.site(size) as site:
            sweeps.append(sweep(site))
            if number == 0:
                undo, _ = site.run("runs/1/undo/")
                undo_memory = memory_of_last_worker()
                reading = [site.run(f"rules/{site.add_rule(graph)}/run/")[0] for graph in READING]
                limited = make_rule(user_named("many"), manual(severity="Info", tag="pci"), tag("limited"))
                by_grants, _ = site.run(f"rules/{limited.id}/run/")
    seconds, _, memory = map(median, zip(*sweeps, strict=True))
    bench.report(f"Sweep of {size:,} (median of 3)", seconds, "s")
    bench.report("  hand-written SQL", floor, "s")
    bench.report("  against a tenth of that", seconds / small_seconds, "times", at_most=12)
    bench.report("  worker's peak memory", memory, "MB", at_most=200)
    bench.report("  against a tenth of that", memory / small_memory, "times", at_most=1.3)
    bench.report("  its Undo", undo, "s")
    bench.report("  worker's peak memory", undo_memory, "MB", at_most=200)
    bench.report(f"  slowest of {len(READING)} sweeps that read long text", max(reading), "s")
    bench.report("  a narrow sweep by an owner with grants on most Organizations", by_grants, "s")
