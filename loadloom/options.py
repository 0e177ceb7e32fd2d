"""The keywords of the client's methods. The command line makes its options and their help from these."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Any, Literal, TypedDict

Day = date | str  # local, as in 2024-03-01
Fleet = Annotated[str, "The fleet's name."]
Model = Annotated[int, "A model version. By default the active one."]
Seed = Annotated[int, "The same seed gives the same answer."]
Method = Annotated[Literal["model", "utility_rule", "like_days", "linear"], "The model, or a fixed rule."]
DateOrder = Annotated[Literal["dmy", "mdy", "ymd"], "The order in dates like 03/04/24."]
Quantiles = Annotated[Sequence[float], "Levels between 0 and 1. By default 0.05, 0.5 and 0.95."]


class Range(TypedDict, total=False):
    start: Annotated[Day, "The first local date, such as 2024-03-01."]
    end: Annotated[Day, "The last local date, which is included."]


class OfFleet(TypedDict, total=False):
    fleet: Annotated[str, "Only this fleet's."]


class JobFilter(OfFleet, total=False):
    kind: Annotated[str, "Only jobs of this kind, such as train or export."]


class UserFilter(OfFleet, total=False):
    search: Annotated[str, "Only ids that contain this text."]


class FleetSettings(TypedDict, total=False):
    timezone: Annotated[str, "Such as Europe/Madrid. A new fleet needs it."]
    resolution_minutes: Annotated[int, "15, 30 or 60. A new fleet needs it."]
    holidays: Annotated[str | None, "A country, with or without a region, such as ES or AU-NSW."]
    retrain_every_days: Annotated[float | None, "Retrain this often, if data has come."]
    retrain_after_readings: Annotated[int | None, "Retrain once this many readings have come."]


class UserDetails(TypedDict, total=False):
    attributes: Annotated[Mapping[str, Any], "Replaces the user's attributes, such as tariff=night."]
    active_from: Annotated[Day | None, "Nothing is filled before this day."]
    active_to: Annotated[Day | None, "Nothing is filled after this day."]


class SimilarOptions(TypedDict, total=False):
    model: Model
    limit: Annotated[int, "How many. By default 10."]


class TableOptions(TypedDict, total=False):
    date_order: DateOrder
    file_timezone: Annotated[str, "The zone of stamps without an offset, if not the fleet's."]


class FleetCreation(TypedDict, total=False):
    timezone: Annotated[str, "The fleet's zone, such as Europe/Madrid. A new fleet needs it."]
    dry_run: Annotated[bool, "Report, and store nothing."]


class UploadOptions(FleetCreation, TableOptions, total=False):
    decimal: Annotated[Literal["point", "comma"], "The decimal mark in numbers like 1,234."]
    flow: Annotated[Literal["consumption", "export", "net"], "What to store. By default consumption."]
    registers: Annotated[Sequence[str], "The registers to add up, such as E1,E2."]
    user_id: Annotated[str, "The id of the file's only user."]
    numeric_ids: Annotated[bool, "Ids like 12.0 mean 12."]
    unit: Annotated[Literal["kWh", "Wh", "MWh", "kW", "W", "MW"], "Energy in each interval, or mean power over it."]
    multipliers: Annotated[Literal["apply", "ignore"], "Whether to multiply by the file's multiplier or CT ratio."]
    cumulative: Annotated[bool, "Whether the values are a register's running total."]
    stamps: Annotated[Literal["start", "end"], "Which end of its interval a stamp marks."]
    interval_minutes: Annotated[int, "The length of each reading."]
    variable_step: Annotated[bool, "The length of a user's readings changes within the file."]
    numbering: Annotated[Literal["elapsed", "clock"], "Whether numbered intervals count real time, or the clock's."]
    repeated_hour: Annotated[Literal["ordered", "split"], "Autumn's two hours: in row order, or split as estimates."]
    measured: Annotated[Sequence[str], "Quality codes that mean measured."]
    estimated: Annotated[Sequence[str], "Quality codes that mean estimated."]
    sheet: Annotated[str, "The one sheet of a workbook, or file of an archive, to read."]
    user_column: Annotated[str, "The column of user ids."]
    timestamp_column: Annotated[str, "The column of stamps, or of times beside a column of dates."]
    date_column: Annotated[str, "The column of dates."]
    value_column: Annotated[str, "The column of readings."]
    unit_column: Annotated[str, "The column that gives each row's unit."]
    register_column: Annotated[str, "The column that gives each row's register."]
    quality_column: Annotated[str, "The column that tells estimates from measurements."]
    meter_columns: Annotated[Sequence[str], "Columns that are meters whatever their names suggest."]
    ignore_columns: Annotated[Sequence[str], "Columns not to read."]


class TrainOptions(TypedDict, total=False):
    recipe: Annotated[Literal["context", "paper"], "By default context."]
    seed: Seed
    activate: Annotated[bool, "By default, unless it is measurably worse than the active version."]
    settings: Annotated[Mapping[str, Any], "The recipe's own settings, such as steps=500."]


class TableFormat(TypedDict, total=False):
    format: Literal["parquet", "csv", "json"]


class TableRange(Range, TableFormat):
    pass


class ModelRange(Range, total=False):
    model: Model
    seed: Seed


class ScoreOptions(ModelRange, TableFormat):
    pass


class RankOptions(ScoreOptions, total=False):
    limit: Annotated[int, "How many user-days. By default 100."]


class GenerateOptions(ScoreOptions, total=False):
    samples: Annotated[int, "How many versions of each day. By default 1."]


class ImputeOptions(ModelRange, total=False):
    method: Method
    quantiles: Quantiles
    samples: Annotated[int, "How many sample paths. By default none."]
    total_quantiles: Annotated[bool, "In JSON, give the quantiles of each gap's total and of the range's."]
    format: Literal["parquet", "csv", "json", "nem12"]


class ExportOptions(ModelRange, total=False):
    kind: Annotated[Literal["imputed", "synthetic", "scores"], "By default imputed."]
    method: Method
    quantiles: Quantiles
    beyond_readings: Annotated[bool, "Also fill before a user's first reading and after the last."]
    users_per_part: Annotated[int, "How many users a worker takes at a time."]
    format: Literal["parquet", "csv"]


class Customers(TypedDict, total=False):
    attributes: Annotated[Mapping[str, Any], "Learn only from users who have these, such as tariff=night."]
    model: Model
    seed: Seed


class SynthesisOptions(Range, Customers, total=False):
    count: Annotated[int, "How many customers to make. By default 100."]
    format: Literal["parquet", "csv"]


class Subject(TypedDict, total=False):
    user_id: Annotated[str, "One user, and not a whole fleet."]
    fleet: Fleet


class RepresentOptions(Subject, Range, total=False):
    conditions: Annotated[Sequence[str], "Any of weekday, month, temperature, holiday and label:NAME."]
    seed: Seed


class Top(TypedDict, total=False):
    limit: Annotated[int, "How many. By default 20."]


class AtypicalOptions(Top, total=False):
    unexplained: Annotated[bool, "Only days with no explanation and no label."]


class LabelFileOptions(Subject, total=False):
    date_order: DateOrder
