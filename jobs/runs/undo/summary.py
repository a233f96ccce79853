"""What an undo's run says of itself: its counts, its notice and its trace."""

from collections import Counter, defaultdict

from jobs.engine.outcome import Row
from jobs.nodes import Graph
from jobs.runs.undo.walk import Chunk
from models.bulk import insert_rows, table_of
from models.fields import KINDS
from models.runs import Run, RunItem


class Summary:
    def __init__(self, run: Run, *, remove_decided: bool) -> None:
        self._run, self._kind, self._remove_decided = run, KINDS[run.kind], remove_decided
        self.counts: Counter[str] = Counter()
        self._by_node: dict[str, Counter[str]] = defaultdict(Counter)

    @property
    def is_partial(self) -> bool:
        return any(self.counts[name] for name in ("kept", "held", "not_permitted"))

    def add(self, chunk: Chunk) -> None:
        changed = {item_id for item_id, each in chunk.outcomes.items() if each.delta or each.is_removed}
        changed.update(chunk.notes)
        kept = [] if self._remove_decided else chunk.decided
        staying = [item_id for item_id, outcome in chunk.outcomes.items() if outcome.stays]
        # Only those left alone need listing: provenance lists the others.
        left_alone = sorted({*staying, *kept, *chunk.held, *chunk.not_permitted} - changed)
        insert_rows(table_of(RunItem), ("run_id", "item_id"), [(self._run.id, each) for each in left_alone])
        self.counts.update(
            changed=len(changed),
            left_alone=len(left_alone),
            removed=len(chunk.removed),
            staying=len(staying),
            kept=len(kept),
            held=len(chunk.held),
            not_permitted=len(chunk.not_permitted),
        )
        for outcome in chunk.outcomes.values():
            for node, is_put_back in outcome.nodes.items():
                self._by_node[node]["put_back" if is_put_back else "changed_since"] += 1
        for node in (node for nodes in chunk.not_permitted.values() for node in nodes):
            self._by_node[node]["not_permitted"] += 1

    def notices(self) -> list[str]:
        sentences = {
            "removed": "That includes {} that it removed.",
            "staying": "On {}, what was decided since was left as it is.",
            "kept": "It kept {} with a person's decision or a ticket.",
            "held": "It kept {} for a run that is on hold.",
            "not_permitted": "It left out {} that its user may not edit.",
        }
        return [
            sentence.format(f"{count:,} {self._kind.plural if count > 1 else self._kind.label}")
            for name, sentence in sentences.items()
            if (count := self.counts[name])
        ]

    def trace(self, seconds: float) -> list[Row]:
        nodes = Graph(self._run.version.graph).nodes.values()
        rows = [Row(order, each.id, each.type, each.name, {}) for order, each in enumerate(nodes, 1)]
        for row in (row for row in rows if row.node_id in self._by_node):
            row.summary = self._by_node[row.node_id]
            row.status, row.items_in = "success", row.summary.total()
            row.seconds = seconds / len(self._by_node)
        return rows
