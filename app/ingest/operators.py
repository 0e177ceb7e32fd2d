"""Beside another id, a column headed plainly `user` is often whoever made the export."""

import re

import polars as pl

from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.headers import Header
from app.ingest.spelling import key
from app.ingest.tables import Table
from app.ingest.words import Role


def refuse_operator(table: Table, header: Header, column: int, stamp: int) -> None:
    """The `column` passes if it changes as every other id does."""
    if key(header.names[column]) != "user":
        return
    users = header.samples[column].n_unique()
    for rival in header.columns(Role.USER):
        name, ids = header.names[rival], header.samples[rival].n_unique()
        if not ids or re.fullmatch("id|user.*", key(name)):
            continue
        # In order of user, the first rows show only one of each.
        if users != ids or (users == 1 and _count_couples(table, header, column, rival, stamp) < 2):
            raise InvalidInput(
                f"Both {header.names[column]!r} and {name!r} may say whose readings these are. Set `user_column`."
            )


def _count_couples(table: Table, header: Header, user: int, rival: int, stamp: int) -> int:
    """In the whole table, or 0 unless the two columns are one to one."""
    is_reading = pl.col(str(stamp)).cast(pl.String).str.contains("[0-9]")  # and not a total, or the header again
    couples = pl.DataFrame(schema={str(user): pl.String, str(rival): pl.String})
    for chunk in table.chunks(header.row, sorted({user, rival, stamp})):
        ids = chunk.filter(is_reading).select(pl.col(couples.columns).cast(pl.String).str.strip_chars())
        couples = pl.concat([couples, ids]).unique()
        if any(column.n_unique() < len(couples) for column in couples):
            return 0
        limits.enforce(len(couples), limits.USERS, "users")
    return len(couples)
