"""Archives and encodings: from an upload to the plain files in it."""

import gzip
import json
import math
import zlib
from collections.abc import Iterator
from compression import zstd
from dataclasses import dataclass, replace
from functools import cached_property
from io import BufferedIOBase
from itertools import islice
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO, Literal, TextIO
from zipfile import BadZipFile, ZipFile, ZipInfo

import charset_normalizer
import numpy as np

from app.errors import InvalidInput
from app.ingest import limits

type Kind = Literal["gzip", "zstd", "zip", "xlsx", "parquet", "xml", "json lines", "json array", "text", "other"]
_KINDS_OF_TEXT: dict[str, Kind] = {"<": "xml", "{": "json lines", "[": "json array"}  # by their first character
_BLOCK = 1 << 20
_NESTING = 3
# What the standard library raises for a damaged, encrypted or unusually packed archive.
ARCHIVE_ERRORS = (BadZipFile, zlib.error, LZMAError, zstd.ZstdError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class File:
    path: Path
    name: str = ""  # within its archive

    @cached_property
    def kind(self) -> Kind:
        with self.path.open("rb") as stream:
            magic = stream.read(4)
        if magic.startswith(b"\x1f\x8b"):
            return "gzip"
        if magic == b"\x28\xb5\x2f\xfd":
            return "zstd"
        if magic == b"PAR1":
            return "parquet"
        if magic in (b"PK\x03\x04", b"PK\x05\x06"):
            with ZipFile(self.path) as archive:
                return "xlsx" if "xl/workbook.xml" in archive.namelist() else "zip"
        if magic in (b"%PDF", b"\xd0\xcf\x11\xe0") or self.encoding is None:
            return "other"
        with self.text() as text:
            first = text.read(4096).lstrip()[:1]
        return _KINDS_OF_TEXT.get(first, "text")

    @cached_property
    def encoding(self) -> str | None:
        """Judged on the first block that is not plain ASCII, however far into the file that is."""
        with self.path.open("rb") as stream:
            if (marked := json.detect_encoding(stream.peek(4)[:4])) != "utf-8":  # by its mark, or its zero bytes
                return marked
            blocks = iter(lambda: stream.read(_BLOCK), b"")
            sample = next((block for block in blocks if not is_ascii(block)), b"") + stream.readline(_BLOCK)
        matches = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "cp1252"], threshold=math.inf)
        fitting = {name for match in matches for name in match.could_be_from_charset}
        return "utf_8" if "utf_8" in fitting else "cp1252" if fitting else None

    def text(self) -> TextIO:
        return self.path.open(encoding=self.encoding)

    def utf8(self, size: int, skip_lines: int) -> Iterator[bytes]:
        """The text in pieces of about this size, with lines that end in LF or CRLF. Valid only if the file is."""
        if self.encoding not in ("utf_8", "utf-8-sig"):
            with self.text() as text:
                list(islice(text, skip_lines))
                yield from iter(lambda: text.read(size).encode(), b"")
            return
        with self.path.open(encoding=self.encoding, newline="") as text, self.path.open("rb") as stream:
            stream.seek(len("".join(islice(text, skip_lines)).encode(self.encoding)))
            while piece := stream.read(size):
                if piece.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                    piece += stream.read(1)
                yield piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if _has_lone_return(piece) else piece


def is_ascii(block: bytes) -> bool:
    """Three times as fast as `bytes.isascii`, and other threads run meanwhile."""
    return bool(np.frombuffer(block, np.uint8).max(initial=0) < 128)


def _has_lone_return(piece: bytes) -> bool:
    if b"\r" not in piece:
        return False
    codes = np.frombuffer(piece, np.uint8)
    return piece.endswith(b"\r") or bool(((codes[:-1] == ord("\r")) & (codes[1:] != ord("\n"))).any())


class Unpacker:
    """Unpacks one file at a time into `scratch`, under names of its own, and counts what that takes."""

    def __init__(self, scratch: Path, packed_bytes: int) -> None:
        self._scratch = scratch
        # A small archive that swells far more than readings do is stopped early.
        self._most_bytes = min(max(limits.PACKING_RATIO * packed_bytes, limits.MARKUP_BYTES), limits.UNPACKED_BYTES)
        self._bytes = self._files = 0

    def files(self, file: File, depth: int = 0) -> Iterator[File]:
        limits.enforce(depth, _NESTING, "archives inside each other")
        try:
            if file.kind in ("gzip", "zstd"):
                with gzip.open(file.path) if file.kind == "gzip" else zstd.open(file.path) as stream:
                    yield from self._unpacked(stream, file, depth)
            elif file.kind == "zip":
                with ZipFile(file.path) as archive:
                    members = [member for member in archive.infolist() if _is_content(member)]
                    limits.enforce(len(members), limits.MEMBERS, "files in an archive")
                    limits.enforce(sum(m.file_size for m in members), self._most_bytes, "unpacked bytes")
                    for member in members:
                        with archive.open(member) as packed:
                            yield from self._unpacked(packed, replace(file, name=member.filename), depth)
            else:
                yield file
        except UnicodeError:
            raise
        except ARCHIVE_ERRORS as error:
            raise InvalidInput(f"The archive cannot be unpacked ({error}). Upload the file inside it.") from error

    def _unpacked(self, stream: IO[bytes] | BufferedIOBase, file: File, depth: int) -> Iterator[File]:
        self._files += 1
        limits.enforce(self._files, limits.MEMBERS, "files in an archive")
        path = self._scratch / f"member-{self._files}"
        with path.open("wb") as out:
            while block := stream.read(_BLOCK):
                self._bytes += out.write(block)
                limits.enforce(self._bytes, self._most_bytes, "unpacked bytes")
        yield from self.files(File(path, file.name), depth + 1)
        path.unlink()


def _is_content(member: ZipInfo) -> bool:
    return not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
