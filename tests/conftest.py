import gc
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from app.config import Settings
from app.db.engine import Database
from app.db.migrate import migrate
from app.services.runtime import Runtime
from app.simulator import simulate
from tests.support import servers
from tests.support.api import LocalApi

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs a whole file, or a whole folder that shares fixtures, so that each fixture is made once.

    The largest groups go first. `ingest` needs no kernels, so it runs while the other process compiles them for both.
    """
    for item in items:
        folder = item.path.parent
        together = folder.name == "ingest" or (folder != Path(__file__).parent and (folder / "conftest.py").exists())
        item.add_marker(pytest.mark.xdist_group(folder.name if together else item.path.stem))
    gc.freeze()  # or each full collection would walk all that was imported


@pytest.fixture(scope="session")
def postgres():
    servers.need("initdb")
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_postgres_database(postgres):
    """Copies one that has been migrated, in a quarter of the time that migrating takes."""
    template = postgres.new_database()
    with closing(Database(template)) as database:
        migrate(database)

    @contextmanager
    def copy():
        yield (url := postgres.new_database(like=template))
        if postgres.family():  # a kept service outlives the server
            postgres.drop_database(url)

    return copy


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def new_api(request, tmp_path_factory):
    """Makes an empty service in this process, on each database in turn."""
    new_database = request.getfixturevalue("new_postgres_database") if request.param == "postgres" else nullcontext

    @contextmanager
    def make(**options):
        with new_database() as url:
            fixed = {"api_key": servers.KEY, "broker_url": "memory://", "database_url": url, "store_url": None}
            runtime = Runtime(Settings(data_dir=tmp_path_factory.mktemp("data"), **fixed | options))
            with closing(runtime.database):
                migrate(runtime.database)
                yield LocalApi(runtime)

    make.database = request.param
    return make


@pytest.fixture
def api(new_api):
    with new_api() as api:
        yield api


@pytest.fixture(scope="session")
def fleet():
    """One meter of each kind and a second home, hourly in Madrid, over spring's clock change."""
    return simulate(6, 60, start=date(2024, 2, 15))


@pytest.fixture(scope="session")
def kept():
    """Services by database, and their exits. pytest would make a fixture again at each change of database."""
    with ExitStack() as exits:
        yield {}, exits


@pytest.fixture(scope="session")
def trained(new_api, fleet, kept):
    """`fleet` as the default fleet, with an active version. Tests share it, so they must not change it."""
    services, exits = kept
    if new_api.database not in services:
        api = exits.enter_context(new_api())
        api.upload(fleet.frame())
        api.train()
        services[new_api.database] = api
    return services[new_api.database]
