"""Finds the Assets whose name a new one may be a misspelling of."""

import sqlalchemy as sa

from models.assets import Asset
from models.database import db
from models.users import User
from models.visibility import may_see

MOST_SIMILAR = 5
# Among shorter names, such as "api" and "app", one letter is a real difference.
_SHORTEST_WITH_TYPO = 4


def similar_assets(user: User, name: str) -> list[tuple[int, str]]:
    """The ids and names of those that the user may see. There are none if one has exactly this name."""
    visible = sa.select(Asset.id, Asset.name).where(may_see(user, Asset.id))
    if not name or db.session.execute(visible.where(Asset.name == name)).first():
        return []
    wanted = _plain(name)
    rows = db.session.execute(visible.order_by(Asset.name))
    similar = [(asset_id, other) for asset_id, other in rows if _are_alike(wanted, _plain(other))]
    return sorted(similar, key=lambda each: _plain(each[1]) != wanted)[:MOST_SIMILAR]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _are_alike(one: str, other: str) -> bool:
    """They are the same but for one letter that is added, left out, replaced or swapped with the next."""
    if one == other:
        return True
    if abs(len(one) - len(other)) > 1 or max(len(one), len(other)) < _SHORTEST_WITH_TYPO:
        return False
    # "shop-1" and "shop-2" are numbered on purpose.
    if list(filter(str.isdigit, one)) != list(filter(str.isdigit, other)):
        return False
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    return other in (one[1:], other[:1] + one, other[:1] + one[1:], one[1:2] + one[:1] + one[2:])
