"""What headers and labels mean, in the languages that meter files come in."""

import re
from dataclasses import dataclass
from enum import StrEnum

from app.days import Quality
from app.ingest.spelling import has_doubtful_prefix, key, spaced


class Role(StrEnum):
    """What a column says about its row. Whether a stamp is a date, a time or both is seen from its cells."""

    USER = "user"
    START = "start"
    END = "end"
    STAMP = "stamp"  # either end, or a count of the day's intervals
    DURATION = "duration"
    UNIT = "unit"
    REGISTER = "register"
    KIND = "kind"  # may name the register, or something else altogether
    QUALITY = "quality"
    STATUS = "status"  # may give the quality, or something else altogether
    IMPUTED = "imputed"
    MEASURED = "measured"
    NOTES = "notes"
    ZONE = "zone"
    MULTIPLIER = "multiplier"
    SYNTHETIC = "synthetic"


STAMP_ROLES = {Role.START, Role.END, Role.STAMP}
# Where a file has several columns of one role, the earlier name wins.
_LISTED = {
    Role.USER: """userid user lclid cups nmi mpan mpxn mprn esiid eancode ean identifiantprm prm pdl pod malepunktsid
        malepunktid malepunkt mittauspisteentunnus meteringpointid meteringpoint meterpoint anlaggningsid anlaggning
        zahlpunkt messlokation servicepointid servicepoint usagepointid usagepoint meterid meternumber meterno meter
        customerid customer householdid household homeid home houseid house siteid site premiseid buildingid
        contrat clientid client consumerid deviceid accountid accountnumber account seriesid uniqueid dataid id
        meterserialnumber serialnumber""",
    Role.START: """from fromdate fromtime fromdatetime datefrom timefrom validfrom fra fradato fran van vandatum
        vantijdstip von datumvon zeitvon debut datededebut alkuaika starttid starttidpunkt inicio desde""",
    Role.END: """to todate totime todatetime dateto timeto validto until untildate untiltime til tildato till tot
        totdatum tottijdstip bis datumbis zeitbis fin datedefin loppuaika sluttid sluttidpunkt hasta he""",
    Role.STAMP: """timestamp datetime dateandtime tstp ts dt ds epochtimestamp epoch unixtime horodate horodatage
        dateetheure dateheure fechahora fechayhora zeitstempel zeitpunkt datumzeit datumtijd tidpunkt tidspunkt
        aikaleima ajankohta date day datum dato fecha data jour time hour hora ora heure uhrzeit zeit tijd tijdstip
        tid timme klockslag aika period settlementperiod energyconsumptiontimeperiod timeperiod interval stunde uur
        tunti hhmm tradingperiod""",
    Role.DURATION: "duration durationminutes intervallength intervalminutes resolution resoluutio pas pasenminutes",
    Role.UNIT: """unit units uom unitofmeasure unitofmeasurement unite eenheid einheit unidad enhet enhed maleenhed
        yksikko yksikkotyyppi""",
    Role.REGISTER: """register registerid channel direction flow flowdirection obis obiscode suffix malenavn malenamn
        energydirection importexport""",
    Role.KIND: """type readtype readingtype usagetype category commodity fuel service servicetype energytype
        measurement metric variable quantitytype grandeurmetier grandeurphysique typededonnees utility medium sparte""",
    Role.QUALITY: """quality qualityflag qualitycode qualitymethod readingquality rowquality dataquality kvalitet laatu
        qualite qualitat validationstatus validatiestatus estimatedactual actualestimated""",
    Role.STATUS: "status flag readtype readingtype readstatus readingstatus source estado statut",
    Role.IMPUTED: "imputed",
    Role.MEASURED: "isactual ismeasured isvalid valid",
    Role.NOTES: "notes note comment comments remarks method",
    Role.ZONE: """utcoffset offsetfromutc timezone tz zeitzone tijdzone fuseauhoraire zonahoraria fusoorario tidszon
        tidszone tidssone aikavyohyke""",
    Role.MULTIPLIER: "multiplicateur multiplicador moltiplicatore multiplikator coefficientdelecture kerroin mnozna",
    Role.SYNTHETIC: "sample synthetic",
}
_NAMES = {role: {name: rank for rank, name in enumerate(names.split())} for role, names in _LISTED.items()}
_FILLER = r"(?:energy|consumption|usage|interval|period|reading|read|settlement|meter|date|time|stamp|and|hour|of|at)*"
_STAMP_PATTERNS = {
    Role.START: rf"{_FILLER}(?:start(?:ing|s|ed)?|begin(?:ning|n|s)?){_FILLER}",
    Role.END: rf"{_FILLER}(?:end(?:ing|s|ed|e)?|stop|finish(?:ed)?){_FILLER}",
    Role.STAMP: r"(?:usage|interval|reading|read|settlement|measurement|measured|trading)(?:date|time|stamp|at)+",
}
_OF_A_READING = r"(?:read|reading|data|value|interval|measurement|usage|consumption|energy|kwh|validation)"
_PATTERNS = {
    Role.USER: r"(?:user|meter|customer|household|site|account|premises?|consumer|connection|contract)"
    r"(?:no|nr|num|number|serial|serialno|ref|reference|code|key|name|identifier|id)",
    Role.KIND: r"(?:meter|utility|supply|fuel|commodity|channel|register|measurement|flow|consumption)(?:type|kind)",
    Role.STATUS: rf"{_OF_A_READING}(?:quality|status|flag|method|source)(?:flag|code)?",
    Role.ZONE: r"(?:local|site|meter|interval|reading)?(?:timezone|tz|utcoffset|gmtoffset)"
    r"(?:offset|name|id|code)?(?:h|hours)?",
    Role.MULTIPLIER: r"(?:meter|billing|register|read(?:ing)?|kwh|usage|[cpv]t|ctpt|ctvt|poweroften)?"
    r"(?:multiplier|(?:multipl(?:ying|ication|ier)|scal(?:e|ing))?fa[ck]tor)"
    r"|(?:[cpv]t|ctpt|ctvt|(?:current|voltage)?transformer|transformation)ratio"
    r"|(?:wandler|zae?hler|maler|matar|meter|vermenigvuldigings)(?:fa[ck]tor|[ck]onstante?|verhaltnis)",
    Role.IMPUTED: r"(?:is|was)?(?:estimated?|imputed|substituted|interpolated|filled)(?:flag|indicator)?",
}
_LAST = 999
_ZONE = r"\b(?:utc|gmt|a[ecw]st|nzst|[ecmp][sd]t|ces?t|mes?z|lst|nem|zulu|z|(?:standard|market)(?= time))\b"
_ZONE += r"(?: ?[+-] ?\d\d?(?::?00)?)?"
_END = r"""\b(?:end(?:e|s|ed|ing|zeit\w*)?|(?:interval+|perioden)ende|finish\w*|stop|until|thru|he|fin|fim|fine|bis
    |eind\w*|slutt?\w*|loppu\w*|paattymis\w*|koniec|hasta)\b
    |\b(?:read(?:ing)?|period|interval|time|timestamp|date|ts|hora|data)\W+(?:to|through|close|final)\W*(?:$|\()"""
