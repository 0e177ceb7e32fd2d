"""Real days, laid out to teach the slot network one slot at a time."""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats
from app.model.interface import Progress
from app.model.strangers import stranger_from, with_heating, with_panels, with_timer
from app.model.synthesis.briefs import Briefs
from app.model.synthesis.habits import Habits, fuller_days, without_absurdities
from app.model.synthesis.network import LAGS, Progression, SlotNetwork, bin_of, cuts_from

_MOST_READINGS = 3_000_000
_OF_STRANGERS, _MOST_STRANGERS, _DAYS_OF_A_STRANGER = 0.1, 150, 6  # the first is their days, for each real one
_AIM_ERROR = 0.08  # of a day's mean, so that the network steers towards it and does not settle up in the last slots
_AT_A_JOIN = 0.04  # of the slots taught lie beside the cut, and as many beside midnight: they join a series' parts


@dataclass(frozen=True)
class Lessons:
    briefs: Briefs
    tracks: Tensor  # [N, LAGS + T] positions from late yesterday on, and -1 where not known
    values: Tensor  # [N, T] relative, with gaps filled
    count: int  # of readings

    @classmethod
    def of(
        cls,
        kwh: Floats,
        habits: list[Habits],
        drivers: Floats,
        climate: Floats,
        device: torch.device,
        progress: Progress,
    ) -> Self:
        """From readings [U, D, T] and the same users' habits. It draws from torch's own generator."""
        users = []
        for own, user in zip(kwh, habits, strict=True):
            users.append(_days_of(own, user, drivers, 1 + _MOST_READINGS // (len(kwh) * kwh.shape[2])))
            progress(0.9 * len(users) / len(kwh))
        days = round(_OF_STRANGERS * sum(len(values) for _, _, values in users))
        strangers = min(1 + days // _DAYS_OF_A_STRANGER, _MOST_STRANGERS)
        random = np.random.default_rng(int(torch.randint(2**62, ())))
        for kind in islice(cycle([with_panels, with_timer, with_heating]), strangers):
            own = stranger_from(without_absurdities(kwh[random.integers(len(kwh))]), kind, random).round(3)
            users.append(_days_of(own, Habits.of(own, drivers, climate), drivers, 1 + days // strangers))
            progress(0.9)
        briefs, tracks, values = zip(*users, strict=True)
        positions = torch.cat(tracks).to(device)
        count = int((positions[:, LAGS:] >= 0).sum())
        return cls(Briefs.joined(list(briefs), device), positions, torch.cat(values).to(device), count)

    def loss(self, network: SlotNetwork, count: int) -> Tensor:
        """The cross-entropy of `count` random slots, of days that are cut at random."""
        device, slots = self.tracks.device, network.slots
        day = torch.randint(len(self.tracks), (count,), device=device)
        cut, yesterdays_cut = cuts_from(torch.rand(2, count, 1, device=device), slots)
        slot, near = (torch.randint(*span, (count, 1), device=device) for span in [(0, slots), (-1, 1)])
        joins = round(_AT_A_JOIN * count)
        slot[:joins], slot[joins : 2 * joins] = (cut + near)[:joins], near[joins : 2 * joins] % slots
        tracks, in_morning = self.tracks[day], slot < cut

        window = slot + torch.arange(-LAGS, 1, device=device)
        undrawn = window < torch.where(in_morning, yesterdays_cut - slots, cut)
        recent, truth = tracks.gather(1, LAGS + window).masked_fill(undrawn, -1).split([LAGS, 1], 1)
        clock, today = torch.arange(slots, device=device), tracks[:, LAGS:]
        drawn = (clock >= cut) ^ (clock >= slot) ^ in_morning
        highest = today.where(drawn, -1).amax(1)
        lowest = today.where(drawn, 1).abs().amin(1).minimum(highest)
        so_far = Progression(
            slot[:, 0],
            cut[:, 0],
            recent,
            self.values[day].where(drawn, 0).sum(1),
            torch.stack([lowest, highest], 1),
            today.gather(1, cut).where(in_morning, -1)[:, 0],
        )
        briefs = self.briefs.at(day)
        briefs = briefs._replace(mean=briefs.mean * (1 + _AIM_ERROR * torch.randn_like(briefs.mean)))
        losses = functional.cross_entropy(network(briefs, so_far), bin_of(truth[:, 0]), reduction="none")
        return (losses * (truth[:, 0] >= 0)).mean()


def _days_of(kwh: Floats, habits: Habits, drivers: Floats, most: int) -> tuple[Briefs, Tensor, Tensor]:
    """The briefs, tracks and values of some of one user's days [D, T]."""
    relative = without_absurdities(kwh) / habits.scale
    days, values = fuller_days(relative)
    means = values.mean(1)
    tomorrows = means[np.arange(len(days)) + np.isin(days + 1, days)]  # the day's own, where there is none
    chosen = torch.randperm(len(days))[:most].numpy()
    days, values = days[chosen], values[chosen]
    late_yesterday = np.where(days[:, None] > 0, relative[days - 1, -LAGS:], np.nan)
    track = np.hstack([late_yesterday, relative[days]])
    track = habits.spectrum.positions(track, habits.step / habits.scale, torch.rand(track.shape).numpy())
    briefs = Briefs.of(habits, means[chosen], tomorrows[chosen], drivers[days])
    return briefs, torch.from_numpy(track).float().nan_to_num(-1), torch.from_numpy(values).float()
