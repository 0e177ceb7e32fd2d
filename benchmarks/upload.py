"""Times POST /readings on a large CSV, beside polars reading that file and parsing its stamps.

    python -m benchmarks.upload                                 10 million rows
    python -m benchmarks.upload --rows 29e6 --order shuffled    1 GB, for the API's peak memory
    python -m benchmarks.upload --days 30 --stamps local        more users, and stamps without an offset

It starts a real service on loopback, lets its start-up end, and keeps asking it for the fleets while the upload runs.
Linux only.
"""

import argparse
import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from tests.support.api import RemoteApi, ok
from tests.support.servers import Loadloom, Postgres, wait_for

TIMEZONE = "Europe/Madrid"
STAMPS = {"utc": ("UTC", "%Y-%m-%dT%H:%M:%SZ"), "local": (TIMEZONE, "%Y-%m-%d %H:%M:%S")}


def write_csv(path: Path, rows: int, order: str, days: int, stamped: str) -> None:
    """So many days of half hours for as many users as it takes."""
    random, intervals, (zone, form) = np.random.default_rng(0), days * 48, STAMPS[stamped]
    users = pl.Series("user_id", [f"u{number:06}" for number in range(-(-rows // intervals))])
    first_start = datetime(2023, 1, 1, tzinfo=UTC)
    stamps = pl.Series("timestamp", [first_start + timedelta(minutes=30 * n) for n in range(intervals)])
    stamps = stamps.dt.convert_time_zone(zone).dt.to_string(form)
    places = random.permutation(rows) if order == "shuffled" else np.arange(rows)
    with path.open("wb") as out:
        for first in range(0, rows, 1_000_000):
            place = places[first : first + 1_000_000]
            user, stamp = np.divmod(place, len(users))[::-1] if order == "time" else np.divmod(place, intervals)
            kwh = pl.Series("kwh", random.gamma(2, 0.15, len(place)).round(3))
            pl.DataFrame([users.gather(user), stamps.gather(stamp), kwh]).write_csv(out, include_header=first == 0)


def reference_seconds(path: Path, form: str) -> float:
    """At its best: told the types and the stamps' format, and the quicker of two runs."""

    def once() -> float:
        began = time.perf_counter()
        frame = pl.read_csv(path, schema={"user_id": pl.String, "timestamp": pl.String, "kwh": pl.Float64})
        frame.with_columns(pl.col("timestamp").str.to_datetime(form, time_zone="UTC"))
        return time.perf_counter() - began

    return min(once(), once())


def wait_until_idle(service: Loadloom) -> None:
    """The API is ready while its worker is still loading PyTorch, which takes a core for some seconds."""

    def cpu_seconds() -> float:
        return sum(process.cpu_times().user + process.cpu_times().system for process in service.family())

    def is_idle() -> bool:
        before = cpu_seconds()
        time.sleep(0.5)
        return cpu_seconds() - before < 0.03

    wait_for(is_idle)


def measure(rows: int, order: str, database: str, days: int = 365, stamps: str = "utc") -> dict[str, Any]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        write_csv(path := folder / "readings.csv", rows, order, days, stamps)
        reference = reference_seconds(path, STAMPS[stamps][1])
        settings = {}
        if database == "postgres":
            settings["database_url"] = stack.enter_context(Postgres(durable=True)).new_database()
        service = stack.enter_context(Loadloom("serve", folder / "data", **settings))
        wait_until_idle(service)
        api, body = stack.enter_context(RemoteApi(service.url)), stack.enter_context(path.open("rb"))
        os.sync()  # or the upload would share the disk with the file that was just made
        blocks = iter(lambda: body.read(1 << 20), b"")

        def upload() -> tuple[dict[str, Any], float]:
            began = time.perf_counter()
            report = ok(api.post("/readings", params={"timezone": TIMEZONE}, content=blocks))
            return report, time.perf_counter() - began

        running, waits = stack.enter_context(ThreadPoolExecutor(1)).submit(upload), []
        while not running.done():
            asked = time.perf_counter()
            ok(api.get("/fleets"))
            waits.append(time.perf_counter() - asked)
            time.sleep(0.25)
        report, seconds = running.result()
        if report["new"] != rows:
            raise SystemExit(f"{report['new']} of {rows} rows were stored")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0]
        return {
            "rows": rows,
            "order": order,
            "days": days,
            "stamps": stamps,
            "database": database,
            "file_mb": round(path.stat().st_size / 1e6),
            "upload_seconds": round(seconds, 2),
            "polars_seconds": round(reference, 2),
            "ratio": round(seconds / reference, 2),
            "peak_mb": round(int(peak) * 1024 / 1e6),
            "slowest_other_reply_seconds": round(max(waits), 3),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=float, default=10e6)
    parser.add_argument("--order", choices=["user", "time", "shuffled"], default="user")
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--days", type=int, default=365, help="for each user")
    parser.add_argument("--stamps", choices=list(STAMPS), default="utc")
    arguments = parser.parse_args()
    print(json.dumps(measure(**vars(arguments) | {"rows": int(arguments.rows)})))


if __name__ == "__main__":
    main()
