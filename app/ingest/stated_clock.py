"""The clock that a table says its stamps keep: in their header, under it, or above the table."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from app.days import utc_offsets, zone_named
from app.errors import InvalidInput
from app.ingest.headers import Header
from app.ingest.spelling import spaced
from app.ingest.words import Role
from app.ingest.zones import HOURS_BY_NAME, Zone

_PLACE = r"\b(?:Africa|America|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US)/[\w/+-]+"
_SUMMER_TIME = r"(?:dst\b|daylight(?=[ -]?(?:sav|time))|summer ?time|sommerzeit|zomertijd)"
_HEEDED = r"(?:adjust|observ|appl|chang|account|reflect|follow|correct|affect)\w*"
_NO_SUMMER_TIME = (
    rf"\b(?:no|not|without|ignor\w+|un{_HEEDED}|ohne|keine)\W+(?:(?:been|for|by|{_HEEDED})\W+)*{_SUMMER_TIME}"
)
_NO_SUMMER_TIME += rf"|{_SUMMER_TIME}(?: savings?| time| is)* (?:ignored|not {_HEEDED})"
_STANDARD_TIME = r"\blst\b|(?:^|[(\[,:] ?|\b(?:local|in|are|is|time|timestamp) )(?:standard|std)\W+time"
_STANDARD_TIME += r"|\((?:local )?standard\)|winter ?(?:time|zeit|tijd)|normal(?:zeit|tid)"
# `GMT/BST`, `UTC+1/UTC+2`, `(UTC+01:00) Amsterdam`
_LOCAL_CLOCK = r"\b(?:bst|aedt|ldt)\b|[+-]\d[\d:]* ?/ ?(?:utc|gmt)?[+-]\d|\((?:utc|gmt)[+-]\d\d:\d\d\) [a-z]"
_OFFSET = r"\b(?:utc|gmt)\b(?: ?([+-]) ?(\d\d?)(?:[:.]?(\d\d?))?)?"
_SYNONYMS = {
    r"−": "-",
    r"\bno\b.*\b(?:needed|required|necessary)\b": "",  # of an adjustment, which tells no clock
    r"\bnot (?:\w+ ){0,2}(?:utc|gmt|aest|aedt|bst|local)\b": "",
    r"\bzulu\b|(?:^|(?<=time\W)|(?<=stamp\W)|(?<=\())z(?=$|[)\]])|\buniversal time|greenwich mean": "utc",
    r"\bnem\b|\b(?:australian|aus) eastern standard": "aest",
    r"(?<!sa )\b(?=eastern|central|mountain|pacific)(\w)\w+(?= (?:standard |daylight |prevailing )?time)": r"\1st",
    r"\bme(s?)z\b": r"ce\1t",
    # A bare offset may be only that of the day of the export.
    r"(?:^|(?<=\())(?=[+-](?:0?\d|1[0-4])(?::\d\d|(?<=\d\d)\d\d)?(?:$|\)))": "local utc",
}
_HOURS = HOURS_BY_NAME | {"awst": 8, "acst": 9.5, "nzst": 12}
_NAME = rf"\b(?:{'|'.join(name for name in _HOURS if name != 'z')})\b"
_OF_SUMMER = r"dt$|^(?:bst|[ce]est)$"
_WINDOWS_NAME = r"^(?!Local|GMT|Australian)(.+) Standard Time$"  # which says that of a clock in summer too
# As in `All times are UTC`, and not `Exported at 10:00 UTC` or `Peak times are in standard time`.
_ABOUT_TIMES = (
    r"^(?!.*\b(?:peak|tariff|tou)\b).*(?:\b(?:times|time ?stamps|zeiten|zeitangaben|tijden)\b"
    r"|^(?:all )?(?:time|timestamp|zeitstempel|data|readings) (?:is |are )?in\b)"
    rf"[a-z :(]*(?:{_NAME}|\b(?:zulu|nem|lst|mez)\b|(?:standard|market|universal) time|winterzeit|[a-z]/[a-z])"
    rf"|{_NO_SUMMER_TIME}"
)


def stated_clock(header: Header, columns: list[int], fleet: str, year: int) -> Zone | None:
    """None for the `fleet`'s own clock, whose offsets are those of that `year`."""
    texts = [header.title(column) for column in columns]
    texts += [re.sub(_WINDOWS_NAME, r"\1 Time", each) for each in header.stated(Role.ZONE)]
    return next(filter(None, (_clock_in(text, fleet, year) for text in texts + header.remarks(_ABOUT_TIMES))), None)


