"""`context`'s fills for users whose history is very short, or lacks the same slots every day."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from app.arrays import Bools
from app.evaluation.backtest import Backtest
from app.evaluation.gaps import Kind
from app.evaluation.histories import histories_of
from app.evaluation.metrics import Errors, scale_of
from app.model.interface import Model, Readings
from benchmarks.accuracy import summary
from benchmarks.datasets import parser_for, print_table, read_gap_set, train

FIGURES = ("CRPS", "90% covers", "energy bias")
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


def errors_of(model: Model, whole: Backtest, kept: Bools, tested: Bools) -> Errors:
    """In units of each user's scale over their whole history."""
    kwh, parts = whole.truth.kwh, []
    for turn in range(TURNS):
        lost = ~kept & (np.arange(len(kwh)) % TURNS == turn)[:, None, None] & np.isfinite(kwh)
        thinned = Readings(np.where(lost & ~tested, np.nan, kwh), whole.truth.dates)
        case = Backtest(thinned, whole.keys, (lost & tested) * Kind.hours)
        fills = case.fills(model, histories_of(case.visible, case.keys, model))
        user, day, _ = cells = np.nonzero(case.tested)
        parts.append(vars(Errors.of(user, day, case.kinds[cells], scale_of(kwh)[user], kwh[cells], *fills)).values())
    return Errors(*map(np.concatenate, zip(*parts, strict=True)))


def run(options: Namespace) -> None:
    whole = read_gap_set(options.path, options.timezone, options.holidays)
    model, _ = train("context", whole.visible, options)
    rows = {name: summary(errors_of(model, whole, *masks)) for name, *masks in patterns(*whole.kinds.shape)}
    print_table("History", {name: {figure: row[figure] for figure in FIGURES} for name, row in rows.items()})


if __name__ == "__main__":
    run(parser_for(__doc__).parse_args())
