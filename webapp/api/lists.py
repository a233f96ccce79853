"""Lists as DefectDojo pages them: `limit` and `offset` in, `count`, `next`, `previous` and `results` out."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

import sqlalchemy as sa
from flask import request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model

from jobs.imports.upload import BlankIsAbsent, Id
from models.database import db
from models.errors import NotFound
from models.sql import Clause, Column, count_up_to

T = TypeVar("T")
MAX_LIMIT = 1000


class Paging(BaseModel):
    """Subclass it to add filters."""

    limit: Annotated[int, Field(ge=1), AfterValidator(lambda asked: min(asked, MAX_LIMIT))] = Field(
        25, description="More than 1,000 gives 1,000."
    )
    offset: int = Field(0, ge=0, le=2**31)


class Listing(BaseModel, Generic[T]):
    count: int
    next: str | None
    previous: str | None
    results: list[T]


def listing(
    query: sa.Select[Any], paging: Paging, present: Callable[[Any], Any] = lambda row: row
) -> dict[str, Any]:
    """`query` selects one entity and has its order."""
    rows = db.session.scalars(query.limit(paging.limit).offset(paging.offset))
    results = [present(row) for row in rows]
    ids = query.with_only_columns(sa.literal(1), maintain_column_froms=True).order_by(None)
    return page_reply(results, count_up_to(ids, None), paging)


def page_reply(results: list[Any], count: int, paging: Paging) -> dict[str, Any]:
    def link(offset: int) -> str:
        kept = [
            (name, value) for name, value in request.args.items(multi=True) if name not in ("limit", "offset")
        ]
        return f"{request.base_url}?{urlencode([*kept, ('limit', paging.limit), ('offset', offset)])}"

    following = paging.offset + paging.limit
    return {
        "count": count,
        "next": link(following) if following < count else None,
        "previous": link(max(0, paging.offset - paging.limit)) if paging.offset else None,
        "results": results,
    }


class Filters(Paging, BlankIsAbsent):
    """An unknown filter is refused: ignored, it would return rows that a client then takes for a match."""

    model_config = ConfigDict(extra="forbid")

    id: Id | None = None
    prefetch: list[str] = Field([], description="Accepted and ignored.")

    def exactly(self, **columns: Column) -> list[Clause]:
        """A condition for each of these filters that was given."""
        return [
            column == getattr(self, name)
            for name, column in columns.items()
            if getattr(self, name) is not None
        ]


def with_list_filters(name: str, base: type[Paging], filters: Iterable[str]) -> type[Paging]:
    """Puts an item list's filters in the schema. `models.filters` is what reads and checks their values."""
    fields: dict[str, Any] = {each: (list[str], []) for each in filters}
    return create_model(name, __base__=base, **fields)


def one(query: sa.Select[Any], label: str) -> Any:
    row = db.session.scalar(query)
    if row is None:
        raise NotFound(f"There is no such {label}.")
    return row
