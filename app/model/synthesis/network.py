"""The network that draws a day slot by slot, as a histogram over the user's positions.

Each day is *cut* at a random slot. Its *evening*, from the cut to midnight, is drawn first. Its *morning* then carries
on from yesterday's evening and lands on its own. So midnight is a step like any other, all days are drawn side by side,
and none depends on more than the day before.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.model.synthesis.briefs import BINS, Briefs
from app.model.synthesis.spectrum import KNEE

LAGS = 12
_ECHOES = 4  # recent readings whose value the next may return to; the day's lowest and its landing are two more
_RUNNING_INPUTS = LAGS + 2 * _ECHOES + 23
_SHARPNESS = 1.1  # the network's small errors feed on themselves as a day is drawn, and would leave it too restless
_ROW_MULTIPLE = 32


def cuts_from(uniform: Tensor, slots: int) -> Tensor:
    """From 06:00 to 21:00, which leaves a morning the time to land, and tomorrow an evening to follow."""
    return (slots * (6 + 15 * uniform) / 24).long()


class Progression(NamedTuple):
    """How far N days have got. A position that is not known is -1."""

    slot: Tensor  # [N] the one to draw next
    cut: Tensor  # [N] the one that was drawn first
    recent: Tensor  # [N, LAGS] positions, the latest last, reaching into yesterday's evening
    used: Tensor  # [N] the sum of today's relative values so far
    extremes: Tensor  # [N, 2] today's lowest and highest position so far
    landing: Tensor  # [N] the position at the cut, once the morning has begun


class SlotNetwork(nn.Module):
    facts_centre: Tensor
    facts_spread: Tensor
    beyond: Tensor

    def __init__(self, slots: int, facts: int, width: int) -> None:
        super().__init__()
        self.slots = slots
        self.register_buffer("facts_centre", torch.zeros(facts))
        self.register_buffer("facts_spread", torch.ones(facts))
        apart = torch.arange(BINS)[:, None] - torch.arange(BINS)
        # [2 BINS, BINS] how far each bin lies below a given one, and then above it.
        self.register_buffer("beyond", torch.cat([apart, -apart]).clamp(0, 4) / 2, persistent=False)
        self.of_slot = nn.Parameter(torch.zeros(slots, width))
        self.first = nn.Linear(facts + _RUNNING_INPUTS, width, bias=False)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.head = nn.Linear(width, BINS + _ECHOES + 7)

    def forward(self, briefs: Briefs, so_far: Progression) -> Tensor:
        """[N, BINS] logits of the next position."""
        echoes = torch.cat([so_far.recent[:, -_ECHOES:], so_far.extremes[:, :1], so_far.landing[:, None]], 1)
        state = self.of_slot.index_select(0, so_far.slot)
        state = functional.silu(state.addmm_(self._inputs(briefs, so_far, echoes), self.first.weight.T), inplace=True)
        for layer in self.hidden:
            state = functional.silu(layer(state), inplace=True).add_(state)
        logits, pulls, to_records = self.head(state).split([BINS, _ECHOES + 5, 2], 1)

        # A bin means something else to each user, so the network also weighs what each one holds: appliances return
        # to the very same load, zeros come in runs, a quiet day affords no spike, and records are seldom broken.
        others = torch.arange(BINS, BINS + 3, device=state.device).expand(len(state), -1)
        rows = torch.cat([bin_of(echoes), others], 1).add_(briefs.user[:, None], alpha=briefs.leanings.shape[1])
        thrift = 1 / (briefs.mean[:, None].abs() + 0.1)
        gains = torch.cat([echoes >= 0, torch.ones_like(pulls[:, :2]), thrift], 1)
        logits = _weighted_sum(briefs.leanings.flatten(0, 1), rows, pulls * gains).add_(logits)
        records = bin_of(so_far.extremes) + torch.tensor([0, BINS], device=state.device)
        return logits.add_(_weighted_sum(self.beyond, records, to_records * (so_far.extremes >= 0)))

    def _inputs(self, briefs: Briefs, so_far: Progression, echoes: Tensor) -> Tensor:
        """[N, facts + _RUNNING_INPUTS], each of about unit size."""
        slot, cut, landing = so_far.slot[:, None], so_far.cut[:, None], so_far.landing[:, None]
        positions = torch.cat([so_far.recent, so_far.extremes, landing], 1)
        known, levels, mean = positions.sign().clamp_(max=0).add_(1), briefs.levels(echoes), briefs.mean[:, None]
        left, slack = ((cut - slot - 1) % self.slots + 1).float(), self.slots / 12
        owed = _squash((mean * (self.slots + slack) - so_far.used[:, None]) / (left + slack))
        now, at_cut = briefs.clock_at(so_far.slot), briefs.clock_at(so_far.cut)
        expected = briefs.expected.gather(1, torch.cat([slot, slot + 1, slot + 2, cut + 1], 1))
        approach = known[:, -1:] / left
        inputs = [
            (briefs.facts - self.facts_centre) / self.facts_spread,
            (positions - 0.5) * known * 5,
            known[:, [0, LAGS - _ECHOES, LAGS - 2, LAGS - 1, -1]],
            levels - 2,
            levels[:, :_ECHOES].diff().abs().add(0.02).log() / 2 + 1,
            (expected[:, :3] - 0.5) * 6,
            now[:, :3],
            (at_cut[:, 3:] - now[:, 3:]) * (3 / (left + slack)),
            left * (3 / self.slots) - 1.5,
            owed - 2,
            (owed - _squash(mean)) * 2,
            approach * 3,
            approach * (landing - 0.5) * 15,
            approach * (landing - expected[:, 3:]) * 20,
        ]
        return torch.cat(inputs, 1)

    @torch.inference_mode()
    def draw(self, briefs: Briefs, uniform: Tensor) -> Tensor:
        """Positions [N, T] from uniform noise [N, 1 + T]. Each day follows on from the row above it."""
        cuts, days = cuts_from(uniform[:, 0], self.slots).sort(stable=True)
        row_of = days.argsort()
        # One changed bit can change the rest of a day. Padding keeps each row on the same kernels, whatever its batch.
        cuts, days = (torch.cat([own, own[-1].expand(-len(own) % _ROW_MULTIPLE)]) for own in (cuts, days))
        briefs, uniform = briefs.at(days), uniform[days, 1:]
        track = uniform.new_full((len(days), LAGS + self.slots), -1)
        used, extremes = uniform.new_zeros(len(days)), uniform.new_full((len(days), 2), -1)
        bins = torch.arange(BINS, device=uniform.device)
        for in_evening in True, False:
            landing = track.gather(1, LAGS + cuts[:, None])[:, 0]
            track[:, :LAGS] = track[row_of[days - 1], -LAGS:]
            for slot, rows, due in _turns(cuts, self.slots, in_evening):
                own, slots = briefs.at(rows), torch.full_like(cuts[rows], slot)
                recent = track[rows, slot : slot + LAGS]
                logits = self(own, Progression(slots, cuts[rows], recent, used[rows], extremes[rows], landing[rows]))
                logits.masked_fill_(bins < briefs.lowest_bin[own.user, slot, None], -torch.inf)
                drawn = _position(logits, uniform[rows, slot, None])
                values, drawn = own.values(drawn)[due, 0], drawn[due, 0]
                track[rows][due, LAGS + slot] = drawn
                used[rows][due] += values
                lowest, highest = extremes[rows][due].T
                lowest.copy_(drawn.minimum(lowest.abs()))
                highest.clamp_(min=drawn)
        return track[row_of, LAGS:]


def bin_of(positions: Tensor) -> Tensor:
    return (positions * BINS).clamp_(0, BINS - 1).long()


def _turns(cuts: Tensor, slots: int, in_evening: bool) -> Iterator[tuple[int, slice, slice]]:
    """From ascending cuts [N]: each slot that some days are due to draw, a padded run of rows, and those days in it."""
    begun = torch.searchsorted(cuts, torch.arange(slots, device=cuts.device), right=True)
    for slot, count in enumerate(begun.tolist()):
        first, end = (0, count) if in_evening else (count, len(cuts))
        if first < end:
            rows = slice(first - first % _ROW_MULTIPLE, end + -end % _ROW_MULTIPLE)
            yield slot, rows, slice(first - rows.start, end - rows.start)


def _position(logits: Tensor, uniform: Tensor) -> Tensor:
    """[N, 1], by inverting the histogram's distribution function."""
    chances = logits.mul_(_SHARPNESS).softmax(1)
    cdf = chances.cumsum(1)
    target = uniform * cdf[:, -1:]
    chosen = torch.searchsorted(cdf, target)
    within = ((cdf.gather(1, chosen) - target) / chances.gather(1, chosen)).clamp(0, 1)
    return (chosen + 1 - within) / BINS


def _weighted_sum(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """[N, C]: the rows [N, K] of a table [R, C], by their weights [N, K]."""
    return functional.embedding_bag(rows, table, mode="sum", per_sample_weights=weights)


def _squash(values: Tensor) -> Tensor:
    """As `squash` does, written out since torch's own asinh is not vectorised."""
    scaled = values.abs() / KNEE
    return (scaled + (scaled.square() + 1).sqrt()).log().copysign(values)
