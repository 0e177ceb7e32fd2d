"""Many clients asking for months while the fleet retrains and takes an upload, and then 1 API process beside 2."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np

from benchmarks.datasets import print_table
from benchmarks.stack import START, parser_for, stack_on, timer, upload, watching_memory, write_fleet
from tests.support.api import RemoteApi, ok

USERS, DAYS = 300, 365


def crowd(api: RemoteApi, ids: list[str], clients: int, seconds: float) -> dict[str, float | str | None]:
    """Each client sends its next request as soon as it has an answer."""
    end = time.monotonic() + seconds

    def client(number: int) -> list[tuple[int, float]]:
        get, rng, answers = timer(api), np.random.default_rng(number), []
        while time.monotonic() < end:
            start = START + timedelta(int(rng.integers(DAYS - 30)))
            answers.append(get(f"/impute/{ids[rng.integers(len(ids))]}?start={start}&end={start + timedelta(29)}"))
        return answers

    with ThreadPoolExecutor(clients) as pool:
        statuses, ms = zip(*(*answers for answers in pool.map(client, range(clients))), strict=True)
    return {
        "requests a second": len(ms) / seconds,
        "errors": str(dict(Counter(status for status in statuses if status != 200)) or 0),
        "p50 ms": np.percentile(ms, 50),
        "p99 ms": np.percentile(ms, 99),
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=300)
    options, rows = parser.parse_args(), {}
    for database in options.databases:
        with stack_on(database) as stack:
            with stack.serving(worker_threads=1) as api:
                ids = write_fleet(file := stack.folder / "fleet.parquet", USERS, DAYS)
                upload(api, file)
                api.train(steps=50)
                write_fleet(file, USERS, DAYS, prefix="later-")
                crowd(api, ids, options.clients, 3)
                job = ok(api.post("/fleets/default/train"))
                with watching_memory() as memory, ThreadPoolExecutor() as pool:
                    clients = pool.submit(crowd, api, ids, options.clients, options.seconds)
                    time.sleep(options.seconds / 10)
                    upload(api, file)
                    row = clients.result()
                fifths = np.array_split([sample["api"] for sample in memory], 5)
                row["API GB, by fifth"] = " ".join(f"{np.median(fifth):.2f}" for fifth in fifths)
                job = ok(api.get(f"/jobs/{job['id']}"))
                rows[f"{database}, retraining and upload"] = row | {
                    "training": f"{job['state']}, {job['progress']:.0%}"
                }
            for processes in (1, 2):
                with stack.part("api", "--workers", str(processes)) as server, RemoteApi(server.url) as api:
                    for seconds in (5, 5, 15):  # the first two start every process and load its model
                        rows[f"{database}, --workers {processes}"] = crowd(api, ids, options.clients, seconds)
    print_table(f"{options.clients} clients", rows)


if __name__ == "__main__":
    main()
