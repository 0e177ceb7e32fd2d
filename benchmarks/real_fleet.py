"""A gap set through the service: a month's latency, and the days a second at which each interface fills its gaps."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import polars as pl
import torch
from joblib import cpu_count

from app.cli.supervisor import MOST_THREADS_A_JOB
from benchmarks import latency
from benchmarks.accuracy import by_chronos
from benchmarks.datasets import calendar_of, print_table, read_gap_set, timed
from benchmarks.stack import parser_for, stack_on, upload
from tests.support.api import RemoteApi, ok

REQUESTS, REPEATS = 1000, 3
JOB_THREADS = min(cpu_count(), MOST_THREADS_A_JOB)


def fill_seconds(api: RemoteApi, ids: list[str], days: dict[str, str]) -> dict[str, float]:
    """The median for each interface. Each gives the measured readings too, as Parquet with the default quantiles."""
    query = days | {"format": "parquet"}
    ways: dict[str, Callable[[], object]] = {
        "POST /exports": lambda: api.result(api.post("/exports", json=days | {"beyond_readings": True}), 3600),
        "POST /impute": lambda: ok(api.post("/impute", params=query, json={"user_ids": ids})),
        "GET /impute for each user": lambda: [ok(api.get(f"/impute/{user}", params=query)) for user in ids],
    }

    def once(way: Callable[[], object]) -> float:
        with timed() as seconds:
            way()
        return seconds.wall

    return {name: sorted(once(way) for _ in range(REPEATS))[REPEATS // 2] for name, way in ways.items()}


def chronos_paces(options: Namespace) -> dict[int, float]:
    """Days a second, on a request's one thread and on a job's."""
    gap_set, paces = read_gap_set(options.path, options.timezone), {}
    for threads in {1, JOB_THREADS}:
        torch.set_num_threads(threads)
        paces[threads] = by_chronos(gap_set, options.chronos)[1]["days a second"]
    return paces


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("path", type=Path, help="Parquet of user_id, timestamp, kwh and gap")
    parser.add_argument("timezone")
    parser.add_argument("--chronos", type=int, metavar="GAPS", help="time it on this many gaps")
    options = parser.parse_args()
    rows = pl.read_parquet(options.path)
    rows = rows.with_columns(day=pl.col("timestamp").dt.convert_time_zone(options.timezone).dt.date())
    ids, (first, last) = rows["user_id"].unique().sort().to_list(), rows["day"].sort()[[0, -1]]
    gap_days = rows.drop_nulls("gap").n_unique(["user_id", "day"])
    peer = chronos_paces(options) if options.chronos else {}

    months, paces = {}, {f"Chronos-2, threads: {threads}": {"days a second": pace} for threads, pace in peer.items()}
    for database in options.databases:
        with stack_on(database) as stack, stack.serving(calendar_of(rows, options.timezone)) as api:
            rows.filter(pl.col("gap").is_null()).drop("gap", "day").write_parquet(file := stack.folder / "rows.parquet")
            upload(api, file)
            latency.train_briefly(api)
            months[database] = latency.measure(api, ids, first, (last - first).days + 1, REQUESTS)
            for name, seconds in fill_seconds(api, ids, {"start": str(first), "end": str(last)}).items():
                pace, threads = gap_days / seconds, JOB_THREADS if name == "POST /exports" else 1
                ratio = pace / peer[threads] if peer else None
                paces[f"{name}, {database}"] = {"seconds": seconds, "days a second": pace, "times as fast": ratio}
    print_table("A month", months)
    print_table(f"{gap_days:,} days with a gap", paces)


if __name__ == "__main__":
    main()
