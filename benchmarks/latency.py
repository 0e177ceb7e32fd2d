"""GET /impute for a month beside GET /profiles for that month, in a small fleet and a large one."""

from datetime import date, timedelta

import numpy as np

from benchmarks.datasets import print_table
from benchmarks.stack import START, parser_for, stack_on, timer, upload, write_fleet
from tests.support.api import RemoteApi
from tests.support.servers import wait_for

ASKED_USERS, ASKED_DAYS, OTHERS_DAYS = 100, 365, 3
WARM_UP = 100
ROUTES = {"profiles": "/users/{}/profiles", "impute": "/impute/{}"}


def measure(api: RemoteApi, ids: list[str], first: date, days: int, requests: int) -> dict[str, float | str | None]:
    """One route after the other: taking turns would cool the quicker one's caches, and flatter the ratio."""
    get, times = timer(api), {name: [] for name in ROUTES}
    for name, route in reversed(ROUTES.items()):
        rng = np.random.default_rng(0)
        for _ in range(WARM_UP + requests):
            user, start = rng.choice(ids), first + timedelta(int(rng.integers(days - 30)))
            status, ms = get(f"{route.format(user)}?start={start}&end={start + timedelta(29)}")
            assert status == 200
            times[name].append(ms)
    row: dict[str, float | str | None] = {}
    for level in (50, 99):
        profiles, impute = (np.percentile(times[name][WARM_UP:], level) for name in ROUTES)
        row |= {f"profiles p{level} ms": f"{profiles:.1f}", f"impute p{level} ms": f"{impute:.1f}"}
        row[f"ratio p{level}"] = f"{impute / profiles:.1f}"
    return row


def train_briefly(api: RemoteApi) -> None:
    """The number of steps changes what a model answers, and not how long it takes to."""
    api.result(api.post("/fleets/default/train", json={"steps": 50, "activate": True}), seconds=3600)
    wait_for(lambda: "loadloom_drift_days{" in api.get("/metrics").text, 120)  # a new version's one chore


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--users", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--requests", type=int, default=1000)
    options, rows = parser.parse_args(), {}
    for database in options.databases:
        with stack_on(database) as stack, stack.serving() as api:
            ids = write_fleet(file := stack.folder / "fleet.parquet", ASKED_USERS, ASKED_DAYS)
            upload(api, file)
            present = ASKED_USERS
            for users in sorted(options.users):
                if users > present:
                    write_fleet(file, users - present, OTHERS_DAYS, prefix=f"{users}-")
                    upload(api, file)
                present = users
                train_briefly(api)
                rows[f"{database}, {users:,} users"] = measure(api, ids, START, ASKED_DAYS, options.requests)
    print_table("A month", rows)


if __name__ == "__main__":
    main()