_BOTH_ENDS = r"\b(?:start|begin\w*|from|von|debut)[ /&–-]+(?:(?:and|to) )?(?:end\w*|finish|stop|to|bis|fin)\b"


def roles_of(header: str) -> dict[Role, int]:
    """The roles that a header fits, each with how well, 0 being best."""
    stamp = key(re.sub(rf"{_ZONE}|\blocal\b|\((?!.*(?:start|begin|end|from|to\b)).*\)", "", spaced(header)))
    stamp = "time" if stamp.startswith("time") and says_both_ends(header) else stamp
    plain, ranks = key(header), {}
    for role, names in _NAMES.items():
        name, pattern = (stamp, _STAMP_PATTERNS[role]) if role in _STAMP_PATTERNS else (plain, _PATTERNS.get(role))
        rank = names.get(name, _LAST if pattern and re.fullmatch(pattern, name) else None)
        if rank is not None and not (role in STAMP_ROLES and unit_in(header)):  # `Day (kWh)` is a tariff
            ranks[role] = rank
    return ranks


def says_end(header: str) -> bool:
    return bool(re.search(_END, spaced(header), re.VERBOSE))


def says_both_ends(header: str) -> bool:
    return bool(re.search(_BOTH_ENDS, spaced(header)))


@dataclass(frozen=True)
class Unit:
    name: str
    watts: int  # or watt-hours

    @property
    def is_power(self) -> bool:
        return not self.name.endswith("h")


