"""What a series of values measures, and which of a user's series make up the one to store."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Literal

import numpy as np

from app.arrays import Bools
from app.errors import InvalidInput
from app.ingest import hints, words
from app.ingest.layouts import Layout
from app.ingest.options import ReadOptions, listed
from app.ingest.spelling import has_doubtful_prefix, key
from app.ingest.words import UNITS, Flow, Unit

type Use = Literal["always", "alone", "named"]  # `alone`: if the user has no import. `named`: only through `registers`


@dataclass(frozen=True)
class Channel:
    name: str  # as the file has it
    flow: Flow
    unit: Unit = UNITS["kWh"]
    register: str = ""  # tells apart the parts of a flow, which add up; empty for the whole of it
    tariff: bool = False  # takes turns with its flow's other tariffs
    standing: int = 0  # a user's flow is read from the channels that stand lowest
    use: Use = "always"
    reassigned: bool = False  # by `registers`, to a flow that the file does not give it
    known: bool = True
    unit_stated: bool = True
    running_total: bool = False  # by the file's own account
    labels: tuple[str, ...] = ()  # by which `registers` may name it


def channel_of(
    header: str, register: str, kinds: Sequence[str], unit: str, layout: Layout, options: ReadOptions
) -> Channel:
    """From a table's column of values, and from what its row or its preamble says."""
    telling = (words.flow_in, words.unit_in, words.is_running_total, words.is_other_quantity)
    kinds = [kind for kind in kinds if any(test(kind) for test in telling)]
    texts = [text for text in (unit, header, register, *kinds) if text]
    flows = {layout.flows.get(key(text)) or words.flow_in(text) for text in texts}
    if hints.says_export(header):
        flows.add(Flow.EXPORT)
    other_unit = unit and not options.unit and (not words.unit_in(unit) or words.is_rate(unit))
    if other_unit or any(map(words.is_other_quantity, (register, *kinds))):
        flows.add(Flow.OTHER)
    flow = next((flow for flow in (Flow.OTHER, Flow.NET, Flow.EXPORT) if flow in flows), Flow.IMPORT)
    known = not register or any(test(register) for test in (words.flow_in, words.is_tariff, words.unit_in))
    parts = [text for text in (*kinds, header) if words.is_tariff(text) or words.is_circuit(text)]
    if not known or words.is_tariff(register) or words.is_circuit(register):
        parts.append(register)
    if key(header) in map(key, listed(options.registers)) and header not in parts:  # columns to add up
        parts.append(header)
    units = (words.unit_in(unit), words.unit_in(header), *map(words.unit_in_label, (register, *kinds)))
    if flow != Flow.OTHER and any(units):
        refuse_doubtful_unit(next(compress((unit, header, register, *kinds), units)), options)
    stated = UNITS[options.unit] if options.unit else next(filter(None, units), None)
    stated = stated or (UNITS[layout.unit] if layout.unit else None)
    if not stated and flow != Flow.OTHER and any(map(words.is_power, texts)):
        raise InvalidInput(f"{header!r} holds power in an unknown unit. Set `unit` to W, kW or MW.")
    tariff = any(map(words.is_tariff, parts)) and not any(map(words.is_circuit, parts))
    return Channel(
        name=" ".join(filter(None, [register, *kinds, "" if register or kinds else header, unit and f"({unit})"])),
        flow=flow,
        unit=stated or UNITS["kWh"],
        register=key(" ".join(parts)),
        tariff=tariff,
        known=known or key(register) in layout.flows,
        unit_stated=stated is not None,
        running_total=any(map(words.is_running_total, texts)),
        labels=tuple(map(key, texts)),
    )


def refuse_doubtful_unit(text: str, options: ReadOptions) -> None:
    if options.unit:
        return
    if has_doubtful_prefix(text):
        raise InvalidInput(f"The letter before the W in {text[:60]!r} can be read in two ways. Set `unit`.")
    if words.is_scaled(text):
        raise InvalidInput(
            f"{text[:60]!r} gives its unit a factor. Set `unit` to what the values are in, or convert them."
        )


def as_asked(channel: Channel, options: ReadOptions) -> Channel:
    """A register that is asked for by name counts towards the flow that is asked for, if it is electricity."""
    if not _is_named(channel, options) or channel.flow == Flow.OTHER:
        return channel
    flow = channel.flow if options.flow == Flow.NET else Flow(options.flow)
    return replace(channel, flow=flow, reassigned=flow != channel.flow)


def is_wanted(channel: Channel, options: ReadOptions) -> bool:
    if (options.registers or channel.use == "named") and not _is_named(channel, options):
        return False
    usable = {
        "consumption": [Flow.IMPORT, Flow.NET],
        "export": [Flow.EXPORT],
        "net": [Flow.IMPORT, Flow.EXPORT, Flow.NET],
    }
    return channel.flow in usable[options.flow]


def _is_named(channel: Channel, options: ReadOptions) -> bool:
    return any(key(name) in (key(channel.name), *channel.labels) for name in listed(options.registers))


def gas_in_kwh(channels: Sequence[Channel]) -> Bools:
    """[C]: gas meters give the same register both as a volume and in kWh, often with no word of gas."""
    volumes = {key(words.without_units(channel.name)) for channel in channels if words.is_volume(channel.name)}
    return np.array([key(words.without_units(channel.name)) in volumes for channel in channels])


def choose(channels: Sequence[Channel], present: Bools, asked: Flow, named: bool) -> Bools:
    """[U, C] of the wanted channels that each user has, to those to store. They may have been `named` one by one."""
    flows, standing = np.array([c.flow for c in channels]), np.array([c.standing for c in channels], np.int8)
    whole, tariff, known = np.array([(not c.register, c.tariff, c.known) for c in channels]).T
    chosen = present & ~gas_in_kwh(channels)
    if named:
        return chosen
    alone = np.array([channel.use == "alone" for channel in channels])
    chosen &= ~(alone & (chosen & (flows == Flow.IMPORT)).any(1, keepdims=True))
    for flow in Flow:
        among = chosen & (flows == flow)
        best = among & (standing == np.where(among, standing, np.int8(127)).min(1, keepdims=True))
        chosen &= ~among | best & ~(tariff & (best & whole).any(1, keepdims=True))
    # Net flow is the best there is for `net`, and for consumption only the last resort.
    preferred = chosen & (flows == asked)
    chosen = np.where(preferred.any(1, keepdims=True), preferred, chosen)

    imports = chosen & (flows == Flow.IMPORT)
    may_hold_the_rest = (imports & whole).any(1) & (imports & ~whole).any(1)
    if (doubtful := may_hold_the_rest | (imports & ~known).any(1) & (imports.sum(1) > 1)).any():
        names = ", ".join(repr(channels[index].name) for index in np.flatnonzero(imports[doubtful.argmax()]).tolist())
        raise InvalidInput(f"A user has the registers {names}. Name those to add up with `registers`.")
    return chosen
