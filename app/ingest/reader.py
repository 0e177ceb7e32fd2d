"""The way in: a file on disk to user-days, and an account of how it was understood."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.days import zone_named
from app.errors import InvalidInput
from app.ingest.assembly import Contents
from app.ingest.collector import Collector
from app.ingest.files import File
from app.ingest.greenbutton.reader import read_green_button
from app.ingest.headers import NoHeader
from app.ingest.nem12.reader import is_nem, read_nem12
from app.ingest.options import ReadOptions
from app.ingest.sources import refusing_damage, sources_in
from app.ingest.spelling import key
from app.ingest.table_reader import read_table
from app.ingest.tables import Table


@contextmanager
def read_file(
    path: Path,
    options: ReadOptions,
    timezone: str,
    resolution: int | None = None,
    scratch: Path | None = None,
    but_last: int = 0,
) -> Iterator[Contents]:
    """Reads and checks the whole file before handing anything over. The work waits on disk, under `scratch`.

    With `but_last`, so many values are checked only as they are handed over: see `Contents.assemble`.
    """
    for zone in filter(None, (timezone, options.file_timezone)):
        zone_named(zone)
    with TemporaryDirectory(prefix="loadloom-", dir=scratch) as folder:
        collector = Collector(Path(folder), options)
        with refusing_damage():
            _collect(path, Path(folder), timezone, collector)
        with closing(Contents(collector, Path(folder) / "profiles", timezone, resolution)) as contents:
            contents.assemble(but_last)
            yield contents


def _collect(path: Path, scratch: Path, timezone: str, into: Collector) -> None:
    complaints, names, only = [], [], into.options.sheet
    for source in sources_in(path, scratch):
        names.append(source.name)
        if only and not key(source.name).endswith(key(only)):
            continue
        try:
            _read(source, timezone, into)
        except NoHeader as complaint:
            complaints.append(complaint)
            into.note(f"{source.name!r} holds no readings, and was skipped.")
        except InvalidInput as error:
            if not source.name:
                raise
            raise InvalidInput(f"In {source.name!r}: {error}") from error
    if into.channels:
        return
    if only and not complaints:
        raise InvalidInput(f"`sheet` names {only!r}, but the file has {', '.join(map(repr, names[:12]))}.")
    raise complaints[0] if complaints else InvalidInput("The file holds no readings. Export it again.")


def _read(source: Table | File, timezone: str, into: Collector) -> None:
    if isinstance(source, Table):
        if is_nem(source):
            read_nem12(source, timezone, into)
        else:
            read_table(source, timezone, into)
    elif source.kind == "xml":
        read_green_button(source, into)
    else:
        raise NoHeader("The file is not CSV, xlsx, Parquet, JSON, NEM12 or Green Button. Save it as one of them.")
