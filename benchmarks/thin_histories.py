"""`context`'s fills for users whose history is very short, or lacks the same slots every day."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from app.arrays import Bools
from app.evaluation.backtest import Backtest
from app.evaluation.gaps import Kind
from app.evaluation.histories import histories_of, in_batches
from app.evaluation.metrics import Errors, scale_of
from app.model.interface import Histories, Model, Readings
from benchmarks.accuracy import PATHS
from benchmarks.datasets import parser_for, print_table, read_gap_set, train

TESTED_DAYS = 10
TURNS = 4  # users are thinned a quarter at a time, so that the rest still make a fleet


def patterns(users: int, days: int, slots: int) -> Iterator[tuple[str, Bools, Bools]]:
    """Each one's name, the slots that it keeps, and the days to test. Both broadcast to [U, D, T]."""
    random = np.random.default_rng(0)
    day = np.arange(days)[:, None] - random.integers(days - TESTED_DAYS - 7, size=(users, 1, 1))
    slot = (np.arange(slots) - random.integers(slots, size=(users, 1, 1))) % slots
    tested = (day >= 7) & (day < 7 + TESTED_DAYS)
    for count in 1, 3, 7:
        yield f"days of history: {count}", (day >= 7 - count) & (day < 7), tested
    yield "every other slot never read", slot % 2 == 0, tested
    for hours in 2, 6, 12:
        yield f"the same {hours} hours never read", slot >= hours * slots // 24, tested
    yield "half the readings lost at random", random.random((users, days, slots)) < 0.5, tested


def cases(whole: Backtest, kept: Bools, tested: Bools) -> Iterator[Backtest]:
    kwh = whole.truth.kwh
    for turn in range(TURNS):
        lost = ~kept & (np.arange(len(kwh)) % TURNS == turn)[:, None, None] & np.isfinite(kwh)
        thinned = Readings(np.where(lost & ~tested, np.nan, kwh), whole.truth.dates)
        yield Backtest(thinned, whole.keys, (lost & tested) * Kind.hours)


def totals_covered(model: Model, case: Backtest, histories: Histories) -> Bools:
    """For each tested user, whether the paths' 90% interval holds the total of all their gaps."""
    paths = np.hstack([model.sample(*batch, PATHS, 0) for batch in in_batches(histories, case.wanted)])
    by_day = np.where(case.tested[case.wanted], np.vstack([case.truth.kwh[case.wanted][None], paths]), 0).sum(2)
    totals = np.add.reduceat(by_day, np.unique(case.wanted.user, return_index=True)[1], axis=1)
    low, high = np.quantile(totals[1:], [0.05, 0.95], axis=0)
    return (low <= totals[0]) & (totals[0] <= high)


def figures(model: Model, whole: Backtest, kept: Bools, tested: Bools) -> dict[str, float | str | None]:
    """Errors are in units of each user's scale over their whole history."""
    kwh, parts, covered = whole.truth.kwh, [], []
    for case in cases(whole, kept, tested):
        histories, cells = histories_of(case.visible, case.keys, model), np.nonzero(case.tested)
        about = cells[0], cells[1], case.kinds[cells], scale_of(kwh)[cells[0]], kwh[cells]
        parts.append(vars(Errors.of(*about, *case.fills(model, histories))).values())
        covered.extend(totals_covered(model, case, histories))
    table = Errors(*map(np.concatenate, zip(*parts, strict=True))).table()
    return {name: table[name] for name in ("crps", "coverage_90", "energy_bias")} | {"totals covered": np.mean(covered)}


def run(options: Namespace) -> None:
    whole = read_gap_set(options.path, options.timezone, options.holidays)
    model, _ = train("context", whole.visible, options)
    print_table("History", {name: figures(model, whole, *masks) for name, *masks in patterns(*whole.kinds.shape)})


if __name__ == "__main__":
    run(parser_for(__doc__).parse_args())
