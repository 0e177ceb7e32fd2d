"""The same table in every format, encoding and archive, and files that are damaged or too large."""

import gzip
import json
import threading
import zipfile
from compression import zstd
from contextlib import suppress
from datetime import time
from io import BytesIO

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput, TooLarge
from tests.ingest.test_layouts import NATIONAL
from tests.ingest.test_market_formats import channel, day, feed, nem12, point, stream
from tests.support.files import load, long_table, moments, read, refusal, table

STAMPS = moments("2024-01-13", 4)
VALUES = [0.123456789012345, 1e-12, -2.0, 3.5]
FRAME = pl.DataFrame({"user_id": "00é", "timestamp": STAMPS, "kwh": VALUES})
LOCAL = FRAME.with_columns(pl.col("timestamp").dt.replace_time_zone(None))
CSV = LOCAL.write_csv()


def written(write):
    write(out := BytesIO())
    return out.getvalue()


def zipped(packing=zipfile.ZIP_DEFLATED, /, **members):
    with zipfile.ZipFile(out := BytesIO(), "w", packing) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(out := BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 1, row)
    return out.getvalue()


SAVED = {
    "csv": CSV.encode(),
    "tabs": CSV.replace(",", "\t").encode(),
    "continental": ("sep=;\n" + CSV.replace(",", ";").replace(".", ",")).encode("cp1252"),
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CSV.replace("\n", "\r").encode(),
    "utf-16": CSV.encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-le"),
    "quoted": LOCAL.write_csv(quote_style="always").encode(),
    "untidy": (
        "My usage, by the hour\n\n"
        + CSV.replace("user_id,timestamp,kwh", " User ID , TimeStamp , KWH ").replace("\n", "\n\n")
        + ",,\nTotal,,1.6\n"
    ).encode(),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "zip": zipped(**{"read me.txt": "Thank you", "__MACOSX/._a": b"\0\1", "a.csv.gz": gzip.compress(CSV.encode())}),
    "zstd": zstd.compress(CSV.encode()),
    "zstd in a zip": zipped(zipfile.ZIP_ZSTANDARD, a=CSV),
    "parquet": written(FRAME.write_parquet),
    "local parquet": written(LOCAL.with_columns(pl.col("user_id").cast(pl.Categorical), extra=[1, 2]).write_parquet),
    "json lines": written(FRAME.write_ndjson),
    "json array": written(FRAME.write_json),
    "indented json": json.dumps(LOCAL.to_dicts(), default=str, indent=2, ensure_ascii=False).encode("utf-16"),
    "xlsx": workbook(about=[["Notes"]], empty=[], usage=[["Usage"], [], LOCAL.columns, *LOCAL.rows()]),
    "xlsx with times": workbook(
        usage=[["id", "date", "time", "kwh"], *([u, t.date(), t.time(), v] for u, t, v in LOCAL.rows())]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same(name):
    assert read(SAVED[name]).users == {
        "00é": {s.isoformat(timespec="minutes"): v for s, v in zip(STAMPS, VALUES, strict=True)}
    }


def test_a_sheet_with_times_for_headers():
    rows = [["meter", "date", *(time(hour) for hour in range(24))], [12, LOCAL["timestamp"][0], *load(24)]]
    got = read(workbook(days=rows))
    assert (list(got.users), got.first, got.values) == (["12"], "2024-01-13T00:00+01:00", load(24))


@pytest.mark.parametrize("number", [541448820052377134, 1234567890123456])
def test_an_id_that_a_sheet_holds_as_a_rounded_number_is_refused(number):
    assert "rounded by a spreadsheet" in refusal(
        workbook(usage=[LOCAL.columns, *([number, *row[1:]] for row in LOCAL.rows())])
    )


def test_in_parquet_null_is_missing_and_nan_is_refused():
    assert read(written(FRAME.with_columns(kwh=pl.Series([1, None, 2, 1])).write_parquet)).values == [1, 2, 1]
    assert refusal(written(FRAME.with_columns(kwh=pl.Series([1.0, float("nan"), 2, 1])).write_parquet)).startswith(
        "Row 2:"
    )


def test_a_json_key_may_first_come_late():
    lines = [f'{{"id": 7, "time": "{stamp}", "kwh": 1}}' for stamp in moments("2024-01-13", 300)]
    got = read("\n".join(lines).removesuffix("}") + ', "estimated": true}')
    assert (list(got.users), got.found.estimated) == (["7"], 1)


def test_a_json_array_is_read_in_pieces(monkeypatch):
    monkeypatch.setattr("app.ingest.limits.LINE_BYTES", 100)
    assert read(SAVED["json array"]).values == VALUES


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_rows_keep_their_numbers_wherever_a_piece_ends(monkeypatch, ending):
    rows = [f'a,"é\nnote",{stamp:%F %R},{kwh}' for stamp, kwh in zip(moments("2024-01-13", 5), "1234x", strict=True)]
    content = table('"A title\non two lines"\nid,remark,timestamp,kwh', rows).replace("\n", ending).encode("utf-8-sig")
    for size in range(29, 36):
        monkeypatch.setattr("app.ingest.tables._BLOCK_BYTES", size)
        assert refusal(content).startswith("Row 7: 'x'")


def test_a_second_encoding_is_refused_even_in_a_column_that_is_not_read(monkeypatch):
    monkeypatch.setattr("app.ingest.files._BLOCK", 64)
    rows = [f"é,{stamp:%F %R},1," for stamp in moments("2024-01-13", 900)]
    assert "encodings" in refusal(table("id,timestamp,kwh,remark", rows).encode()[:-1] + b"\xe9\n")


def test_a_refusal_leaves_no_thread_behind():
    before = set(threading.enumerate())
    with pytest.raises(InvalidInput) as kept:  # and with it every frame that it passed through
        read(long_table(STAMPS, [1, "x", 2, 3]))
    assert set(threading.enumerate()) <= before, kept


def test_an_archives_files_are_one_upload():
    later = long_table(moments("2024-01-14", 2), [1, 2])
    assert read(zipped(one=long_table(STAMPS[:2], [3, 4]), two=later)).values == [3, 4, 1, 2]
    clashing = zipped(one=later, two=later.replace(",2\n", ",5\n"))
    assert refusal(clashing).startswith("Rows 3 of 'one' and 3 of 'two'")
    assert read(clashing, sheet="two").values == [1, 5]
    assert "`sheet`" in refusal(zipped(one=later, two=nem12(stream(), day())))


def test_a_letter_far_into_the_file_settles_its_encoding(monkeypatch):
    monkeypatch.setattr("app.ingest.files._BLOCK", 64)
    assert list(read((long_table(STAMPS, VALUES) + "é,2024-01-13 00:00,1\n").encode("cp1252")).users) == ["a", "é"]


@given(st.randoms(use_true_random=True))
@settings(max_examples=5)
def test_pieces_and_row_order_change_nothing(random):
    rows = [
        f'"u,{user}",{stamp.isoformat()},{user + kwh},"a\nnote"'
        for user in range(7)
        for stamp, kwh in zip(moments("2023-10-28", 60), load(60), strict=True)
    ]
    whole = read(table("user_id,timestamp,kwh,remark", rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("app.ingest.tables._BLOCK_BYTES", 3000)
        patch.setattr("app.ingest.spill.PART_RECORDS", 130)
        patch.setattr("app.ingest.profiles.BATCH_DAYS", 2)
        pieces = read(table("user_id,timestamp,kwh,remark", random.sample(rows, len(rows))))
    assert (pieces.users, pieces.found) == (whole.users, whole.found)
    assert whole.found.readings == len(rows)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "No header"),
        (b"user_id,timestamp,kwh\n", "no rows"),
        (b"a,2024-01-13 00:00,1\na,2024-01-13 01:00,1\n", "No header"),
        (b"%PDF-1.7", "not CSV"),
        (b'{"kwh": 1}\n[1]', "Row 2 is not a JSON object"),
        (b'[{"kwh": 1}, 2]', "Row 2 is not a JSON object"),
        (SAVED["json array"][:-1], "Row 4 is not a JSON object"),
        (SAVED["json array"] * 2, "Row 5 is not a JSON object"),
        (SAVED["csv"] + b'5" meter,2024-01-14 00:00,1\na,2024-01-14 01:00,1\n', "Row 6 has a stray quote"),
        (SAVED["gzip"][:-20], "cannot be unpacked"),
        (SAVED["zip"][:-20], "cannot be unpacked"),
        (SAVED["zstd"][:-20], "cannot be unpacked"),
        (SAVED["zstd in a zip"].replace(SAVED["zstd"][:4], b"junk"), "cannot be unpacked"),
        (SAVED["parquet"][:-20], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("UNPACKED_BYTES", 100, SAVED["gzip"]),
        ("UNPACKED_BYTES", 100, SAVED["zip"]),
        ("UNPACKED_BYTES", 100, SAVED["zstd"]),
        ("MEMBERS", 1, SAVED["zip"]),
        ("MARKUP_BYTES", 100, SAVED["xlsx"]),
        ("LINE_BYTES", 30, SAVED["csv"]),
        ("USER_VALUES", 3, SAVED["csv"]),
        ("SHEET_CELLS", 6_000_000, workbook(far={0: [1], 1_000_000: [None] * 16_000 + [1]})),
        ("SPAN_YEARS", 40, CSV + "00é,2094-01-13 00:00,1\n"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_limits(monkeypatch, limit, value, content):
    monkeypatch.setattr(f"app.ingest.limits.{limit}", value)
    with pytest.raises(TooLarge, match=f"{value:,}"):
        read(content)


SOUND = [
    *SAVED.values(),
    *(content.replace("        ", "").encode() for content in NATIONAL.values()),
    long_table(moments("2023-10-29", 6), load(6)).encode(),
    table("id,date," + ",".join(f"{hour}:00" for hour in range(24)), ["a,2023-10-29" + ",1" * 24]).encode(),
    nem12(stream(), day(quality="V"), "400,1,48,A,,").encode(),
    feed(point(1), *channel(1, [1, 2])).encode(),
]
SLIPS = st.sampled_from([b"", b",", b";", b"\n", b'"', b"-", b":", b"0", b"9", b"99999999999", b" ", b"\xff", b"\0"])
OPTIONS = [{}, {"user_id": "a"}, {"cumulative": True}, {"flow": "net"}, {"stamps": "end"}, {"variable_step": True}]
OPTIONS += [{"repeated_hour": "split"}, {"interval_minutes": 7}, {"timestamp_column": "kwh"}, {"value_column": "id"}]


@given(
    content=st.sampled_from(SOUND),
    edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 12), SLIPS), max_size=3),
    options=st.sampled_from(OPTIONS),
    resolution=st.sampled_from([None, 15, 60]),
)
@settings(max_examples=100)
def test_any_damage_gives_a_report_or_a_refusal(content, edits, options, resolution):
    for place, length, slip in edits:
        at = place * len(content) // 1000
        content = content[:at] + slip + content[at + length :]
    with suppress(InvalidInput, TooLarge):
        got = read(content, resolution=resolution, **options)
        assert got.found.readings == sum(map(len, got.users.values()))
