import numpy as np
import pytest
from sqlalchemy import select

from app.db import bulk
from app.db.tables import Temperature
from tests.support.readings import register


@pytest.mark.parametrize("count", [1, 1_001])
def test_rows_come_back_byte_for_byte_from_arrays_and_from_lists(api, count):
    register(api)
    first, second, third = np.random.default_rng(0).integers(0, 256, (3, count, 7), "u1") * np.array(
        [0, 1, 1, 0, 1, 1, 0], "u1"
    )
    keys = {"fleet_pk": np.ones(count, int), "day": np.arange(count)}
    with api.runtime.writing() as tx:
        for write, given, rows in [
            (bulk.insert, np.asfortranarray(first), first),
            (bulk.upsert, second, second),
            (bulk.upsert, bulk.pack(third, "u1"), third),
        ]:
            write(tx.session, Temperature, celsius=given, **keys)
            stored = tx.session.scalars(select(Temperature.celsius).order_by(Temperature.day)).all()
            assert stored == [row.tobytes() for row in rows]


def test_a_listing_gives_its_texts_as_they_are(api):
    texts = ["007", "1e3", "null", "NULL", 'a "b", {c}', "back\\slash", "%s :x ?", "ñ😀"]
    with api.runtime.reading() as tx:
        assert tx.session.scalars(bulk.listing(tx.session, texts)).all() == texts
