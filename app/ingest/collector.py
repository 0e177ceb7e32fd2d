"""Where every reader puts what it finds: users, channels, records, and notes for the report."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from app.arrays import Bools, Ints
from app.errors import InvalidInput
from app.ingest import ids, limits
from app.ingest.channels import Channel, as_asked, is_wanted
from app.ingest.options import ReadOptions
from app.ingest.records import Records
from app.ingest.spill import Spill


@dataclass(frozen=True)
class Convention:
    """How a file's stamps are to be read."""

    layout: str
    stamps: str  # in words, for the report
    timezone: str  # of stamps without an offset
    at_end: bool = False  # records are stamped with their interval's end
    variable_step: bool = False
    split_repeated_hour: bool = False


class Rules:
    """What a format says of a user's records together, once all the files are read. These are a table's."""

    def reconciled(self, records: Records, into: Collector) -> Records:
        """All the records of some users, in the order in which they were added."""
        return records

    def narrowed(self, records: Records, chosen: Bools, into: Collector) -> Records:
        """To the records [N] of the channels that will be stored. Called only where some are left out."""
        return records.only(chosen)

    def check(self, records: Records, into: Collector) -> None:
        """Sees only the channels that will be stored, since faults in the others do no harm."""

    def clash(self, pair: Records, into: Collector) -> str:
        """Why two values for one interval are refused, and the remedy."""
        first, second = map(into.where, pair.row.tolist())
        return (
            f"Rows {first} and {second} give two values for the same interval. Remove the wrong one, "
            "or set `register_column` or `user_column` if they belong to different registers or users."
        )


class Collector:
    """Numbers the users and channels that readers meet, keeps their records, and takes notes for the report."""

    def __init__(self, scratch: Path, options: ReadOptions) -> None:
        self.options = options
        self.users: dict[str, int] = {}
        self.channels: dict[Channel, int] = {}
        self.wanted = np.zeros(limits.CHANNELS, bool)
        self.convention = Convention("", "", "")
        self.rules = Rules()
        self.format = ""
        self.zones: dict[str, None] = {}  # in which stamps without an offset were read
        self.ignored_columns: dict[str, None] = {}
        self.notes: dict[str, None] = {}
        self.skipped = 0  # values or rows that hold no reading
        self.spill = Spill(scratch)
        self._sources: list[tuple[int, str]] = []  # by the row before their first
        self._last_row = 0
        self._numbers: dict[str, int] = {}

    def begin(self, name: str, format: str, convention: Convention) -> None:
        if self._sources and convention != self.convention:
            raise InvalidInput(f"{name!r} is laid out unlike the data before it. Choose one with `sheet`.")
        self.convention, self.format = convention, format
        self._sources.append((self._last_row, name))

    def follow[FormatRules: Rules](self, kind: type[FormatRules]) -> FormatRules:
        """The files of an upload share one instance, which may so remember them all."""
        self.rules = rules = self.rules if isinstance(self.rules, kind) else kind()
        return rules

    @property
    def rows_before(self) -> int:
        """In the files before the one that is being read."""
        return self._sources[-1][0]

    def note(self, text: str) -> None:
        self.notes[text] = None

    def where(self, row: int) -> str:
        before, name = self._sources[bisect_right(self._sources, row - 1, key=lambda source: source[0]) - 1]
        return f"{row - before} of {name!r}" if name else str(row - before)

    def number_users(self, written: pl.Series, prefix: str = "", escaped: bool = True) -> Ints:
        """Each id's number, or -1 where `id_problem` has something to say. `user_id` stands in for any id."""
        checked = _checked_ids(written, prefix, escaped)
        if self.options.numeric_ids:
            checked = checked.with_columns(ids.whole(pl.col("user")))
        numbers = [
            -1 if problem and not self.options.user_id else self.users.setdefault(user, len(self.users))
            for user, problem in checked.iter_rows()
        ]
        limits.enforce(len(self.users), limits.USERS, "users")
        return np.array(numbers, np.int32)

    def number_user(self, written: str, row: int) -> int:
        if written not in self._numbers:
            self._numbers[written] = int(self.number_users(pl.Series([written]))[0])
        if self._numbers[written] < 0:
            raise id_problem(written, row)
        return self._numbers[written]

    def number_channel(self, channel: Channel) -> int:
        channel = as_asked(channel, self.options)
        number = self.channels.setdefault(channel, len(self.channels))
        limits.enforce(len(self.channels), limits.CHANNELS, "kinds of channel")
        self.wanted[number] = is_wanted(channel, self.options)
        return number

    def add(self, records: Records) -> None:
        if len(records):
            records = replace(records, row=records.row + self.rows_before)
            self._last_row = max(self._last_row, int(records.row.max()))
            self.spill.add(records)


def _checked_ids(written: pl.Series, prefix: str = "", escaped: bool = True) -> pl.DataFrame:
    user = ids.unescaped(pl.first()).str.strip_prefix(prefix).str.strip_chars() if escaped else pl.first()
    return written.to_frame().select(user=user, problem=ids.problems(pl.first() if escaped else pl.lit(""), user))


def id_problem(written: str, row: int) -> InvalidInput:
    return InvalidInput(f"Row {row}: the id {written[:60]!r} {_checked_ids(pl.Series([written]))['problem'][0]}.")
