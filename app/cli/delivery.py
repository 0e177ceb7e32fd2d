"""Where a reply goes: to a file, a pipe or a screen, and for a job after a wait."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from app.cli import terminal
from loadloom import Error, Job, Table, Unreachable
from loadloom.connection import Json, Progress

type View = Callable[[Any], None]
MOST_ROWS_ON_SCREEN = 100
_NOT_FOR_SCREENS = "This file is not for a screen. Name one with --output, or pipe it."


def finish(job: Job) -> Json:
    with _watching(job) as progress:
        return job.wait(progress)


def download(job: Job, output: Path | None, file: str = "download") -> None:
    with _watching(job) as progress:
        result = job.download(output or sys.stdout.buffer, file, progress)
    facts = {name: result.get(name) for name in ("users", "rows", "users_left_out", "model_version", "data_revision")}
    _tell_facts(output, facts)
    for note in result.get("notes", ()):
        terminal.tell(note)


@contextmanager
def _watching(job: Job) -> Iterator[Progress]:
    try:
        with terminal.progress_bar(f"{job.document['kind']} {job.id}") as progress:
            yield progress
    except KeyboardInterrupt:
        terminal.tell(f"The job goes on. `loadloom jobs cancel {job.id}` stops it.")
        raise
    except Unreachable as error:
        raise Unreachable(f"{error} Then `loadloom jobs wait {job.id}` finds the job again.") from error


def format_for(output: Path | None, formats: tuple[str, ...], *, piped: bool) -> str:
    if output is None:
        return "csv" if piped else "parquet"
    if (format := output.suffix[1:].lower()) not in formats:
        raise Error(f"The name {output.name!r} gives no format. End it in .{', .'.join(formats)}, or set --format.")
    return format


def check_destination(output: Path | None, wait: bool) -> None:
    """Before a job starts, and not once its work is done."""
    if output and not wait:
        raise Error("--output needs the job's result. Leave out --no-wait, or use `loadloom jobs download` later.")
    if wait and on_screen(output):
        raise Error(_NOT_FOR_SCREENS)
    if output:
        output.parent.stat()


def on_screen(output: Path | None) -> bool:
    return output is None and sys.stdout.isatty()


def deliver_table(table: Table, output: Path | None, *, aligned: bool) -> None:
    if aligned:
        frame = table.to_polars()
        terminal.print_rows(frame.head(MOST_ROWS_ON_SCREEN).to_dicts())
        if (more := len(frame) - MOST_ROWS_ON_SCREEN) > 0:
            terminal.tell(f"And {more:,} more rows, which --output or a pipe gives.")
    elif not on_screen(output):
        table.save(output or sys.stdout.buffer)
    elif table.format == "parquet":
        raise Error(_NOT_FOR_SCREENS)
    else:
        print("\n".join(map(terminal.printable, table.content.decode().splitlines())))
    _tell_facts(output, {name: getattr(table, name) for name in ("method", "model_version", "data_revision")})
    if table.embedding == "prior":
        terminal.tell("A user here has no readings to go by, so their values are those of the fleet at large.")


def _tell_facts(output: Path | None, facts: Json) -> None:
    sys.stdout.flush()
    known = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in facts.items() if value is not None)
    if output:
        terminal.tell(f"Wrote {output}{': ' if known else ''}{known}.")
    elif known:
        terminal.tell(f"{known.capitalize()}.")


def deliver(reply: Any, view: View | None, as_json: bool) -> None:
    if as_json:
        print(json.dumps(reply, indent=2, default=list))
    elif view:
        view(reply)
    elif isinstance(reply, str):
        print(terminal.printable(reply))
    elif reply is not None:
        (terminal.print_record if isinstance(reply, dict) else terminal.print_rows)(reply)
