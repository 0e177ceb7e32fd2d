from contextlib import closing

import pytest

from app.config import Settings
from app.db.migrate import migrate
from app.services.runtime import Runtime


def test_every_file_stays_in_a_data_folder_whose_name_means_something_in_a_url(tmp_path):
    folder = tmp_path / "é a%20b;c?d#e"
    runtime = Runtime(Settings(data_dir=folder, database_url=None, broker_url=None, store_url=None))
    with closing(runtime.database):
        migrate(runtime.database)
    runtime.queue.send(["job"])
    runtime.store.put("file", b"")
    files = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {folder / "loadloom.db", folder / "broker.db", folder / "store/file"}


@pytest.mark.parametrize(
    "origin", ["a.example", "https://a.example/", "https://A.example", "https://*.a", "http://a:80"]
)
def test_an_origin_that_no_browser_sends_is_refused(origin):
    sound = "https://a.example, http://[::1]:8080,capacitor://localhost,*"
    assert Settings(cors_origins=sound).cors_origins == sound
    with pytest.raises(ValueError, match="No browser sends"):
        Settings(cors_origins=f"{sound},{origin}")
