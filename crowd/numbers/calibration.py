"""What experts' answers say about the crowd as a whole: a Bayesian regression of theirs on the crowd's estimates.

It holds only for a sample of the tasks, so there are checks for corrections too. Everything is in standard units.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from labelvet_base.arrays import Floats, Ints

REVERSED_ODDS = 0.03  # before the experts' answers, that most of a crowd reversed the scale
SIGNIFICANCE = 0.005  # of each check that the experts' tasks are a sample
OUTLIER_DISTANCE = 6.0  # from the line, over the distance within which 80% of the experts' answers lie
MIN_ROBUST_POINTS, MAX_ROBUST_POINTS = 8, 500

# The crowd's errors of offset and of scale each have a mixture of normal priors: often none, but any is possible.
BIAS_SIZES = np.array([1e-6, 0.1, 0.3, 1.0, 3.0, 30.0])
BIAS_PRIOR = np.array([0.5, 0.15, 0.2, 0.11, 0.03, 0.01])


class Calibration(NamedTuple):
    """truth = offset + scale · estimate + an error that all workers share."""

    offset: float = 0.0
    scale: float = 1.0
    covariance: Floats = np.zeros((2, 2))  # of the offset and the scale
    shared_variance: float = 0.0

    def apply(self, estimate: Floats) -> Floats:
        return self.offset + self.scale * estimate

    def added_variance(self, estimate: Floats) -> Floats:
        (offsets, both), (_, scales) = self.covariance
        return self.shared_variance + offsets + estimate * (2 * both + estimate * scales)


class Checked(NamedTuple):
    """The crowd's estimates for all tasks, and the experts' answers to some."""

    estimate: Floats
    variance: Floats
    task: Ints
    truth: Floats

    @property
    def error(self) -> Floats:
        return self.truth - self.estimate[self.task]


def calibrate(checked: Checked) -> Calibration:
    return _regress(_without_outliers(checked))[0]


def _without_outliers(checked: Checked) -> Checked:
    """One slip, by an expert or in an estimate, would tilt the line. Siegel's repeated medians withstand it."""
    estimate = checked.estimate[checked.task]
    every = len(estimate) // MAX_ROBUST_POINTS + 1  # its cost is quadratic
    if len(np.unique(estimate[::every])) < MIN_ROBUST_POINTS:
        return checked
    slope, intercept = repeated_medians(estimate[::every], checked.truth[::every])
    distance = np.abs(checked.truth - intercept - slope * estimate)
    usual = max(np.quantile(distance, 0.8), np.sqrt(np.median(checked.variance)))
    kept = distance <= OUTLIER_DISTANCE * usual
    return checked._replace(task=checked.task[kept], truth=checked.truth[kept])


def repeated_medians(x: Floats, y: Floats) -> tuple[float, float]:
    """The slope and the intercept, as from `siegelslopes` of scipy.stats, which is slow to import."""
    run = x - x[:, None]
    slope = np.median(np.nanmedian((y - y[:, None]) / np.where(run, run, np.nan), axis=1))
    return float(slope), float(np.median(y - slope * x))


def is_reversed(checked: Checked) -> bool:
    mirrored = checked._replace(estimate=2 * checked.estimate.mean() - checked.estimate)
    if has_only_large_errors(checked):
        # Picking the worst tasks makes any weak crowd look reversed. Here the mirror image must put them right.
        return bool(mirrored.error.std() < np.abs(checked.error).min() / 2 < checked.error.std())
    checked = _without_outliers(checked)
    mirrored = checked._replace(estimate=mirrored.estimate)
    return bool(_regress(mirrored)[1] + np.log(REVERSED_ODDS) > _regress(checked)[1])


def has_only_large_errors(checked: Checked) -> bool:
    """Whether a sample would have had a smaller error than any seen, even from a crowd as biased as they suggest."""
    line, _, noise = _regress(checked)
    bias = line.apply(checked.estimate) - checked.estimate
    smallest = np.abs(checked.error).min()
    larger = np.mean(ndtr((bias - smallest) / np.sqrt(noise)) + ndtr((-bias - smallest) / np.sqrt(noise)))
    return bool(larger ** len(checked.task) < SIGNIFICANCE)


def has_only_doubtful_tasks(checked: Checked) -> bool:
    """Whether a rank-sum test finds the tasks to be those of lowest confidence, and they show no clear bias."""
    variance = checked.variance.astype(np.float32)
    below, up_to = (np.searchsorted(np.sort(variance), variance[checked.task], side) for side in ("left", "right"))
    excess = np.mean((below + up_to + 1) / 2) / (len(variance) + 1) - 0.5  # ties share their mean rank
    is_doubtful = excess > 0.25 and ndtr(-excess * np.sqrt(12 * len(checked.task))) < SIGNIFICANCE
    return bool(is_doubtful and abs(checked.error.mean()) < checked.error.std())


def _regress(checked: Checked) -> tuple[Calibration, float, float]:
    """The posterior, the log evidence and the residual variance, summed over a grid of noises and prior sizes."""
    centre = checked.estimate.mean()
    own_variance = checked.variance[checked.task].mean()
    # Where the workers disagree more, their shared error is larger too, so such a task tilts the line less.
    spread = np.sqrt(checked.variance[checked.task] / own_variance)
    error = checked.error / spread
    # The truth cannot lie much closer to the line than the estimates' own errors allow.
    noises = np.geomspace(own_variance / 2, 4 * max(np.mean(error**2), own_variance, 1), 80)
    design = np.stack([np.ones(len(error)), checked.estimate[checked.task] - centre], axis=1) / spread[:, None]
    noise, offset_size, scale_size = (
        each.ravel() for each in np.meshgrid(noises, BIAS_SIZES, BIAS_SIZES, indexing="ij")
    )
    log_prior = np.log(np.tile(np.outer(BIAS_PRIOR, BIAS_PRIOR).ravel(), len(noises)) / len(noises))

    # With the priors scaled to 1, the eigenvalues give the posterior safely even where the design has rank 1.
    sizes = np.stack([offset_size, scale_size], axis=1)
    eigenvalues, vectors = np.linalg.eigh(design.T @ design * sizes[:, :, None] * sizes[:, None, :])
    precision = 1 + np.maximum(eigenvalues, 0) / noise[:, None]
    vectors = vectors * sizes[:, :, None]
    projected = (error @ design) @ vectors / noise[:, None]
    means = np.einsum("gij,gj->gi", vectors, projected / precision)
    covariances = np.einsum("gik,gk,gjk->gij", vectors, 1 / precision, vectors)
    misfit = np.maximum(error @ error / noise - np.sum(projected**2 / precision, axis=1), 0)
    evidence = log_prior - (misfit + len(error) * np.log(2 * np.pi * noise) + np.log(precision).sum(axis=1)) / 2

    posterior = softmax(evidence)
    mean = posterior @ means
    apart = means - mean
    covariance = np.einsum("g,gij->ij", posterior, covariances + apart[:, :, None] * apart[:, None, :])
    uncentre = np.array([[1, -centre], [0, 1]])
    offset, scale = uncentre @ mean + [0, 1]
    residual = float(posterior @ noise)
    line = Calibration(offset, scale, uncentre @ covariance @ uncentre.T, max(residual - scale**2 * own_variance, 0))
    return line, float(logsumexp(evidence)), residual
