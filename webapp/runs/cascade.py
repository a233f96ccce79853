"""The tree of runs that one change set off."""

from dataclasses import dataclass, field

import sqlalchemy as sa

from models.database import db
from models.runs import MAX_DEPTH, Run

# A large sweep can wake thousands of runs. The rest are counted, and linked to on the Runs list.
MOST_PER_LEVEL = 12


@dataclass
class Branch:
    run: Run
    woken: int = 0
    children: list["Branch"] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return self.run.is_finished and all(child.is_finished for child in self.children)

    @property
    def run_ids(self) -> list[int]:
        return [self.run.id, *(run_id for child in self.children for run_id in child.run_ids)]


def cascade_of(run: Run) -> Branch:
    """From the earliest run of the chain that is still on record. It always includes `run`."""
    lineage = [run]
    while lineage[0].source_run_id and (source := db.session.get(Run, lineage[0].source_run_id)):
        lineage.insert(0, source)
    root = Branch(lineage[0])
    level = {root.run.id: root}
    for depth in range(1, MAX_DEPTH + 1):
        woken = Run.source_run_id.in_(level)
        totals = db.session.execute(
            sa.select(Run.source_run_id, sa.func.count()).where(woken).group_by(Run.source_run_id)
        ).all()
        if not totals:
            break
        for source_id, total in totals:
            level[source_id or 0].woken = total
        first = db.session.scalars(sa.select(Run).where(woken).order_by(Run.id).limit(MOST_PER_LEVEL))
        children = {each.id: Branch(each) for each in (*first, *lineage[depth : depth + 1])}
        for child in children.values():
            level[child.run.source_run_id or 0].children.append(child)
        level = children
    return root
