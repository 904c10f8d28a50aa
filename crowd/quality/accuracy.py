"""The estimated quality of the final answers, with a 95% interval: a mean similarity, or for numbers an RMSE."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts on first use

from labelvet_base.arrays import Floats

FEWEST_EXPERT_ANSWERS = 5
TAILS = np.array([0.025, 0.975])
# A model cannot see an error that all workers share. So its belief may be off by these factors.
ODDS_OFF_BY = np.array([5.0, 1 / 3])  # the odds of the loss, at the interval's low and high end
RMSE_OFF_BY = np.array([0.7, 5.0])
UNSEEN_LOSS = 0.1  # and a model that expects no loss may still have this much


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    expert_answers: int = 0


def from_belief(expected_loss: float, is_numeric: bool) -> Estimate:
    if not np.isfinite(expected_loss):
        return Estimate()
    if is_numeric:
        rmse = float(np.sqrt(expected_loss))
        return Estimate(rmse, *(rmse * RMSE_OFF_BY).tolist())
    value = 1 - expected_loss
    low, high = (value / (value + expected_loss * ODDS_OFF_BY)).tolist()
    return Estimate(value, min(low, 1 - UNSEEN_LOSS), high)


def from_experts(distance: Floats, is_numeric: bool) -> Estimate:
    return _rmse(distance) if is_numeric else _similarity(1 - distance)


def _similarity(similarity: Floats) -> Estimate:
    """A Beta interval with the sample's mean and variance, after adding half a right task and half a wrong one."""
    count = len(similarity) + 1
    mean = (similarity.sum() + 0.5) / count
    variance = (np.square(similarity).sum() + 0.5) / count - mean**2
    size = count * mean * (1 - mean) / variance
    low, high = scipy.special.betaincinv(size * mean, size * (1 - mean), TAILS)
    value = float(similarity.mean())
    return Estimate(value, min(float(low), value), max(float(high), value), len(similarity))


def _rmse(squared_error: Floats) -> Estimate:
    """The chi-squared interval of a variance, with fewer degrees of freedom where the errors have heavy tails."""
    mean = float(squared_error.mean())
    kurtosis = max(float(np.square(squared_error / mean).mean()), 3.0) if mean else 3.0
    shape = len(squared_error) / (kurtosis - 1)
    high, low = np.sqrt(mean * shape / scipy.special.gammaincinv(shape, TAILS)).tolist()
    return Estimate(float(np.sqrt(mean)), low, high, len(squared_error))
