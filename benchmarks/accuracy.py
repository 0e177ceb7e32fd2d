"""Fill a gap set with the rules, the recipes and optionally Chronos-2: errors, speed, gap totals and fault finding."""

from argparse import Namespace
from typing import Any

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.evaluation.backtest import Backtest
from app.evaluation.baselines import RULES
from app.evaluation.gaps import Kind
from app.evaluation.histories import histories_of, in_batches
from app.evaluation.metrics import LEVELS, Errors, crps
from app.evaluation.samples import some_of
from app.model.interface import Histories, Imputer, Wanted
from app.model.recipes import recipe_named
from app.model.totals import Total, meet_totals
from benchmarks import faults
from benchmarks.datasets import Seconds, parser_for, print_table, read_gap_set, timed, train
lazy from benchmarks.chronos_peer import Chronos

PATHS, GAPS_OF_EACH_KIND = 200, 300


def gaps_in(hidden: Bools) -> Ints:
    """[G, 3]: the user, start and stop of each run, in slots from the first day."""
    user, edge = np.nonzero(np.diff(hidden.reshape(len(hidden), -1), prepend=False, append=False))
    return np.column_stack([user[::2], edge[::2], edge[1::2]])


def cells_of(gaps: Ints, shape: tuple[int, ...]) -> Bools:
    cells = np.zeros(shape, bool)
    for user, start, stop in gaps:
        cells[user].ravel()[start:stop] = True
    return cells


def summary(errors: Errors) -> dict[str, Any]:
    table = errors.table()
    figures = {"CRPS": "crps", "MAE": "mae", "90% covers": "coverage_90", "energy bias": "energy_bias"}
    return {name: table[figure] for name, figure in figures.items()} | by_kind(errors, "crps")


def by_kind(errors: Errors, figure: str) -> dict[str, Any]:
    return {kind: row[figure] for kind, row in errors.table()["by_kind"].items()}


def pace(days: int, seconds: Seconds) -> dict[str, float]:
    return {"days a second": days / seconds.wall, "days a CPU second": days / seconds.cpu}


def gap_totals(gap_set: Backtest, imputer: Imputer, histories: Histories) -> dict[str, float]:
    """For each kind, how often the sample paths' 90% interval holds a gap's total, and the CRPS of its mean reading."""
    figures = {}
    for kind in Kind.hours, Kind.day, Kind.week:
        gaps = gaps_in(gap_set.tested & (gap_set.kinds == kind))
        if not len(gaps := gaps[some_of(len(gaps), GAPS_OF_EACH_KIND)]):
            continue
        cells = cells_of(gaps, gap_set.kinds.shape)
        wanted = Wanted(*np.nonzero(cells.any(2)))
        paths = np.hstack([imputer.sample(*batch, PATHS, 0) for batch in in_batches(histories, wanted)])
        lengths = gaps[:, 2] - gaps[:, 1]
        rows = np.vstack([gap_set.truth.kwh[cells], paths[:, cells[wanted]]])
        totals = np.add.reduceat(rows, lengths.cumsum() - lengths, axis=1) / (lengths * gap_set.scale[gaps[:, 0]])
        truth, quantiles = totals[0], np.quantile(totals[1:], LEVELS, axis=0)
        figures[f"{kind.name}, 90% covers"] = np.mean((quantiles[0] - 1e-6 <= truth) & (truth <= quantiles[-1] + 1e-6))
        figures[f"{kind.name}, CRPS"] = crps(truth, quantiles).mean()
        if kind == Kind.day:
            figures |= given_totals(gap_set, cells, rows[1:], lengths)
    return figures