UNITS = {
    prefix + base: Unit(prefix + base, watts)
    for prefix, watts in [("", 1), ("k", 1_000), ("M", 1_000_000), ("G", 1_000_000_000)]
    for base in ["Wh", "W"]
}
_UNIT = r"(?<![a-z])(k|m|g|kilo|mega|)[ -]?w(?:atts?)?(?:[ .·*/-]?(h)(?:ours?|rs?)?)?(?![a-z])"
_FACTOR = r"""^(?!.*(?:resolution|precision|accura|round)).*?(?:wh?\W*(?:[x×*]\ ?10+|/\ ?100+|000|in\ thousands)\b
    |(?:\b0[.,]0*1|(?:^|[(\[/]|\bin|\bx)\ ?(?:10{3}|'?000)s?|10\^3|thousand)\ ?[km]?wh\b
    |[(\[]10+\ ?wh[)\]]|\bda\ wh\b)"""
_RATE = r"wh? ?(?:/|per) ?(?:m2|ft2|sq\w*|d|day|week|month|a|yr?|year|kwp?|capita|person|kg|t|tonne|km|unit)\b"
_PRICE = r"(?:\bper\ |/\ ?)[km]?wh\b"


def unit_in(text: str) -> Unit | None:
    """Energy before power, where a text names both."""
    names = [
        {"k": "k", "m": "M", "g": "G", "": ""}[prefix[:1]] + "W" + hours
        for prefix, hours in re.findall(_UNIT, re.sub(r"wh/h\b", "w", spaced(text)))
    ]
    return min((UNITS[name] for name in names), key=lambda unit: unit.is_power, default=None)


def is_scaled(text: str) -> bool:
    """As `kWh x 1000` is, whose values may have been multiplied or may be waiting to be."""
    return bool(re.search(_FACTOR, spaced(text), re.VERBOSE))


def is_rate(text: str) -> bool:
    """As `kWh/day` and `kWh/m2` are, and `kWh per half hour` is not."""
    return bool(re.search(_RATE, spaced(text)))


def without_ratings(text: str) -> str:
    """The 10 kW of a tariff or the 400 W of an address is no unit of readings."""
    return re.sub(r"(?i)\d[\d.,]* ?(?:[kmg]?w|[mg]wh)\b", "", text)


def unit_in_title(text: str) -> Unit | None:
    """A W or a Watt may be part of a name, so it must be set apart, or stand with a word for a reading."""
    unit = None if re.search(_PRICE, spaced(text)) else unit_in(without_ratings(text))
    set_apart = re.search(r"(?:^|[(\[:]|\b[ei]n) ?w(?:atts?)?\b\W*$", spaced(text))
    doubtful = unit == UNITS["W"] and not (set_apart or is_power(text) or flow_in(text))
    return None if doubtful or has_doubtful_prefix(text) else unit


def unit_in_label(text: str) -> Unit | None:
    """A W without a word for a reading may be a code: for west, a weekday or a withdrawal."""
    unit, spelled_out = unit_in(text), re.search(r"[(\[]w[)\]]|watt", spaced(text))
    return None if unit == UNITS["W"] and not (spelled_out or is_power(text) or flow_in(text)) else unit


class Flow(StrEnum):
    IMPORT = "consumption"
    EXPORT = "export"
    NET = "net"
    OTHER = "not active electrical energy"


