"""Cases for a model that was trained on the simulator's mixed fleet."""

from dataclasses import replace

import numpy as np

from app.model.interface import Readings, Wanted

HOME, HEATING, SOLAR, SHOP, STREET_LIGHT = range(5)


def days_of(user, *days):
    return Wanted(np.full(len(days), user), np.array(days))


def without(histories, user, days, slots=slice(None)):
    kwh = histories.kwh.copy()
    kwh[user, days, slots] = np.nan
    return replace(histories, kwh=kwh)


def alone(model, histories, kwh):
    """A user who arrives after training, and so is not in the figures."""
    traits = model.embed(Readings(kwh[None], histories.dates))
    counted = np.full_like(kwh[None], np.nan)
    return replace(histories, kwh=kwh[None], keys=histories.keys[:1], traits=traits, counted=counted)
