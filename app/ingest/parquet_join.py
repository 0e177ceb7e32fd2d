"""Parquet files end to end as one, with their pages copied and only the footer made anew.

polars and pyarrow would encode every value again: a fifth of an export's work, which no second worker can share.
Fields are known by their numbers in parquet.thrift, of the Apache Parquet format.
"""

from collections.abc import Iterable
from typing import Any, BinaryIO

from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

_MAGIC = b"PAR1"
_SCHEMA, _ROWS, _ROW_GROUPS, _KEY_VALUES = 2, 3, 4, 5  # of FileMetaData
_COLUMNS, _GROUP_OFFSET, _ORDINAL = 1, 5, 7  # of RowGroup
_CHUNK_OFFSET, _CHUNK_FACTS = 2, 3  # of ColumnChunk
_PAGE_OFFSETS = 9, 10, 11, 14  # of ColumnMetaData
_SCALARS = {
    TType.BOOL: "Bool",
    TType.BYTE: "Byte",
    TType.I16: "I16",
    TType.I32: "I32",
    TType.I64: "I64",
    TType.DOUBLE: "Double",
    TType.STRING: "Binary",
}

# Each field's type and value. A list's value is its items' type, and the items.
type Struct = dict[int, tuple[int, Any]]


def join_parquet(files: Iterable[bytes], out: BinaryIO, metadata: dict[str, str]) -> None:
    """At least one file, all with the same columns."""
    first: Struct = {}
    groups, rows = [], 0
    out.write(_MAGIC)
    for file in files:
        footer_at = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
        footer = _read(TCompactProtocol(TMemoryBuffer(file[footer_at:-8])), TType.STRUCT)
        first = first or footer
        if footer[_SCHEMA] != first[_SCHEMA]:
            raise ValueError("The Parquet files have different columns.")
        groups += [_encoded(_moved(group, out.tell() - len(_MAGIC))) for group in _items(footer, _ROW_GROUPS)]
        rows += footer[_ROWS][1]
        out.write(memoryview(file)[len(_MAGIC) : footer_at])

    pairs = [{1: (TType.STRING, key.encode()), 2: (TType.STRING, value.encode())} for key, value in metadata.items()]
    lists = {_ROW_GROUPS: groups, _KEY_VALUES: _items(first, _KEY_VALUES) + pairs}
    fields: Struct = {number: (TType.LIST, (TType.STRUCT, items)) for number, items in lists.items()}
    whole = _encoded(first | fields | {_ROWS: (TType.I64, rows)})
    out.write(whole + len(whole).to_bytes(4, "little") + _MAGIC)


def _moved(group: Struct, distance: int) -> Struct:
    def move(struct: Struct, *offsets: int) -> None:
        for number in offsets:
            if number in struct and struct[number][1]:  # 0 stands for none
                struct[number] = TType.I64, struct[number][1] + distance

    move(group, _GROUP_OFFSET)
    group.pop(_ORDINAL, None)
    for chunk in _items(group, _COLUMNS):
        move(chunk, _CHUNK_OFFSET)
        move(chunk[_CHUNK_FACTS][1], *_PAGE_OFFSETS)
        for number in chunk.keys() - {_CHUNK_OFFSET, _CHUNK_FACTS}:  # page indexes are optional, and hold old offsets
            del chunk[number]
    return group


def _items(struct: Struct, number: int) -> list[Struct]:
    return struct[number][1][1] if number in struct else []


def _read(protocol: TCompactProtocol, kind: int) -> Any:
    if kind in _SCALARS:
        return getattr(protocol, f"read{_SCALARS[kind]}")()
    if kind == TType.LIST:
        of_items, count = protocol.readListBegin()
        items = [_read(protocol, of_items) for _ in range(count)]
        protocol.readListEnd()
        return of_items, items
    struct: Struct = {}
    protocol.readStructBegin()
    while (field := protocol.readFieldBegin())[1] != TType.STOP:
        _, of_field, number = field
        struct[number] = of_field, _read(protocol, of_field)
        protocol.readFieldEnd()
    protocol.readStructEnd()
    return struct


def _encoded(struct: Struct) -> bytes:
    _write(TCompactProtocol(buffer := TMemoryBuffer()), TType.STRUCT, struct)
    return buffer.getvalue()


def _write(protocol: TCompactProtocol, kind: int, value: Any) -> None:
    if kind in _SCALARS:
        getattr(protocol, f"write{_SCALARS[kind]}")(value)
    elif kind == TType.LIST:
        of_items, items = value
        protocol.writeListBegin(of_items, len(items))
        for item in items:
            _write(protocol, of_items, item)
        protocol.writeListEnd()
    elif isinstance(value, bytes):  # a struct that was encoded early, to save memory
        protocol.trans.write(value)
    else:
        protocol.writeStructBegin("")
        for number, (of_field, field) in sorted(value.items()):
            protocol.writeFieldBegin("", of_field, number)
            _write(protocol, of_field, field)
            protocol.writeFieldEnd()
        protocol.writeFieldStop()
        protocol.writeStructEnd()
