"""Reads Findings and Assets as plain items: only the fields asked for, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa

from models.columns import LARGEST_ID, Id
from models.database import db, end_read
from models.errors import Counted, NotFound
from models.fields import Item, Kind
from models.sql import Clause, count_all, count_up_to, for_all_rows
from models.users import User
from models.visibility import may_see

T = TypeVar("T")


def select_items(kind: Kind, keys: Iterable[str]) -> sa.Select[Any]:
    """Selects `id` and the given keys, lowest id first, joining only the tables that hold them."""
    return _select_items(kind, frozenset(keys))


@lru_cache(maxsize=256)
def _select_items(kind: Kind, keys: frozenset[str]) -> sa.Select[Any]:
    fields = {key: kind.keys[key] for key in ("id", *sorted(keys))}
    needed = {field.attribute.class_ for field in fields.values()}
    for model, _, through in reversed(kind.joins):
        if model in needed:
            needed.add(through)
    query = sa.select(*(field.column.label(key) for key, field in fields.items())).select_from(kind.model)
    for model, condition, _ in kind.joins:
        if model in needed:
            # Outer, though the row is always there, so that the items' own table leads the plan.
            query = query.outerjoin(model, condition)
    return query.order_by(kind.model.id)


def read_items(query: sa.Select[Any], **parameters: Any) -> list[Item]:
    result = db.session.connection().execute(query, parameters)
    codes: list[Any] = [described[1] for described in result.cursor.description]
    types = zip((column.type for column in query.selected_columns), codes, strict=True)
    maker = _item_maker(db.engine.dialect, tuple(result.keys()), tuple(types))
    # The driver's own tuples: making a `Row` of each first takes as long as making the items.
    return maker(result.cursor_strategy.fetchall(result, result.cursor))


@lru_cache(maxsize=256)
def _item_maker(
    dialect: sa.Dialect, keys: tuple[str, ...], types: tuple[tuple[sa.types.TypeEngine[Any], Any], ...]
) -> Callable[[Any], list[Item]]:
    """Compiled as `namedtuple` is, from declared keys only: twice as quick as dict(zip())."""
    decoders, pairs = {}, []
    for place, (key, (column_type, code)) in enumerate(zip(keys, types, strict=True)):
        decode = column_type.dialect_impl(dialect).result_processor(dialect, code)
        if decode and isinstance(column_type, sa.Date):
            # Shared days are quicker to hash and compare, as well as to read.
            decode = lru_cache(maxsize=4096)(decode)
        decoders[f"decode{place}"] = decode
        pairs.append(f"{key!r}: decode{place}(v{place})" if decode else f"{key!r}: v{place}")
    values = "".join(f"v{place}, " for place in range(len(keys)))
    maker: Callable[[Any], list[Item]] = eval(
        f"lambda rows: [{{{', '.join(pairs)}}} for {values} in rows]", decoders
    )
    return maker


def count_items(kind: Kind, where: Clause, most: int | None = None) -> int:
    return (
        count_up_to(sa.select(kind.model.id).where(where), most) if most else count_all(kind.model.id, where)
    )


def counted_items(kind: Kind, where: Clause) -> Counted:
    ids = db.session.connection().scalars(sa.select(kind.model.id).where(for_all_rows(where)))
    return Counted(ids, kind.label)


def read_chunks(kind: Kind, query: sa.Select[Any], where: Clause, size: int) -> Iterator[list[Item]]:
    """Goes by id, so editing a field that `where` tests skips nothing.

    After the first chunk it asks for a window of ids. Given no upper end, either database may choose
    to sort, scan or join all the rest again for every chunk.
    """
    after, up_to = sa.bindparam("after", type_=Id), sa.bindparam("up_to", type_=Id)
    query = query.where(where).limit(sa.bindparam("most"))
    in_window = query.where(kind.model.id > after, kind.model.id <= up_to)
    chunk, highest_id = read_items(query, most=size), 0
    if len(chunk) == size:
        highest_id = db.session.scalar(sa.select(sa.func.max(kind.model.id))) or 0
    while chunk:
        last_id = chunk[-1]["id"] if len(chunk) == size else highest_id
        window = 2 * (chunk[-1]["id"] - chunk[0]["id"] + 1)
        end_read()
        yield chunk
        chunk = []
        while len(chunk) < size and last_id < highest_id:
            chunk += read_items(in_window, after=last_id, up_to=last_id + window, most=size - len(chunk))
            last_id, window = last_id + window, 4 * window
    end_read()


def visible_item(kind: Kind, user: User, item_id: int) -> Any:
    """The Finding or Asset. One that the user may not see is reported just as one that does not exist."""
    return _found(kind, db.session.scalars(sa.select(kind.model).where(_is_visible(kind, user, item_id))))


def visible_fields(kind: Kind, user: User, item_id: int, keys: Iterable[str]) -> Item:
    """`visible_item`, as a plain item."""
    return _found(kind, read_items(select_items(kind, keys).where(_is_visible(kind, user, item_id))))


def _is_visible(kind: Kind, user: User, item_id: int) -> Clause:
    return sa.and_(kind.model.id == min(item_id, LARGEST_ID), may_see(user, kind.asset_id))


def _found(kind: Kind, matches: Iterable[T]) -> T:
    if found := list(matches):
        return found[0]
    raise NotFound(f"There is no such {kind.label}.")
