"""What any release has stored opens in this one, and what a later release has stored is refused."""

import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest
from alembic import command
from sqlalchemy import MetaData, func, select, text, update

from app.db.engine import Database
from app.db.migrate import alembic_config, migrate
from app.db.tables import ModelVersion
from app.errors import Damaged
from app.services import registry
from tests.formats.make_fixture import RELEASES
from tests.support.api import ok, refused

ALL_RELEASES = sorted(RELEASES.iterdir())


def copy_into_postgres(source_url, url):
    """Row by row, into the tables as that release's migration made them."""
    embedded, postgres = Database(source_url), Database(url)
    with closing(embedded), closing(postgres), embedded.reader.begin() as source, postgres.writer.begin() as target:
        command.upgrade(alembic_config(target), source.scalar(text("SELECT version_num FROM alembic_version")))
        target.execute(text("SET LOCAL TIME ZONE 'UTC'"))
        (old := MetaData()).reflect(source)
        (new := MetaData()).reflect(target, only=[name for name in old.tables if name != "alembic_version"])
        # In SQLite's order, since on Postgres triggers stand in for some foreign keys.
        for table in (new.tables[each.name] for each in old.sorted_tables if each.name in new.tables):
            for row in source.execute(select(old.tables[table.name])).mappings():
                target.execute(table.insert(), {name: value for name, value in row.items() if value is not None})
            if (serial := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                target.execute(select(func.setval(sequence, func.max(serial))))


@pytest.fixture
def open_release(new_api, tmp_path, request):
    def open_it(release):
        shutil.copytree(release / "store", tmp_path / "store")
        with closing(sqlite3.connect(tmp_path / "old.db")) as database:
            database.executescript((release / "database.sql").read_text())
        url = f"sqlite:///{tmp_path}/old.db"
        if new_api.database == "postgres":
            embedded, url = url, request.getfixturevalue("postgres").new_database()
            copy_into_postgres(embedded, url)
        return new_api(database_url=url, store_url=str(tmp_path / "store"))

    return open_it


def assert_still_holds(found, saved):
    """A reply may gain fields, and another processor may round differently."""
    if isinstance(saved, dict):
        for name in saved:
            assert_still_holds(found[name], saved[name])
    elif isinstance(saved, list):
        for pair in zip(found, saved, strict=True):
            assert_still_holds(*pair)
    else:
        assert found == (pytest.approx(saved, rel=0.02, abs=0.02) if isinstance(saved, float) else saved)


@pytest.mark.parametrize("release", ALL_RELEASES, ids=lambda path: path.name)
def test_a_releases_database_and_models_give_the_answers_that_they_gave_then(open_release, release):
    with open_release(release) as api:
        for path, days in json.loads((release / "answers.json").read_text()).items():
            assert_still_holds(ok(api.get(path))["days"][: len(days)], days)
        for path in ("/jobs", "/models", "/uploads", "/keys", "/audit-log", "/fleets/default/outages"):
            assert ok(api.get(path))["items"]
        ok(api.post("/uploads/2/revert"))
        assert api.result(api.post("/exports", json={"kind": "synthetic"}))["rows"]


def test_a_model_of_a_later_format_is_refused(open_release, tmp_path):
    with open_release(ALL_RELEASES[-1]) as api:
        manifest = tmp_path / "store/models/1/manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": registry.FORMAT + 1}))
        with api.runtime.writing() as tx:
            checksum = sha256(manifest.read_bytes()).hexdigest()
            tx.session.execute(update(ModelVersion).filter_by(version=1).values(checksum=checksum))
        assert "Upgrade loadloom" in refused(api.post("/models/1/activate"), 409)


def test_a_database_of_a_later_format_is_refused(api):
    with api.runtime.writing() as tx:
        tx.session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Damaged, match=r"format 9999.*Upgrade loadloom"):
        migrate(api.runtime.database)
    assert not api.get("/readyz").is_success
