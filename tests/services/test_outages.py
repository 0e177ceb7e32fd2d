import polars as pl
import pytest
from sqlalchemy import text

from app.db.migrate import migrate
from app.services import upkeep
from tests.support.api import ok

DAY = "2024-03-12"
ON_THAT_DAY = f"start={DAY}&end={DAY}"


def test_a_gap_is_filled_as_if_neighbours_without_supply_had_logged_nothing(api, fleet):
    bystander, *cut_off = fleet.ids
    api.upload(fleet.frame())
    api.train()

    def fill():
        upkeep.refresh_figures(api.runtime)
        return ok(api.get(f"/impute/{bystander}?{ON_THAT_DAY}"))["days"][0]["kwh"]

    for user in fleet.ids:
        ok(api.delete(f"/users/{user}/profiles?{ON_THAT_DAY}"))
    without_readings = fill()

    that_day = pl.col("timestamp").dt.convert_time_zone("Europe/Madrid").dt.to_string("%F") == DAY
    api.upload(fleet.frame().filter(that_day, pl.col("user_id") != bystander).with_columns(kwh=0.0))
    misled = fill()
    assert misled != pytest.approx(without_readings, rel=1e-3)

    outages = [{"start": DAY, "end": DAY, "user_id": user} for user in cut_off]
    ids = [ok(api.post("/fleets/default/outages", json=outage))["id"] for outage in outages]
    assert fill() == pytest.approx(without_readings, rel=1e-6)

    for outage_id in ids:
        ok(api.delete(f"/fleets/default/outages/{outage_id}"))
    assert fill() == misled

    with api.runtime.writing() as tx:  # as format 0002 recorded them, with the figures left as they were
        noon = 1_710_244_800
        columns, values = 'fleet_pk, user_pk, start, "end"', f"fleet_pk, pk, {noon - 13 * 3600}, {noon + 11 * 3600}"
        others = text(f"INSERT INTO outages ({columns}) SELECT {values} FROM users WHERE user_id <> :bystander")
        tx.session.execute(others, {"bystander": bystander})
        tx.session.execute(text("UPDATE alembic_version SET version_num = '0002'"))
    assert fill() == misled
    migrate(api.runtime.database)
    assert fill() == pytest.approx(without_readings, rel=1e-6)
