"""A Green Button file's Atom entries, and the links that join them."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from app.days import Quality
from app.errors import InvalidInput
from app.ingest import limits
from app.ingest.files import File

_KINDS = ("UsagePoint", "MeterReading", "ReadingType", "IntervalBlock")
_ATOM_FIELDS = ("id", "title", "published", "updated")
_MEASURED = ("0", "14", "16", "17", "18", "19")  # valid, raw, other, validated, verified, revenue quality


@dataclass(eq=False)
class Entry:
    kind: str = ""
    links: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    fields: dict[str, str] = field(default_factory=dict)
    readings: array[float] = field(default_factory=lambda: array("d"))  # line, start, duration, value, quality

    @property
    def address(self) -> str:
        return next(iter(self.links["self"]), "")

    def related(self, kind: str) -> list[str]:
        """The links that name an entry of that kind."""
        return [link for link in self.links["related"] if kind in link.split("/")[-2:]]

    @property
    def meaning(self) -> tuple[object, ...]:
        """The same for an entry that a feed merely repeats."""
        facts = {name: text for name, text in self.fields.items() if name not in _ATOM_FIELDS}
        return self.address, facts, self.related("ReadingType"), self.kind == "UsagePoint" and self.fields.get("id")


class Index:
    """Finds, for an entry among the `members`, the one of a `kind` that it belongs with."""

    def __init__(self, entries: dict[str, list[Entry]], kind: str, members: str) -> None:
        self._kind = kind
        by_link: dict[str, list[Entry]] = defaultdict(list)
        by_address: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries[kind]:
            by_address[entry.address].append(entry)
            owned = set(entry.links["related"]).difference(entry.related(kind))
            if kind == "ReadingType":  # some point up to their MeterReading, which does not point back
                owned.update(link for link in entry.links["up"] if "MeterReading" in link)
            for link in owned:
                by_link[link].append(entry)
        self._by_link = {
            link: claimants[-1]
            for link, claimants in (by_link | by_address).items()
            if link and all(each.meaning == claimants[-1].meaning for each in claimants)
        }
        self._all = entries[kind] or [Entry(kind)]
        self._is_named = any(link in by_address for member in entries[members] for link in member.related(kind))

    def find(self, member: Entry) -> Entry | None:
        named, steps = member.related(self._kind), member.address.split("/")[:50]
        ancestors = ("/".join(steps[:length]) for length in range(len(steps), 0, -1))
        for link in (*named, member.address, *member.links["up"], *ancestors):
            if link in self._by_link:
                return self._by_link[link]
        # Many writers' links lead nowhere. Where others do lead to the only entry, this one means another.
        return self._all[0] if len(self._all) == 1 and not (named and self._is_named) else None

    def __getitem__(self, member: Entry) -> Entry:
        if found := self.find(member):
            return found
        raise InvalidInput(
            f"The {member.kind} {member.address[-80:]!r} links to no {self._kind}, or to several that differ. "
            "Export the file again."
        )


def quality_of(code: str, listed: dict[str, Quality]) -> Quality:
    return listed.get(code, Quality.MEASURED if code in _MEASURED else Quality.ESTIMATED)


def number_in(text: str, line: float) -> float:
    try:
        if abs(number := float(text)) < 1e18:
            return number
    except ValueError:
        pass
    raise InvalidInput(f"Line {line:.0f}: {text[:40]!r} is not a finite number. Correct it, or export the file again.")


class Feed:
    """A parser's target that keeps entries and readings, and builds no tree."""

    def __init__(self, listed: dict[str, Quality]) -> None:
        self._listed = listed
        self._parser = XMLParser(target=self, forbid_dtd=True)
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self._entry = Entry()
        self._reading: dict[str, float] | None = None
        self._text: list[str] = []
        self._depth = 0

    def read(self, file: File) -> dict[str, list[Entry]]:
        try:
            with file.text() as text:
                self._parser.feed(text.read(4096).lstrip())
                while block := text.read(1 << 20):
                    self._parser.feed(block)
            self._parser.close()
        except (ParseError, DefusedXmlException) as error:
            raise InvalidInput(f"The XML cannot be read ({str(error)[:100]}). Export the file again.") from error
        return self._entries

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        limits.enforce(self._depth, limits.XML_DEPTH, "levels of XML")
        name, self._text = tag.rpartition("}")[2], []
        if name == "IntervalReading":
            self._reading = {"line": self._parser.parser.CurrentLineNumber}
        elif name == "entry":
            self._entry = Entry()
        elif name == "link":
            self._entry.links[attributes.get("rel", "")].append(attributes.get("href", "").rstrip("/"))
        elif name in _KINDS and not self._entry.kind:
            self._entry.kind = name
            self._entries[name].append(self._entry)
            limits.enforce(len(self._entries[name]), limits.XML_ENTRIES, "entries of XML")

    def data(self, text: str) -> None:
        self._text.append(text)

    def end(self, tag: str) -> None:
        self._depth -= 1
        name, text, reading = tag.rpartition("}")[2], "".join(self._text).strip(), self._reading
        self._text = []
        if reading is None:
            if text and len(self._entry.fields) < 100:
                self._entry.fields.setdefault(name, text)
        elif name == "IntervalReading":
            self._entry.readings.extend(
                reading.get(part, np.nan) for part in ("line", "start", "duration", "value", "quality")
            )
            self._reading = None
        elif name in ("start", "duration", "value") and text:
            reading[name] = number_in(text, reading["line"])
        elif name == "quality":
            reading[name] = min(quality_of(text, self._listed), reading.get(name, Quality.MEASURED))
