"""What a person or rule may decide, and how each of them carries it out."""

from datetime import timedelta
from typing import NamedTuple

from models.changes import Edit, edit_by_hand, edits
from models.fields import FINDING
from models.findings import Finding
from models.times import utc_today
from tests.graphs import manual, node, run_graph

ASSIGNEES = ("ann", "bob")
RULE_ACCEPTS_FOR = timedelta(30)
_MAY_OVERRIDE = ("finding.set_severity", "finding.set_status", "finding.assign", "finding.risk_accept")


class Choice(NamedTuple):
    name: str
    # The name under which a Finding keeps who decided it.
    decides: str | None
    edit: Edit
    # None where only a person can do it.
    node: dict | None = None

    def by_hand(self, user, ids):
        return edit_by_hand(user, FINDING, Finding.id.in_(ids), self.edit)

    def by_rule(self, user, ids, *, override_people):
        config = self.node["config"]
        if self.node["type"] in _MAY_OVERRIDE:
            config = config | {"override_people": override_people}
        run = run_graph(user, manual(id=list(ids)), self.node | {"config": config})
        assert run.status == "success", run.error
        return run


def _set(field, value, step=None):
    return Choice(f"{field} {value}", field, edits.set_fields(FINDING, {field: value}), step)


def status(to):
    return Choice(to, "status", edits.set_status(to), node("finding.set_status", status=to))


def severity(level):
    return _set("severity", level, node("finding.set_severity", severity=level))


def assign(name):
    return _set("assignee", name, name and node("finding.assign", user=name))


def text(field, value):
    return _set(field, value, node("finding.set_field", field=field, value=value))


def found_on(days_ago):
    return _set("date", (utc_today() - timedelta(days_ago)).isoformat())


def accept(reason):
    step = node("finding.risk_accept", reason=reason, days=RULE_ACCEPTS_FOR.days)
    return Choice(f"accept {reason}", "status", edits.accept_risk(reason, None), step)


def add_tag(tag):
    return Choice(f"add tag {tag}", "tags", edits.add_tags([tag]), node("finding.add_tags", tags=tag))


def remove_tag(tag):
    return Choice(
        f"remove tag {tag}", "tags", edits.remove_tags([tag]), node("finding.remove_tags", tags=tag)
    )


def add_note(words):
    return Choice(f"note {words}", None, edits.add_note(words), node("finding.add_note", note=words))


def hand_back():
    return Choice("hand back", None, edits.hand_back())


def topics():
    """Choices that bear on each other. Each has so few values that many a choice changes nothing."""
    dismissing = [status("false_positive"), accept("firewall"), accept("unused"), status("reopen")]
    placing = [status(to) for to in ("out_of_scope", "inactive", "mitigated", "reopen", "active")]
    verifying = [status("verified"), status("unverified")]
    return [
        [*dismissing, *placing, *verifying, hand_back()],
        [*dismissing, *verifying, status("mitigated")],
        [*map(severity, ("Info", "Low", "High", "Critical")), hand_back(), found_on(40)],
        [add_tag("red"), add_tag("blue"), remove_tag("red"), remove_tag("blue"), add_note("seen")],
        [*map(assign, (*ASSIGNEES, None)), hand_back(), add_note("yours")],
        [
            text("title", "Ours"),
            text("title", "Theirs"),
            text("fix_version", "2.0.0"),
            text("fix_version", "9"),
        ],
    ]
