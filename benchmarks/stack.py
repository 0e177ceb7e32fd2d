"""A real service on either database, filled with a simulated fleet, for the benchmarks that go through HTTP."""

import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import polars as pl
import psutil

from app.days import Calendar
from app.simulator import simulate
from tests.support.api import HEADERS, RemoteApi, ok
from tests.support.servers import Loadloom, Postgres, Redis

CALENDAR = Calendar("Europe/Madrid", 60, "ES")
START = date(2023, 1, 1)


def parser_for(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--databases", nargs="+", choices=["sqlite", "postgres"], default=["sqlite", "postgres"])
    return parser


@dataclass
class Stack:
    folder: Path
    settings: dict[str, Any]

    def part(self, name: str, *arguments: str, **settings: Any) -> Loadloom:
        return Loadloom(name, self.folder, *arguments, **self.settings | settings)

    @contextmanager
    def serving(self, calendar: Calendar = CALENDAR, **settings: Any) -> Iterator[RemoteApi]:
        with self.part("serve", **settings) as server, RemoteApi(server.url) as api:
            ok(api.put("/fleets/default", json=vars(calendar)))
            yield api


@contextmanager
def stack_on(database: str) -> Iterator[Stack]:
    """Postgres comes with Redis, and SQLite with the embedded broker. All else is as by default."""
    with ExitStack() as servers:
        settings = {"worker_threads": ""}
        if database == "postgres":
            settings["database_url"] = servers.enter_context(Postgres(durable=True)).new_database()
            settings["broker_url"] = servers.enter_context(Redis()).url
        yield Stack(Path(servers.enter_context(TemporaryDirectory())), settings)


def write_fleet(path: Path, users: int, days: int, prefix: str = "") -> list[str]:
    """As one long Parquet file. Returns the ids."""
    fleet, step = simulate(users, days, calendar=CALENDAR, start=START, prefix=prefix), max(1, 250_000 // days)
    with TemporaryDirectory() as folder:
        parts = [Path(folder) / f"{first}.parquet" for first in range(0, users, step)]
        for number, part in enumerate(parts):
            fleet[number * step : (number + 1) * step].frame().write_parquet(part)
        pl.scan_parquet(parts).sink_parquet(path)
    return list(fleet.ids)


def upload(api: RemoteApi, path: Path) -> None:
    with path.open("rb") as file:
        ok(api.post("/readings", content=file))


def timer(api: RemoteApi) -> Callable[[str], tuple[int, float]]:
    """GETs a path, for its status and milliseconds. A heavier client would add to both sides of a ratio."""
    connection = HTTPConnection(api.base_url.host, api.base_url.port, timeout=120)

    def get(path: str) -> tuple[int, float]:
        began = time.perf_counter()
        connection.request("GET", path, headers=HEADERS)
        reply = connection.getresponse()
        reply.read()
        return reply.status, (time.perf_counter() - began) * 1000

    return get


@contextmanager
def watching_memory() -> Iterator[list[dict[str, float]]]:
    """Five times a second: the resident GB of the API's processes and of the workers. Postgres is not counted."""
    samples: list[dict[str, float]] = []
    stop = Event()

    def watch() -> None:
        while not stop.wait(0.2):
            sample = {"api": 0.0, "workers": 0.0}
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if not process.name().startswith(("postgres", "redis")):
                        sample["workers" if "workers.main" in process.cmdline() else "api"] += (
                            process.memory_info().rss / 1e9
                        )
            samples.append(sample)

    (thread := Thread(target=watch)).start()
    try:
        yield samples
    finally:
        stop.set()
        thread.join()
