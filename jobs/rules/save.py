"""Creating and changing rules. Every change makes a version."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from jobs.deliveries.alerts import message_kinds
from jobs.deliveries.connections import usable_connection
from jobs.engine.document import sentences
from jobs.engine.graph import InvalidGraph
from jobs.engine.settings import NotBlank, PlainText
from jobs.nodes import NODES, Graph
from jobs.rules.access import controlled_rule, require_rule_edit, visible_rule
from jobs.rules.schedule import Schedule
from models.audit import audit
from models.database import db, write
from models.errors import Conflict, Refused
from models.rules import Mode, Rule, RuleVersion
from models.times import utc_now
from models.users import User

_BlankIsNone = BeforeValidator(lambda given: given if given != "" else None)


class RuleFields(BaseModel):
    """What a person may set on a rule."""

    model_config = ConfigDict(extra="forbid", use_enum_values=True, validate_default=True)

    name: Annotated[
        Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00]*$")],
        NotBlank,
    ]
    description: Annotated[PlainText, BeforeValidator(lambda given: given or "")] = ""
    graph: dict[str, Any]
    enabled: bool = False
    mode: Mode = Mode.SIMULATE
    schedule: Annotated[Schedule | None, _BlankIsNone] = None
    change_guard: Annotated[Annotated[int, Field(ge=0, le=10**9)] | None, _BlankIsNone] = None
    alert_connection: Annotated[PlainText | None, _BlankIsNone] = None


def fields_of(rule: Rule | RuleVersion) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in RuleFields.model_fields}


def read_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return RuleFields.model_validate(given).model_dump()
    except ValidationError as error:
        field = next(iter(error.errors()[0]["loc"]), None)
        raise Refused(" ".join(sentences(error, RuleFields, "field")), field and str(field)) from None  # type: ignore[arg-type]


def savable_graph(document: Any, owner: User | None = None) -> Graph:
    graph = Graph(document)
    if problems := graph.problems + graph.missing(owner=owner):
        raise InvalidGraph(problems)
    return graph


def create_rule(user: User, given: Mapping[str, Any]) -> Rule:
    require_rule_edit(user)
    fields = read_fields(given)
    _check_alert_connection(fields)
    with write() as session:
        rule = Rule(**fields, owner_id=user.id, version=0)
        _copy_trigger(rule, savable_graph(rule.graph, user))
        _reschedule(rule)
        session.add(rule)
        _record_version(user, rule, "Created")
    return rule


def update_rule(user: User, rule_id: int, given: Mapping[str, Any], version: int | None = None) -> Rule:
    """Changes the given fields. `version` is the one that the user was looking at."""
    with write():
        rule = controlled_rule(user, rule_id, lock=True)
        if version is not None and version != rule.version:
            raise Conflict(
                f"Someone saved version {rule.version} of this rule after your version {version}.", "version"
            )
        before = fields_of(rule)
        # A rule can be disabled even if what it stores is no longer valid.
        wanted = {"enabled": False} if given == {"enabled": False} else read_fields(before | dict(given))
        changed = {name: value for name, value in wanted.items() if value != before[name]}
        if not changed:
            return rule
        _check_alert_connection(changed)
        # Otherwise the graph is not checked, so that a rule whose connection has gone can be disabled.
        graph = (
            savable_graph(changed.get("graph", rule.graph), rule.owner)
            if "graph" in changed or changed.get("enabled")
            else None
        )
        trigger_before = rule.trigger_type
        for name, value in changed.items():
            setattr(rule, name, value)
        if graph:
            _copy_trigger(rule, graph)
        if changed.keys() & {"enabled", "schedule"} or rule.trigger_type != trigger_before:
            _reschedule(rule)
        if list(changed) == ["enabled"]:
            _record_version(user, rule, "Enabled" if rule.enabled else "Disabled")
        else:
            _record_version(user, rule, f"Changed {', '.join(changed).replace('_', ' ')} of")
    return rule


def take_ownership(user: User, rule_id: int) -> Rule:
    """Disables the rule, so that it never starts to act with the new owner's rights unreviewed."""
    with write():
        rule = visible_rule(user, rule_id, lock=True)
        require_rule_edit(user)
        if rule.owner_id != user.id:
            rule.owner, rule.enabled = user, False
            _reschedule(rule)
            _record_version(user, rule, "Took over")
    return rule


def disable_rule(user: User, rule_id: int) -> None:
    """For when the user removes something that it names. They need not control the rule."""
    with write():
        rule = visible_rule(user, rule_id, lock=True)
        if rule.enabled:
            rule.enabled = False
            _reschedule(rule)
            _record_version(user, rule, "Disabled")


def follows_schedule(rule: Rule) -> bool:
    return getattr(NODES.get(rule.trigger_type), "follows_schedule", False)


def _check_alert_connection(fields: Mapping[str, Any]) -> None:
    if name := fields.get("alert_connection"):
        try:
            usable_connection(name, message_kinds())
        except Refused as refusal:
            raise Refused(refusal.message, "alert_connection") from None


def _copy_trigger(rule: Rule, graph: Graph) -> None:
    trigger = graph.runnable()
    rule.trigger_type, rule.kind = trigger.type, trigger.kind.name
    rule.events, rule.scope = trigger.events(), dict(trigger.filters)


def _reschedule(rule: Rule) -> None:
    is_scheduled = rule.enabled and rule.schedule and follows_schedule(rule)
    rule.next_run_at = (
        next(Schedule.model_validate(rule.schedule).times_after(utc_now()), None) if is_scheduled else None
    )


def _record_version(user: User, rule: Rule, did: str) -> None:
    rule.version += 1
    rule.updated = utc_now()
    db.session.flush()
    version = RuleVersion(**fields_of(rule), owner_id=rule.owner_id, rule_id=rule.id, number=rule.version)
    version.saved_by = user.username
    db.session.add(version)
    audit(user, "rule", f'{did} rule {rule.id} "{rule.name}" (version {rule.version}).')
