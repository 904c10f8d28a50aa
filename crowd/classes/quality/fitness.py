"""Are the labels fit to use at all, and has the method changed the shares of the classes?"""

import numpy as np

from crowd.classes.quality.assessment import Assessment
from crowd.classes.quality.label_counts import LabelCounts
from labelvet_base.arrays import Ints

# A gain is the share of the errors of blind guessing that the labels avoid, as in Cohen's kappa.
NO_AGREEMENT, SLIGHT_AGREEMENT = 0.05, 0.2  # Krippendorff's alpha
NO_GAIN = 0.2
FAIR_GAIN = 0.5
FEWEST_DISAGREEMENTS = 10  # expected by chance; with fewer, alpha is mostly noise
FEWEST_EXPERT_LABELS = 20

# A class's share has shifted if it moved by the first, or by the second and also by the ratio.
LARGE_SHIFT = 0.05
SMALL_SHIFT = 0.01
SHIFT_RATIO = 1.5
FEWEST_MOVED = 5  # tasks


def is_unfit(assessment: Assessment) -> bool:
    counts = assessment.agreement.class_counts
    chance = float(((counts / counts.sum()) ** 2).sum())
    if counts.sum() * (1 - chance) < FEWEST_DISAGREEMENTS:
        return False
    alpha = assessment.agreement.alpha
    estimate = assessment.accuracy
    if estimate.expert_labels >= FEWEST_EXPERT_LABELS and estimate.value is not None and estimate.high is not None:
        # Expert labels outrank alpha, which is also near zero for a hostile crowd that was decoded.
        agree_by_chance = alpha is not None and alpha < NO_AGREEMENT
        return _gain(estimate.value if agree_by_chance else estimate.high, chance) < NO_GAIN
    if alpha is None or alpha >= SLIGHT_AGREEMENT:
        return False
    if alpha < NO_AGREEMENT and not assessment.training_shards.size.gold:
        return True
    confidence = assessment.counts_of(assessment.auto_result.fit).mean_confidence
    return bool(assessment.label_counts.open_tasks) and _gain(confidence, chance) < FAIR_GAIN


def shifted_classes(counts: LabelCounts) -> Ints:
    """The classes whose share of the final labels is far from their share of the majority votes, the furthest first."""
    tasks = counts.classes.sum()
    moved = np.abs(counts.classes - counts.by_majority)
    smaller = np.minimum(counts.classes, counts.by_majority)
    out_of_proportion = smaller + moved >= SHIFT_RATIO * smaller
    shifted = (moved >= np.where(out_of_proportion, SMALL_SHIFT, LARGE_SHIFT) * tasks) & (moved >= FEWEST_MOVED)
    codes = np.flatnonzero(shifted)
    # Of two classes that traded tasks, the smaller has changed more.
    return codes[np.lexsort((counts.by_majority[codes], -moved[codes]))]


def _gain(accuracy: float, chance: float) -> float:
    return (accuracy - chance) / (1 - chance)
