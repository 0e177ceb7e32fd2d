"""Refuses a choice of columns that the table's headers leave in doubt."""

import re

import polars as pl

from app.errors import InvalidInput
from app.ingest import hints, words
from app.ingest.headers import Header
from app.ingest.options import ReadOptions
from app.ingest.spelling import spaced
from app.ingest.tables import Table
from app.ingest.words import Flow

type Names = dict[int, str]  # by column


def rivals(first: str, second: str) -> InvalidInput:
    return InvalidInput(f"Both {first!r} and {second!r} may hold the readings. Set `value_column` or `registers`.")


def refuse_weak_choice(chosen: list[str], names: list[str]) -> None:
    """The plainest header may be that of a sum of money or a peak, while the energy is under one like `Billed kWh`."""

    def is_energy(name: str) -> bool:
        return bool((unit := words.unit_in(name)) and not unit.is_power)

    def is_whole_flow(name: str) -> bool:
        plain = words.is_measure(name) and words.flow_in(name) == Flow.IMPORT and not words.is_tariff(name)
        return plain and not words.is_power(name) and (is_energy(name) or not words.unit_in(name))

    others = [name for name in names if name not in chosen and not words.is_running_total(name)]
    if len(chosen) == 1 and words.is_tariff(chosen[0]) and (wholes := list(filter(is_whole_flow, others))):
        raise rivals(wholes[0], chosen[0])
    weak = chosen and not any(is_energy(name) or is_whole_flow(name) for name in chosen)
    if weak and (energies := list(filter(is_energy, others))):
        raise rivals(energies[0], chosen[0])


def refuse_generation(chosen: list[str], names: list[str]) -> None:
    """`Solar kWh` is the plainer header, but `Exp kWh` beside it is what left the site."""
    passed_over = [name for name in names if name not in chosen and hints.says_export(name)]
    if passed_over and re.search("genera|produ|solar|pv", spaced(chosen[0])):
        raise rivals(chosen[0], passed_over[0])


def refuse_net_export(chosen: list[str], options: ReadOptions) -> None:
    alone = len(chosen) == 1 and options.flow == Flow.IMPORT
    if (alone or options.flow == Flow.NET) and (opposite := list(filter(hints.says_net_export, chosen))):
        raise InvalidInput(
            f"{opposite[0]!r} counts export as positive, and net flow counts it as negative. If it is export alone, "
            "name it in `registers` with `flow=export`. Otherwise change its sign, and head it `net`."
        )


def refuse_as_consumption(chosen: list[str], header: Header, options: ReadOptions) -> None:
    """Columns that may hold something else. `kWh/day` beside `kWh/night` is a tariff."""
    if exports := [name for name in chosen if hints.may_be_export(name, header.names)]:
        raise InvalidInput(
            f"{exports[0]!r} may be export or consumption. Name the columns to add up with `registers`, "
            "and set `flow=export` if they are export."
        )
    if options.flow != Flow.EXPORT and chosen and all(doubts := list(map(hints.doubt_about, chosen))):
        raise InvalidInput(
            f"{chosen[0]!r} seems to give {doubts[0]}. If it is each interval's measured electricity, "
            "name it with `value_column`."
        )


def refuse_to_pass_over(unread: Names, chosen: list[str], table: Table, header: Header, options: ReadOptions) -> None:
    """Columns that may have to be added to the `chosen` consumption, or taken from it."""
    if options.flow == Flow.EXPORT or not chosen:
        return
    whole = any("total" in spaced(name) for name in chosen)
    for column, name in unread.items():
        if hints.says_controlled_load(name) and not whole and _holds_energy(table, header, column):
            raise InvalidInput(
                f"{name!r} may or may not be included in {chosen[0]!r}. Name the columns to add up with `registers`."
            )
        if options.flow == Flow.NET and hints.may_be_export(name, header.names):
            raise InvalidInput(f"{name!r} may be export. If so, head it `export`. If not, name it in `ignore_columns`.")


def _holds_energy(table: Table, header: Header, column: int) -> bool:
    """Retailers give a controlled load's column to those who have none, too."""
    nonzero = pl.col(str(column)).cast(pl.String).str.contains(r"^[\W\d]*[1-9]").any()
    return any(chunk.select(nonzero).item() for chunk in table.chunks(header.row, [column]))