_AS_UNIT = r"\b(?:usage|consumption|verbrauch|verbruik|forbruk)\ [(\[]?"  # elsewhere, so short a word may be in a name
_VOLUME = r"\btherms?\b|\b[ns]?m3\b|\b[cm]cf\b|btu\b|cubic|gallon|\blit(?:re|er)s?\b|calori|brennwert"
_VOLUME += rf"|{_AS_UNIT}(?:k?gal|kl|h?cf|ft3|dth|kg|[kg]cal)\b"
_UNRELATED = rf"""\btemp(?:erat.*)?\b|celsius|humid|cost|price|\bpri[sx]\b|precio|charge\b|[$€£%]|\bvolt(?:s|age)?\b
    |\bcurrent\b|\bamps?\b|factor(?!y|ies)|capacity|autocons|\bmax\b|maximum|\bco2|carbon|forecast
    |{_PRICE}|annual|yearly|monthly|contracted|^(?:sum|grand\ total|unnamed.*)$
    |{_AS_UNIT}(?:eur|gbp|usd|aud|cad|nzd|chf|nok|sek|dkk|pln|pence|cents)\b(?!.*wh?\b)"""
_FLOWS = {
    Flow.OTHER: rf"""{_VOLUME}|rea[ck]ti|\breact\b|loisteho|capaciti|inducti|apparent|(?<![a-z])[km]?va(?:r|rh|h)?\b
        |\bga[sz]\b|aardgas|erdgas|(?<!hot\ )\bwater(?!\ ?heat)|district\ heat|fjernvarme|fjarrvarme|\b[3-8]\.8\.\d
        |^[qk]\d\b|\b[mg]j\b|maximale?\b""",
    Flow.NET: r"\bnet(?:to|ted)?\b",
    Flow.EXPORT: r"""export|eksport|inje[ck]t|genera[tc]|produc(?:ti|ci|ed)|produk[st]|surplus|received|feed[ -]?in
        |einspeis|teruglever|excedent|vertid|tuotanto|\bsolar\b|\bpv\b|reverse|\b2\.(?:8|29)\.\d|\ba-|^-a\b|^b\d\b
        |\bto\ (?:the\ )?grid|back[ -]?feed
        |\b(?:outflow\b(?!\ ?pump)|ruck(?:liefer|speis)ung|erzeugung|opwek|inmatning|immess|immission)""",
    Flow.IMPORT: r"""cons[uo]m|import|usage|offtake|afname|verbruik|verbrauch|bezug|forbru|kulutus|delivered|soutir
        |levering|forward|general|controlled|\belec|\b1\.(?:8|29)\.\d|\ba\+|^e\d\b|\bfrom\ (?:the\ )?grid""",
}
_COMMODITIES = r"""(?:natural\ |erd|aard)?ga[sz]\b(?!.*(?:ele[ck]|power|strom|luz|dual)).*|g|kaasu|steam|chaleur
    |(?:district\ )?heat|(?:fern)?warme|warmte|(?:fjern|fjarr)?varme|water|wasser|eau|agua|acqua"""
# A title or a file's name. Suppliers of electricity have gas in their names too.
GAS_TITLE = r"^(?!.*elec)(?:.*/)?(?:natural )?gas(?:$|\.\w+$|[ -](?:usage|consumption|meter|read|interval|data))"
FLOW_TITLE = r"(?:(?:solar|pv) (?:generation|production|export)|generation|energy exported|einspeisung|water usage)"
FLOW_TITLE += r"(?: data| report| history)?"
ABOUT_VALUES = r"^\W*(?:note\W+)?(?:(?:all )?(?:values|readings|figures|data) (?:are |is )?in|units?:) "
_TARIFF = r"\b(?:day|night|peak|offpeak|shoulder|tariff?|rate|t\d|hp|hc|ht|nt|dag|nacht|bas|haut|dal|normaal|piek)\b"
_TARIFF += r"|\b[12]\.8\.[1-9]"
_CIRCUIT = r"general|controlled|^[eb]\d\b"
_RUNNING_TOTAL = r"cumul|kumul|running total|\bindex\b|\bregister \(?(?:read|value|k?wh)|meter read|\beas\b"
_RUNNING_TOTAL += r"|meterstand|zahlerstand|matarstallning|\blife ?time\b|\b[my]td\b"
_PLAIN = r"""energy|energie|energia|energi|use|used|value|valeur|valor|wert|varde|waarde|volume|volum|maengde
    |maara|amount|quantity|reading|read|load|demand|power|puissance|leistung|active|total|average|avg|mean
    |real|interval|in|per|half|hour|hourly|hh|min|grid|off|to|from"""


