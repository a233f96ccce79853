"""A rule's earlier versions: what differs between two, and going back to one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from jobs.engine.graph import Placed
from jobs.engine.placeholders import as_text
from jobs.nodes import Graph
from jobs.nodes.schema import settings_of
from jobs.rules.naming import named_scope
from jobs.rules.save import fields_of, update_rule
from jobs.rules.schedule import describe_schedule
from models.columns import LARGEST_ID
from models.database import db, write
from models.errors import NotFound
from models.fields import FINDING
from models.filters import describe_scope
from models.rules import Rule, RuleVersion
from models.users import User


class Difference(NamedTuple):
    label: str
    before: str | None
    after: str | None


class NodeDifference(NamedTuple):
    id: str
    name: str
    # `added`, `removed` or `changed`.
    change: str
    details: list[Difference]


def version_of(rule_id: int, number: int) -> RuleVersion:
    numbered = RuleVersion.number == max(0, min(number, LARGEST_ID))
    version = db.session.scalar(sa.select(RuleVersion).where(RuleVersion.rule_id == rule_id, numbered))
    if version is None:
        raise NotFound(f"This rule has no version {number}.")
    return version


def restore_version(user: User, rule_id: int, number: int, current: int | None) -> Rule:
    """As a new version. Whether the rule is enabled, its mode and its owner stay: they are approvals."""
    with write():
        fields = fields_of(version_of(rule_id, number))
        del fields["enabled"], fields["mode"]
        return update_rule(user, rule_id, fields, current)


def setting_differences(old: RuleVersion | None, new: RuleVersion) -> list[Difference]:
    return _differing(_rule_facts(old) if old else {}, _rule_facts(new))


def node_differences(user: User, old: RuleVersion | None, new: RuleVersion) -> Iterator[NodeDifference]:
    before, after = _graph_facts(user, old) if old else {}, _graph_facts(user, new)
    for node_id in after | before:
        was, now = before.get(node_id, {}), after.get(node_id, {})
        if details := _differing(was, now):
            change = "changed" if was and now else "added" if now else "removed"
            named = [each for each in details if change == "changed" or each.label != "Name"]
            yield NodeDifference(node_id, (now or was)["Name"], change, named)


def _differing(before: dict[str, str], after: dict[str, str]) -> list[Difference]:
    pairs = (
        Difference(label, before.get(label) or None, after.get(label) or None) for label in after | before
    )
    return [each for each in pairs if each.before != each.after]


def _rule_facts(version: RuleVersion) -> dict[str, str]:
    return {
        "Name": version.name,
        "Description": version.description,
        "State": "Enabled" if version.enabled else "Disabled",
        "Mode": version.mode.capitalize(),
        "Owner": version.owner.username if version.owner else "",
        "Schedule": describe_schedule(version.schedule) if version.schedule else "",
        "Change guard": as_text(version.change_guard),
        "Also alert through": as_text(version.alert_connection),
    }


def _graph_facts(user: User, version: RuleVersion) -> dict[str, dict[str, str]]:
    graph = Graph(version.graph)
    return {placed.id: _node_facts(user, graph, placed) for placed in graph.nodes.values()}


def _node_facts(user: User, graph: Graph, placed: Placed) -> dict[str, str]:
    facts = {"Name": placed.name, "Type": placed.declared.label if placed.declared else placed.type}
    for setting in settings_of(type(placed.node)) if placed.node else ():
        facts[setting.label] = _in_words(user, graph, setting.widget, getattr(placed.node, setting.name))
    for edge in graph.edges:
        if edge.source == placed.id:
            label = "Next" if edge.output == "out" else f"Next, if {edge.output}"
            facts[label] = ", ".join(filter(None, (facts.get(label), graph.nodes[edge.target].name)))
    return facts


def _in_words(user: User, graph: Graph, widget: str | None, value: Any) -> str:
    if widget == "conditions":
        return "\n".join(condition.describe() for condition in value)
    if widget == "scope":
        kind = graph.trigger.scope_kind if graph.trigger else FINDING
        return describe_scope(kind, named_scope(user, kind, value))
    return ("Yes" if value else "No") if isinstance(value, bool) else as_text(value)
