"""The node contract. A node is one class: its fields are its settings, and its docstring is its help."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict

from jobs.engine.context import Context, Source
from jobs.engine.paths import ContextField, Paths
from jobs.engine.placeholders import placeholders
from jobs.engine.settings import TEMPLATE_WIDGETS, Widget
from jobs.engine.step import Step
from models.errors import Refused
from models.fields import Item, Kind
from models.filters import Scope, parse_scope
from models.rules import Rule
from models.users import User

T = TypeVar("T")
Outputs = dict[str, list[Item]]
OUT = "out"

NODES: dict[str, type["Node"]] = {}


class Lookups:
    """Remembers what checks read from the database, so that checking many rules costs what one does."""

    def __init__(self) -> None:
        self._loaded: dict[Callable[[], Any], Any] = {}

    def once(self, load: Callable[[], T]) -> T:
        if load not in self._loaded:
            self._loaded[load] = load()
        loaded: T = self._loaded[load]
        return loaded


class Node(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)

    type: ClassVar[str]
    label: ClassVar[str]
    # A Tabler icon's name.
    icon: ClassVar[str]
    # The kind of item it needs; None where anything will do.
    takes: ClassVar[Kind | None] = None
    # The `ctx.*` values that it gives to the nodes after it.
    adds: ClassVar[Mapping[str, ContextField]] = {}
    # Outputs that carry Findings even where what came in was a webhook's entries.
    finds_on: ClassVar[tuple[str, ...]] = ()
    # It asks something outside, which must not happen while locks are held.
    calls_out: ClassVar[bool] = False
    # What it does with an item depends on the items before it.
    depends_on_others: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "type" in vars(cls):
            NODES[cls.type] = cls

    def outputs(self) -> tuple[str, ...]:
        return (OUT,)

    def describe(self) -> str:
        """Its settings in a few words, for the drawn graph."""
        return ""

    def path_names(self) -> Iterator[str]:
        for name, declared in type(self).model_fields.items():
            for widget in (mark.name for mark in declared.metadata if isinstance(mark, Widget)):
                if widget in TEMPLATE_WIDGETS:
                    yield from placeholders(getattr(self, name))
                elif widget == "path":
                    yield getattr(self, name)

    def reads(self, kind: Kind) -> tuple[str, ...]:
        """Keys to fetch besides those of its paths."""
        return ()

    def problems(self, paths: Paths) -> Iterator[str]:
        """What stops it from being saved or run."""
        for name in dict.fromkeys(self.path_names()):
            try:
                paths.resolve(name)
            except Refused as refusal:
                yield refusal.message

    def missing(self, lookups: Lookups) -> Iterator[str]:
        """What it names that is not there, such as a user. This stops a save; in a run the node decides."""
        yield from ()

    def denied(self, owner: User, lookups: Lookups) -> Iterator[str]:
        """What it names that the rule's owner may not use. This stops a save too."""
        yield from ()

    def run(self, items: list[Item], step: Step) -> Outputs:
        """Called for each chunk, even an empty one, with each item once, lowest id first."""
        return {OUT: items}

    def finish(self, step: Step) -> None:
        """Called once, after the last chunk."""


class Trigger(Node):
    """Says what starts a run, and on which items."""

    follows_schedule: ClassVar[bool] = False
    # Its items are a webhook's entries, under the key `webhook`, each with `id` 0 and a `slot` of its own.
    gives_entries: ClassVar[bool] = False
    # Why Run Now does not exist for it, if it does not.
    no_run_now: ClassVar[str | None] = None
    # For Run Now's button: what a run started by hand works on.
    by_hand: ClassVar[str] = ""

    @property
    def kind(self) -> Kind:
        """Of the items that the rule works on."""
        raise NotImplementedError

    @property
    def scope_kind(self) -> Kind:
        return self.kind

    @property
    def filters(self) -> Scope:
        scope: Scope = getattr(self, "scope", {})
        return scope

    def events(self) -> tuple[str, ...]:
        """The events that it listens for; a run that one starts has that event as its trigger."""
        return ()

    def inputs_by_hand(self, rule: Rule) -> list[dict[str, Any]]:
        """The input of each run that Run Now queues, at least one. Called in that transaction."""
        return [{}]

    def source(self, context: Context, given: Mapping[str, Any]) -> Source:
        """The items for a run's input, which is empty for Run Now, a schedule and Preview."""
        raise NotImplementedError

    def problems(self, paths: Paths) -> Iterator[str]:
        yield from super().problems(paths)
        for name, given in self.filters.items():
            try:
                parse_scope(self.scope_kind, {name: given})
            except Refused as refusal:
                yield f"Scope: {refusal.message}"
