"""Many rows at once, straight through each database's driver.

Rows come as columns. A column is a list, an array of [N] numbers, or one of [N, C] to be stored as N byte strings.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any, TypeGuard, cast

import numpy as np
import orjson
import psycopg
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import ARRAY, Connection, Select, Table, Text, bindparam, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.db.tables import Base

type Column = Sequence[Any] | NDArray[Any]

_COPY_FROM_ROWS = 200  # below this, a temporary table costs more than it saves
_ROWS_A_STATEMENT = 500
_COPY_TYPES = {"INTEGER": "int4", "BIGINT": "int8", "DOUBLE PRECISION": "float8"}
_COPY_NUMBERS = {"int4": ">i4", "int8": ">i8", "float8": ">f8"}
_COPY_HEADER, _COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


def batched[T](items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def pack(rows: NDArray[Any], dtype: DTypeLike) -> list[bytes]:
    """[N, C] to N byte strings."""
    rows = np.ascontiguousarray(rows, dtype)
    if not rows.size:
        return [b""] * len(rows)
    return rows.view(f"V{rows.strides[1] * rows.shape[1]}").ravel().tolist()


def unpack(rows: Sequence[bytes], dtype: DTypeLike, columns: int = -1) -> NDArray[Any]:
    """N byte strings to a writable [N, C]."""
    flat = np.frombuffer(bytearray().join(rows), dtype)
    return flat.reshape(len(rows), flat.size // max(len(rows), 1) if columns < 0 else columns)


def listing(session: Session, texts: Sequence[str]) -> Select[str]:
    """A query that gives these texts. They travel as one parameter, where SQLAlchemy would work through each."""
    if session.get_bind().dialect.name == "sqlite":
        return select(func.json_each(orjson.dumps(texts).decode()).table_valued("value").c.value)
    return select(func.unnest(bindparam(None, texts, ARRAY(Text))).column_valued())


def insert(session: Session, entity: type[Base], **columns: Column) -> None:
    """Add rows that are known to be new."""
    table = cast(Table, entity.__table__)
    if not _count(columns):
        return
    session.flush()
    connection = session.connection()
    if connection.dialect.name == "sqlite":
        _insert_on_sqlite(connection, table, columns)
    else:
        connection.exec_driver_sql("SET LOCAL work_mem = '32MB'")  # or the triggers' copy of the rows goes to a file
        _copy(connection, table.name, table, columns)


def upsert(session: Session, entity: type[Base], **columns: Column) -> None:
    """Insert rows, in place of those with the same primary key. A column that is left out becomes null."""
    table = cast(Table, entity.__table__)
    if not (count := _count(columns)):
        return
    session.flush()
    connection, key, names = session.connection(), table.primary_key.columns.keys(), ", ".join(columns)
    changes = ", ".join(f"{column.name} = excluded.{column.name}" for column in table.c if not column.primary_key)
    on_conflict = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"

    if connection.dialect.name == "sqlite":
        _insert_on_sqlite(connection, table, columns, on_conflict)
    elif count < _COPY_FROM_ROWS:
        statement = f"INSERT INTO {table.name} ({names}) VALUES ({', '.join(['%s'] * len(columns))}) {on_conflict}"
        connection.exec_driver_sql(statement, _rows(columns))
    else:
        connection.exec_driver_sql(f"CREATE TEMPORARY TABLE incoming (LIKE {table.name})")
        _copy(connection, "incoming", table, columns)
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) SELECT {names} FROM incoming {on_conflict}")
        connection.exec_driver_sql("DROP TABLE incoming")


def _count(columns: dict[str, Column]) -> int:
    (count,) = set(map(len, columns.values()))
    return count


def _is_bytes(column: Column) -> TypeGuard[NDArray[Any]]:
    return isinstance(column, np.ndarray) and column.ndim > 1


def _listed(column: Column) -> Sequence[Any]:
    if isinstance(column, np.ndarray):
        return pack(column, column.dtype) if column.ndim > 1 else column.tolist()
    return column


def _rows(columns: dict[str, Column]) -> list[tuple[Any, ...]]:
    return list(zip(*map(_listed, columns.values()), strict=True))


def _insert_on_sqlite(connection: Connection, table: Table, columns: dict[str, Column], on_conflict: str = "") -> None:
    """Many rows to a statement. Their byte strings go in one piece, which SQLite cuts up faster than Python can."""
    blobs = {name: np.ascontiguousarray(column) for name, column in columns.items() if _is_bytes(column)}
    plain = {name: column for name, column in columns.items() if name not in blobs}
    sizes, names = tuple(blob[0].nbytes for blob in blobs.values()), ", ".join([*blobs, *plain])
    for rows in batched(range(_count(columns)), _ROWS_A_STATEMENT):
        some = slice(rows[0], rows[-1] + 1)
        values = chain.from_iterable(zip(*(_listed(column[some]) for column in plain.values()), strict=True))
        statement = f"INSERT INTO {table.name} ({names}) {_select_rows(len(rows), sizes, len(plain))} {on_conflict}"
        connection.exec_driver_sql(statement, (*(blob[some].data for blob in blobs.values()), *values))


@lru_cache(64)
def _select_rows(count: int, blob_sizes: tuple[int, ...], plain: int) -> str:
    """Its parameters are the blobs, and then the plain values row by row. An upsert's parser needs the WHERE."""
    cells = [f"substr(?{place}, column1 * {size} + 1, {size})" for place, size in enumerate(blob_sizes, 1)]
    cells += [f"column{place + 2}" for place in range(plain)]
    values = ", ".join(f"({row}{', ?' * plain})" for row in range(count))
    return f"SELECT {', '.join(cells)} FROM (VALUES {values}) WHERE true"


def _copy(connection: Connection, target: str, like: Table, columns: dict[str, Column]) -> None:
    declared = (like.c[name].type.compile(connection.dialect) for name in columns)
    types = [_COPY_TYPES.get(name, name.lower()) for name in declared]
    arrays = [column for column in columns.values() if isinstance(column, np.ndarray)]
    with _copying(connection, f"COPY {target} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)") as copy:
        if len(arrays) == len(columns):
            for part in (_COPY_HEADER, _copy_rows(arrays, types).data, _COPY_TRAILER):
                copy.write(part)
        else:
            copy.set_types(types)
            for row in _rows(columns):
                copy.write_row(row)


@contextmanager
def _copying(connection: Connection, statement: str) -> Iterator[psycopg.Copy]:
    """Its failures are raised as SQLAlchemy's, like those of any other statement."""
    driver = cast(psycopg.Connection, connection.connection.driver_connection)
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            yield copy
    except psycopg.Error as error:
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from error


def _copy_rows(arrays: list[NDArray[Any]], types: list[str]) -> NDArray[np.uint8]:
    """In COPY's binary format, a row is its count of fields, and then each field after its size."""
    fields: list[tuple[Any, Any]] = [(np.dtype(">i2"), len(arrays))]
    for array, name in zip(arrays, types, strict=True):
        dtype = np.dtype((array.dtype, array.shape[1:]) if name == "bytea" else _COPY_NUMBERS[name])
        fields += [(np.dtype(">i4"), dtype.itemsize), (dtype, array)]
    rows = np.empty(len(array), [("", dtype) for dtype, _ in fields])
    for place, (_, content) in enumerate(fields):
        rows[f"f{place}"] = content
    return rows.view(np.uint8)
