"""What an uploader can say about a file. Each option overrides what would be recognised."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
Stamps = Literal["start", "end"]
UnitName = Literal["kWh", "Wh", "MWh", "kW", "W", "MW"]
FlowName = Literal["consumption", "export", "net"]


class TableOptions(BaseModel):
    """How any table writes its dates."""

    model_config = ConfigDict(extra="forbid")

    date_order: DateOrder | None = Field(None, description="The order of day, month and year in dates like 03/04/24.")
    file_timezone: str | None = Field(None, description="The zone of stamps without an offset, if not the fleet's.")


class ReadOptions(TableOptions):
    flow: FlowName = Field("consumption", description="What to store. `net` is consumption less export.")
    registers: str | None = Field(None, description="The registers to add up, separated by commas, such as `E1,E2`.")
    user_id: str | None = Field(None, description="The id of the file's only user.")
    numeric_ids: bool = Field(False, description="Ids like 12.0 are whole numbers, and mean 12.")
    unit: UnitName | None = Field(None, description="Energy in each interval, or mean power over it.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark in numbers like 1,234.")
    multipliers: Literal["apply", "ignore"] | None = Field(
        None, description="Whether to multiply the values by the file's multiplier or CT ratio, or they include it."
    )
    cumulative: bool | None = Field(None, description="Whether the values are a register's running total.")
    stamps: Stamps | None = Field(None, description="Which end of its interval a stamp marks.")
    interval_minutes: int | None = Field(None, ge=1, le=60, description="The length of each reading.")
    variable_step: bool = Field(False, description="The length of a user's readings changes within the file.")
    numbering: Literal["elapsed", "clock"] | None = Field(
        None,
        description="Whether a day's numbered intervals count real time, so that hour 25 is autumn's last, "
        "or follow the clock, so that it is the repeated one.",
    )
    repeated_hour: Literal["ordered", "split"] | None = Field(
        None, description="Autumn's two hours: told apart by the order of the rows, or split evenly, as estimates."
    )
    measured: str | None = Field(None, description="Quality codes that mean measured, separated by commas.")
    estimated: str | None = Field(None, description="Quality codes that mean estimated, separated by commas.")
    sheet: str | None = Field(None, description="The one sheet of a workbook, or file of an archive, to read.")
    user_column: str | None = Field(None, description="The column of user ids.")
    timestamp_column: str | None = Field(None, description="The column of stamps, or of times beside `date_column`.")
    date_column: str | None = Field(None, description="The column of dates.")
    value_column: str | None = Field(None, description="The column of readings.")
    unit_column: str | None = Field(None, description="The column that gives each row's unit.")
    register_column: str | None = Field(None, description="The column that gives each row's register.")
    quality_column: str | None = Field(None, description="The column that tells estimates from measurements.")
    meter_columns: str | None = Field(
        None, description="Columns that are meters whatever their names suggest, separated by commas."
    )
    ignore_columns: str | None = Field(None, description="Columns not to read, separated by commas.")


def listed(option: str | None) -> list[str]:
    return [item.strip() for item in option.split(",")] if option else []
