"""Real readings from a file, and models trained on them once for all the benchmarks."""

import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import polars as pl
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from app.arrays import Floats
from app.days import Calendar
from app.evaluation.backtest import Backtest
from app.evaluation.gaps import Kind, draw_gaps
from app.model.interface import Dates, Model, Readings
from app.model.recipes import recipe_named


@dataclass
class Seconds:
    wall: float = 0.0
    cpu: float = 0.0


@contextmanager
def timed() -> Iterator[Seconds]:
    seconds, wall, cpu = Seconds(), time.perf_counter(), time.process_time()
    yield seconds
    seconds.wall, seconds.cpu = time.perf_counter() - wall, time.process_time() - cpu


def parser_for(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("path", type=Path, help="Parquet of user_id, timestamp, kwh, and in a gap set also gap")
    parser.add_argument("timezone")
    parser.add_argument("--holidays", help="such as AU-NSW")
    parser.add_argument("--recipes", nargs="*", default=["context", "paper"])
    parser.add_argument("--settings", type=json.loads, default={}, help="JSON, in place of the recipes' defaults")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=Path, help="a folder to keep trained models in, and to take them from")
    return parser


def calendar_of(rows: pl.DataFrame, timezone: str, holidays: str | None = None) -> Calendar:
    return Calendar(timezone, int(np.diff(np.unique(rows["timestamp"].dt.epoch("s"))).min()) // 60, holidays)


def read_gap_set(path: Path, timezone: str, holidays: str | None = None) -> Backtest:
    """Rows whose `gap` names a kind are hidden. Without that column, none are."""
    rows = pl.read_parquet(path)
    calendar = calendar_of(rows, timezone, holidays)
    day, seconds = calendar.locate(rows["timestamp"].dt.epoch("s").to_numpy())
    days, user = np.arange(day.min(), day.max() + 1), rows["user_id"].rank("dense").to_numpy() - 1
    users = int(user.max()) + 1

    def on_clock(values: pl.Series) -> Floats:
        grid = np.full((users, len(days), calendar.width), np.nan, np.float32)
        grid[user, day - days[0], seconds // calendar.step] = values
        return np.stack([calendar.to_clock(days, own) for own in grid])

    names = rows.get_column("gap", default=pl.repeat(None, len(rows), eager=True)).cast(pl.String)
    kinds = on_clock(names.replace_strict({kind.name: kind.value for kind in Kind}, default=0))
    unknown = np.full((len(days), calendar.slots), np.nan, np.float32)
    dates = Dates(int(days[0]), calendar.is_holiday(days), unknown, np.zeros((len(days), 0), bool))
    keys = np.arange(users, dtype=np.uint64)
    return Backtest(Readings(on_clock(rows["kwh"]), dates), keys, np.nan_to_num(kinds).astype(np.uint8))


def fingerprint(readings: Readings) -> int:
    return crc32(np.ascontiguousarray(readings.kwh))


def train(recipe: str, readings: Readings, options: Namespace) -> tuple[Model, Seconds]:
    """As the service does, less the gaps that it would keep for its own backtest. A kept model has its first times."""
    kind = recipe_named(recipe)
    about = json.dumps([options.settings, options.seed, options.holidays, fingerprint(readings)])
    file = options.models and options.models / f"{options.path.stem}-{recipe}-{crc32(about.encode()):08x}.safetensors"
    if file and file.exists():
        with safe_open(file, "numpy") as kept:
            config, seconds = json.loads(kept.metadata()["about"])
        return kind.load(config, load_file(file)), Seconds(**seconds)

    keys = np.arange(len(readings.kwh), dtype=np.uint64)
    visible = Backtest(readings, keys, draw_gaps(readings, keys).kinds).visible
    with timed() as seconds:
        model, _ = kind.train(visible, kind.Settings(**options.settings), options.seed, lambda share: None)
    if file:
        config, tensors = model.save()
        file.parent.mkdir(parents=True, exist_ok=True)
        contiguous = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
        save_file(contiguous, file, {"about": json.dumps([config, vars(seconds)])})
    return model, seconds


def print_table(title: str, rows: dict[str, dict[str, float | str | None]]) -> None:
    """As Markdown, ready for the docs."""

    def cell(value: float | str | None) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        decimals = 0 if isinstance(value, int) or abs(value) >= 100 else 1 if abs(value) >= 2 else 4
        return f"{value:,.{decimals}f}"

    columns = list(dict.fromkeys(*row for row in rows.values()))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)