def flow_in(text: str) -> Flow | None:
    text = spaced(text)
    return next((flow for flow, words in _FLOWS.items() if re.search(words, text, re.VERBOSE)), None)


def is_tariff(text: str) -> bool:
    """Registers like these take turns, where others run side by side."""
    return bool(re.search(_TARIFF, spaced(text)))


def is_running_total(text: str) -> bool:
    return bool(re.search(_RUNNING_TOTAL, spaced(text)))


def is_power(text: str) -> bool:
    return bool(re.search(r"power|puissance|leistung|potencia|potenza|vermogen|demand|\beffekt", spaced(text)))


def is_summary(text: str) -> bool:
    return bool(re.search(r"\b(?:total|average|avg|mean)\b", spaced(text)))


def is_circuit(text: str) -> bool:
    return bool(re.search(_CIRCUIT, spaced(text)))


def is_volume(text: str) -> bool:
    return bool(re.search(_VOLUME, spaced(text)))


def is_unrelated(header: str) -> bool:
    return bool(re.search(_UNRELATED, spaced(header), re.VERBOSE))


def is_other_quantity(label: str) -> bool:
    """The whole label must say so, since `Low voltage` is a kind of customer."""
    return bool(re.fullmatch("voltage|frequency|powerfactor|temperature|cost|price|forecast|prediction", key(label)))


def is_other_commodity(label: str) -> bool:
    """Under a header like `Product`, where `Gas & Power` and `Heat pump` are tariffs for electricity."""
    return bool(re.fullmatch(_COMMODITIES, spaced(label), re.VERBOSE))


def without_units(text: str) -> str:
    return re.sub(f"{_UNIT}|{_VOLUME}", " ", spaced(text))


def is_measure(header: str) -> bool:
    """Whether a header names a reading and no more, as `kWh` and `Import (Wh)` do, and `Flat 7 (kWh)` does not."""
    rest = re.findall(r"t\d\b|\d\.\d+\.\d|[^\W\d]+|\d+", without_units(header))
    others = [word for word in rest if not re.fullmatch(_PLAIN, word, re.VERBOSE)]
    if any(word.isdigit() and word not in ("15", "30", "60") for word in others):  # quick, for thousands of meters
        return False
    others = [word for word in others if not flow_in(word)]
    return bool(len(others) < len(rest) or unit_in(header)) and all(
        word.isdigit() or is_tariff(word) for word in others
    )


_ESTIMATE = "estim|substit|imput|interpol|geschat|ersatz|arvio|beregn|berakn|uppskatt"
_ESTIMATE += "|calculated|filled|provisional|voorlopig|epavarma"
_QUALITIES = {
    Quality.MISSING: "missing|n|null|invalid|bad|mangler|manglende|saknas|puuttuu|geengegevens",
    Quality.ESTIMATED: rf"[esf](\d\d)?|est|.*({_ESTIMATE}|synthetic|temporary|midlertidig).*",
    Quality.MEASURED: """|a|r|m|ok|act|actual|measured|metered|real|reel|reelle|read|valid|validated|verified|good|raw
        |uitgelezen|gevalideerd|nietgevalideerd|notvalidated|malt|avlest|uppmatt|mitattu|korjattu(ok)?|korrigeret
        |revised|gemessen|wahrerwert""",
}


def is_assurance(text: str) -> bool:
    return len(key(text)) > 3 and quality_in(text) == Quality.MEASURED


def is_doubt(text: str) -> bool:
    """Whether it says, under any header, that a value was not measured. `Temporary` may as well be a tariff."""
    found, word = quality_in(text), key(text)
    if found == Quality.MISSING:
        return len(word) > 3 and word != "null"
    return found == Quality.ESTIMATED and bool(re.search(rf"\b(?:{_ESTIMATE})", spaced(text)))


def quality_in(text: str) -> Quality | None:
    if re.fullmatch(rf"(?:not|non|un)(?:{_ESTIMATE})[a-z]*", key(text)):
        return Quality.MEASURED
    return next((quality for quality, words in _QUALITIES.items() if re.fullmatch(words, key(text), re.VERBOSE)), None)
