import pytest
import sqlalchemy as sa

from models import visibility
from models.database import db
from models.findings import Finding
from models.visibility import may_see, may_see_now
from tests.factories import make_admin, make_asset, make_findings, make_organization, make_user

pytestmark = pytest.mark.usefixtures("app")


@pytest.mark.parametrize("limits", [{}, {"_FEW_ASSETS": 1}, {"_FEW_ASSETS": 1, "FEW_ROWS": 3}], ids=str)
def test_grants_read_at_once_show_the_same_findings_however_many_they_are(monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(visibility, name, value)
    granted, other = make_organization(), make_organization()
    assets = [make_asset(f"asset {n}", granted if n < 5 else other) for n in range(8)]
    ids = [make_findings(1, asset=asset)[0] for asset in assets]
    expected = {
        make_admin(): ids,
        make_user(reads=[granted], writes=[assets[6]]): [*ids[:5], ids[6]],
        make_user(reads=[assets[7]]): [ids[7]],
        make_user(): [],
        make_user(reads=[granted], is_active=False): [],
        make_admin(is_active=False): [],
    }
    for user, seen in expected.items():
        for rule in (may_see, may_see_now):
            query = sa.select(Finding.id).where(rule(user, Finding.asset_id)).order_by(Finding.id)
            assert db.session.scalars(query).all() == seen
