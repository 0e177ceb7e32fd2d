"""A JSON array of records, written again as JSON Lines without holding all of it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.files import File

_SPACE = re.compile(r"\s*")
_AFTER_RECORD = re.compile(r"\s*([,\]])\s*")


def as_json_lines(file: File, path: Path) -> File:
    with file.text() as text, path.open("w", encoding="utf-8") as lines:
        lines.writelines(record.replace("\n", " ") + "\n" for record in _records(text))
    return replace(file, path=path)


def _records(text: TextIO) -> Iterator[str]:
    """Each as it is written, so that numbers keep their digits."""
    decoder, held, at, row, mark = json.JSONDecoder(), text.read(limits.LINE_BYTES).lstrip(), 1, 0, ","
    while mark == ",":
        row += 1
        if len(held) - at < limits.LINE_BYTES and (more := text.read(limits.LINE_BYTES)):
            held, at = held[at:] + more, 0
        try:
            start = space.end() if (space := _SPACE.match(held, at)) else at
            record, end = decoder.raw_decode(held, start)
        except ValueError, RecursionError:
            raise _damaged(row) from None
        if not isinstance(record, dict) or not (after := _AFTER_RECORD.match(held, end)):
            raise _damaged(row)
        yield held[start:end]
        mark, at = after[1], after.end()
    if held[at:].strip() or text.read(limits.LINE_BYTES).strip():
        raise _damaged(row + 1)


def _damaged(row: int) -> InvalidInput:
    return InvalidInput(f"Row {row} is not a JSON object in one whole array. Give each reading as one object.")
