"""The 95% interval of a coefficient 1 − observed disagreement / disagreement by chance, with the tasks as the sample.

The variance is that of the linearised ratio. docs/models/agreement.md has the equations.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from crowd.agreement.quantiles import gamma_quantile, t_quantile
from crowd.core.shards import PerShard, Shards
from crowd.core.task_index import TaskIndex
from labelvet_base.arrays import Floats

TAIL = 0.025


class Coefficient(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None


class TaskTerms(NamedTuple):
    """By task. The crowd's observed and chance disagreement are the weighted means of these."""

    weight: Floats  # 0 for a task with one answer
    observed: Floats  # the mean distance between two of its answers
    chance_weight: Floats
    chance: Floats  # the mean distance between one of its answers and any answer


class Means(NamedTuple):
    tasks: int  # with two answers or more
    weight: float
    observed: float
    chance_weight: float
    chance: float


def means_of(shards: Shards[Any], terms: PerShard[TaskTerms]) -> Means:
    sums = shards.sum(_weighted_sums, terms)
    return sums._replace(observed=sums.observed / sums.weight, chance=sums.chance / sums.chance_weight)


def coefficient(
    shards: Shards[Any], terms: PerShard[TaskTerms], value: float | None = None, *, is_squared: bool = False
) -> Coefficient:
    """`value` is the estimate, where it is not simply that of the terms. A squared distance has no upper end."""
    means = means_of(shards, terms)
    return from_influences(shards.map(influence, terms, means), means, value, is_squared=is_squared)


def from_influences(
    influences: Sequence[tuple[float, float]], means: Means, value: float | None = None, *, is_squared: bool = False
) -> Coefficient:
    """From each shard's `influence`."""
    if value is None:
        value = round(1 - means.observed / means.chance, 12) + 0.0
    squares, farthest = zip(*influences, strict=True)
    if is_squared:
        return with_interval(value, sum(squares), means.tasks, split=1.0, rare=1.0)
    return with_interval(value, sum(squares), means.tasks, 1 / means.chance, max(farthest) / means.chance)


def with_interval(value: float, squares: float, tasks: int, split: float, rare: float) -> Coefficient:
    """A gamma interval for the ratio 1 − value. `squares` is the sum of the tasks' squared influences on it.

    A small sample may lack the tasks that move the ratio most. So the lower end allows for a task on which the workers
    split, and the upper end for one on which they agree on a rare answer. `split` is the first one's observed
    disagreement and `rare` the second one's chance disagreement, both in units of the crowd's chance disagreement.
    """
    if tasks < 2:
        return Coefficient(value)
    ratio = 1 - value
    variance = max(squares, 0.0) * tasks / (tasks - 1)
    widened = variance * (t_quantile(1 - TAIL, tasks - 1) / NormalDist().inv_cdf(1 - TAIL)) ** 2
    rise = max(split * value, 1.0) / tasks
    fall = ratio * (2 * rare - 1) / tasks
    most = _gamma_quantile(1 - TAIL, ratio + rise / 2, widened + rise**2 / 2)
    least = _gamma_quantile(TAIL, ratio, widened + fall**2)
    return Coefficient(value, min(max(1 - most, -1.0), value), max(1 - least, value), float(np.sqrt(variance)))


def _gamma_quantile(share: float, mean: float, variance: float) -> float:
    if mean <= 0 or variance <= 0:
        return mean
    return float(gamma_quantile(share, mean**2 / variance) * variance / mean)


def _weighted_sums(_: TaskIndex, terms: TaskTerms) -> Means:
    return Means(
        int(np.count_nonzero(terms.weight)),
        float(terms.weight.sum()),
        float((terms.weight * terms.observed).sum()),
        float(terms.chance_weight.sum()),
        float((terms.chance_weight * terms.chance).sum()),
    )


def influence(_: TaskIndex, terms: TaskTerms, means: Means) -> tuple[float, float]:
    """The sum of the squared influences, and the largest chance disagreement."""
    ratio = means.observed / means.chance
    on_observed = terms.weight / means.weight * (terms.observed / means.chance - ratio)
    # Twice, since an answer stands at either end of a pair drawn by chance.
    on_chance = 2 * terms.chance_weight / means.chance_weight * (terms.chance / means.chance - 1)
    farthest = terms.chance.max(initial=0.0, where=terms.chance_weight > 0)
    return float(np.square(on_observed - ratio * on_chance).sum()), float(farthest)
