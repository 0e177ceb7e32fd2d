import subprocess
import sys

from app.services import upkeep
from tests.support.api import ok
from tests.support.servers import environment_for


def test_the_active_version_is_ready_before_a_request_asks_for_it(trained):
    version = ok(trained.get("/fleets/default"))["active_version"]
    trained.runtime.cache.clear()
    upkeep.WarmUp()(trained.runtime)
    assert trained.runtime.cache.get(("model", version)).recipe == "context"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (not_a_folder := tmp_path / "file").touch()
    only_there = {"NUMBA_CACHE_DIR": str(not_a_folder), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    script = (
        "import numpy; from app.model.context.kernels import mean; print(mean(numpy.float32([1, 2])), mean.stats[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment_for({}) | only_there, text=True)
    assert printed.split() == ["1.5", "None"]
