"""The rows of an If / Filter's conditions: pickers that suit each field's type, and reading them back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from werkzeug.datastructures import MultiDict

from jobs.engine.operators import PRESENCE, RELATIVE, operators_for, words_for
from jobs.engine.paths import Paths
from jobs.engine.placeholders import as_text
from models.fields import FieldType
from models.severity import SEVERITIES
from webapp.editor.paths import joined_path, resolved, split_path
from webapp.ui.controls import YES_NO, fits_date_input
from webapp.ui.formats import words

_SEVERAL = ("in", "not_in")
_HINTS = {FieldType.VERSION: "2.17.1", FieldType.INTEGER: "A whole number", FieldType.DECIMAL: "A number"}


@dataclass(frozen=True)
class ConditionRow:
    path: str
    op: str
    value: Any
    type: FieldType
    choices: Sequence[tuple[str, str]]

    @property
    def operators(self) -> list[tuple[str, str]]:
        suited = operators_for(self.type)
        return [(op, words_for(op, self.type)) for op in suited] + [(self.op, self.op)] * (
            self.op not in suited
        )

    @property
    def input(self) -> str:
        """`none`, `days`, `ticks`, `select`, `date`, `lines` or `text`."""
        if self.op in PRESENCE or self.op in RELATIVE:
            return "none" if self.op in PRESENCE else "days"
        if self.op in _SEVERAL:
            return "ticks" if self.choices else "lines"
        if self.choices:
            return "select"
        is_day = not self.value or fits_date_input(as_text(self.value))
        return "date" if self.type in (FieldType.DATE, FieldType.MOMENT) and is_day else "text"

    @property
    def hint(self) -> str:
        return "A regular expression" if self.op == "matches" else _HINTS.get(self.type, "Value")

    @property
    def texts(self) -> list[str]:
        """The value as its input holds it."""
        several = self.op in _SEVERAL
        parts = self.value if isinstance(self.value, list) and several else [self.value]
        if several and isinstance(self.value, str):
            parts = [part.strip() for part in self.value.split(",")]
        spelling = {choice.lower(): choice for choice, _ in self.choices}
        return [spelling.get(text.lower(), text) for text in map(as_text, parts) if text]

    @property
    def options(self) -> list[tuple[str, str]]:
        return [*self.choices, *((text, text) for text in self.texts if text not in dict(self.choices))]


def new_condition(paths: Paths) -> dict[str, Any]:
    if not paths.has_items:
        return {"path": "webhook.", "op": "eq"}
    if paths.kind.root == "finding":
        return {"path": "finding.severity", "op": "gte"}
    return {"path": "product.business_criticality", "op": "eq"}


def listed(conditions: Any) -> list[dict[str, Any]]:
    return (
        [each if isinstance(each, dict) else {} for each in conditions]
        if isinstance(conditions, list)
        else []
    )


def row_of(condition: dict[str, Any], paths: Paths) -> ConditionRow:
    name = as_text(condition.get("path"))
    path = resolved(paths, name) or resolved(paths, f"{name}name")
    field_type = path.type if path else FieldType.ANY
    choices = SEVERITIES if field_type is FieldType.SEVERITY else path.choices if path else ()
    options = YES_NO if field_type is FieldType.BOOL else [(choice, words(choice)) for choice in choices]
    return ConditionRow(name, as_text(condition.get("op")), condition.get("value"), field_type, options)


def read_conditions(conditions: Any, form: MultiDict[str, str], name: str, paths: Paths) -> Any:
    before = listed(conditions)
    read = [_read(condition, form, f"{name}.{at}", paths) for at, condition in enumerate(before)]
    return conditions if read == before else read


def _read(condition: dict[str, Any], form: MultiDict[str, str], name: str, paths: Paths) -> dict[str, Any]:
    was = row_of(condition, paths)
    path = joined_path(form.get(f"{name}.path", split_path(was.path)[0]), form.get(f"{name}.path.name", ""))
    op, texts = form.get(f"{name}.op", was.op), [text for text in form.getlist(f"{name}.value") if text]
    if was.input == "lines":
        texts = [line.strip() for text in texts for line in text.splitlines() if line.strip()]
    if (path, op, sorted(texts)) == (was.path, was.op, [] if was.input == "none" else sorted(was.texts)):
        return condition
    now = row_of({"path": path, "op": op}, paths)
    if (now.type, now.choices) != (was.type, was.choices):
        now = row_of({"path": path, "op": operators_for(now.type)[0]}, paths)
        texts = ["true"] if now.type is FieldType.BOOL else []
    elif (now.op in RELATIVE) != (was.op in RELATIVE):
        texts = []
    read: dict[str, Any] = {"path": path, "op": now.op}
    if texts and now.input != "none":
        read["value"] = texts if now.op in _SEVERAL else texts[0]
    return read
