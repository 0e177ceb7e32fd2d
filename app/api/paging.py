"""Lists come a page at a time, by key and not by offset, so the last page is as quick as the first."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute

from app.errors import InvalidInput
from app.services.fields import Name, Request
from app.services.runtime import Transaction


class Paging(Request):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    after: Name | None = Field(None, description="The `next` of the page before.")


class FleetPaging(Paging):
    fleet: Name | None = Field(None, description="Only this fleet's.")


class Page[Item](BaseModel):
    items: list[Item]
    next: str | None = Field(description="Pass it as `after` for the next page. Null on the last.")


def page_of[Row, Item](
    tx: Transaction,
    query: Select[Row],
    key: InstrumentedAttribute[Any],
    paging: Paging,
    present: Callable[[Sequence[Row]], list[Item]],
) -> Page[Item]:
    """Names ascend. Serial numbers descend, which puts the newest first."""
    numbered = key.type.python_type is int
    if paging.after is not None:
        if numbered and not (paging.after.isdecimal() and int(paging.after) < 2**31):
            raise InvalidInput("after is not a position in this list. Pass the `next` of the page before.")
        query = query.where(key < int(paging.after) if numbered else key > paging.after)
    rows = tx.session.scalars(query.order_by(key.desc() if numbered else key).limit(paging.limit + 1)).all()
    shown = rows[: paging.limit]
    return Page(items=present(shown), next=str(getattr(shown[-1], key.key)) if len(rows) > len(shown) else None)
