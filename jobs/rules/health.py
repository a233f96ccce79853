"""Why an enabled rule cannot run."""

from datetime import timedelta

from jobs.engine.node import Lookups
from jobs.nodes import Graph
from jobs.rules.save import follows_schedule
from jobs.rules.schedule import schedule_problem
from models.rules import Rule
from models.times import utc_now

_OVERDUE_AFTER = timedelta(minutes=5)


def blocked_reason(rule: Rule, lookups: Lookups) -> str | None:
    """Share one `Lookups` among the rules of a page."""
    if not rule.enabled:
        return None
    if rule.owner is None or not rule.owner.is_active:
        return "It has no active owner. Take it over to run it."
    if follows_schedule(rule) and not rule.schedule:
        return "It has no schedule."
    if follows_schedule(rule) and (problem := schedule_problem(rule.schedule)):
        return problem
    if rule.next_run_at and rule.next_run_at < utc_now() - _OVERDUE_AFTER:
        return "Its schedule is overdue: the clock is not running."
    graph = Graph(rule.graph)
    problems = graph.problems + graph.missing(lookups, rule.owner)
    return next((problem.message for problem in problems), None)
