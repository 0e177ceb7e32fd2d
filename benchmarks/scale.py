"""Upload, train and export a simulated fleet with default settings, and then export it on 1 and on 2 workers."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets import print_table, timed
from benchmarks.stack import Stack, parser_for, stack_on, upload, watching_memory, write_fleet
from tests.support.api import RemoteApi

type Row = dict[str, float | str | None]


def export_seconds(api: RemoteApi, **request: object) -> float:
    with timed() as seconds:
        api.result(api.post("/exports", json=request), seconds=7200)
    return seconds.wall


def whole_path(stack: Stack, file: Path, settings: dict[str, int]) -> Row:
    with stack.serving() as api, watching_memory() as memory:
        with timed() as uploading:
            upload(api, file)
        with timed() as training:
            api.result(api.post("/fleets/default/train", json=settings), seconds=7200)
        row: Row = {"upload s": uploading.wall, "train s": training.wall, "export s": export_seconds(api)}
    stored = {"SQLite": "loadloom.db", "export": "store/jobs/**/*.parquet"}
    return row | {
        "peak GB": f"{max(sum(sample.values()) for sample in memory):.2f}",
        **{
            f"{name} MB": sum(p.stat().st_size for p in stack.folder.glob(pattern)) // 10**6 or None
            for name, pattern in stored.items()
        },
    }


def on_workers(stack: Stack) -> Row:
    seconds = {}
    for workers in (1, 2):
        with stack.serving(worker_concurrency=workers, worker_threads=1) as api:
            export_seconds(api, start="2023-01-01", end="2023-01-01")  # every worker loads the model
            seconds[workers] = export_seconds(api)
    return {"1 worker s": seconds[1], "2 workers s": seconds[2], "speed-up": f"{seconds[1] / seconds[2]:.2f}"}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--sizes", nargs="+", default=["683x365", "6830x365", "68300x35"], help="users by days")
    parser.add_argument("--workers-at", default="6830x365", help="the size at which to compare 1 and 2 workers")
    parser.add_argument("--steps", type=int, help="of training, in place of the default")
    options = parser.parse_args()
    for size in options.sizes:
        with TemporaryDirectory() as folder:
            write_fleet(file := Path(folder) / "fleet.parquet", *map(int, size.split("x")))
            for database in options.databases:
                with stack_on(database) as stack:
                    row = whole_path(stack, file, {"steps": options.steps})
                    print_table(
                        "Fleet",
                        {f"{database}, {size}": row | (on_workers(stack) if size == options.workers_at else {})},
                    )


if __name__ == "__main__":
    main()
