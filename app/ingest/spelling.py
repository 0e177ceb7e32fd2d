"""One spelling for a header, whatever its case, accents and spacing. Databases and programs run words together."""

import re
import unicodedata

_MEASURES = """energy energie energia electricity elec use used usage consumption consumed consumo conso verbrauch
    verbruik forbruk forbrug kulutus bezug import imported export exported generation production delivered received
    value reading total sum net active power demand load avg average mean interval hourly solar grid day night peak
    piek shoulder billed metered actual daily volume quantity strom meter"""
_UNITS = "w kw mw wh kwh mwh watt watts kilowatt kilowatts hour hours varh kvarh kvah therms ccf m3 c f"
_OF_STAMPS = "timestamp datetime date time ts period start end ending local utc gmt aest zeit datum bis fecha fin"
_OTHERS = "to from feed in off gas water read reactive temp temperature max gen exp out heat"
_UNDIVIDED = "netto today"
_KNOWN = frozenset(f"{_MEASURES} {_UNITS} {_OF_STAMPS} {_OTHERS} {_UNDIVIDED}".split())

_LETTERS = str.maketrans({"æ": "ae", "ø": "o", "_": " "})
_WORD_ENDS = r"(?![a-z]|[A-Z](?![a-z]))"
# Only by knowing the word before the unit is `PeakWh` told from `TotalkWh`.
_BEFORE_A_UNIT = rf"(?i:{'|'.join(_MEASURES.split())})(?=(?i:[km]?wh?){_WORD_ENDS})"
_BEFORE_KILO = rf"[A-Za-z](?=(?i:kwh?|kwhrs?|kwatts?|kvar?h){_WORD_ENDS})"
_ENDING_IN_K = "|".join(word for word in _MEASURES.split() if word.endswith("k"))
_MAY_HIDE_A_UNIT = re.compile(r"(?i)(?<![a-z])(?=[a-z]{4})[a-z]*(?:w|kva)[a-z]*")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_RUN = re.compile(r"\b[a-z][a-z.-]{3,40}[a-z3]\b")


def spaced(text: str) -> str:
    """`Énergie_activeImportkWh` as `energie active import kwh`, and `timestamputc` as `timestamp utc`."""
    text = _HUMP.sub(" ", _MAY_HIDE_A_UNIT.sub(_with_unit_apart, _unaccented(text)))
    return _RUN.sub(_with_words_apart, text.casefold().translate(_LETTERS))


def key(text: str) -> str:
    """A name without its case, accents, spaces and punctuation."""
    return re.sub(r"\W", "", _unaccented(text).casefold().translate(_LETTERS))


def has_doubtful_prefix(text: str) -> bool:
    """The k of `TankWh` or `PumpkWh` may end a word, that of `peakwh` may serve twice, and `mWh` may be mega."""
    text = _unaccented(text)
    shared = re.search(rf"(?i:{_ENDING_IN_K})(?:wh?|(?<=K)WH?){_WORD_ENDS}", text)
    return bool(shared or re.search(rf"(?:[a-z]k|(?<![A-Za-z])m)Wh?{_WORD_ENDS}", re.sub(_BEFORE_A_UNIT, " ", text)))


def _unaccented(text: str) -> str:
    text = unicodedata.normalize("NFKD", text[:300])
    return text if text.isascii() else "".join(letter for letter in text if not unicodedata.combining(letter))


def _with_unit_apart(word: re.Match[str]) -> str:
    return re.sub(f"{_BEFORE_A_UNIT}|{_BEFORE_KILO}", r"\g<0> ", word[0])


def _with_words_apart(run: re.Match[str]) -> str:
    """Only where all of them are known, so that a name stays whole. No word begins or ends like UTC."""
    return " ".join(_known_words(run[0])) or re.sub(r"(?<=^utc)\B|\B(?=utc$)", " ", run[0])


def _known_words(run: str) -> list[str]:
    """Those that make it up, longest first, or none."""
    if run in _KNOWN:
        return [run]
    for cut in range(len(run) - 1, 1, -1):
        if run[:cut] in _KNOWN and (rest := _known_words(run[cut:].lstrip(".-"))):
            return [run[:cut], *rest]
    return []
