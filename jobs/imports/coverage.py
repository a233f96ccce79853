"""Which missing Findings lie where a report says that its scanner did not look."""

from collections import defaultdict
from collections.abc import Iterable

from jobs.imports.contract import NotCovered
from models.fields import Item

EVERYTHING = "the whole scan"


class Gaps:
    """What a report did not cover, within one scope."""

    def __init__(self, gaps: Iterable[NotCovered]) -> None:
        self._by_field: dict[str, dict[str, NotCovered]] = defaultdict(dict)
        for gap in gaps:
            self._by_field[gap.field][_plain(gap.value)] = gap

    @property
    def reads(self) -> set[str]:
        """The fields of a Finding that `around` needs."""
        return {"file_path", "locations", *self._by_field} - {""}

    def around(self, finding: Item) -> str | None:
        """The name of the gap that the Finding is in, if it is in one."""
        if "" in self._by_field:
            return EVERYTHING
        for field, gaps in self._by_field.items():
            for value in finding[field] if field == "locations" else [finding[field]]:
                gap = gaps.get(_plain(value)) if value else None
                if gap and gap.besides.isdisjoint([finding["file_path"], *finding["locations"]]):
                    return str(value)
        return None


def _plain(name: str) -> str:
    """A scanner may spell one path differently in its errors and in its results."""
    return name.replace("\\", "/").removeprefix("./")
