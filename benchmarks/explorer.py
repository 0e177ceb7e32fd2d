"""The four experiments of Marot et al. (ECML PKDD 2019) on France's national load, as medians over seeds.

python -m benchmarks.explorer LOAD.parquet TEMPERATURE.parquet LABELS.csv [--seeds 5] [--pictures docs/images]
"""

from argparse import ArgumentParser
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from shutil import copy
from tempfile import TemporaryDirectory

import numpy as np

from app.arrays import Bools
from app.days import Calendar, month_of, to_day, weekday_of
from app.explore.explanations import is_bridge
from app.explore.neighbours import neighbours_in
from app.explore.represent import represent
from app.explore.representation import Representation
from app.explore.scores import feature_scores
from app.explore.series import Facts, Series
from app.ingest.options import TableOptions
from app.ingest.side_files import read_labels, read_temperature
from benchmarks import explorer_pictures
from benchmarks.datasets import print_table, read_gap_set, timed

FRANCE = Calendar("Europe/Paris", 30, "FR")
KNOWN = ("weekday", "month", "temperature")
DAYS_OFF = ("weekday", "holiday", "label:non_working")
EXPERIMENTS = [(), *((name,) for name in KNOWN), KNOWN, DAYS_OFF]
WEATHER_EVENTS = {  # as the paper names them
    "2013-03-04": "snow",
    "2013-03-11": "snow",
    "2013-03-13": "snow",
    "2013-04-14": "a lone summer day",
    "2016-05-06": "wind from the Sahara",
    "2017-01-21": "cold snap",
    "2017-01-28": "cold snap",
}

type Runs = list[Representation]  # one for each seed


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("load", "temperature", "labels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--pictures", type=Path, help="a folder to draw the first seed's results in")
    options = parser.parse_args()
    series, facts = read_france(options.load, options.temperature, options.labels)

    runs: dict[tuple[str, ...], Runs] = {names: [] for names in EXPERIMENTS}
    times = []
    for names in EXPERIMENTS:
        for seed in range(options.seeds):
            with timed() as seconds:
                runs[names].append(represent(series, facts, names, seed, lambda share: None))
            times.append(seconds)

    report_scores(runs)
    report_holidays(runs[KNOWN], facts)
    report_weather(runs[DAYS_OFF], runs[KNOWN])
    wall, cpu = np.array([(each.wall, each.cpu) for each in times]).T
    print(f"One representation: {np.median(wall):.1f} s, {np.median(cpu):.1f} CPU s; the slowest {wall.max():.1f} s")
    if options.pictures:
        explorer_pictures.draw(options.pictures, facts, *(runs[names][0] for names in ((), KNOWN, DAYS_OFF)))


def read_france(load: Path, temperature: Path, labels: Path) -> tuple[Series, Facts]:
    readings = read_gap_set(load, FRANCE.timezone).truth
    with TemporaryDirectory() as scratch:  # the readers need a folder that they may write in
        days, celsius = read_temperature(Path(copy(temperature, scratch)), FRANCE, TableOptions())
        labelled = {name: np.array(each) for name, each in read_labels(Path(copy(labels, scratch))).items()}
    series = Series(readings.dates.days, readings.kwh[0].astype(float), np.ones(len(readings.dates.days)))
    return series, Facts(FRANCE, celsius[np.searchsorted(days, series.days)], labelled)


def report_scores(runs: dict[tuple[str, ...], Runs]) -> None:
    scores = {names: [feature_scores(run, FRANCE, {}) for run in each] for names, each in runs.items()}
    first = scores[()][0]
    rows: dict = {kind: {name: f"{vars(first[name])[kind]:.2f}" for name in first} for kind in ("random", "pca")}
    for names, seeds in scores.items():
        rows[", ".join(names) or "none"] = {name: spread((seed[name].score for seed in seeds), 2) for name in first}
    print_table("Conditions", rows)


def report_holidays(runs: Runs, facts: Facts) -> None:
    days = runs[0].days
    holiday, working = FRANCE.is_holiday(days), weekday_of(days) < 5
    christmas = (month_of(days + 8) == 0) & (month_of(days - 2) == 11)
    others = {
        "Bridge days": is_bridge(days, FRANCE),
        "Working days from 24 December to 2 January": christmas & working,
        "Days labelled non_working": np.isin(days, facts.labels["non_working"]),
        "All working days": working,
    }

    def beside_holidays(run: Representation, among: Bools) -> float:
        return float((holiday & working)[neighbours_in(run.z, 20).rows].any(1)[among].mean())

    rows: dict = {
        name: {
            "Days": int((among & ~holiday).sum()),
            "With a holiday among their 20 neighbours": spread((beside_holidays(r, among & ~holiday) for r in runs), 2),
        }
        for name, among in others.items()
    }
    print_table("Conditioned on all three", rows)


def report_weather(runs: Runs, with_weather: Runs) -> None:
    def ranks(when: str, seeds: Runs) -> str:
        return spread(run.rank[run.row_of(to_day(date.fromisoformat(when)))] for run in seeds)

    rows: dict = {
        f"{when}, {what}": {
            "Rank": ranks(when, runs),
            "Rank, conditioned on all three": ranks(when, with_weather),
        }
        for when, what in WEATHER_EVENTS.items()
    }
    print_table(f"Of {len(runs[0].days):,} days", rows)
    august = month_of(runs[0].days) == 7
    print(f"August days among the first 100: {spread((august & (run.rank <= 100)).sum() for run in runs)}")


def spread(values: Iterable[float], decimals: int = 0) -> str:
    median, least, most = np.quantile(list(values), [0.5, 0, 1])
    return f"{median:.{decimals}f} ({least:.{decimals}f} to {most:.{decimals}f})"


if __name__ == "__main__":
    main()
