"""An order of workers in which those who answer alike stand together.

Average linkage, with the optimal leaf ordering of Bar-Joseph, Gifford and Jaakkola (2001). SciPy has both, but takes
a fifth of a second to import, and a heat map has only a few dozen workers.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from labelvet_base.arrays import Floats, Ints


class _Cluster(NamedTuple):
    """For each first and last member, the best order that keeps the clusters within it together."""

    members: list[int]
    length: Floats  # member × member: the sum of the neighbours' distances; infinite where there is no such order
    orders: dict[tuple[int, int], list[int]]  # by places in `members`


def similar_together(kappa: Floats) -> Ints:
    """For two or more workers. An unknown kappa counts as the mean."""
    distance = (1 - np.nan_to_num(kappa, nan=float(np.nanmean(kappa)))).clip(0)
    clusters = [_Cluster([worker], np.zeros((1, 1)), {(0, 0): [worker]}) for worker in range(len(kappa))]
    apart = distance + np.diag(np.full(len(kappa), np.inf))
    for _ in range(len(kappa) - 1):
        kept, merged = sorted(divmod(int(apart.argmin()), len(kappa)))
        sizes = [len(clusters[each].members) for each in (kept, merged)]
        apart[kept] = apart[:, kept] = np.average(apart[[kept, merged]], axis=0, weights=sizes)
        apart[merged] = apart[:, merged] = np.inf
        clusters[kept] = _join(clusters[kept], clusters[merged], distance)
    whole = clusters[0]
    return np.array(whole.orders[divmod(int(whole.length.argmin()), len(kappa))])


def _join(left: _Cluster, right: _Cluster, distance: Floats) -> _Cluster:
    """An order goes from `first` to `end` in the left cluster, and on from `start` to `last` in the right one."""
    to_start = left.length[:, :, None] + distance[np.ix_(left.members, right.members)]  # first × end × start
    to_last = to_start.min(axis=1)[:, :, None] + right.length  # first × start × last
    best_end, best_start = to_start.argmin(axis=1).tolist(), to_last.argmin(axis=1).tolist()
    members = left.members + right.members
    split = len(left.members)
    length = np.full((len(members), len(members)), np.inf)
    length[:split, split:] = to_last.min(axis=1)
    length[split:, :split] = length[:split, split:].T
    orders = {}
    for first, last in product(range(split), range(len(right.members))):
        start = best_start[first][last]
        order = left.orders[first, best_end[first][start]] + right.orders[start, last]
        orders[first, split + last], orders[split + last, first] = order, order[::-1]
    return _Cluster(members, length, orders)