def names_other_clock(remark: str, fleet: str, year: int) -> bool:
    if not re.search(_ABOUT_TIMES, spaced(remark)) or not (zone := _clock_in(remark, fleet, year)):
        return False
    return tuple(offset + zone.ahead for offset in utc_offsets(zone.clock, year)) != utc_offsets(fleet, year)


def _clock_in(written: str, fleet: str, year: int) -> Zone | None:
    text = spaced(written)
    for synonym, word in _SYNONYMS.items():
        text = re.sub(synonym, word, text)
    local = re.search(_LOCAL_CLOCK, text)
    seasonal = local or re.search(rf"{_SUMMER_TIME}|sommer", text)
    all_year = re.search(_NO_SUMMER_TIME, text) or (not seasonal and re.search(_STANDARD_TIME, text))
    if found := re.search(_PLACE, written):
        place = zone_named(found[0]).key
        return Zone("UTC", utc_offsets(place, year)[0]) if all_year else Zone(place)
    if local and not all_year:
        return _foreign(text, fleet, year)
    offsets = utc_offsets(fleet, year)
    if re.search(r"\baest\b", text):
        return Zone("Etc/GMT-10")
    if found := re.search(_OFFSET, text):
        ahead = _seconds(found)
        if not all_year and ahead in offsets and (seasonal or re.search(r"local|standard", text)):
            return Zone("UTC", ahead, loose=True)
        if ahead % 3600:
            raise InvalidInput(f"The file's stamps are in {found[0].upper()}. Name that zone with `file_timezone`.")
        return Zone(zone_named(f"Etc/GMT{-ahead // 3600:+d}").key if found[1] else "UTC")
    if re.search(r"\bmarket time", text):
        if fleet.startswith("Australia/") and offsets[0] >= _HOURS["acst"] * 3600:
            return Zone("Etc/GMT-10")
        raise InvalidInput(f"{written[:60]!r} does not say which clock the market keeps. Set `file_timezone`.")
    foreign = _foreign(text, fleet, year)
    if all_year:
        return foreign or Zone("UTC", offsets[0])
    named_standard = not seasonal and re.search(r"standard time|\b(?:acst|nzst)\b(?!/)", text)
    return foreign or (Zone("UTC", offsets[0], loose=True) if named_standard else None)


def _foreign(text: str, fleet: str, year: int) -> Zone | None:
    """`CET` and `EST` often mean the local clock, but not that of a fleet elsewhere."""
    if not (name := re.search(_NAME, text)):
        return None
    offset = re.match(_OFFSET, text[name.start() :])
    ahead, (standard, summer) = _seconds(offset) if offset else int(_HOURS[name[0]] * 3600), utc_offsets(fleet, year)
    # China has a CST of its own, and Sydney's AEST is also called EST.
    own_names = (datetime(year, month, 1, tzinfo=ZoneInfo(fleet)).strftime("%Z").lower() for month in (1, 7))
    fits = ahead == (summer if re.search(_OF_SUMMER, name[0]) else standard)
    return (
        None
        if fits or any(name[0] in (own, own.removeprefix("a")) for own in own_names)
        else Zone("UTC", ahead, loose=True)
    )


def _seconds(offset: re.Match[str]) -> int:
    return (int(offset[2] or 0) * 3600 + int(offset[3] or 0) * 60) * (-1 if offset[1] == "-" else 1)