def given_totals(gap_set: Backtest, cells: Bools, paths: Floats, lengths: Ints) -> dict[str, float]:
    """What knowing each gap's total from the register does for its readings."""
    truth, stops = gap_set.truth.kwh[cells].astype(np.float64), lengths.cumsum()
    totals = [
        Total("", start, stop, truth[start:stop].sum()) for start, stop in zip(stops - lengths, stops, strict=True)
    ]
    met, mean = meet_totals(paths, paths.mean(0), totals, exports=bool((gap_set.truth.kwh < 0).any()))
    before, after = (gap_set.measure(cells, mean, np.quantile(own, LEVELS, axis=0)).table() for own in (paths, met))
    return {
        "day's readings, CRPS": before["crps"],
        "given its total": after["crps"],
        "90% covers": after["coverage_90"],
    }


def by_chronos(gap_set: Backtest, count: int) -> tuple[Bools, dict[str, Any]]:
    """The cells of so many gaps, or with 0 of all, and its errors and speed on them."""
    gaps, chronos = gaps_in(gap_set.tested), Chronos()
    gaps = gaps[some_of(len(gaps), count or len(gaps))]
    cells = cells_of(gaps, gap_set.kinds.shape)
    with timed() as seconds:
        quantiles = chronos.fill(gap_set.visible.kwh, gaps)
    errors = summary(gap_set.measure(cells, quantiles.mean(0), quantiles))
    return cells, errors | pace(int(cells.any(2).sum()), seconds)


def beside_chronos(gap_set: Backtest, count: int, errors: dict[str, Errors], paces: dict[str, Any]) -> None:
    cells, own = by_chronos(gap_set, count)
    rows, sampled = {"Chronos-2": own}, cells[gap_set.tested]
    for name, method in errors.items():
        if len(method.user) == len(sampled):
            speed = paces[name]["days a second"] / own["days a second"]
            rows[name] = summary(method[sampled]) | paces[name] | {"times as fast": speed}
    print_table(f"On {len(gaps_in(cells))} gaps", rows)


def run(options: Namespace) -> None:
    whole = read_gap_set(options.path, options.timezone, options.holidays)
    errors, paces, totals, findings = {}, {}, {}, {}
    for name in [*RULES, *options.recipes]:
        gap_set, model, training = whole, None, {}
        if name not in RULES:
            gap_set = whole.of_users(accepted := recipe_named(name).accepts(whole.truth.kwh))
            model, seconds = train(name, gap_set.visible, options)
            training = {"users": int(accepted.sum()), "training s": seconds.wall, "training CPU s": seconds.cpu}
        imputer, days = model or RULES[name], len(gap_set.wanted.day)
        with timed() as embedding:  # which the service does once, in the training job
            histories = histories_of(gap_set.visible, gap_set.keys, model)
        imputer.fill(histories, Wanted(*(part[:1] for part in gap_set.wanted)), LEVELS, 0)  # loads the kernels
        with timed() as seconds:
            fills = gap_set.fills(imputer, histories)
        errors[name] = gap_set.measure(gap_set.tested, *fills)
        paces[name] = pace(days, seconds) | {"with embedding": days / (seconds.wall + embedding.wall)} | training
        if "totals" in options.also and (model or name == "like_days"):
            totals[name] = gap_totals(gap_set, imputer, histories)
        if "faults" in options.also and (model or name == "like_days"):
            findings |= faults.found_by(name, model, gap_set, histories)

    print_table("Errors, and CRPS by kind", {name: summary(method) for name, method in errors.items()})
    for title, figure in ("Energy bias", "energy_bias"), ("90% covers", "coverage_90"):
        print_table(title, {name: by_kind(errors[name], figure) for name in ["like_days", *options.recipes]})
    for title, rows in ("Speed", paces), ("Gap totals", totals), ("AUC of faults", findings):
        if rows:
            print_table(title, rows)
    if options.chronos is not None:
        beside_chronos(whole, options.chronos, errors, paces)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--also", nargs="*", choices=["totals", "faults"], default=["totals", "faults"])
    parser.add_argument("--chronos", type=int, metavar="GAPS", help="run it on this many gaps, or with 0 on all")
    run(parser.parse_args())
