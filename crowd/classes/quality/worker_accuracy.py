"""Each worker's accuracy, with a 95% interval: the mean probability of their answers under the default method.

So it rests on the same probabilities as the final labels, which allow for mistakes that workers share.
"""

from typing import NamedTuple

import numpy as np

from crowd.classes.fit import Fit, best_class, with_experts
from crowd.classes.probabilities import Probabilities, blocks
from crowd.classes.quality.held_out import expert_rows
from crowd.core.shard import Shard
from crowd.core.shards import Shards
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel

INTERVAL_Z = 1.96
# The model's errors about one worker's labels do not average out. Their standard deviation, as a share of the mean
# variance p (1 − p) of those labels:
SHARED_ERROR = 0.3
CALIBRATION_PRIOR = 20  # in expert tasks: the weight of the belief that the confidence is right


class WorkerAccuracy(NamedTuple):
    """By worker. NaN where none of their labels can be checked."""

    value: Floats
    low: Floats
    high: Floats


class _Sums(NamedTuple):
    """By worker, over their labels."""

    labels: Floats
    probability: Floats
    variance: Floats
    matches: Floats  # with the final label
    confidence: float  # over the tasks


def estimate_worker_accuracy(shards: Shards, fit: Fit, checked: Ints) -> WorkerAccuracy:
    """`checked` counts each worker's labels that another worker or an expert can check."""
    sums = shards.sum(_sum_labels, fit.probabilities)
    labels = np.where(checked > 0, sums.labels, np.nan)
    accuracy = np.clip(sums.probability / labels, 0, 1)
    shared_error = SHARED_ERROR * sums.variance / labels
    low, high = _wilson(accuracy, np.where(checked > 0, checked, np.nan), shared_error**2)

    classes = shards.size.classes
    misleading, error = _misleading_share(shards, fit, sums.confidence / shards.size.tasks)
    unchecked = 1 - np.bincount(shards.expert_tasks.worker, minlength=len(labels)) / labels
    accuracy = with_shared_errors(accuracy, misleading * unchecked, classes)
    low = np.minimum(low, with_shared_errors(low, misleading * unchecked, classes))
    # The share is itself uncertain, and independent errors add in squares.
    share_margin = np.maximum(accuracy - with_shared_errors(accuracy, INTERVAL_Z * error * unchecked, classes), 0)
    low = np.maximum(accuracy - np.hypot(accuracy - low, share_margin), 0)
    # That every final label is right cannot be ruled out.
    matches = sums.matches / labels
    bounds = np.array([low, high, accuracy, matches])
    return WorkerAccuracy(accuracy, bounds.min(axis=0), bounds.max(axis=0))


def with_shared_errors(accuracy: Floats, misleading: Floats | float, classes: int) -> Floats:
    """The accuracy if this share of the tasks misleads the whole crowd. There only a slip can be right."""
    return (1 - misleading) * accuracy + misleading * (1 - accuracy) / max(classes - 1, 1)


def _misleading_share(shards: Shards, fit: Fit, confidence: float) -> tuple[float, float]:
    """The share of misleading tasks, and its standard error.

    It explains why the expert confirms fewer labels than the confidence promises.
    """
    size = shards.size
    gain = confidence - (1 - confidence) / max(size.classes - 1, 1)
    if not size.gold or gain <= 0:
        return 0.0, 0.0
    rows = expert_rows(shards, fit)
    confirmed = shards.expert_tasks.expert_shares()[1][np.arange(len(rows)), best_class(rows)[0]]
    overconfidence = (rows.max(axis=1) - confirmed).sum() / (len(rows) + CALIBRATION_PRIOR)
    error = np.linalg.norm(rows.max(axis=1) - confirmed) / (len(rows) + CALIBRATION_PRIOR)
    return float(np.clip(overconfidence / gain, 0, 0.5)), float(min(error / gain, 0.25))


def _sum_labels(shard: Shard, probabilities: Probabilities) -> _Sums:
    sums = np.zeros((shard.n_workers, 4))
    confidence = 0.0
    for block, rows in blocks(shard, probabilities):
        rows = with_experts(block, rows)
        final = best_class(rows)[0]
        _add_labels(block.starts, block.worker, block.label, np.ascontiguousarray(rows), final, sums)
        confidence += rows[np.arange(block.n_tasks), final].sum()
    labels, probability, variance, matches = np.ascontiguousarray(sums.T)
    return _Sums(labels, probability, variance, matches, float(confidence))


@kernel
def _add_labels(starts: Ints, worker: Ints, label: Ints, rows: Floats, final: Ints, sums: Floats) -> None:
    for task in range(len(final)):
        for row in range(np.uint64(starts[task]), np.uint64(starts[task + 1])):
            who = np.uint64(worker[row])
            chance = rows[task, np.uint64(label[row])]
            sums[who, 0] += 1.0
            sums[who, 1] += chance
            sums[who, 2] += chance * (1 - chance)
            sums[who, 3] += final[task] == label[row]


def _wilson(share: Floats, count: Floats, added_variance: Floats) -> tuple[Floats, Floats]:
    """All p with (share − p)² ≤ z² (p (1 − p) / count + added variance)."""
    ratio = INTERVAL_Z**2 / count
    centre = (share + ratio / 2) / (1 + ratio)
    half_width = np.sqrt(np.maximum(centre**2 - (share**2 - INTERVAL_Z**2 * added_variance) / (1 + ratio), 0))
    return np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)
