"""Turns filters, from a URL, the API or a rule, into one SQL condition."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from werkzeug.datastructures import MultiDict

from models.errors import Refused, suggestion
from models.fields import FieldType, Kind
from models.filters.declaration import FILTERS
from models.sql import Clause
from models.users import User
from models.visibility import may_see_now

# Filter names, each with one value or a list of them.
Scope = Mapping[str, Any]


def parse_scope(kind: Kind, scope: Scope) -> dict[str, list[Any]]:
    """Refuses an unknown filter, or a bad or blank value: ignoring it would widen the scope."""
    known = FILTERS[kind]
    for name in scope:
        if name not in known:
            raise Refused(f'{kind.plural} have no filter "{name}".{suggestion(name, known)}', name)
    return {name: known[name].parse(given) for name, given in scope.items()}


def scope_from_query(kind: Kind, query: MultiDict[str, str]) -> dict[str, list[str]]:
    """The filters among a URL's or form's parameters. A form sends its unused fields blank."""
    given = {
        name: [value for value in query.getlist(name) if value.strip()]
        for name in query
        if name in FILTERS[kind]
    }
    return {name: values for name, values in given.items() if values}


def matching(kind: Kind, scope: Scope) -> Clause:
    """The filters alone. Anything shown to a user or done for one goes through `in_scope`."""
    parsed = parse_scope(kind, scope)
    return sa.and_(sa.true(), *(FILTERS[kind][name].matches(values) for name, values in parsed.items()))


def in_scope(kind: Kind, scope: Scope, user: User) -> Clause:
    return may_see_now(user, kind.asset_id) & matching(kind, scope)


def describe_scope(kind: Kind, scope: Scope) -> str:
    """Such as "Severity: High or Critical, Active"."""
    parts = []
    for name, given in scope.items():
        declared = FILTERS[kind].get(name)
        label = declared.label if declared else name
        values = " or ".join(map(str, given if isinstance(given, list) else [given]))
        is_flag = declared and declared.type is FieldType.BOOL
        as_flag = {"true": label, "false": f"Not {label.lower()}"} if is_flag else {}
        parts.append(as_flag.get(values.lower(), f"{label}: {values}"))
    return ", ".join(parts) or f"All {kind.plural}"
