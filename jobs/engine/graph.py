"""A rule's graph, read as far as it can be, with all its problems at once."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from pydantic import ValidationError

from jobs.engine.document import EdgeDocument, GraphDocument, NodeDocument, sentences
from jobs.engine.node import NODES, OUT, Lookups, Node, Trigger
from jobs.engine.paths import RUN_CONTEXT, Paths
from models.errors import Refused, suggestion
from models.fields import FINDING
from models.users import User

Declaration = type[Node]


class Problem(NamedTuple):
    node_id: str | None
    # Without the node's name, for showing on the node.
    cause: str

    @property
    def message(self) -> str:
        return self.cause if self.node_id is None else f'Node "{self.node_id}": {self.cause}'


class InvalidGraph(Refused):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(" ".join(problem.message for problem in problems), "graph")
        self.problems = problems


class Edge(NamedTuple):
    id: str | None
    source: str
    output: str
    target: str


@dataclass
class Placed:
    """A node in its graph."""

    id: str
    type: str
    name: str
    # None where the type is unknown, or the settings cannot be read.
    declared: Declaration | None
    node: Node | None
    incoming: list[Edge] = field(default_factory=list)
    paths: Paths = field(default_factory=lambda: Paths(FINDING))


class Graph:
    def __init__(self, document: Any) -> None:
        # In the order in which they run.
        self.nodes: dict[str, Placed] = {}
        self.edges: list[Edge] = []
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.trigger: Trigger | None = None
        self.trigger_id: str | None = None
        try:
            parts = GraphDocument.model_validate(document)
        except ValidationError as error:
            self._report(None, *(f"Graph: {text}" for text in sentences(error, GraphDocument, "key")))
            return
        for position, node in enumerate(parts.nodes, 1):
            self._add_node(position, node)
        self._find_trigger()
        for position, edge in enumerate(parts.edges, 1):
            self._add_edge(position, edge)
        repeated = (
            edge_id
            for edge_id, uses in Counter(edge.id for edge in self.edges).items()
            if edge_id and uses > 1
        )
        self._report(None, *(f'More than one edge has the id "{edge_id}".' for edge_id in repeated))
        self._sort()
        if self.trigger:
            self._follow_items(self.trigger)

    def missing(self, lookups: Lookups | None = None, owner: User | None = None) -> list[Problem]:
        """What the nodes name that is not in the database now, or is not for `owner` to use."""
        lookups = lookups or Lookups()
        nodes = ((placed.id, placed.node) for placed in self.nodes.values() if placed.node)
        return [
            Problem(node_id, cause)
            for node_id, node in nodes
            for cause in (*node.missing(lookups), *(node.denied(owner, lookups) if owner else ()))
        ]

    def runnable(self) -> Trigger:
        """Its trigger, if it has no problems."""
        if self.problems or self.trigger is None:
            raise InvalidGraph(self.problems)
        return self.trigger

    def _report(self, node_id: str | None, *causes: str) -> None:
        self.problems += [Problem(node_id, cause) for cause in causes]

    def _add_node(self, position: int, raw: dict[str, Any]) -> None:
        try:
            document = NodeDocument.model_validate(raw)
        except ValidationError as error:
            node_id = str(raw.get("id") or f"number {position}")
            self._report(node_id[:120], *sentences(error, NodeDocument, "key"))
            self.nodes.setdefault(node_id, Placed(node_id, str(raw.get("type")), node_id, None, None))
            return
        if document.id in self.nodes:
            self._report(document.id, "Another node has the same id.")
            return
        declared, node = NODES.get(document.type), None
        if declared is None:
            self._report(
                document.id, f'There is no node type "{document.type}".{suggestion(document.type, NODES)}'
            )
        else:
            try:
                node = declared.model_validate(document.config or {})
            except ValidationError as error:
                self._report(document.id, *sentences(error, declared))
        name = (document.name or "").strip() or (declared.label if declared else document.type)
        self.nodes[document.id] = Placed(document.id, document.type, name, declared, node)

    def _find_trigger(self) -> None:
        triggers = [placed for placed in self.nodes.values() if placed.type.startswith("trigger.")]
        if not triggers:
            self._report(None, "The graph has no trigger; it needs exactly one.")
            return
        for extra in triggers[1:]:
            self._report(extra.id, f'A graph has exactly one trigger, and "{triggers[0].id}" is one already.')
        self.trigger_id = triggers[0].id
        self.trigger = triggers[0].node if isinstance(triggers[0].node, Trigger) else None

    def _add_edge(self, position: int, raw: dict[str, Any]) -> None:
        try:
            document = EdgeDocument.model_validate(raw)
        except ValidationError as error:
            self._report(
                None, *(f"Edge {position}: {text}" for text in sentences(error, EdgeDocument, "key"))
            )
            return
        edge = Edge(document.id, document.source, document.output or OUT, document.target)
        source, target = self.nodes.get(edge.source), self.nodes.get(edge.target)
        if source is None or target is None:
            known, unknown = (source, edge.target) if source else (target, edge.source)
            self._report(
                known.id if known else None,
                f'Edge "{edge.id or position}" names "{unknown}", which is not a node.',
            )
        elif source.node and edge.output not in source.node.outputs():
            self._report(
                source.id, f'It has no output "{edge.output}", only {", ".join(source.node.outputs())}.'
            )
        elif target.id == self.trigger_id:
            self._report(
                target.id, f'A trigger takes no input, but "{source.id}" leads back to it in a cycle.'
            )
        else:
            self.edges.append(edge)
            target.incoming.append(edge)

    def _sort(self) -> None:
        listed = list(self.nodes)
        sorter = TopologicalSorter(
            {node_id: [edge.source for edge in self.nodes[node_id].incoming] for node_id in listed}
        )
        try:
            sorter.prepare()
        except CycleError as error:
            self._report(error.args[1][0], f"It is in a cycle: {' → '.join(error.args[1])}.")
            return
        ready: list[int] = []
        ordered = {}
        while sorter.is_active():
            for node_id in sorter.get_ready():
                heapq.heappush(ready, listed.index(node_id))
            node_id = listed[heapq.heappop(ready)]
            ordered[node_id] = self.nodes[node_id]
            sorter.done(node_id)
        self.nodes = ordered

    def _follow_items(self, trigger: Trigger) -> None:
        """Works out what reaches each node, and checks the node against that."""
        reached: set[str] = set()
        for placed in self.nodes.values():
            feeding = [
                (self.nodes[edge.source], edge.output) for edge in placed.incoming if edge.source in reached
            ]
            context, has_items = {**RUN_CONTEXT, **trigger.adds}, True
            if placed.id == self.trigger_id:
                has_items = not trigger.gives_entries
            for source, output in feeding:
                declared = source.declared or Node
                has_items &= source.paths.has_items or output in declared.finds_on
                context |= {**source.paths.context, **declared.adds}
            if feeding or placed.id == self.trigger_id:
                reached.add(placed.id)
            else:
                self.warnings.append(
                    Problem(placed.id, "Nothing leads here from the trigger, so it gets no items.")
                )
                for other in self.nodes.values():
                    context |= (other.declared or Node).adds
            placed.paths = Paths(trigger.kind, has_items, trigger.gives_entries, context)
            self._check(placed)

    def _check(self, placed: Placed) -> None:
        takes, kind = (placed.declared or Node).takes, placed.paths.kind
        if takes and takes is not kind:
            self._report(placed.id, f"It works on {takes.plural}, but this rule works on {kind.plural}.")
        elif takes and not placed.paths.has_items:
            self._report(placed.id, f"It works on {takes.plural}, so look one up before it.")
        elif placed.node:
            self._report(placed.id, *placed.node.problems(placed.paths))
