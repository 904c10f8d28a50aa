"""What experts' answers say about a fit that was made without them: a correction of its log-odds, and its evidence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards
from crowd.core.shards import PerShard
from crowd.core.sums import sum_by
from crowd.tags.decide import Beliefs, threshold_of
from crowd.tags.ticks import ticks_of
from labelvet_base.arrays import Floats, Ints, Mask

# The standard deviations of the normal priors on a correction.
SHIFT_SD = 0.7
TAG_SHIFT_SD = 1.0
STRETCH_SD = 0.5
# How much less often than a wrong result a right one is shown to the expert: in a sample, a mixture and corrections.
SAMPLE, MIXTURE, CORRECTIONS = 1.0, 0.2, 1e-6
MAX_LOG_ODDS = 8.0  # experts slip too, so no one tag may count for more


class Correction(NamedTuple):
    stretch: float  # of the log-odds
    shift: Floats  # by tag
    log_evidence: float  # the log posterior at its mode
    selection: float


class Cases(NamedTuple):
    """Each expert's answer is a case, with its task's candidates."""

    size: Ints  # by case: its number of candidates
    weight: Floats  # experts who answered the same task share its weight
    unticked: Floats
    has_unticked: Mask  # the expert has a tag that no worker ticked
    tag: Ints  # by candidate
    log_odds: Floats
    applies: Mask


def correction_of(shards: AnswerShards, beliefs: PerShard[Beliefs], selections: Sequence[float]) -> Correction:
    """Under the likeliest of these ways to choose the experts' tasks."""
    threshold = threshold_of(shards, beliefs)
    cases = Cases(*map(np.concatenate, zip(*shards.map(_cases, beliefs), strict=True)))
    corrections = [_fit(cases, threshold, selection, shards.size.classes) for selection in selections]
    return max(corrections, key=lambda correction: correction.log_evidence)


def corrected(_: AnswerShard, beliefs: Beliefs, correction: Correction) -> Beliefs:
    return beliefs._replace(log_odds=correction.stretch * beliefs.log_odds + correction.shift[beliefs.tag])


def _cases(shard: AnswerShard, beliefs: Beliefs) -> Cases:
    task = shard.gold_task
    first = np.searchsorted(beliefs.task, task)
    size = np.searchsorted(beliefs.task, task, side="right") - first
    case = np.repeat(np.arange(len(task)), size)
    candidate = (first + size - np.cumsum(size))[case] + np.arange(len(case))

    true_case, true_tag = ticks_of(shard.gold_answer)
    tag = beliefs.tag[candidate]
    applies = np.isin(case * shard.n_classes + tag, true_case.astype(np.int64) * shard.n_classes + true_tag)
    has_unticked = np.bincount(true_case, minlength=len(task)) > sum_by(case, applies, len(task))
    log_odds = np.clip(beliefs.log_odds[candidate], -MAX_LOG_ODDS, MAX_LOG_ODDS)
    return Cases(size, 1 / np.bincount(task)[task], beliefs.unticked[task], has_unticked, tag, log_odds, applies)


def _fit(cases: Cases, threshold: float, selection: float, n_tags: int) -> Correction:
    """A logistic regression, conditional on each case having been shown to the expert."""
    from scipy.optimize import minimize  # slow to import

    n_cases = len(cases.size)
    case = np.repeat(np.arange(n_cases), cases.size)
    kept = cases.log_odds > threshold
    was_right = (sum_by(case, kept != cases.applies, n_cases) == 0) & ~cases.has_unticked
    tags, tag = np.unique(cases.tag, return_inverse=True)
    sd = np.array([STRETCH_SD, SHIFT_SD, *[TAG_SHIFT_SD] * len(tags)])

    def log_probability(log_odds: Floats, answer: Mask) -> Floats:
        return -sum_by(case, np.logaddexp(0, np.where(answer, -log_odds, log_odds)), n_cases)

    def loss(standardised: Floats) -> tuple[float, Floats]:
        values = standardised * sd
        stretched = np.exp(values[0]) * cases.log_odds
        log_odds = stretched + values[1] + values[2:][tag]
        right = np.exp(log_probability(log_odds, kept) - cases.unticked)
        shown = 1 - (1 - selection) * right
        log_likelihood = log_probability(log_odds, cases.applies) + was_right * np.log(selection) - np.log(shown)

        applies = expit(log_odds)
        score = cases.weight[case] * (cases.applies - applies + (1 / shown - 1)[case] * (kept - applies))
        gradient = np.array([score @ stretched, score.sum(), *sum_by(tag, score, len(tags))])
        return standardised @ standardised / 2 - cases.weight @ log_likelihood, standardised - gradient * sd

    found = minimize(loss, np.zeros(len(sd)), jac=True, method="L-BFGS-B", options={"ftol": 1e-13, "gtol": 1e-8})
    values = found.x * sd
    shift = np.full(n_tags, values[1])
    shift[tags] += values[2:]
    return Correction(float(np.exp(values[0])), shift, -float(found.fun), selection)
