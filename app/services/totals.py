"""Totals of energy: those that register reads impose on a fill, and those that a reply reports."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from app.arrays import Bools, Floats, Ints, runs
from app.days import Calendar, Profiles, Quality
from app.errors import InvalidInput
from app.model.totals import Total, meet_totals
from app.services.fields import Boundary, Kwh, Request
from app.services.imputation import Filled
from app.services.outages import instants_of
from app.services.selection import Selection, check_range

PATHS = 256  # behind every quantile of a total
_NOTICEABLE_KWH = 1e-4


class RegisterTotal(Request):
    start: Boundary
    end: Boundary
    kwh: Kwh
    tolerance: Annotated[Kwh, Field(ge=0)] = Field(0.0, description="In kWh, either way.")


def spans_of(calendar: Calendar, totals: Sequence[RegisterTotal]) -> Ints:
    """[totals, 2] instants."""
    spans = np.array([instants_of(calendar, total.start, total.end) for total in totals])
    if (off_grid := calendar.locate(spans.ravel())[1] % calendar.step).any():
        raise InvalidInput(
            f"totals[{np.argmax(off_grid > 0) // 2}] begins or ends inside an interval. "
            f"Use dates, or times on the fleet's {calendar.resolution_minutes}-minute boundaries."
        )
    return spans


def widened(selection: Selection, asked: Profiles, spans: Ints) -> Profiles:
    """One user's days, out to the ends of the totals: a total binds every gap in its span, asked for or not."""
    (earliest, latest), _ = selection.fleet.calendar.locate(np.array([spans.min(), spans.max() - 1]))
    first, last = min(asked.day[0], earliest), max(asked.day[-1], latest)
    check_range(first, last)
    return selection.between(np.array([first]), np.array([last]))


def without_markers(selection: Selection) -> Selection:
    """For one user, whose fill they must not shape."""
    known = selection.known
    if not (markers := _markers(known.measured)).any():
        return selection
    return replace(selection, known=replace(known, quality=known.quality * ~markers))


def meet(
    selection: Selection, filled: Filled, totals: Sequence[RegisterTotal], spans: Ints, levels: Sequence[float]
) -> Filled:
    """For one user."""
    calendar, days = selection.fleet.calendar, filled.days
    exists = calendar.exists(days.day)
    instants, measured = calendar.instants(days.day)[exists], days.measured[exists]
    open_instants = instants[filled.open[exists]]
    history, left, bound = selection.known.measured, [], np.zeros(len(open_instants), bool)
    lowest = np.fmin.reduce(history[~_markers(history)], initial=0)  # of the true readings
    for number, (total, span) in enumerate(zip(totals, spans, strict=True)):
        start, stop = np.searchsorted(open_instants, span).tolist()
        within = measured[slice(*np.searchsorted(instants, span))]
        rest = float(total.kwh - np.nansum(within))
        if start == stop and np.isnan(within).any() and abs(rest) > total.tolerance + _NOTICEABLE_KWH:
            raise InvalidInput(
                f"totals[{number}] differs from the measured readings by {rest:+.6g} kWh, and all the gaps in its span "
                "lie in an outage or outside the user's active dates. Correct one of them, or give it a tolerance."
            )
        if start < stop and (within < lowest).any():  # the gaps would have to make up for a marker
            raise InvalidInput(
                f"The span of totals[{number}] holds a reading of {np.nanmin(within):.6g} kWh, far below this meter's "
                "others. If that marks a fault, delete its day and upload the day again without it."
            )
        left.append(Total(f"totals[{number}]", start, stop, rest, total.tolerance))
        bound[start:stop] = True

    met = partial(meet_totals, mean=days.kwh[filled.open], totals=left, exports=bool(lowest < 0))
    paths, mean = met(filled.paths[:PATHS])
    kwh, quantiles = days.kwh.copy(), filled.quantiles.copy()
    kwh[filled.open] = mean
    if levels:
        quantiles[:, filled.open] = np.where(bound, np.quantile(paths, levels, axis=0), quantiles[:, filled.open])
    if len(filled.paths) > PATHS:  # paths are moved together, and asking for more must not move the answer
        paths = np.vstack([paths, met(filled.paths)[0][PATHS:]])
    return replace(filled, days=replace(days, kwh=kwh), quantiles=quantiles, paths=paths)


def report(calendar: Calendar, filled: Filled, levels: Sequence[float]) -> dict[str, Any]:
    """One user's `total` and `gaps`, with quantiles at any `levels`. A gap is cut at the ends of the range."""
    exists = calendar.exists(filled.days.day)
    kwh, imputed, instants = filled.days.kwh[exists], filled.imputed[exists], calendar.instants(filled.days.day)[exists]
    starts, stops = runs(imputed)
    fills = np.where(imputed, kwh, 0.0)
    measured = float(kwh.sum(where=filled.days.quality[exists] == Quality.MEASURED))
    total: dict[str, Any] = {"kwh": measured + fills.sum(), "measured_kwh": measured, "imputed_kwh": fills.sum()}
    gaps = [
        {"start": calendar.local(start), "end": calendar.local(end), "intervals": length, "kwh": energy}
        for start, end, length, energy in zip(
            instants[starts].tolist(),
            (instants[stops - 1] + calendar.step).tolist(),
            (stops - starts).tolist(),
            np.add.reduceat(fills, starts).tolist(),
            strict=True,
        )
    ]
    if levels:
        running = np.pad(filled.paths[:PATHS].cumsum(1), [(0, 0), (1, 0)])  # [S, n + 1]
        position = np.pad(filled.open[exists].cumsum(), (1, 0))  # of each interval among the open ones
        by_gap = np.quantile(running[:, position[stops]] - running[:, position[starts]], levels, axis=0)
        total["quantiles"] = by_level(levels, measured + np.quantile(running[:, -1], levels))
        for gap, quantiles in zip(gaps, by_gap.T, strict=True):
            gap["quantiles"] = by_level(levels, quantiles)
    return {"total": total, "gaps": gaps}


def by_level(levels: Sequence[float], values: Floats) -> dict[str, Any]:
    return dict(zip(map(repr, levels), values, strict=True))


def _markers(kwh: Floats) -> Bools:
    """A fault's marker, such as -99999, is far below all that the meter reads, and is no export."""
    read = kwh[np.isfinite(kwh) & (kwh != 0)]
    if not (read < 0).any():
        return np.zeros(kwh.shape, bool)
    limit = 10 * np.quantile(np.abs(read), 0.99, method="lower")
    if len(others := read[read > read.min()]):  # a marker may fill whole days, and so be that quantile itself
        limit = min(limit, 100 * np.abs(others).max())
    return kwh < -limit
