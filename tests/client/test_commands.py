import json
import sys
from io import StringIO
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

HOME, WEEK = "home-00000", "--start 2024-03-01 --end 2024-03-07"


@pytest.fixture
def on_terminal(loadloom, monkeypatch):
    return lambda: monkeypatch.setattr(sys.stdout, "isatty", lambda: True)


def test_a_file_goes_from_refusal_to_dry_run_to_upload_to_revert(loadloom):
    rows = [f"[bold]x:smile:;03/04/2024 {hour:02}:00;{100 * hour}" for hour in range(24)]
    Path("in.csv").write_text("\n".join(["user_id;timestamp;value", *rows]))
    assert "--timezone" in loadloom("upload in.csv --fleet files", code=1).err

    upload = "upload in.csv --fleet files --timezone Europe/Madrid --date-order dmy --unit Wh"
    assert "nothing was stored" in loadloom(f"{upload} --dry-run").out
    assert "files" not in loadloom("fleets").out
    report = loadloom(upload).out
    assert "27.600 kWh" in report
    assert "24 new" in report
    assert "\n[bold]x:smile:  files  2024-04-03" in loadloom("users --fleet files").out
    assert "1.000" in loadloom("quality --fleet files").out

    assert "27.600" in loadloom("uploads --fleet files").out
    loadloom(report.split("`loadloom ")[1].split("`")[0])
    assert json.loads(loadloom("uploads --fleet files --json").out)[0]["reverted_at"]


def test_a_refusal_names_flags_that_settle_it(loadloom):
    rows = [f"m,2024-01-{1 + hour // 24:02}T{hour % 24:02}:00Z,{5000 + 0.4 * hour:.1f}" for hour in range(200)]
    Path("in.csv").write_text("\n".join(["user_id,timestamp,kwh", *rows]))
    upload = "upload in.csv --fleet registers --timezone UTC --dry-run"
    assert "or --no-cumulative if" in loadloom(upload, code=1).err
    assert "79.600 kWh" in loadloom(f"{upload} --cumulative").out
    assert "1,007,960.000 kWh" in loadloom(f"{upload} --no-cumulative").out


def test_rows_are_csv_on_stdout_or_a_file_in_its_extensions_format(loadloom, client):
    expected = client.impute(HOME, start="2024-03-01", end="2024-03-07", quantiles=[0.1, 0.9]).to_polars()
    impute = f"impute {HOME} {WEEK} --quantiles 0.1,0.9"
    printed = loadloom(impute)
    assert "model version" in printed.err
    assert pl.read_csv(StringIO(printed.out))["kwh"].to_list() == expected["kwh"].to_list()

    assert not any(loadloom(f"{impute} -o out.{extension}").out for extension in ("csv", "parquet", "json"))
    assert Path("out.csv").read_text() == printed.out
    assert_frame_equal(pl.read_parquet("out.parquet"), expected)
    assert len(json.loads(Path("out.json").read_text())["days"]) == 7


def test_a_terminal_gets_aligned_rows_and_never_a_binary_file(loadloom, on_terminal):
    on_terminal()
    printed = loadloom(f"generate {HOME} {WEEK}")
    assert printed.out.splitlines()[1].startswith(f"{HOME}  2024-03-01T00:00+01:00")
    assert "68 more rows" in printed.err
    for line in (f"score {HOME} {WEEK} --format parquet", "export"):
        assert "--output" in loadloom(line, code=1).err


def test_a_fill_meets_a_total(loadloom):
    filled = loadloom(f"impute {HOME} --start 2025-01-02 --end 2025-01-02 --total 2025-01-02,2025-01-02,9").out
    assert pl.read_csv(StringIO(filled))["kwh"].sum() == pytest.approx(9)


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("impute nobody -o out.csv", 1, "nobody"),
        (f"impute {HOME} --start yesterday", 1, "--start: Write it in ISO 8601"),
        ("train --fleet nope", 1, "`loadloom fleets set`"),
        ("users --search \udcff", 2, "not valid text"),
        (f"impute {HOME} -o out.xlsx", 1, ".parquet"),
        (f"impute {HOME} --total 9", 1, "START,END,KWH"),
        (f"score {HOME} {WEEK} -o nowhere/out.csv", 1, "nowhere: No such file"),
        ("export -o nowhere/out.csv", 1, "nowhere: No such file"),
        ("export -o out.csv --no-wait", 1, "jobs download"),
        ("upload nothing.csv", 1, "nothing.csv: No such file"),
        ("train --settings stepz=1", 1, "stepz"),
        ("train --settings steps", 2, "NAME=VALUE"),
        ("models show three", 2, "VERSION"),
        ("impute", 2, "USER_ID"),
        ("imptue", 2, "impute"),
        (f"impute {HOME} home-00001 -o out.nem12", 1, "Use `loadloom impute USER` for each"),
        ("explore day 1 30/05/2024", 2, "'30/05/2024' is not a date"),
        ("labels add away 2024-03-01,2024-02-30", 2, "'2024-02-30' is not a date"),
        ("labels add 2024-03-01 2024-03-02", 2, "name before its dates"),
        ("labels add a/b 2024-03-01", 1, "Error: NAME: Use text"),
        (f"labels delete nope -y --user-id {HOME}", 1, "`loadloom labels --user-id USER` lists"),
        ("jobs --key wrong", 1, "refused the key"),
    ],
)
def test_an_error_is_one_line_and_leaves_no_file(loadloom, line, code, words):
    printed = loadloom(line, code)
    assert words in printed.err
    assert not printed.out
    assert not list(Path().iterdir())


