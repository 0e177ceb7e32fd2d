"""Synthetic days for a real user."""

import numpy as np

from app.arrays import Floats
from app.days import Profiles
from app.services import outages
from app.services.imputation import require_finite
from app.services.inputs import EmbeddingSource, inputs_for
from app.services.registry import Loaded
from app.services.runtime import Transaction
from app.services.selection import Selection, check_size


def generate(
    tx: Transaction, selection: Selection, asked: Profiles, loaded: Loaded, samples: int, seed: int
) -> tuple[Floats, list[EmbeddingSource]]:
    """[S, N, width] kWh."""
    check_size(asked.kwh.size * samples)
    inputs = inputs_for(tx, outages.hidden_in(tx, selection), asked, loaded, up_to_date=True)
    if not len(asked):
        return np.zeros((samples, *asked.kwh.shape)), inputs.sources
    clock = require_finite(loaded.model.generate(inputs.histories, inputs.wanted(asked), samples, seed))
    return selection.fleet.calendar.from_clock(asked.day, clock), inputs.sources
