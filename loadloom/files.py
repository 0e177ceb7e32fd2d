"""Files and frames on their way to and from the service. Neither polars nor pandas is imported until it is used."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOBase
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

lazy import pandas as pd
lazy import polars as pl

type Target = str | os.PathLike[str] | IO[bytes]
type Source = Target | pl.DataFrame | pl.LazyFrame | pd.DataFrame | pd.Series


@contextmanager
def reading(source: Source) -> Iterator[IO[bytes]]:
    """A frame goes through a temporary Parquet file, which keeps its zone and every digit."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield file
    elif library := _library_of(source):
        with TemporaryFile() as file:
            (_write_polars if library == "polars" else _write_pandas)(source, file)
            file.seek(0)
            yield file
    elif hasattr(source, "read") and not isinstance(source, TextIOBase):
        yield source  # type: ignore[misc]
    else:
        raise TypeError(f"Give a path, a binary file, or a polars or pandas frame, not {type(source).__name__}.")


@contextmanager
def writing(target: Target) -> Iterator[IO[bytes]]:
    """A path gets all of its new content, or keeps what it had."""
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    path = Path(target)
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    path.parent.stat()  # so that a missing folder is reported by its own name
    with TemporaryDirectory(prefix=".loadloom-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _library_of(source: object) -> str | None:
    libraries = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((name for name in libraries if name in ("polars", "pandas")), None)


def _write_polars(frame: Any, file: IO[bytes]) -> None:
    frame.lazy().sink_parquet(file)


def _write_pandas(frame: Any, file: IO[bytes]) -> None:
    """An index that holds stamps, or has a name, is data. Row numbers are not."""
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("timestamp")
    frame = pd.DataFrame(frame).rename(columns=str)
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    (frame.reset_index(named) if named else frame).to_parquet(file, index=False)
