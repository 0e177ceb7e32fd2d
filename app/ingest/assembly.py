"""From all that a file held to its user-days, which wait on disk until they are asked for."""

from collections.abc import Generator, Iterator
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import polars as pl

from app.days import RESOLUTIONS, Calendar, Profiles
from app.errors import InvalidInput
from app.ingest.ahead import ahead
from app.ingest.channels import gas_in_kwh
from app.ingest.collector import Collector
from app.ingest.findings import Findings, Tally
from app.ingest.intervals import Intervals, Tidier
from app.ingest.profiles import extent, to_profiles, to_readings
from app.ingest.records import distinct
from app.ingest.steps import spoken
from app.ingest.words import Flow


class Coarser(Exception):
    """A later user's readings do not fit the resolution so far, so every batch so far is void. Assemble again."""


class Contents:
    """Without a `resolution`, the calendar's is the finest that every reading fits into."""

    calendar: Calendar
    user_ids: list[str]  # indexed by the profiles' `user`; it grows as they are assembled
    findings: Findings  # once all are

    def __init__(self, collector: Collector, path: Path, timezone: str, resolution: int | None) -> None:
        self._from, self._path, self._timezone, self._resolution = collector, path, timezone, resolution
        self._finest = 0
        self._rest: Generator[Profiles] | None = None

    def assemble(self, but_last: int = 0) -> None:
        """From the start. About so many values are left to `profiles`, which may then raise what this does not."""
        self.close()
        tidier = Tidier(self._from, self._timezone, self._resolution)
        self._rest = self._assembled(tidier)
        try:
            with self._path.open("wb") as batches:
                for profiles in self._rest:
                    for array in vars(profiles).values():
                        np.save(batches, array)
                    if len(self._from.spill) - tidier.taken < but_last:
                        break
        except Coarser:
            self.assemble(but_last)

    def profiles(self) -> Iterator[Profiles]:
        """Each user-day is in exactly one batch."""
        with self._path.open("rb") as batches:
            while batches.tell() < self._path.stat().st_size:
                yield Profiles(*(np.load(batches) for _ in fields(Profiles)))
        yield from self._rest or ()

    def close(self) -> None:
        if self._rest:
            self._rest.close()

    def _assembled(self, tidier: Tidier) -> Generator[Profiles]:
        options, tally, self.user_ids = self._from.options, Tally(), []
        met, numbers = list(self._from.users), np.empty(len(self._from.users), np.int64)  # some have nothing to store
        with ahead(self._from.spill.parts()) as parts, ahead(filter(None, map(tidier.intervals, parts))) as tidied:
            for intervals in tidied:
                if options.user_id and (count := len(self.user_ids) + len(intervals.users)) > 1:
                    raise InvalidInput(f"`user_id` names one user, but the file holds {count} or more. Leave it out.")
                self._fit_calendar(intervals)
                numbers[intervals.users] = np.arange(len(intervals.users)) + len(self.user_ids)
                self.user_ids += [options.user_id or met[user] for user in intervals.users.tolist()]
                readings = to_readings(intervals, tidier.channels, self.calendar, net=options.flow == Flow.NET)
                tally.missing += extent(readings, self.calendar)
                for profiles in to_profiles(readings, self.calendar):
                    tally.count(profiles, self.calendar)
                    yield replace(profiles, user=numbers[profiles.user])
        if not self.user_ids:
            raise _nothing_to_store(tidier, options.flow)
        if not tally.readings and min(tidier.spans) < self.calendar.step:
            self._from.note(
                f"Nothing was stored: readings of {spoken(min(tidier.spans))} fill no interval of "
                f"{spoken(self.calendar.step)}. If they last longer, correct the column that gives their length."
            )
        _note_lookalikes(self.user_ids, self._from)
        if tidier.left_out.any() and not (options.user_id or options.registers) and len(met) > len(self.user_ids):
            _note_passed_over(sorted(set(met) - set(self.user_ids)), self._from)
        self.findings = _findings(self._from, tidier, tally, len(self.user_ids))

    def _fit_calendar(self, intervals: Intervals) -> None:
        before, self._finest = self._finest, self._resolution or _resolution_for(intervals, self._finest)
        if self.user_ids and self._finest != before:
            raise Coarser
        self.calendar = Calendar(self._timezone, self._finest)


def _resolution_for(intervals: Intervals, finest: int) -> int:
    spans = distinct(intervals.records.span)
    return next(minutes for minutes in RESOLUTIONS if minutes >= finest and not (minutes * 60 % spans).any())


def _note_lookalikes(user_ids: list[str], collector: Collector) -> None:
    ids = pl.Series(user_ids, dtype=pl.String)
    plain = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    if len(twins := plain.filter(plain.is_duplicated())):
        first, second = ids.filter(plain == twins[0])[:2]
        collector.note(f"Ids that look alike, such as {first!r} and {second!r}, were kept as different users.")


def _note_passed_over(user_ids: list[str], collector: Collector) -> None:
    collector.note(
        f"Nothing was stored of {len(user_ids):,} of the file's users, such as {user_ids[0]!r}: see `left_out`. "
        "If its labels describe customers and not their readings, name that column in `ignore_columns`."
    )


def _nothing_to_store(tidier: Tidier, flow: str) -> InvalidInput:
    held = ", ".join(repr(channel.name) for channel in tidier.channels[:12])
    if tidier.used.any() or not tidier.left_out.any():
        return InvalidInput("The file holds no whole interval. Export it again, for dates that have readings.")
    if (gas_in_kwh(tidier.channels) | [channel.flow == Flow.OTHER for channel in tidier.channels]).all():
        return InvalidInput(f"The file holds {held}, which is not electricity in kWh. Upload an electricity meter's.")
    return InvalidInput(f"The file holds {held}, and no {flow} to store. Choose with `flow` or `registers`.")


def _findings(collector: Collector, tidier: Tidier, tally: Tally, users: int) -> Findings:
    options, convention = collector.options, collector.convention
    used = [tidier.channels[index] for index in np.flatnonzero(tidier.used)]
    if not all(channel.unit_stated for channel in used):
        collector.note("The file names no unit, and was read as kWh. If that is wrong, set `unit`.")
    if options.flow == Flow.IMPORT and any(channel.flow == Flow.NET for channel in used):
        collector.note("Net flow was stored where the file gives no consumption.")
    units = ", ".join(dict.fromkeys(channel.unit.name for channel in used))
    return Findings(
        format=collector.format,
        layout=convention.layout,
        unit=f"{units} (running total)" if options.cumulative else units,
        flow=Flow.NET if all(channel.flow == Flow.NET for channel in used) else options.flow,
        stamps=convention.stamps,
        file_timezone=", ".join(collector.zones) or "as stamped",
        interval_minutes=[span / 60 for span in sorted(tidier.spans)],
        channels=list(dict.fromkeys(channel.name or "values" for channel in used)),
        left_out=list(dict.fromkeys(tidier.channels[index].name for index in np.flatnonzero(tidier.left_out))),
        ignored_columns=list(collector.ignored_columns),
        notes=list(collector.notes),
        users=users,
        duplicates=tidier.duplicates,
        skipped=collector.skipped + tidier.strays,
        **dict(tally),
    )
