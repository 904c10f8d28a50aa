"""Each worker's skill, and a verdict.

A worker of skill s knows the answer with probability s, and otherwise guesses with a response bias of their own. Then
s is the regression slope of their labels (one-hot) on the leave-one-out posterior q. It is 0 for a coin and for always
giving one class, 1 for a perfect worker, and negative for one who avoids the truth. Noise in q does not lower it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowd.classes.quality.confusions import Confusions, ConfusionSum, crowd_confusions, worker_confusions
from crowd.classes.quality.leave_one_out import LeaveOneOutSums, leave_one_out
from crowd.classes.quality.worker_fit import ExpectedCounts, WorkerFit, WorkerModel
from crowd.core.shard import Shard
from labelvet_base.arrays import Floats, Ints, Mask

VERDICTS = ("keep", "stop", "inverted", "unsure")
KEEP, STOP, INVERTED, UNSURE = range(4)

USELESS_SKILL = 0.19  # with two even classes, 59.5% right
SOUND_SKILL = 0.56  # 78% right: the evidence must rule this out before anyone is stopped
RULED_OUT_Z = {50: 3.3, 90: 2.7}  # interpolated by number of labels: with few, waiting for more costs little
BIASED_SKILL, BIASED_Z = 0.1, 0.4  # the second test is stricter, since two give two chances of a mistake
KEEP_Z = 1.645
INVERTED_Z = 1.55
INVERTED_SKILL = 0.3  # below minus this, with two classes; more classes leave less room below chance
PERMUTATION_NATS = 5.0  # of log-likelihood, on top of K log K, the cost of the worker's permutation
FEWEST_TO_KEEP = 5
FEWEST_TO_STOP = 10
SIGNAL = (2.5, 5.5)  # the workers' mean squared z: below the first the votes are noise, above the second trusted
MIN_RELIABILITY = 0.01
TINY = 1e-9


@dataclass(frozen=True)
class WorkerQuality:
    """By worker code."""

    labels: Ints
    checked: Ints  # tasks that another worker or an expert also labelled
    skill: Floats
    skill_error: Floats  # its standard error, widened where the other workers' votes say little
    own_error: Floats  # not widened: that is what more labels come to
    verdict: Ints  # places in VERDICTS
    confusions: Confusions
    crowd_confusions: Ints  # true class × given class


class _Regression(NamedTuple):
    sum_xy: Floats  # of posterior (x) and label (y), about a centre
    sum_xx: Floats

    @property
    def slope(self) -> Floats:
        return self.sum_xy / self.sum_xx

    def error(self, variance: float) -> Floats:
        return np.sqrt(variance / self.sum_xx)

    def shrunk(self, reliability: Floats) -> "_Regression":
        """With the posteriors shrunk towards their centre by this factor."""
        return _Regression(self.sum_xy * reliability, self.sum_xx * reliability**2 + TINY)


def assess_workers(worker_fit: WorkerFit) -> WorkerQuality:
    sums, confusions, crowd = _compare_all(worker_fit)
    checked = sums.checked
    classes = worker_fit.shards.size.classes
    mean_posterior = sums.posterior_sum / np.maximum(checked, 1)[:, None]
    skill = _Regression(
        sums.support - np.einsum("wk,wk->w", sums.given, mean_posterior),
        np.maximum(sums.sum_squares - np.einsum("wk,wk->w", sums.posterior_sum, mean_posterior), 0) + TINY,
    )
    # The same, for a worker who guesses uniformly. It detects a guesser sooner where one class is rare.
    uniform = _Regression(sums.support - checked / classes, np.maximum(sums.sum_squares - checked / classes, 0) + TINY)
    effective_classes = max(1 / float((worker_fit.model.prior**2).sum()), 2.0)  # as if they were even
    reliability = _reliability(worker_fit, uniform, classes)
    permutes = _permutes_classes(sums, mean_posterior, skill, effective_classes)
    verdict = _verdicts(checked, skill, uniform, permutes, reliability, effective_classes, max(classes, 2))
    error = skill.error(_max_variance(effective_classes))
    shown = np.where(error < 1, np.clip(skill.slope, -1, 1), np.nan)
    return WorkerQuality(
        worker_fit.labels, checked.astype(np.int64), shown, error / reliability, error, verdict, confusions, crowd
    )


def _verdicts(
    checked: Floats,
    skill: _Regression,
    uniform: _Regression,
    permutes: Mask,
    reliability: Floats,
    effective_classes: float,
    classes: int,
) -> Ints:
    variance = _max_variance(effective_classes)
    z = np.interp(checked, list(RULED_OUT_Z), list(RULED_OUT_Z.values()))
    uniform = uniform.shrunk(reliability)
    enough = checked >= FEWEST_TO_STOP
    skilled = skill.slope - KEEP_Z * skill.error(variance) > USELESS_SKILL
    guesses_uniformly = _useless(uniform, _max_variance(classes), USELESS_SKILL, z)
    guesses_with_bias = _useless(skill.shrunk(reliability), variance, BIASED_SKILL, z + BIASED_Z)
    useless = (guesses_uniformly | guesses_with_bias) & ~skilled & enough
    inverted_skill = INVERTED_SKILL / (effective_classes - 1) ** 1.5
    contrary = -skill.slope > np.maximum(INVERTED_Z * skill.error(1 / effective_classes), inverted_skill)
    poor = useless | (_useless(uniform, _max_variance(classes), INVERTED_SKILL, z) & enough)
    inverted = (useless & contrary) | (poor & permutes)
    return np.select([inverted, useless, skilled & (checked >= FEWEST_TO_KEEP)], [INVERTED, STOP, KEEP], UNSURE)


def _permutes_classes(
    sums: LeaveOneOutSums, mean_posterior: Floats, skill: _Regression, effective_classes: float
) -> Mask:
    """Whose answers fit a permutation of the classes. With five classes, 80% wrong is otherwise just chance."""
    if not len(sums.cross_counts):
        return np.zeros(len(mean_posterior), bool)
    classes = mean_posterior.shape[1]
    chance = 1 / effective_classes
    beyond_bias = sums.cross_counts - sums.given[:, :, None] * mean_posterior[:, None, :]
    permuted_skill = np.clip(beyond_bias.max(axis=1).sum(axis=1) / skill.sum_xx, 0, 1 - TINY)
    hits = chance + permuted_skill * (1 - chance)
    labels = skill.sum_xx / (1 - chance)
    log_likelihood_ratio = labels * (hits * np.log(hits / chance) + (1 - hits) * np.log(1 - permuted_skill))
    gain = permuted_skill - np.maximum(skill.slope, 0)
    return (gain > INVERTED_SKILL) & (log_likelihood_ratio > classes * np.log(classes) + PERMUTATION_NATS)


def _useless(regression: _Regression, variance: float, below: float, z: Floats) -> Mask:
    return regression.slope < np.minimum(below, SOUND_SKILL - z * regression.error(variance))


def _max_variance(classes: float) -> float:
    """The largest residual variance that one label can have."""
    return classes / (classes - 1) / 4


def _reliability(worker_fit: WorkerFit, uniform: _Regression, classes: int) -> Floats:
    """By worker: a lower bound on the reliability of the posteriors of their tasks, from 0 to 1.

    EM finds structure even in random labels. So if agreement is close to chance, or less than the model expects,
    reliability is low and no worker is marked `stop`. Tasks with an expert label are fully reliable.
    """
    variance = _max_variance(max(classes, 2))
    expected = (worker_fit.model.accuracy - 1 / classes) / (1 - 1 / max(classes, 2))
    pooled = _Regression((expected * uniform.sum_xy).sum(), (expected**2 * uniform.sum_xx).sum() + TINY)
    signal = np.average((uniform.slope / uniform.error(variance)) ** 2, weights=uniform.sum_xx)
    # Twice the noise, since each agreement is counted for both workers.
    least = np.clip(pooled.slope - pooled.error(2 * variance), MIN_RELIABILITY, 1)
    least *= np.interp(signal, SIGNAL, (MIN_RELIABILITY, 1))
    by_experts = np.bincount(worker_fit.shards.expert_tasks.worker, minlength=len(expected)) * (1 - 1 / classes)
    share = np.minimum(by_experts / uniform.sum_xx, 1)
    return least + (1 - least) * share


def _compare_all(worker_fit: WorkerFit) -> tuple[LeaveOneOutSums, Confusions, Ints]:
    sums, confusions, crowd = worker_fit.shards.sum(
        _compare_shard, worker_fit.model, worker_fit.counts, worker_fit.workload
    )
    return sums, confusions.cells, crowd


def _compare_shard(
    shard: Shard, model: WorkerModel, counts: ExpectedCounts, workload: Ints
) -> tuple[LeaveOneOutSums, ConfusionSum, Ints]:
    sums, clear_class, _ = leave_one_out(shard, model, counts, workload)
    confusions = ConfusionSum(worker_confusions(shard, clear_class), shard.n_workers, shard.n_classes)
    return sums, confusions, crowd_confusions(shard, clear_class)
