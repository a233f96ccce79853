import random

import pytest

from models import sql
from models.database import db
from models.fields import FINDING
from models.filters import matching
from models.findings import Finding
from models.items import read_chunks, select_items
from tests.factories import make_findings


def chunks_of(where, size):
    return read_chunks(FINDING, select_items(FINDING, []), where, size)


def test_chunks_are_full_and_miss_nothing_however_the_matches_are_spread(app):
    ids, lot = make_findings(300), random.Random(1)
    spreads = [ids, ids[:7], ids[-7:], ids[:9] + ids[-9:], ids[::50], []]
    for wanted in spreads + [sorted(lot.sample(ids, lot.randrange(60))) for _ in range(8)]:
        for size in (1, 3, 7, 1000):
            read = [
                [item["id"] for item in chunk] for chunk in chunks_of(sql.among(Finding.id, wanted), size)
            ]
            assert read == [wanted[start : start + size] for start in range(0, len(wanted), size)]


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize(
    "scope", [{}, {"tag": "pci"}, {"severity": "Low,High"}, {"date_from": "2000-01-01"}], ids=str
)
def test_no_chunk_walks_over_the_rows_before_or_after_it(app, monkeypatch, scope):
    monkeypatch.setattr(sql, "FEW_ROWS", 1)
    make_findings([{"severity": "Low", "tags": ["pci"]}, {"severity": "High"}] * 2000)
    steps = [0]

    def count_step():
        steps[-1] += 1

    db.session.connection().connection.driver_connection.set_progress_handler(count_step, 1)
    for _ in chunks_of(matching(FINDING, scope), 20):
        steps.append(0)
    assert 0 < max(steps[1:]) < 3000
