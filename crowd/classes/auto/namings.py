"""A mixture of sides and guessers, fitted to the workers' counts [answer, class, worker].

A side's naming is a permutation: `naming[class]` is its answer for that class. Its workers' confusion matrices are
Dirichlet draws around that naming. A guesser's answers do not depend on the class.
"""

from functools import cache
from itertools import permutations
from math import lgamma
from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts on first use

from crowd.classes.auto.hyperparameters import HYPER
from crowd.classes.auto.tables import beyond_chance
from crowd.core.special import log_gamma
from labelvet_base.arrays import Floats, Ints

MAX_SIDES = 6
SEED_WORKERS = 8  # whose own naming is tried as a side's
MIX_ITER = 12
MAX_CLASSES_TRIED = 7  # up to here, trying every naming is quicker than importing SciPy's solver


class Evidence(NamedTuple):
    """The log-likelihood of each worker's counts under a naming, over that of a guesser. It is a sum over cells."""

    base: Floats  # by worker
    gain: Floats  # [answer, class, worker]: if the naming gives that answer for that class

    def of(self, namings: Ints) -> Floats:
        """Naming × worker."""
        return np.asarray(self.base + self.gain[namings, np.arange(len(self.gain))].sum(axis=1))


def weigh_counts(counts: Floats) -> Evidence:
    """Dirichlet-multinomial likelihoods. A guesser's prior is uniform."""
    classes = len(counts)
    strength = HYPER.side_strength * classes
    other = (1 - HYPER.side_skill) * strength / classes
    named = other + HYPER.side_skill * strength
    as_other = log_gamma(counts + other) - lgamma(other)
    by_class = counts.sum(axis=0)
    totals = (lgamma(strength) - log_gamma(by_class + strength)).sum(axis=0)
    guesser = (
        log_gamma(counts.sum(axis=1) + 1).sum(axis=0) + lgamma(classes) - log_gamma(by_class.sum(axis=0) + classes)
    )
    return Evidence(as_other.sum(axis=(0, 1)) + totals - guesser, log_gamma(counts + named) - lgamma(named) - as_other)


def mix(evidence: Floats) -> tuple[Floats, float]:
    """Membership of each side, with the sizes of the sides and of the guessers fitted by EM, and the log-likelihood."""
    evidence = np.vstack([evidence, np.zeros(evidence.shape[1])])
    peak = evidence.max(axis=0)
    likelihood = np.exp(evidence - peak)
    sizes = np.full(len(evidence), 1 / len(evidence))
    for _ in range(MIX_ITER):
        sizes = sizes * np.einsum("sw,w->s", likelihood, 1 / np.einsum("s,sw->w", sizes, likelihood)) + 1e-3
        sizes /= sizes.sum()
    joint = sizes[:, None] * likelihood
    total = joint.sum(axis=0)
    return joint[:-1] / total, float((np.log(total) + peak).sum())


def choose_namings(counts: Floats) -> Ints:
    """Start with one side, and add each that explains the counts better by more than it costs to state."""
    classes = len(counts)
    evidence = weigh_counts(counts)
    namings = np.arange(classes)[None]
    for _ in range(MAX_SIDES - 1):
        trials = [mix(evidence.of(np.vstack([namings, each]))) for each in _candidates(counts, namings)]
        membership, log_likelihood = max(trials, key=lambda trial: trial[1])
        if log_likelihood - mix(evidence.of(namings))[1] < HYPER.side_cost + lgamma(classes + 1):
            break
        namings = np.unique([_pooled_naming(counts, weight) for weight in membership], axis=0)
    return namings


def _candidates(counts: Floats, namings: Ints) -> Ints:
    """The namings of the workers whom no side explains, one by one and pooled."""
    classes = np.arange(len(counts))
    if len(classes) == 2:
        return classes[None, ::-1]
    surplus = beyond_chance(counts)
    explained = surplus[namings, classes].sum(axis=1).max(axis=0)
    room = (surplus.max(axis=0).sum(axis=0) - explained) / np.sqrt(counts.sum(axis=(0, 1)) + 1)
    seeds = [best_naming(surplus[:, :, worker]) for worker in np.argsort(-room, kind="stable")[:SEED_WORKERS]]
    seeds.append(_pooled_naming(counts, explained <= 0))
    suited = surplus[np.unique(seeds, axis=0), classes].sum(axis=1) > explained
    return np.unique([*seeds, *(_pooled_naming(counts, workers) for workers in suited)], axis=0)


def _pooled_naming(counts: Floats, weight: Floats) -> Ints:
    return best_naming(beyond_chance(np.einsum("akw,w->ak", counts, weight)))


def best_naming(counts: Floats) -> Ints:
    """The answer for each class, no two the same, that covers most of the counts [answer, class]."""
    classes = len(counts)
    if classes > MAX_CLASSES_TRIED:
        return np.asarray(scipy.optimize.linear_sum_assignment(counts.T, maximize=True)[1])
    namings = _all_namings(classes)
    return np.array(namings[counts[namings, np.arange(classes)].sum(axis=1).argmax()])


@cache
def _all_namings(classes: int) -> Ints:
    """The honest one comes first, and so wins a tie."""
    return np.array(list(permutations(range(classes))))
