"""What people see. Data goes to stdout and all else to stderr, and no text can act as markup or as an escape."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from rich.cells import cell_len
from rich.console import Console
lazy from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

_LONGEST_LIST = 12


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def text_of(value: Any) -> str:
    match value:
        case None | [] | "":
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
        case datetime():
            return value.isoformat(timespec="minutes")
        case list():
            more = f", and {len(value) - _LONGEST_LIST} more" if len(value) > _LONGEST_LIST else ""
            return ", ".join(map(text_of, value[:_LONGEST_LIST])) + more
        case dict():
            return " ".join(f"{text_of(name)}={text_of(item)}" for name, item in value.items()) or "-"
    return printable(str(value))


def print_record(record: Mapping[str, Any], indent: str = "") -> None:
    """A line for each field, and an indented block for each record within."""
    names = [printable(name) for name in record]
    width = max(map(cell_len, names), default=0)
    for name, value in zip(names, record.values(), strict=True):
        if isinstance(value, dict) and value:
            print(f"{indent}{name}")
            print_record(value, f"{indent}  ")
        else:
            print(f"{indent}{_padded(name, width)}  {_field(name, value)}")


def print_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] = ()) -> None:
    """Aligned, and never cut or wrapped. A column such as `gaps.count` reaches into a record."""
    rows = list(rows)
    if not rows:
        tell("There are none.")
        return
    printed = []
    for column in columns or rows[0]:
        values = [_reach(row, column) for row in rows]
        cells = [printable(column), *(_field(column, value) for value in values)]
        width, is_number = max(map(cell_len, cells)), any(type(value) in (int, float) for value in values)
        printed.append([_padded(cell, width, left=is_number) for cell in cells])
    header, *lines = ("  ".join(cells).rstrip() for cells in zip(*printed, strict=True))
    Console(markup=False, emoji=False, highlight=False, soft_wrap=True).print(header, style="bold")
    print("\n".join(lines))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. Only a terminal shows the bar, and only while it runs."""
    label = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    shown = sys.stderr.isatty()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, disable=not shown
    ) as bar:
        task = bar.add_task(printable(title), total=None)
        # Short of the end, so that the clock runs on while the service finishes.
        yield lambda share: bar.update(task, total=1, completed=min(share, 0.99))


def _field(name: str, value: Any) -> str:
    if name.endswith("_at") and isinstance(value, str) and value.endswith("Z"):
        return f"{text_of(value[:10])} {text_of(value[11:19])}Z"
    return text_of(value)


def _reach(row: Any, column: str) -> Any:
    for name in [column] if column in row else column.split("."):
        row = (row or {}).get(name)
    return row


def _padded(text: str, width: int, *, left: bool = False) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if left else text + padding
