"""Each worker's rank, and how many more labels would settle an unsure verdict.

Both rest on an empirical Bayes posterior: skills are taken to be normal across the crowd, and a worker's estimate is
shrunk towards the crowd's mean by as much as it is uncertain.
"""

from typing import NamedTuple

import numpy as np

from crowd.classes.quality.workers import (
    FEWEST_TO_KEEP,
    FEWEST_TO_STOP,
    INVERTED,
    KEEP_Z,
    SOUND_SKILL,
    UNSURE,
    USELESS_SKILL,
)
from crowd.core.special import normal_cdf
from crowd.quality.verdicts import RULED_OUT_Z, Skills
from labelvet_base.arrays import Floats, Ints

SETTLED_CHANCE = 0.8
MOST_LABELS = 10_000  # a verdict that needs more is out of reach
_AMOUNTS = np.unique(np.geomspace(1, MOST_LABELS, 80).round())  # of further labels, each about 12% above the last
LEAST_SPREAD = 0.3  # of true skills. Cautious standard errors would hide it where workers have few labels.
PRIOR_LABELS = 5  # the crowd's variance per label counts as so many of the worker's own labels
SKILL_RANGE = (-1.0, 2.0)  # one wild number must not set the spread of the whole crowd
LEAST_ERROR = 1e-3


class Standing(NamedTuple):
    """By worker."""

    rank: Ints  # 1 is the best. Workers with the same evidence share a rank.
    more_labels: Floats  # NaN unless the worker is unsure, and some number up to MOST_LABELS would do


def standing(skills: Skills) -> Standing:
    known = np.isfinite(skills.skill) & np.isfinite(skills.error) & (skills.checked > 0)
    more_labels = np.full(len(known), np.nan)
    if not known.any():
        return Standing(np.ones(len(known), np.int64), more_labels)
    # An inverted worker's answers can be decoded, but are ranked as given.
    as_given = np.where(skills.verdict == INVERTED, -np.abs(skills.skill), skills.skill)
    skill = np.where(known, np.clip(as_given, *SKILL_RANGE), 0.0)
    precision = np.where(known, np.maximum(skills.error, LEAST_ERROR) ** -2.0, 0.0)
    mean, variance = _posterior(skill, precision, skills.checked)

    # A worker's first label only sets their baseline, and adds no precision.
    informative = np.where(known, np.maximum(skills.checked - 1, 1), 0)
    label_variance = np.divide(informative, precision, out=np.zeros(len(known)), where=known)
    typical = np.average(label_variance, weights=informative)
    per_label = (informative + PRIOR_LABELS) / (informative * label_variance + PRIOR_LABELS * typical)
    unsure = skills.verdict == UNSURE
    by_worker = (skill, precision, skills.checked, per_label, mean, variance)
    more_labels[unsure] = _labels_to_settle(_Outlook(*(values[unsure] for values in by_worker)))

    worse_first = -mean.round(9)  # rounding noise must not break a tie
    return Standing(np.searchsorted(np.sort(worse_first), worse_first) + 1, more_labels)


def _posterior(skill: Floats, precision: Floats, checked: Ints) -> tuple[Floats, Floats]:
    """Each true skill's mean and variance, under a normal prior that is fitted by the method of moments."""
    known = precision > 0
    # Not weighted by precision, which would favour the good workers: their errors are smaller.
    weight = (checked / (checked + PRIOR_LABELS))[known]
    prior_mean = np.average(skill[known], weights=weight)
    beyond_noise = np.average(np.square(skill[known] - prior_mean) - 1 / precision[known], weights=weight)
    prior_variance = max(beyond_noise, LEAST_SPREAD**2)
    variance = 1 / (precision + 1 / prior_variance)
    return variance * (precision * skill + prior_mean / prior_variance), variance


class _Outlook(NamedTuple):
    """By unsure worker."""

    skill: Floats  # as estimated so far
    precision: Floats  # of that estimate
    checked: Floats
    per_label: Floats  # the precision that one more label adds
    mean: Floats  # of the true skill's posterior
    variance: Floats


def _labels_to_settle(outlook: _Outlook) -> Floats:
    needed = np.full(len(outlook.skill), np.nan)
    waiting = np.arange(len(needed))
    for more in _AMOUNTS:
        enough = _chance_of_verdict(_Outlook(*(values[waiting] for values in outlook)), more) >= SETTLED_CHANCE
        needed[waiting[enough]] = more
        waiting = waiting[~enough]
    return needed


def _chance_of_verdict(outlook: _Outlook, more: float) -> Floats:
    """The posterior predictive chance that `judge` says keep or stop after so many more labels."""
    added = more * outlook.per_label
    total = outlook.precision + added
    error = total**-0.5
    centre = (outlook.precision * outlook.skill + added * outlook.mean) / total
    spread = added / total * np.sqrt(outlook.variance + 1 / added)
    keep = normal_cdf((centre - USELESS_SKILL - KEEP_Z * error) / spread)
    stop = normal_cdf((np.minimum(USELESS_SKILL, SOUND_SKILL - RULED_OUT_Z * error) - centre) / spread)
    checked = outlook.checked + more
    return keep * (checked >= FEWEST_TO_KEEP) + stop * (checked >= FEWEST_TO_STOP)
