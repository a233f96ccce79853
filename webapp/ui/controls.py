"""What the filter bar draws: one control for each filter, with the values now in force."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

import sqlalchemy as sa
from flask import url_for

from models.columns import Text
from models.database import db
from models.fields import Field, FieldType, Kind
from models.filters import FILTERS, Filter, Scope
from models.severity import SEVERITIES
from models.sql import contains
from webapp.access import viewer
from webapp.ui.formats import words

YES_NO = (("true", "Yes"), ("false", "No"))
PINNED = ("severity", "product", "tag", "business_criticality")
MOST_OPTIONS = 50


@dataclass(frozen=True)
class Control:
    name: str
    label: str
    kind: Literal["search", "choice", "one", "text", "number", "date"]
    values: Sequence[str] = ()
    options: Sequence[tuple[str, str]] = ()
    """(value, label) pairs: `choice` takes several of them, `one` takes one."""
    options_url: str | None = None
    """Where more options are searched for, when there are too many to send with the page."""
    pinned: bool = False
    """Shown even while it is not set."""

    @property
    def choices(self) -> dict[str, str]:
        """A value that no option names stays a choice, or applying another filter would drop it."""
        known = dict(self.options)
        return known | {value: value for value in self.values if value not in known}

    @property
    def summary(self) -> str:
        choices = self.choices
        labels = [choices[value] for value in self.values]
        return ", ".join(labels[:2]) + (f" +{len(labels) - 2}" if len(labels) > 2 else "")


def scope_controls(kind: Kind, scope: Scope, pinned: Collection[str] = PINNED) -> list[Control]:
    """A control for each filter of Findings or of Assets. The scope may come from a URL or a rule."""
    return controls_of(kind.name, FILTERS[kind], scope, pinned)


def controls_of(
    subject: str, filters: Mapping[str, Filter], scope: Scope, pinned: Collection[str]
) -> list[Control]:
    return [
        _control(subject, each, _as_text(scope.get(name, [])), name in pinned)
        for name, each in filters.items()
    ]


def _as_text(given: Any) -> list[str]:
    values = given if isinstance(given, list | tuple) else [given]
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in values]


def _control(subject: str, declared: Filter, values: list[str], pinned: bool) -> Control:
    name, label = declared.name, declared.label
    if name == "q":
        return Control(name, f"Search {words(subject)}s", "search", values)
    if declared.options:
        url = url_for("filters.options", subject=subject, name=name)
        return Control(name, label, "choice", values, _labels_of(declared, values), url, pinned)
    if choices := _choices(declared):
        spelling = {choice.lower(): choice for choice in choices}
        values = [spelling.get(part.strip().lower(), part) for value in values for part in value.split(",")]
        return Control(name, label, "choice", values, field_options(declared), pinned=pinned)
    if declared.type is FieldType.BOOL:
        return Control(name, label, "one", [value.lower() for value in values], YES_NO, pinned=pinned)
    if declared.type is FieldType.DATE and all(map(fits_date_input, values)):
        return Control(name, label, "date", values, pinned=pinned)
    return Control(name, label, "text", values, pinned=pinned)


def fits_date_input(value: str) -> bool:
    """A date input drops anything but a day in ISO spelling, such as a time."""
    try:
        return date.fromisoformat(value).isoformat() == value
    except ValueError:
        return False


def _labels_of(declared: Filter, values: list[str]) -> list[tuple[str, str]]:
    if not values or not declared.options:
        return []
    query = declared.options(viewer())
    return _options(query.where(sa.cast(query.selected_columns[0], Text).in_(values)))


def find_options(query: sa.Select[Any, Any], text: str) -> list[tuple[str, str]]:
    label = query.selected_columns[1]
    return _options(query.where(contains(label, text)).order_by(label).limit(MOST_OPTIONS))


def _options(query: sa.Select[Any, Any]) -> list[tuple[str, str]]:
    return [(str(value), label) for value, label in db.session.execute(query)]


def field_options(declared: Field | Filter) -> Sequence[tuple[str, str]]:
    return YES_NO if declared.type is FieldType.BOOL else [(each, words(each)) for each in _choices(declared)]


def _choices(declared: Field | Filter) -> Sequence[str]:
    return SEVERITIES if declared.type is FieldType.SEVERITY else declared.choices
