"""Words that speak only where nothing else does. `Gen kWh` is generation, but `Gen Store kWh` is a shop.

A table with a meter in each column is not asked, since its meters may be called anything.
"""

import re
from collections.abc import Sequence

from app.ingest import words
from app.ingest.spelling import spaced

_EXPORT = r"""\b(?:gen|exp|prod|sold|return(?:ed)?|yield|out|rec|recv?d?|rcvd|ertrag|uberschuss|retour|sald|solgt|myynti
    |ylijaama|produzione|producao|geracao|injetada|oddana|vyroba)\b|\(-\)|\ -$|\bp-(?!\w)"""
# Consumption to one side of the meter, and export to the other.
_EITHER_WAY = r"\b(?:ae|r|(?:netz|strom|energie)?(?:lieferung|abgabe))\b"
_SPANISH = r"\b(?:cups|fecha|hora)\b"  # where AE is activa entrante, and not active export
_CONTROLLED_LOAD = r"\b(?:cl\ ?[12]|cl(?=\ )|ctrl\ load\ ?\d?|dedicated\ circuit\ ?\d?)\b"
_IMPORT = r"\b(?:imp|con|cons|del|bought|purchased|actual|measured|metered)\b"
_NEUTRAL = r"\b(?:usage|consumption|consommation|consumo|verbrauch|verbruik|el|strom|meter|inverter)\b"
_ELECTRIC_HEAT = r"^(?=.*(?:heat|warme|varme|thermal)).*(?:elec|strom|\bel\b|water)"
_DOUBTS = {
    "heat, gas or water": r"""\b(?:heat|thermal|steam|(?:fern)?warme|warmte|chaleur|varme|(?:kauko)?lampo|wasser|eau
        |agua|acqua|kaasu|gas(?=ver))(?:verbrauch|verbruik|menge)?\b""",
    "a forecast or an estimate": r"""\b(?:predict\w*|pred|prognos\w*|prevision|expected|projected|planned|budget\w*
        |baseline|target|simulated|modell?ed|estimated?)\b""",
    "another quantity": r"""(?<![wh]\ )(?<![wh]\)\ )[(\[](?:l|a|v|ah|hz|k?j|lbs?|kr|p|min|[ht]wh)[)\]]$
        |\b(?:spannung|tension|kosten|kostnad|cout|hinta)\b""",
    "the use of own generation": r"\bself[ -]?consum\w+|eigenverbrauch",
    "a peak or a minimum": r"^(?:peak|min|minimum)\b(?=.*\b[km]?w\b)",
}


def says_export(text: str) -> bool:
    """`Gen usage` is a general supply's."""
    return _stands_alone(_EXPORT, text) and not words.flow_in(text)


def may_be_export(text: str, beside: Sequence[str]) -> bool:
    """`Lieferung` is consumption where the export is given `beside` it."""
    if says_export(text):
        return True
    if not _stands_alone(_EITHER_WAY, text) or words.flow_in(text):
        return False
    return not any(words.flow_in(other) == words.Flow.EXPORT or re.search(_SPANISH, spaced(other)) for other in beside)


def says_controlled_load(text: str) -> bool:
    return _stands_alone(_CONTROLLED_LOAD, text)


def says_net_export(text: str) -> bool:
    """Its sign is the opposite of net flow's."""
    return bool(re.search(r"^(?!.*(?:import|consum|usage)).*\bnet (?:export|generat|produc)", spaced(text)))


def says_import(text: str) -> bool:
    """All of it, and not one tariff."""
    plain = words.is_measure(text) and not (words.is_tariff(text) or words.is_circuit(text) or words.is_power(text))
    return (plain or _stands_alone(_IMPORT, text)) and not says_export(text)


def doubt_about(text: str) -> str | None:
    """What it may give, other than the electricity that was measured in each interval."""
    if words.is_rate(text):
        return "energy for each day, area or the like"
    if re.search(_ELECTRIC_HEAT, spaced(text)):
        return None
    return next((what for what, pattern in _DOUBTS.items() if _stands_alone(pattern, text)), None)


def are_flows(names: list[str]) -> bool:
    """`Imp kWh` and `Exp kWh` are one meter's, while `Gen` and `Office` are two meters."""
    return all(says_import(name) or says_export(name) for name in names) and any(map(says_import, names))


def _stands_alone(pattern: str, text: str) -> bool:
    rest, count = re.subn(pattern, " ", spaced(text), flags=re.VERBOSE)
    return bool(count) and words.is_measure(re.sub(_NEUTRAL, " ", rest) + " energy")
