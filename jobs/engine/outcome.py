"""What planning produces: the changes and sends that a run would make, and its trace."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple, Self

from jobs.engine.spool import Spool
from models.changes import Changes, NodeName
from models.fields import FINDING, Item, Kind
from models.filters import Scope
from models.settings import current_settings


def version_keys(kind: Kind) -> tuple[str, str, str]:
    """The keys of an item's version, its Asset's id and its Asset's version."""
    return ("version", "asset_id", "product.version") if kind is FINDING else ("version", "id", "version")


@dataclass
class Row:
    """One node's line in the trace."""

    order: int
    node_id: str
    type: str
    name: str
    items_out: dict[str, int]
    status: str = "not_run"
    items_in: int = 0
    summary: Counter[str] = field(default_factory=Counter)
    conditions: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0
    error: str | None = None
    private_error: str | None = None


class Failure(NamedTuple):
    error: str
    # The same with text from an item, which not everyone who sees the run may read.
    private_error: str | None = None
    item_id: int | None = None
    would_change: int | None = None


class Batch(NamedTuple):
    """The part of a plan that comes from one chunk, or from several in a row."""

    changes: list[Changes]
    # The items edited or sent about, and the sum of the versions that they were read at.
    relied_on: list[int]
    version_sum: int
    # The items that entered; left empty in a sweep.
    entered: list[int]


class Plan:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.trace: list[Row] = []
        self.failure: Failure | None = None
        self.batches = Spool[Batch]()
        self.batch_size = current_settings().chunk_size
        # What nodes passed to `Step.send`, in order.
        self.sends = Spool[tuple[NodeName, Any]]()
        # (id, version) of the Assets of the items relied on, and the ids of those whose items it edits.
        self.assets_read: set[tuple[int, int]] = set()
        self.assets_edited: set[int] = set()
        self.calls_out = False

        self.items_entered = self.items_changed = self.scope_total = 0
        self.swept: Scope | None = None
        self.truncated = False
        self.notice: str | None = None

        self._changes: list[Changes] = []
        self._versions: dict[int, int] = {}
        self._entered: list[int] = []
        version, asset_id, asset_version = version_keys(kind)
        self._version_of = itemgetter("id", version)
        self._asset_of = itemgetter(asset_id, asset_version)

    @property
    def asset_ids(self) -> set[int]:
        return {asset_id for asset_id, _ in self.assets_read}

    def rely_on(self, items: list[Item]) -> set[tuple[int, int]]:
        """The plan is only applied if these items and their Assets are still as it read them."""
        self._versions.update(map(self._version_of, items))
        assets = set(map(self._asset_of, items))
        self.assets_read |= assets
        return assets

    def change(self, changes: Changes, items: list[Item]) -> None:
        if items:
            self._changes.append(changes)
            self.assets_edited.update(asset_id for asset_id, _ in self.rely_on(items))

    def end_chunk(self, entered: Iterable[int] = ()) -> None:
        """Chunks share a batch until it is full, since each batch costs several statements under lock."""
        entered = set(entered)
        self.items_entered += len(entered)
        if self.swept is None:
            self._entered += sorted(entered)
        if max(len(self._versions), len(self._entered)) >= self.batch_size:
            self.end_batch()

    def end_batch(self) -> None:
        self.items_changed += len(set[int]().union(*(changes.ids for changes in self._changes)))
        if self._versions or self._entered:
            self.batches.append(
                Batch(self._changes, list(self._versions), sum(self._versions.values()), self._entered)
            )
        self._changes, self._versions, self._entered = [], {}, []

    def close(self) -> None:
        self.batches.close()
        self.sends.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
