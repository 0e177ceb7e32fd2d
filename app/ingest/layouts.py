"""National layouts, as data. Each states only what its header does not: the common words are in `words`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from app.days import Quality
from app.ingest.options import DateOrder, DecimalMark, Stamps, UnitName
from app.ingest.spelling import key
from app.ingest.words import Flow, Role


@dataclass(frozen=True)
class Layout:
    name: str
    signature: str  # headers that it must have, as `spelling.key` gives them; `a|b` is either
    roles: Mapping[str, Role] = field(default_factory=dict)  # by header
    flows: Mapping[str, Flow] = field(default_factory=dict)  # by header or label
    qualities: Mapping[str, Quality] = field(default_factory=dict)
    unit: UnitName | None = None
    stamps: Stamps | None = None
    timezone: str | None = None  # of stamps without an offset, where that is not the local clock
    date_order: DateOrder | None = None  # where no date in the file settles it
    decimal: DecimalMark | None = None
    interval_minutes: int | None = None
    variable_step: bool = False
    repeated_hour: Literal["ordered", "split"] = "ordered"
    id_prefix: str = ""


GENERIC = Layout("table", "")
LAYOUTS = [
    Layout(
        "Spain (CNMC, Datadis)",
        "cups fecha hora",
        roles=dict.fromkeys(["metodoobtencion", "realestimado", "metodo"], Role.QUALITY),
        flows={"aekwh": Flow.IMPORT, "askwh": Flow.EXPORT},
        unit="kWh",
        stamps="end",
        interval_minutes=60,
        date_order="dmy",
        decimal="comma",
    ),
    Layout("Spain (i-DE)", "cups fechahora invver", stamps="end", date_order="dmy", decimal="comma"),
    Layout("Enedis", "horodate valeur|east|easf1", unit="W", stamps="end", variable_step=True, date_order="dmy"),
    Layout("Fluvius", "eancode|ean register volume", date_order="dmy", decimal="comma"),
    Layout(
        "Ausgrid",
        "customer consumptioncategory date",
        roles={"consumptioncategory": Role.REGISTER},
        flows={"gc": Flow.IMPORT, "cl": Flow.IMPORT, "gg": Flow.EXPORT},
        qualities={"na": Quality.ESTIMATED},
        unit="kWh",
        date_order="dmy",
        repeated_hour="split",
    ),
    Layout("Low Carbon London", "lclid datetime|tstp|day", unit="kWh", timezone="UTC", interval_minutes=30),
    Layout("ESB Networks", "mprn readvalue readtype readdateandendtime", date_order="dmy"),
    Layout("n3rgy", "timestamputc energyconsumptionkwh", stamps="end", date_order="dmy", interval_minutes=30),
    Layout("Octopus Energy", "consumptionkwh start end"),
    Layout(
        "Fingrid Datahub",
        "mittauspisteentunnus alkuaika",
        roles={"tuotteentyyppi": Role.KIND, "lukemantyyppi": Role.REGISTER},
        flows={"bn01": Flow.IMPORT, "bn02": Flow.NET, "bn03": Flow.OTHER},
        date_order="dmy",
        decimal="comma",
    ),
    Layout("Eloverblik", "malepunktsid|malepunktid fradato maengde", unit="kWh", date_order="dmy", decimal="comma"),
    Layout("Elhub", "fra til", date_order="dmy", decimal="comma"),
    Layout("Opower (PG&E, Con Edison and others)", "type date starttime endtime", date_order="mdy", decimal="point"),
    Layout("SDG&E", "meternumber date starttime duration", date_order="mdy", decimal="point"),
    Layout(
        "Southern California Edison",
        "energyconsumptiontimeperiodstart|energyconsumptiontimeperiod",
        unit="kWh",
        date_order="mdy",
        decimal="point",
    ),
    Layout(
        "Smart Meter Texas",
        "esiid usagedate usagestarttime",
        roles={"consumptionsurplusgeneration": Role.REGISTER, "consumptiongeneration": Role.REGISTER},
        date_order="mdy",
        decimal="point",
        id_prefix="'",
    ),
    Layout("Hydro-Québec", "contrat dateetheure", roles={"codedeconsommation": Role.QUALITY}, decimal="comma"),
]


def layout_of(header: list[str]) -> Layout:
    names = set(map(key, header))
    fits = (each for each in LAYOUTS if all(names & set(either.split("|")) for either in each.signature.split()))
    return next(fits, GENERIC)