def test_versions_are_trained_listed_and_activated(loadloom, tutorial):
    train = "train --fleet tutorial --settings steps=2 --no-activate"
    cancelled = loadloom(f"{train} --seed 1 --no-wait").out.strip()
    assert "cancelled" in loadloom(f"jobs cancel {cancelled}").out
    assert "was cancelled" in loadloom(f"jobs wait {cancelled}", code=1).err
    assert cancelled in loadloom("jobs --kind train").out

    result = json.loads(loadloom(f"{train} --json").out)
    assert not result["activated"]
    assert "utility_rule" in loadloom(f"models show {result['model_version']}").out
    assert "yes" in loadloom(f"models activate {result['model_version']}").out
    assert [line.split()[3] for line in loadloom("models --fleet tutorial").out.splitlines()] == ["active", "yes", "no"]


def test_a_jobs_file_comes_at_once_or_later(loadloom):
    export = "export --kind scores --start 2024-03-01 --end 2024-03-01"
    job = loadloom(f"{export} --no-wait --format csv").out.strip()
    loadloom(f"jobs download {job} later.csv")
    assert Path("later.csv").read_text() == loadloom(export).out
    assert "succeeded" in loadloom(f"jobs show {job}").out
    assert "it is a .csv file" in loadloom(f"jobs download {job} later.parquet").err

    Path("cold.csv").write_text("timestamp, celsius\n2030-01-15, -4.5\n2030-01-16, -30\n")
    made = loadloom("synthesize --count 2 --temperature cold.csv --attributes residential=true -o new.parquet")
    assert "users 2" in made.err
    assert "lie well outside" in made.err
    assert len(pl.read_parquet("new.parquet")) == 2 * 2 * 24


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("date;temp\n2030-01-15;1", "header is timestamp,celsius"),
        ("timestamp,celsius\n2030-01-15,1\n2030-01-16,1,5", "Line 3"),
        ("timestamp,celsius\n2030-01-15,", "Line 2"),
        ("timestamp,celsius", "no rows"),
    ],
)
def test_a_scenario_that_cannot_be_read_is_refused_by_its_fault(loadloom, text, words):
    Path("cold.csv").write_text(text)
    assert words in loadloom("synthesize --temperature cold.csv -o new.csv", code=1).err


def test_fleets_and_users_are_set_and_only_removed_on_purpose(loadloom, monkeypatch):
    loadloom("fleets set spare --timezone UTC --resolution-minutes 15")
    assert json.loads(loadloom("fleets set spare --holidays FR --json").out)["resolution_minutes"] == 15
    loadloom("users register 007 --fleet spare --attributes solar=true --attributes postcode=01234")
    assert json.loads(loadloom("users show 007 --json").out)["attributes"] == {"solar": True, "postcode": "01234"}

    monkeypatch.setattr("sys.stdin", StringIO(""))
    assert "Nothing was changed" in loadloom("users erase 007", code=1).err
    assert "007" in loadloom("users --fleet spare").out
    loadloom("users erase 007 --yes")
    loadloom("fleets delete spare -y")
    loadloom("fleets show spare", code=1)


def test_the_explorers_loop(loadloom, tutorial):
    found, day = tutorial.found, tutorial.atypical[0]["date"]
    assert "weekday, temperature" in loadloom("explore --fleet tutorial").out
    assert loadloom(f"explore atypical {found} --limit 2").out.splitlines()[1].startswith(day)
    assert "23:00" in loadloom(f"explore day {found} {day}").out
    assert len(loadloom(f"explore similar {found} {day} --limit 4").out.splitlines()) == 5
    assert "is_weekday" in loadloom(f"explore scores {found}").out
    assert day in loadloom(f"explore points {found}").out
    suggested = loadloom(f"explore suggest {found} odd").out
    assert (day in suggested, "links" in suggested) == (False, True)
    assert "such as 'odd'" in loadloom(f"explore suggest {found} od", code=1).err

    Path("labels.csv").write_text("date,label\n2024-02-03,away\n")
    subject = f"--user-id {tutorial.user}"
    loadloom(f"labels upload labels.csv {subject}")
    loadloom(f"labels add away 2024-02-01 2024-02-02 2024-02-04 {subject}")
    loadloom(f"labels remove away 2024-02-01 2024-02-04 {subject}")
    assert loadloom(f"labels {subject}").out.endswith("away  2024-02-02, 2024-02-03\n")
    assert "It is the fleet's" in loadloom(f"labels remove odd {day} {subject}", code=1).err
    assert loadloom(f"labels delete away --yes {subject}").out == "removed  2\n"
