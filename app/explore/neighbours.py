"""Days by their distance in a representation [N, Z]. A day is never its own neighbour."""

from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree  # the API imports this module as it starts

from app.arrays import Bools, Floats, Ints

NEIGHBOURS = 5
_CROWD = 0.02  # of all days: more than any one kind of atypical day is expected to have
_SAME_WEEKS = 31  # days either way


class Neighbours(NamedTuple):
    """[N, K] each, nearest first."""

    distances: Floats
    rows: Ints


class Suggestion(NamedTuple):
    row: int
    links: int  # labelled days among its neighbours, plus labelled days that have it among theirs
    nearest: int  # the row of the nearest labelled day
    distance: float


def neighbours_in(points: Floats, count: int = NEIGHBOURS) -> Neighbours:
    distances, rows = KDTree(points).query(points, min(count + 1, len(points)))
    # Among identical days, a day need not come first in its own list, nor be in it at all.
    others = np.argsort(rows == np.arange(len(points))[:, None], axis=1, kind="stable")[:, :-1]
    return Neighbours(np.take_along_axis(distances, others, 1), np.take_along_axis(rows, others, 1))


def outlier_scores(points: Floats) -> Floats:
    """[N]: the distance to the nearest day."""
    return neighbours_in(points, 1).distances[:, 0]


def remoteness(points: Floats) -> Floats:
    """[N]: the distance to a crowd. Unlike the outlier score, it stays high for a few odd days that are alike."""
    return neighbours_in(points, _crowd_of(points)).distances[:, -1]


def remoteness_from_other_times(points: Floats, days: Ints) -> Floats:
    """[N]: the distance to a crowd of days that are not of the same weeks. A long run cannot be its own crowd."""
    crowd, reach = _crowd_of(points), min(_SAME_WEEKS, len(points) // 4)
    distances, rows = neighbours_in(points, crowd + 2 * reach)
    return np.sort(np.where(np.abs(days[rows] - days[:, None]) > reach, distances, np.inf))[:, crowd - 1]


def is_remote(points: Floats) -> Bools:
    """[N]: the most remote tenth of the days."""
    distances = remoteness(points)
    return distances > np.quantile(distances, 0.9)


def most_similar(points: Floats, row: int, count: int) -> list[tuple[int, float]]:
    """Rows and their distances, nearest first."""
    distances = np.linalg.norm(points - points[row], axis=1)
    order = np.argsort(distances, kind="stable")
    return [(int(other), float(distances[other])) for other in order[order != row][:count]]


def suggestions(points: Floats, labelled: Bools) -> list[Suggestion]:
    """Unlabelled days that neighbour labelled ones, the best linked first."""
    rows = neighbours_in(points).rows
    links = labelled[rows].sum(1) + np.bincount(rows[labelled].ravel(), minlength=len(points))
    known, found = np.flatnonzero(labelled), []
    for row in np.flatnonzero(~labelled & (links > 0)):
        distances = np.linalg.norm(points[known] - points[row], axis=1)
        found.append(Suggestion(int(row), int(links[row]), int(known[distances.argmin()]), float(distances.min())))
    return sorted(found, key=lambda each: (-each.links, each.distance))


def _crowd_of(points: Floats) -> int:
    return max(NEIGHBOURS, round(_CROWD * len(points)))
