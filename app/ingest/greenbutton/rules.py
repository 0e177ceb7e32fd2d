"""How the MeterReadings of one Green Button UsagePoint make up its readings: as repeats, as parts, or not at all."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

from app.arrays import Bools
from app.days import Quality
from app.errors import InvalidInput
from app.ingest.channels import Channel
from app.ingest.collector import Collector
from app.ingest.market_rules import MarketRules
from app.ingest.records import Records
from app.ingest.spelling import key

# The codes for one conductor, alone or to neutral. Any other stands for the whole service.
_PHASE_CODES = {"A": (128, 129), "B": (64, 65), "C": (32, 33), "S1": (512, 513, 528), "S2": (256, 257, 272)}
_PHASES = {str(code): phase for phase, codes in _PHASE_CODES.items() for code in codes}


class GreenButtonRules(MarketRules):
    def __init__(self) -> None:
        self._meters: dict[int, dict[str, str]] = defaultdict(dict)  # by user and name, in words
        self._wholes: dict[int, int] = {}  # the channel that each phase or time of use is a part of
        # By the channel of one phase in one time of use:
        self._phases: dict[int, int] = {}
        self._times_of_use: dict[int, int] = {}
        self._stand_ins: dict[int, int] = {}  # the same with a phase's standing, for where its phase is not given

    def remember(self, user: int, name: str, described: str, facts: dict[str, str]) -> None:
        self._meters[user].setdefault(name, ", ".join(filter(None, (described, *_tags(facts)))))

    def number_channel(self, channel: Channel, facts: dict[str, str], into: Collector) -> int:
        """A phase or a time of use gets one of its own, unless `registers` has named its MeterReading."""
        whole = into.number_channel(channel)
        phase, tou = _tags(facts)
        if channel.register or not (phase or tou):
            return whole

        def number(part: Channel) -> int:
            self._wholes[numbered := into.number_channel(part)] = whole
            return numbered

        own = number(part := _part_of(channel, phase, tou))
        if phase and tou:
            self._phases[own] = number(by_phase := _part_of(channel, phase, ""))
            self._times_of_use[own] = number(_part_of(channel, "", tou))
            self._stand_ins[own] = number(replace(part, standing=by_phase.standing))
        return own

    def reconciled(self, records: Records, into: Collector) -> Records:
        """Parts that share an interval add up, unless their total is given. Where none do, each is the whole."""
        if not self._wholes:
            return records
        given = _frame_of(records).with_columns(part=records.channel)
        frame = _merged(_merged(given, self._phases), self._wholes)
        self._require_every_time_of_use(given, frame, into)
        part, phase = pl.col("part"), pl.col("part").replace(self._phases)
        has_phase = (part == phase).any().over("user", phase)
        channel = frame.select(pl.when(has_phase).then(part).otherwise(part.replace(self._stand_ins))).to_series()
        return replace(records, channel=channel.to_numpy(writable=True))

    def _require_every_time_of_use(self, given: pl.DataFrame, merged: pl.DataFrame, into: Collector) -> None:
        """Times of use outrank phases, so one that is given only by phase would be left out of their sum."""
        channels, held = list(into.channels), set(merged.select("user", "part").unique().iter_rows())
        by_tou = {(user, self._wholes[part]) for user, part in held if channels[part].tariff} - held
        for user, part in given.select("user", "part").unique(maintain_order=True).iter_rows():
            tou = self._times_of_use.get(part)
            if tou is not None and (user, self._wholes[part]) in by_tou and (user, tou) not in held:
                raise InvalidInput(
                    "Some times of use are given whole, and others only by phase. "
                    f"Their UsagePoint has {self._listed(user)}. Name those to add up with `registers`."
                )

    def narrowed(self, records: Records, chosen: Bools, into: Collector) -> Records:
        """Where only channels that are left out give a flow or a phase, the others must not pass for the whole."""
        flows = pl.Series([channel.flow.value for channel in into.channels], dtype=pl.Categorical)
        phases = pl.Series(records.channel).replace(self._phases)
        frame = _frame_of(records).with_columns(flow=flows[records.channel], phase=phases, chosen=chosen)
        frame = frame.with_row_index()
        start, end = pl.col("start"), pl.col("end")
        given = frame.filter(pl.col("chosen") | (pl.col("value").fill_nan(0) != 0))
        before = {"since": start.min(), "until": start.filter("chosen").min()}
        after = {"since": end.filter("chosen").max(), "until": end.max()}
        ends = [given.group_by("user", by).agg(**side).drop(by) for by in ("flow", "phase") for side in (before, after)]
        unread = pl.concat(ends).filter(pl.col("since") < pl.col("until"))
        if len(unread):
            into.note(
                "Some times are given only by channels that were left out, and are missing. "
                "Send those in an upload of their own, or name them with `registers`."
            )
        lost = frame.join(unread, on="user").filter(start.is_between("since", "until", "left"))["index"].to_numpy()
        records.value[lost], records.quality[lost] = np.nan, Quality.MISSING
        return records.only(chosen)

    def clash(self, pair: Records, into: Collector) -> str:
        first, second = map(into.where, sorted(pair.row.tolist()))
        clash = f"Lines {first} and {second} give two values for the same time"
        meters = self._meters[int(pair.user[0])]
        if len(meters) == 1:
            return f"{clash}, in one MeterReading. Remove the wrong one, or export the readings again."
        held = self._listed(int(pair.user[0]))
        return (
            f"{clash}. Their UsagePoint has {held}. If they are in different ones, name those to add up with "
            f"`registers`, such as `registers={next(iter(meters))}`. Otherwise remove the wrong one."
        )

    def _listed(self, user: int) -> str:
        return ", ".join(f"{name} ({described})" for name, described in list(self._meters[user].items())[:12])


def _merged(frame: pl.DataFrame, wholes: dict[int, int]) -> pl.DataFrame:
    """Each `part` becomes its whole, unless it shares an interval with another of that whole."""
    if not wholes:
        return frame
    part, family = pl.col("part"), ("user", "whole")
    frame = frame.with_columns(whole=part.replace(wholes))
    # Files that overlap may give one reading with a tag and without, which makes it no less the whole.
    repeat = (part == pl.col("whole")).any() & (pl.col("value").n_unique() == 1) & (pl.col("end").n_unique() == 1)
    stamps = frame.group_by(*family, "start").agg(shared=part.n_unique() > 1 + repeat)
    frame = frame.join(stamps.group_by(family).agg(pl.col("shared").any()), on=family, maintain_order="left")
    return frame.with_columns(part=pl.when("shared").then("part").otherwise("whole")).drop("whole", "shared")


def _frame_of(records: Records) -> pl.DataFrame:
    end = records.stamp + records.span.clip(1)
    return pl.DataFrame({"user": records.user, "start": records.stamp, "end": end, "value": records.value})


def _tags(facts: dict[str, str]) -> tuple[str, str]:
    """The phase and the time of use that a ReadingType names. Either may be empty."""
    phase, tou = _PHASES.get(facts.get("phase", "")), facts.get("tou", "0")
    return f"phase {phase}" if phase else "", f"tou {tou}" if tou != "0" else ""


def _part_of(whole: Channel, phase: str, tou: str) -> Channel:
    return replace(
        whole,
        name=", ".join(filter(None, (whole.name, phase, tou))),
        register=key(phase + tou),
        tariff=bool(tou) and not phase,
        standing=whole.standing + bool(tou) + 2 * bool(phase),
    )
