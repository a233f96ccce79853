"""Rules."""

from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy.orm import joinedload

from jobs.engine.graph import Problem
from jobs.nodes import Graph
from jobs.rules.access import visible_rule
from jobs.rules.delete import delete_rule
from jobs.rules.save import RuleFields, create_rule, take_ownership, update_rule
from jobs.rules.schedule import Schedule, StoredSchedule
from models.rules import Mode, Rule
from webapp.access import rule_edit_required, rule_view_required, viewer
from webapp.api.base import endpoint
from webapp.api.lists import Filters, Listing, listing

RULES = "/rules_engine_v2/rules/"
RULE = f"{RULES}<int:rule_id>/"

Username = Annotated[str | None, BeforeValidator(lambda user: getattr(user, "username", user))]


class RuleReply(BaseModel):
    id: int
    name: str
    description: str
    graph: dict[str, Any]
    enabled: bool
    mode: Mode
    schedule: StoredSchedule | None
    change_guard: int | None
    alert_connection: str | None
    owner: Username
    version: int
    next_run_at: datetime | None
    created: datetime
    updated: datetime


class RuleRequest(BaseModel, extra="allow"):
    """A new rule needs `name` and `graph`. What a reply adds, such as `id`, is ignored."""

    name: str | None = None
    description: str | None = None
    graph: dict[str, Any] | None = None
    enabled: bool | None = None
    mode: Mode | None = None
    schedule: Schedule | str | None = None
    change_guard: int | None = None
    alert_connection: str | None = None
    version: int | None = Field(None, description="Refuses the change if the rule has been saved since.")

    def given(self) -> dict[str, Any]:
        read_only = RuleReply.model_fields.keys() - RuleFields.model_fields.keys()
        return self.model_dump(exclude_unset=True, exclude=read_only)


class RuleFilters(Filters):
    name: str | None = None
    enabled: bool | None = None


class GraphRequest(BaseModel):
    graph: Any


class GraphProblem(BaseModel):
    node_id: str | None
    message: str


class Validation(BaseModel):
    problems: list[GraphProblem]
    warnings: list[GraphProblem]


@endpoint("GET", RULES, Listing[RuleReply])
@rule_view_required
def list_rules(query: RuleFilters) -> dict[str, Any]:
    """List rules"""
    rules = sa.select(Rule).where(*query.exactly(id=Rule.id, name=Rule.name, enabled=Rule.enabled))
    return listing(rules.options(joinedload(Rule.owner)).order_by(Rule.id), query)


@endpoint("POST", RULES, RuleReply, status=201)
def create(json: RuleRequest) -> Rule:
    """Create a rule, owned by the caller"""
    return create_rule(viewer(), json.given())


@endpoint("GET", RULE, RuleReply)
def read(rule_id: int) -> Rule:
    """Read a rule"""
    return visible_rule(viewer(), rule_id)


@endpoint("PATCH", RULE, RuleReply)
def change(rule_id: int, json: RuleRequest) -> Rule:
    """Change the given fields of a rule, which makes a new version"""
    return update_rule(viewer(), rule_id, json.given(), json.version)


@endpoint("PUT", RULE, RuleReply)
def replace(rule_id: int, json: RuleRequest) -> Rule:
    """The same as PATCH: a field that is left out keeps its value"""
    return update_rule(viewer(), rule_id, json.given(), json.version)


@endpoint("DELETE", RULE, None, status=204)
def delete(rule_id: int) -> None:
    """Delete a rule, unless it holds deliveries; its runs stay"""
    delete_rule(viewer(), rule_id)


@endpoint("POST", f"{RULE}take_ownership/", RuleReply)
def take_over(rule_id: int) -> Rule:
    """Become a rule's owner, which disables it"""
    return take_ownership(viewer(), rule_id)


@endpoint("POST", f"{RULES}validate/", Validation)
@rule_edit_required
def validate(json: GraphRequest) -> dict[str, list[Problem]]:
    """Check a graph without saving it"""
    graph = Graph(json.graph)
    return {"problems": graph.problems + graph.missing(owner=viewer()), "warnings": graph.warnings}
