"""Pushes a trigger's items through a graph, a chunk at a time. It holds no lock and writes nothing."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import structlog

from jobs.engine.context import Context, Source
from jobs.engine.graph import Graph, Placed
from jobs.engine.node import Node, Outputs
from jobs.engine.outcome import Failure, Plan, Row, version_keys
from jobs.engine.step import NodeError, Step
from jobs.links import run_url
from models.errors import Refused
from models.fields import FINDING, FieldType, Item
from models.outages import is_outage

# A batch is held in memory whole, so it is only this large where no change can quote long text.
CHUNKS_PER_LIGHT_BATCH = 4

log = structlog.get_logger()


class Stopped(Exception):
    """Raised by `Context.progress` to end a plan from outside, with the reason."""


class _Running(NamedTuple):
    placed: Placed
    node: Node
    step: Step


def plan(graph: Graph, context: Context, given: Mapping[str, Any]) -> Plan:
    """A node's failure is returned in the plan, with the trace. The caller closes the plan."""
    result = Plan(graph.trigger.kind if graph.trigger else FINDING)
    result.trace = [
        Row(
            order,
            placed.id,
            placed.type,
            placed.name,
            dict.fromkeys(placed.node.outputs() if placed.node else (), 0),
        )
        for order, placed in enumerate(graph.nodes.values(), 1)
    ]
    if graph.problems:
        _fail_on_problems(graph, result)
        return result
    with ExitStack() as on_error, ExitStack() as cleanup:
        on_error.callback(result.close)
        try:
            _Planner(graph, context, result, cleanup).run(given)
        except NodeError:
            _forget_rows_after_the_error(result.trace)
        except Stopped as stopped:
            result.failure = Failure(str(stopped))
        on_error.pop_all()
    return result


class _Planner:
    def __init__(self, graph: Graph, context: Context, result: Plan, cleanup: ExitStack) -> None:
        self.graph, self.context, self.result = graph, context, result
        self.trigger = graph.runnable()
        self.values: dict[str, Any] = {
            "rule_name": context.rule_name,
            "run_id": context.run_id,
            "run_url": context.run_id and run_url(context.run_id),
            "changed_fields": (),
        }
        self.nodes = [
            _Running(
                placed,
                placed.node,
                Step(row, replace(placed.paths, run_values=self.values), context, result, cleanup),
            )
            for placed, row in zip(graph.nodes.values(), result.trace, strict=True)
            if placed.node
        ]
        self.trigger_step = next(step for placed, _, step in self.nodes if placed.id == graph.trigger_id)
        context.kind, context.trace = self.trigger.kind, result.trace
        context.keys = frozenset(self._keys())
        if all(context.kind.keys[key].type is not FieldType.LONG_TEXT for key in context.keys):
            result.batch_size *= CHUNKS_PER_LIGHT_BATCH
        result.calls_out = any(node.calls_out for _, node, _ in self.nodes)

    def _keys(self) -> Iterator[str]:
        yield from version_keys(self.context.kind)
        for placed, node, _ in self.nodes:
            yield from node.reads(self.context.kind)
            yield from filter(None, (placed.paths.resolve(name).key for name in node.path_names()))

    def run(self, given: Mapping[str, Any]) -> None:
        context, result = self.context, self.result
        with self._working(self.trigger_step):
            source = self.trigger.source(context, given)
        caps = [cap for cap in (source.cap, context.limit) if cap is not None and cap < source.total]
        context.total = min(caps, default=source.total)
        result.scope_total, result.truncated = source.total, bool(caps)
        result.swept, result.notice = source.swept, source.notice
        if caps:
            self.trigger_step.count("not_looked_at", source.total - context.total)
        self.values |= {"count": context.total, **source.values}

        context.beat()
        chunks = _up_to(source, min(filter(None, (source.cap, context.limit)), default=None))
        while True:
            with self._working(self.trigger_step):
                chunk = next(chunks, None)
            if chunk is None:
                break
            self._push(chunk)
            context.done += len(chunk)
            context.beat()
        for _, node, step in self.nodes:
            with self._working(step):
                node.finish(step)
        result.end_batch()

    def _push(self, chunk: list[Item]) -> None:
        outputs: dict[str, Outputs] = {}
        for placed, node, step in self.nodes:
            arrivals = [outputs[edge.source].get(edge.output, []) for edge in placed.incoming]
            if step is self.trigger_step:
                arrivals = [chunk]
            step.row.items_in += sum(map(len, arrivals))
            with self._working(step):
                outputs[placed.id] = node.run(_merged(arrivals), step)
            for name, items in outputs[placed.id].items():
                step.row.items_out[name] += len(items)
        self.result.end_chunk(
            self.context.found if self.trigger.gives_entries else [item["id"] for item in chunk]
        )

    @contextmanager
    def _working(self, step: Step) -> Iterator[None]:
        """Times a node's work, and pins whatever goes wrong in it on that node."""
        row, began = step.row, perf_counter()
        try:
            yield
        except Exception as raised:
            if isinstance(raised, Stopped) or is_outage(raised):
                raise
            error = _as_node_error(raised, row)
            item = f" on {self.context.kind.label} {error.item_id}" if error.item_id else ""
            named = f'Node "{row.name}" ({row.node_id}) failed'
            row.status, row.error, row.private_error = "error", error.message, error.private
            private = f"{named}{item}: {error.private or error.message}"
            self.result.failure = Failure(f"{named}: {error.message}", private, error.item_id)
            raise error from None
        else:
            row.status = "success"
        finally:
            row.seconds += perf_counter() - began


def _as_node_error(raised: Exception, row: Row) -> NodeError:
    if isinstance(raised, NodeError):
        return raised
    if isinstance(raised, Refused):
        return NodeError(raised.message)
    if isinstance(raised, OSError):
        return NodeError(f"Its temporary file could not be used: {raised.strerror}.")
    log.error("node crashed", node=row.node_id, exc_info=raised)
    return NodeError(f"An unexpected {type(raised).__name__} occurred. The worker's log has the details.")


def _up_to(source: Source, most: int | None) -> Iterator[list[Item]]:
    """At least one chunk, so that every node runs even where there is nothing to work on."""
    taken = 0
    for chunk in source.chunks:
        yield chunk if most is None else chunk[: most - taken]
        taken += len(chunk)
        if most is not None and taken >= most:
            return
    if not taken:
        yield []


def _merged(arrivals: list[list[Item]]) -> list[Item]:
    """Each item once, lowest id first, so that neither the edges nor the chunks decide what comes first."""
    arrivals = [items for items in arrivals if items]
    if len(arrivals) < 2:
        return arrivals[0] if arrivals else []
    by_place = {(item["id"], item.get("slot", 0)): item for items in reversed(arrivals) for item in items}
    return [by_place[place] for place in sorted(by_place)]


def _forget_rows_after_the_error(trace: list[Row]) -> None:
    failed = next(row.order for row in trace if row.status == "error")
    for row in trace[failed:]:
        trace[row.order - 1] = Row(
            row.order, row.node_id, row.type, row.name, dict.fromkeys(row.items_out, 0)
        )


def _fail_on_problems(graph: Graph, result: Plan) -> None:
    result.failure = Failure(
        f"The graph cannot run. {' '.join(problem.message for problem in graph.problems)}"
    )
    for row in result.trace:
        if causes := [problem.cause for problem in graph.problems if problem.node_id == row.node_id]:
            row.status, row.error = "error", " ".join(causes)
