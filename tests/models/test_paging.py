from datetime import date

import pytest
import sqlalchemy as sa

from models import paging
from models.errors import Refused
from models.findings import Finding
from models.paging import page_of
from models.severity import RANK, SEVERITIES
from models.sql import indexed_start
from tests.factories import all_of, make_findings

pytestmark = pytest.mark.usefixtures("app")


@pytest.mark.parametrize("descending", [True, False])
@pytest.mark.parametrize("left_out", [(), (1, 2, 6, 7, 8, 11)], ids=["all", "filtered"])
@pytest.mark.parametrize("stretches", [paging.STRETCHES, (2, 5)], ids=["short", "long"])
def test_pages_cover_every_row_once_in_order_both_ways(monkeypatch, descending, left_out, stretches):
    monkeypatch.setattr(paging, "STRETCHES", stretches)
    wanted = Finding.id.not_in(left_out)
    make_findings(
        [
            {"severity": SEVERITIES[n % 5], "date": date(2026, 1, 1 + n % 3), "epss_score": n % 4 / 4 or None}
            for n in range(14)
        ]
    )
    for name in (None, "severity", "sla_expiration_date", "epss_score", "title"):
        values = {f.id: getattr(f, name or "id") for f in all_of(Finding, wanted)}
        filled = sorted(((RANK.get(v, v), i) for i, v in values.items() if v is not None), reverse=descending)
        expected = [i for _, i in filled] + sorted(
            (i for i in values if values[i] is None), reverse=descending
        )

        def page(name=name, **cursor):
            sort = name and getattr(Finding, name)
            query = sa.select(Finding.id).where(wanted)
            return page_of(query, Finding.id, sort=sort, descending=descending, size=3, **cursor)

        pages = [page()]
        while pages[-1].next:
            pages.append(page(after=pages[-1].next))
        assert [i for found in pages for i in found.rows] == expected
        assert [page(before=later.previous) for later in pages[1:]] == pages[:-1]


@pytest.mark.parametrize("cursor", ["nonsense", "[]", '["a"]', "[null]", "[1,2]", "[" * 3900, f"[{2**70}]"])
def test_a_damaged_cursor_is_refused(cursor):
    with pytest.raises(Refused, match="damaged"):
        page_of(sa.select(Finding.id), Finding.id, after=cursor)


@pytest.mark.parametrize("side", ["after", "before"])
@pytest.mark.parametrize("sort", [Finding.severity, indexed_start(Finding.title)], ids=["column", "function"])
def test_a_cursor_at_an_empty_value_is_refused_for_a_sort_that_has_none(side, sort):
    with pytest.raises(Refused, match="damaged"):
        page_of(sa.select(Finding.id), Finding.id, sort=sort, **{side: "[null,5]"})


def test_a_function_of_a_column_with_empty_values_lists_those_last():
    make_findings([{"service": "b"}, {"service": None}, {"service": "A"}])
    page = page_of(sa.select(Finding.id), Finding.id, sort=indexed_start(Finding.service), descending=False)
    assert page.rows == [3, 1, 2]
