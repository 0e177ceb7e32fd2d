"""Files with a second heading among their rows."""

import pytest

from app.ingest import tables
from tests.support.files import moments, read, refusal


def part(above, day, header="time,kwh", count=4, row="{},1.5"):
    rows = [row.format(f"{hour:%F %R}") for hour in moments(f"2024-01-{day}", count)]
    return "\n".join([above, *filter(None, [header]), *rows]) + "\n"


@pytest.mark.parametrize(
    "title",
    [
        "Meter: 2",
        "Usage for meter 2",
        "Zähler 2",
        "Export",
        "Feed-in",
        "Channel: 2",
        "Product: Gas",
        "Unit: Wh",
        "Factor: 40",
    ],
)
def test_a_heading_that_changes_the_readings_is_refused(title):
    assert f"Row 7: {title!r} seems to begin" in refusal(part("Meter: 1", 13) + part(title, 20, header=None))


@pytest.mark.parametrize(
    "title",
    [
        "Meter: 1",
        "Meter 1 (continued)",
        "Page 2",
        "Zählerstand: 7",
        "Consumption",
        "Exported by Ann",
        "Meter was replaced",
    ],
)
def test_a_heading_that_changes_nothing(title):
    assert read(part("Meter: 1", 13) + part(title, 20)).values == [1.5] * 8


def test_a_heading_with_no_readings_under_it_is_a_footnote():
    assert read(part("Meter: 1", 13) + "Meter: 2\nExport\n").values == [1.5] * 4


def test_rows_with_ids_may_have_a_title_for_each():
    parts = (part(f"Meter: {id}", 13, "id,time,kwh", row=id + ",{},1") for id in "12")
    assert list(read("".join(parts)).users) == ["1", "2"]


def test_a_heading_in_columns_that_are_not_read_and_in_another_chunk(monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_BYTES", 32)
    parts = (part(f"Meter,{day}", day, "no,day name,time,kwh", row="1,x,{},1") for day in (13, 20))
    assert "'Meter, 20' seems to begin" in refusal("".join(parts))


@pytest.mark.parametrize("names", [("Ann,Bob", "Bob,Ann"), ("Import,Export", "Export,Import")])
def test_the_header_again_with_other_columns(names):
    first, second = (part("Site: 1", 13 + n, f"time,{each}", row="{},1,2") for n, each in enumerate(names))
    assert "Row 8" in refusal(first + second)


def test_a_short_table_before_a_longer_one_is_no_title():
    assert "Row 3 holds a reading" in refusal(part("Meter: 1", 13) + part("", 20, "time,Usage", 6))
