"""Puts records in order: one for each series and instant, with autumn's repeated hour told apart.

A *series* is one register of one user.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from app.arrays import Bools, Ints
from app.days import Quality
from app.errors import InvalidInput
from app.ingest.collector import Convention
from app.ingest.records import Records, order_of

type Where = Callable[[int], str]  # names a record's row


@dataclass(frozen=True)
class Series:
    """Records by series and time."""

    records: Records
    number: Ints  # [N] of each record's series, ascending

    def __len__(self) -> int:
        return len(self.records)

    def only(self, keep: Bools) -> Self:
        return self if keep.all() else type(self)(self.records.only(keep), self.number[keep])

    def shifted(self, seconds: Ints) -> Self:
        return replace(self, records=replace(self.records, stamp=self.records.stamp + seconds))

    @cached_property
    def firsts(self) -> Ints:
        """[S] the place of each series' first record."""
        return np.flatnonzero(np.append(True, self.number[1:] != self.number[:-1])[: len(self)])

    @cached_property
    def gaps(self) -> Ints:
        """[N] seconds since the record before, and 0 for a series' first."""
        gaps = np.empty(len(self), np.int64)
        np.subtract(self.records.stamp[1:], self.records.stamp[:-1], out=gaps[1:])
        gaps[self.firsts] = 0
        return gaps

    def closer_than(self, seconds: Ints | int) -> Bools:
        """[N] of the records that follow another of their series by less."""
        close = self.gaps < seconds
        close[self.firsts] = False
        return close


def in_order(records: Records, number: Ints) -> Series:
    stamp, later_series = records.stamp, number[1:] > number[:-1]
    if ((number[1:] >= number[:-1]) & (later_series | (stamp[1:] >= stamp[:-1]))).all():
        return Series(records, number)
    key = np.multiply(number, np.ptp(stamp) + 1, dtype=np.int64)
    key += stamp  # in place, since fresh memory costs more than the sums
    key -= stamp.min()
    order = order_of(key)
    return Series(records.reordered(order), number.take(order))


def without_repeats(series: Series, refusal: Callable[[Records], str]) -> Series:
    """Of several records for one instant the best stays. Those that are as good must agree with it."""
    repeats = series.closer_than(1)
    if not repeats.any():
        return series
    among = np.flatnonzero(repeats | np.append(repeats[1:], False))
    group, rivals = np.cumsum(~repeats[among]) - 1, series.records.take(among)
    ranked = among[np.lexsort((rivals.row, -rivals.quality.astype(int), group))]
    rivals = series.records.take(ranked)
    best = rivals.take(np.flatnonzero(~repeats[among])[group])
    if (clash := rivals.clash_with(best)).any():
        raise InvalidInput(refusal(Records.concatenate([each.take([clash.argmax()]) for each in (best, rivals)])))
    places = np.arange(len(series))
    places[among] = ranked
    return Series(series.records.take(places[~repeats]), series.number[~repeats])


def resolve_repeated_hour(records: Records, number: Ints, convention: Convention, where: Where) -> tuple[Series, bool]:
    """The records in order, and whether some stamp of the repeated hour came only once."""
    if not (twofold := records.again != 0).any():
        return in_order(records, number), False
    around = _around_changes(records, number, twofold)
    hour = _directed(around).filter(pl.col("again") != 0)
    stamp = ("series", "stamp")
    hour = hour.with_columns(repeated=pl.len().over(stamp) > pl.col("copies"))
    lone = hour.select(
        (~pl.col("repeated").any().over("series", "change") & pl.col("value").is_not_null()).any()
    ).item()

    if convention.split_repeated_hour:
        return _split(records, number, hour, convention.at_end), False
    differing = pl.col("value").n_unique().over(stamp) > 1
    if len(unsettled := hour.filter(~pl.col("ordered") & differing).sort(*stamp, "row")):
        first, second = map(where, unsettled["row"][:2])
        raise InvalidInput(
            f"Rows {first} and {second} are in the hour that autumn repeats, and the rows are not in order of time. "
            "Sort them, add UTC offsets, or set `repeated_hour=split` to store their mean as estimates."
        )
    new_value = pl.col("value").ne_missing(pl.col("value").first().over(stamp))
    second_copy = pl.when(differing).then(new_value).otherwise(pl.int_range(pl.len()).over(stamp) > 0)
    steps_back = pl.col("stamp").diff() < (pl.col("copies") == 1)  # standing still counts too, unless rows are doubled
    hour = hour.with_columns(after_step_back=steps_back.fill_null(False).cum_max().over("series", "change"))
    lone_is_later = pl.col("after_step_back").first().over(stamp) | (pl.col("again") < 0)
    later = hour.filter(pl.when("repeated").then(second_copy).otherwise(lone_is_later))
    records.stamp[:] += np.minimum(records.again, 0)
    records.stamp[later["index"].to_numpy()] += np.abs(later["again"].to_numpy())
    return in_order(records, number), lone


def _around_changes(records: Records, number: Ints, twofold: Bools) -> pl.DataFrame:
    """The records from an hour before each clock change to twelve after, as the file has them."""
    earliest = records.stamp + np.minimum(records.again, 0)
    distinct = np.unique(earliest[twofold])
    begins = distinct[np.append(True, np.diff(distinct) > 86_400)] - 3600
    change = np.searchsorted(begins, earliest, "right") - 1
    index = np.flatnonzero((change >= 0) & (earliest < begins[change] + 14 * 3600) | twofold)
    columns = {name: getattr(records, name)[index] for name in ("stamp", "value", "row", "again")}
    frame = pl.DataFrame(columns | {"index": index, "series": number[index], "change": change[index]}, nan_to_null=True)
    return frame.sort("series", "change", "row", "index")


def _directed(around: pl.DataFrame) -> pl.DataFrame:
    """Oldest first, with whether each series' rows are `ordered`, and how many `copies` of a row are usual in it."""
    group, plain = ("series", "change"), pl.col("again") == 0
    moment = pl.when(plain).then("stamp").otherwise(pl.col("stamp").filter(~plain).min().over(group))
    firsts = around.with_columns(moment=moment, copies=pl.when(plain).then(pl.len().over("series", "stamp")))
    firsts = firsts.unique(["series", "stamp", "value"], keep="first", maintain_order=True)
    steps = pl.col("moment").diff()
    directions = firsts.group_by(group).agg(
        ordered=(steps >= 0).all() | (steps <= 0).all(),
        direction=pl.when(pl.col("stamp").first() > pl.col("stamp").last()).then(-1).otherwise(1),
        copies=pl.col("copies").min().fill_null(1),
    )
    placed = around.with_row_index("place").join(directions, on=group)
    return placed.sort(*group, pl.col("place").cast(pl.Int64) * pl.col("direction"))


def _split(records: Records, number: Ints, hour: pl.DataFrame, at_end: bool) -> Series:
    """Both hours get half of what the file gives for the two together."""
    hour = hour.drop_nulls("value").filter(pl.col("repeated") | (not at_end))
    half = pl.col("value").mean().over("series", "stamp") / pl.when("repeated").then(1).otherwise(2)
    index = hour["index"].to_numpy()
    records.value[index] = hour.select(half).to_series().to_numpy()
    records.quality[index] = Quality.ESTIMATED
    other = records.take(index)
    other.stamp[:] += other.again
    return in_order(Records.concatenate([records, other]), np.append(number, number[index]))
