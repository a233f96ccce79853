import pytest
import sqlalchemy as sa

from jobs.upkeep.statistics import update_statistics
from models.database import db
from tests.factories import make_findings


@pytest.mark.databases("sqlite")
def test_the_planner_is_told_of_large_tables_only(app):
    make_findings(1500)
    update_statistics()
    update_statistics()
    known = set(db.session.scalars(sa.text("SELECT tbl FROM sqlite_stat1")))
    assert "findings" in known
    assert "assets" not in known


@pytest.mark.databases("sqlite")
def test_statistics_are_exact_and_gathered_again_only_once_a_table_has_doubled(app):
    def sizes_after_adding(findings):
        make_findings(findings)
        update_statistics()
        query = "SELECT CAST(stat AS INTEGER) FROM sqlite_stat1 WHERE tbl = 'findings' AND idx LIKE '%_id'"
        return set(db.session.scalars(sa.text(query)))

    assert [sizes_after_adding(more) for more in (1500, 1400, 100)] == [{1500}, {1500}, {3000}]
