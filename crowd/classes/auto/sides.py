"""Find the sides: groups of workers who see the same classes, but give them different names.

No expert label is used here, so which naming is the true one stays open.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from crowd.classes.auto.hyperparameters import HYPER
from crowd.classes.auto.namings import choose_namings, mix, weigh_counts
from crowd.classes.auto.tables import (
    ROUGH_ITER,
    TOLERANCE,
    Counts,
    Rates,
    beyond_chance,
    coin_table,
    e_step,
    kappa,
    rates_of,
)
from crowd.core.em import run_em
from crowd.core.shard import LABEL_CODE, Shard
from crowd.core.shards import Shards
from crowd.core.special import log_beta
from labelvet_base.arrays import Floats, Ints, Mask
from labelvet_base.compile import kernel

ROUNDS = 3
GUESSER_BELOW = 0.1  # the probability of having a side
MIN_VARIED = 3  # workers who give different answers, to compare the others with
DOMINANT = 0.9  # nobody is stuck for always giving a class that has this share of the answers


@dataclass(frozen=True)
class Sides:
    """The largest side comes first, and the classes bear its names."""

    namings: Ints  # side × class
    shares: Floats  # by side, of the crowd's summed skill
    membership: Floats  # side × worker; the rest of each worker is a guesser
    skill: Floats  # by worker: kappa within their side
    varied: Floats  # by worker: the probability that they are not stuck on one answer
    dissent: float  # with two classes: the skill that opposes the first side, over the skill that sides with it

    @property
    def guessers(self) -> Mask:
        return np.asarray(self.membership.sum(axis=0) < GUESSER_BELOW)

    @property
    def meaning(self) -> Ints:
        """Worker × answer: the class that it stands for."""
        return np.asarray(np.argsort(self.namings, axis=1)[self.membership.argmax(axis=0)], LABEL_CODE)

    def decoded(self, shards: Shards) -> Shards:
        return shards.derive(decode, self.meaning) if len(self.namings) > 1 else shards


def decode(shard: Shard, meaning: Ints) -> Shard:
    return replace(shard, label=_meant(shard.worker, shard.label, meaning))


@kernel
def _meant(worker: Ints, label: Ints, meaning: Ints) -> Ints:
    meant = np.empty(len(label), meaning.dtype)
    for row in range(len(label)):
        meant[row] = meaning[np.uint32(worker[row]), np.uint16(label[row])]
    return meant


def find_sides(shards: Shards) -> Sides:
    """Start with one skill a worker, so that one side wins outright. Free confusion matrices could mix two."""
    classes = shards.size.classes
    varied = 1 - _stuck(shards.sum(_count_answers))

    def rates(skill: Floats | float) -> Rates:
        return rates_of(coin_table(skill * varied, classes), np.ones(classes))

    start = shards.sum(e_step, rates(HYPER.first_skill))
    warm = run_em(shards, e_step, lambda counts: rates(kappa(counts.answers * varied)), start, ROUGH_ITER, TOLERANCE)
    return fit_sides(shards, warm.state[1], varied)


def fit_sides(shards: Shards, counts: Counts, varied: Floats) -> Sides:
    """Choose the sides that explain the counts, and refit the counts under those sides, until the choice stands."""
    namings = choose_namings(counts.answers * varied)
    for _ in range(ROUNDS):
        m_step = partial(_m_step, namings=namings, varied=varied)
        counts = run_em(shards, e_step, m_step, counts, ROUGH_ITER, TOLERANCE).state[1]
        before, namings = namings, choose_namings(counts.answers * varied)
        if np.array_equal(before, namings):
            break
    answers = counts.answers * varied
    membership = mix(weigh_counts(answers).of(namings))[0] * varied
    skill = kappa(np.take_along_axis(answers, namings[membership.argmax(axis=0)].T[:, None], axis=0)) * varied
    mass = (membership * skill).sum(axis=1) + 1e-9
    order = np.argsort(-mass, kind="stable")
    renamed = namings[order][:, np.argsort(namings[order[0]])]
    return Sides(renamed, mass[order] / mass.sum(), membership[order], skill, varied, _dissent(answers[namings[0]]))


def _m_step(counts: Counts, namings: Ints, varied: Floats) -> Rates:
    """The prior of a worker's confusion matrix: their side's naming, or else their own habit."""
    classes = len(counts.tasks)
    answers = counts.answers * varied
    membership = mix(weigh_counts(answers).of(namings))[0] * varied
    named = HYPER.side_skill * np.einsum("sw,ska->akw", membership, np.eye(classes)[namings])
    habit = answers.sum(axis=1, keepdims=True) + 1
    expected = named + (1 - named.sum(axis=0)) * habit / habit.sum(axis=0)
    return rates_of(answers + HYPER.side_strength * classes * expected, counts.tasks + HYPER.pseudo_tasks)


def _count_answers(shard: Shard) -> Ints:
    """Answer × worker."""
    cells = shard.label.astype(np.int64) * shard.n_workers + shard.worker
    return np.bincount(cells, minlength=shard.n_classes * shard.n_workers).reshape(shard.n_classes, -1)


def _stuck(answers: Ints) -> Floats:
    """The probability that each worker gives one answer, whatever the task. Such workers agree, and prove nothing."""
    labels = answers.sum(axis=0)
    varied = answers.max(axis=0) < labels
    if varied.sum() < MIN_VARIED:
        return np.zeros(len(labels))
    usual = (answers[:, varied] / labels[varied]).mean(axis=1, keepdims=True)
    # By luck: the beta-binomial chance of so long a run, since other workers have habits too.
    strength = HYPER.habit_strength * len(answers)
    habit, others = strength * usual + 1e-3, strength * (1 - usual)
    by_luck = log_beta(habit + labels, others) - log_beta(habit, others)
    return np.asarray(mix(np.where((answers == labels) & (usual < DOMINANT), -by_luck, -np.inf))[0].sum(axis=0))


def _dissent(counts: Floats) -> float:
    """Weak workers on both sides of chance pass for one broad side, and yet leave it open which is right."""
    if len(counts) > 2:
        return 0.0
    labels = counts.sum(axis=(0, 1)) + 1
    lean = 2 * np.trace(beyond_chance(counts)) / labels
    sure = lean * (np.abs(lean) * np.sqrt(labels) > 3)
    return float(min(-sure[sure < 0].sum() / (sure[sure > 0].sum() + 1e-9), 1.0))
