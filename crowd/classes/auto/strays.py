"""Classes that almost nobody chose, such as typing slips. The models leave them out, and the vote decides on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from crowd.classes.fit import Fit, Orientations, Overturn
from crowd.classes.probabilities import LazyRows, Probabilities, is_too_large
from crowd.core.codes import count_codes
from crowd.core.shard import LABEL_CODE, Shard
from crowd.core.shards import Shards
from labelvet_base.arrays import Floats, Ints, Mask

MAX_SHARE, MAX_LABELS = 0.002, 50  # of one stray class
MAX_TOTAL_SHARE = 0.05  # of all together: more is a long tail of real classes
VOTE_POWER = 3
MAX_PROBABILITY = 0.9


def common_classes(shards: Shards) -> Mask:
    """The classes to model. A class that an expert used is never a stray."""
    labels, expert_labels, seconded, contested = shards.sum(_class_counts)
    # The model would take a class that no two workers agree on for a rare one that is hard to spot.
    is_unconfirmed = (seconded == 0) & (contested > 0)
    stray = ((labels <= MAX_SHARE * labels.sum()) | is_unconfirmed) & (labels <= MAX_LABELS) & (expert_labels == 0)
    if labels[stray].sum() > MAX_TOTAL_SHARE * labels.sum() or (~stray).sum() < 2:
        return np.ones(len(labels), bool)
    return np.asarray(~stray)


def without_strays(shard: Shard, common: Mask) -> Shard:
    """A task with nothing but strays keeps one label, as of the first class: its prediction is all but replaced."""
    kept = common[shard.label]
    bare = np.bincount(shard.task_of_label(), kept, shard.n_tasks) == 0
    kept[shard.starts[:-1][bare]] = True
    code = np.where(common, np.cumsum(common) - 1, 0).astype(LABEL_CODE)
    coded = replace(shard, label=code[shard.label], n_classes=int(common.sum()))
    return coded.with_gold(shard.gold_task, code[shard.gold_label]).take_labels(kept)


def with_strays(shards: Shards, fit: Fit, common: Mask) -> Fit:
    """A fit to the common classes, as a fit to all."""
    strays = int((~common).sum())
    sentence = f"Classes that almost nobody chose ({strays:,} of {len(common):,}) were left to the plain vote."
    return replace(
        fit,
        probabilities=shards.keep(_widen_all, fit.probabilities, common),
        orientations=fit.orientations and _widen_orientations(fit.orientations, common),
        overturn=fit.overturn and _widen_overturn(fit.overturn, common),
        details={**fit.details, "stray_classes": strays},
        decisions=[*fit.decisions, sentence],
        held_out=fit.held_out and partial(_widen_held_out, predict=fit.held_out, common=common),
    )


def _class_counts(shard: Shard) -> tuple[Ints, Ints, Ints, Ints]:
    """By class: labels, expert labels, labels that repeat another on their task, and labels beside another.

    The last two are counted only where the class has few enough labels in the shard to be a stray.
    """
    count = partial(np.bincount, minlength=shard.n_classes)
    labels = count_codes(shard.label, shard.n_classes)
    rows = np.flatnonzero((labels <= MAX_LABELS)[shard.label])
    task = np.searchsorted(shard.starts, rows, side="right") - 1
    label = shard.label[rows]
    distinct = np.unique(task * shard.n_classes + label) % shard.n_classes
    has_company = shard.starts[task + 1] - shard.starts[task] > 1
    return labels, count(shard.gold_label), count(label) - count(distinct), count(label[has_company])


def _widen_orientations(orientations: Orientations, common: Mask) -> Orientations:
    permutations = [_widen_permutation(each, common) for each in orientations.permutations]
    return Orientations(np.array(permutations), orientations.probabilities)


def _widen_overturn(overturn: Overturn, common: Mask) -> Overturn:
    if overturn.permutation is None:
        return overturn
    return overturn._replace(permutation=_widen_permutation(overturn.permutation, common))


def _widen_permutation(permutation: Ints, common: Mask) -> Ints:
    wide = np.arange(len(common))
    wide[common] = np.flatnonzero(common)[permutation]
    return wide


def _widen_all(shard: Shard, probabilities: Probabilities, common: Mask) -> Probabilities:
    rows = LazyRows(partial(_widen_some, shard, probabilities, common))
    return rows if is_too_large(shard) else rows[np.arange(shard.n_tasks)]


def _widen_some(shard: Shard, probabilities: Probabilities, common: Mask, tasks: Ints) -> Floats:
    return _widen(shard.take_tasks(tasks), probabilities[tasks], common)


def _widen(shard: Shard, probabilities: Floats, common: Mask) -> Floats:
    tasks = np.unique(shard.task_of_label()[~common[shard.label]])
    votes = shard.take_tasks(tasks).tally() ** VOTE_POWER  # so that one stray label among several counts for little
    stray = MAX_PROBABILITY * ~common * votes / votes.sum(axis=1, keepdims=True)
    wide = np.zeros((shard.n_tasks, shard.n_classes))
    wide[:, common] = probabilities
    wide[tasks] = wide[tasks] * (1 - stray.sum(axis=1, keepdims=True)) + stray
    return wide


def _widen_held_out(experts: Shard, predict: Callable[[Shard], Floats], common: Mask) -> Floats:
    return _widen(experts, predict(without_strays(experts, common)), common)
