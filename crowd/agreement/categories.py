"""Coefficients for answers from a fixed list: classes, or the points of a rating scale."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crowd.agreement.intervals import Coefficient, Means, TaskTerms, coefficient, from_influences, influence
from crowd.core.shard import Shard
from crowd.core.shards import Shards
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel


class Margins(NamedTuple):
    labels: Floats  # by class
    pairable: Floats  # by class: the labels that share their task with another, which are those that alpha counts
    task_shares: Floats  # by class: the sum of each task's share of it, which kappa and AC count
    pairable_tasks: int
    unequal_by_label: float  # the sum of the tasks' `unequal_share`, once for each label
    unequal_by_task: float


class _Nominal(NamedTuple):
    """Something for each of the coefficients that know no order of the classes."""

    alpha: Any
    fleiss: Any
    gwet: Any


class Categories:
    """Only for a crowd in which some task has two labels."""

    def __init__(self, shards: Shards) -> None:
        self.shards = shards

    @cached_property
    def margins(self) -> Margins:
        return self.shards.sum(_margins)

    def nominal_alpha(self, value: float) -> Coefficient:
        return from_influences(self._influences.alpha, self._means.alpha, value)

    def ordinal_alpha(self, value: float, order: Ints) -> Coefficient:
        """The ordinal distance is the squared difference of mid-ranks."""
        shares = self._label_shares
        rank = np.zeros(len(shares))
        rank[order] = np.cumsum(shares[order]) - shares[order] / 2
        terms = self.shards.keep(_squared_terms, shares, rank)
        return coefficient(self.shards, terms, value, is_squared=True)

    def fleiss_kappa(self) -> Coefficient:
        """As Gwet extends it to tasks with different numbers of labels."""
        if self._classes_used < 2:
            return Coefficient()
        return from_influences(self._influences.fleiss, self._means.fleiss)

    def gwet_ac(self, scores: Floats | None) -> Coefficient:
        """AC1, or with a score for each class AC2 with quadratic weights. Only the classes in use count."""
        n_used = self._classes_used
        if n_used < 2:
            return Coefficient()
        if scores is None:
            return from_influences(self._influences.gwet, self._means.gwet)
        used = self.margins.labels > 0
        scores = (scores - scores[used].min()) / np.ptp(scores[used])
        factor = n_used * (1 - 2 * scores[used].var()) / (n_used - 1)
        terms = self.shards.keep(_weighted_gwet_terms, self._task_shares, scores, factor)
        return coefficient(self.shards, terms, is_squared=True)

    @cached_property
    def _means(self) -> _Nominal:
        """They follow from the margins: two labels drawn by chance differ with the probability 1 − Σ share²."""
        margins = self.margins
        tasks, labels = margins.pairable_tasks, margins.pairable.sum()
        alpha = Means(tasks, labels, margins.unequal_by_label / labels, labels, 1 - (self._label_shares**2).sum())
        chance = 1 - (self._task_shares**2).sum()
        fleiss = Means(tasks, tasks, margins.unequal_by_task / tasks, self.shards.size.tasks, chance)
        return _Nominal(alpha, fleiss, fleiss._replace(chance=1 - chance / (self._classes_used - 1)))

    @cached_property
    def _influences(self) -> _Nominal:
        """By shard, from one pass."""
        factor = 1 / (self._classes_used - 1)
        found = self.shards.map(_nominal_influences, self._label_shares, self._task_shares, factor, self._means)
        return _Nominal(*zip(*found, strict=True))

    @property
    def _classes_used(self) -> int:
        return int(np.count_nonzero(self.margins.labels))

    @property
    def _label_shares(self) -> Floats:
        return self.margins.pairable / self.margins.pairable.sum()

    @property
    def _task_shares(self) -> Floats:
        return self.margins.task_shares / self.margins.task_shares.sum()


def pairable_votes(votes: Ints) -> Floats:
    return np.where(votes > 1, votes, 0.0)


@kernel
def unequal_share(starts: Ints, label: Ints, n_classes: int) -> Floats:
    """By task: the share of its pairs of labels that differ."""
    shares = np.empty(len(starts) - 1)
    tally = np.zeros(n_classes, np.int64)
    for task in range(len(shares)):
        rows = range(np.uint64(starts[task]), np.uint64(starts[task + 1]))
        equal = 0
        for row in rows:
            equal += tally[np.uint32(label[row])]
            tally[np.uint32(label[row])] += 1
        for row in rows:
            tally[np.uint32(label[row])] = 0
        votes = int(starts[task + 1] - starts[task])
        shares[task] = (votes * (votes - 1) - 2 * equal) / max(votes * (votes - 1), 1)
    return shares


@kernel
def _mean_by_task(starts: Ints, label: Ints, by_class: Floats) -> Floats:
    means = np.empty(len(starts) - 1)
    for task in range(len(means)):
        total = 0.0
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            total += by_class[np.uint32(label[row])]
        means[task] = total / (starts[task + 1] - starts[task])
    return means


def _margins(shard: Shard) -> Margins:
    votes = shard.votes
    # Counted apart for each number of votes, since adding a million fractions would lose digits.
    sizes = np.flatnonzero(np.bincount(votes))
    first_cell = np.zeros(votes.max(initial=0) + 1, np.int64)
    first_cell[sizes] = np.arange(len(sizes)) * shard.n_classes
    cell = np.repeat(first_cell[votes], votes)
    cell += shard.label
    counts = np.bincount(cell, minlength=len(sizes) * shard.n_classes).reshape(-1, shard.n_classes).astype(float)
    unequal = unequal_share(shard.starts, shard.label, shard.n_classes)
    return Margins(
        counts.sum(axis=0),
        counts[sizes > 1].sum(axis=0),
        (counts / sizes[:, None]).sum(axis=0),
        int(np.count_nonzero(votes > 1)),
        float((unequal * votes).sum()),
        float(unequal.sum()),
    )


def _nominal_influences(
    shard: Shard, label_shares: Floats, task_shares: Floats, factor: float, means: _Nominal
) -> _Nominal:
    observed = unequal_share(shard.starts, shard.label, shard.n_classes)
    weight = pairable_votes(shard.votes)
    alpha = TaskTerms(weight, observed, weight, 1 - _mean_by_task(shard.starts, shard.label, label_shares))
    fleiss = _fleiss_terms(shard, observed, task_shares)
    terms = (alpha, fleiss, _gwet_terms(fleiss, factor))
    # Alpha is undefined, and is not asked for, if the labels that can be compared are all of one class.
    return _Nominal(*(influence(shard, *own) if own[1].chance else None for own in zip(terms, means, strict=True)))


def _squared_terms(shard: Shard, shares: Floats, scores: Floats) -> TaskTerms:
    votes = shard.votes
    weight = pairable_votes(votes)
    centred = scores - (shares * scores).sum()
    mean = _mean_by_task(shard.starts, shard.label, centred)
    mean_square = _mean_by_task(shard.starts, shard.label, centred**2)
    observed = 2 * np.maximum(mean_square - mean**2, 0) * votes / np.maximum(votes - 1, 1)
    return TaskTerms(weight, observed, weight, mean_square + (shares * centred**2).sum())


def _fleiss_terms(shard: Shard, observed: Floats, shares: Floats) -> TaskTerms:
    """Each task weighs the same, and one with a single label counts towards chance."""
    chance = 1 - _mean_by_task(shard.starts, shard.label, shares)
    return TaskTerms((shard.votes > 1).astype(float), observed, np.ones(shard.n_tasks), chance)


def _gwet_terms(fleiss: TaskTerms, factor: float) -> TaskTerms:
    """Gwet's chance agreement is Fleiss' chance disagreement, times `factor`."""
    return fleiss._replace(chance=1 - factor * fleiss.chance)


def _weighted_gwet_terms(shard: Shard, shares: Floats, scores: Floats, factor: float) -> TaskTerms:
    return _gwet_terms(_fleiss_terms(shard, _squared_terms(shard, shares, scores).observed, shares), factor)
