"""What `make bench` runs: every row of the first table in docs/performance.md, each beside its reference."""

import subprocess
import sys
from argparse import ArgumentParser


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--gap-set", nargs=2, metavar=("PATH", "ZONE"), help="adds the rows on real homes")
    options = parser.parse_args()
    runs = [
        ["latency"],
        *(["upload", "--rows", rows, "--database", name] for rows in ("1e5", "1e7") for name in ("sqlite", "postgres")),
        *(["upload", "--order", "time", "--database", name] for name in ("sqlite", "postgres")),
        *(["paper_speed", "--users", users] for users in ("16", "64")),
        *(["generation_speed", "--users", users] for users in ("10", "100")),
    ]
    if options.gap_set:
        runs.append(["accuracy", *options.gap_set, "--recipes", "context", "--also", "--chronos", "100"])
        runs.append(["real_fleet", *options.gap_set, "--chronos", "100"])
    for name, *arguments in runs:
        print(f"\n$ python -m benchmarks.{name}", *arguments, flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
    if not options.gap_set:
        print('\nFor the rows beside Chronos-2, install chronos-forecasting and run make bench GAP_SET="PATH ZONE".')


if __name__ == "__main__":
    main()
