import subprocess
import sys

import polars as pl
import pytest

from app.errors import Damaged
from app.services import registry, upkeep
from app.services.discards import version_folder
from tests.support.api import ok
from tests.support.servers import environment_for


def test_the_active_version_is_ready_before_a_request_asks_for_it(trained):
    version = ok(trained.get("/fleets/default"))["active_version"]
    trained.runtime.cache.clear()
    upkeep.WarmUp()(trained.runtime)
    assert trained.runtime.cache.get(("model", version)).recipe == "context"


def test_a_damaged_version_does_not_keep_its_recipe_cold(api, fleet):
    for name in "ab":
        api.upload(fleet.frame().with_columns(pl.col("user_id") + name), fleet=name)
        api.train(name, recipe="paper")
    api.runtime.store.put(f"{version_folder(1)}/{registry.WEIGHTS}", b"damaged")
    api.runtime.cache.clear()
    warm_up = upkeep.WarmUp()
    with pytest.raises(Damaged):
        warm_up(api.runtime)
    warm_up(api.runtime)
    assert api.runtime.cache.get(("model", 2))


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (not_a_folder := tmp_path / "file").touch()
    only_there = {"NUMBA_CACHE_DIR": str(not_a_folder), "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    script = "import numpy; from app.model.context.sums import mean; print(mean(numpy.float32([1, 2])), mean.stats[0])"
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment_for({}) | only_there, text=True)
    assert printed.split() == ["1.5", "None"]
