"""The detection model's parameters, and its E-step. `detection.py` fits them."""

from typing import NamedTuple

import numpy as np

from crowd.marks.candidates import Candidates
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel

LURE = 0  # the first type of candidate. The others are objects.
N_TYPES = 3


class Model(NamedTuple):
    trust: Floats  # by worker, from the experts' answers
    offsets: Floats  # (workers, 2)
    log_odds: Floats  # (workers, types): of marking a candidate
    log_miss: Floats  # (workers, types)
    prior: Floats  # (cues, labels, types), summing to 1
    group: Ints  # by label
    # (workers, true group, outcome). The outcomes are one wrong label of each group, and last the right label.
    log_confusion: Floats
    meant: Ints  # (workers, named group): the label that they most likely mean by it, or −1 if the one named
    objects_a_task: Floats  # by type


class Counts(NamedTuple):
    """Expected counts. `shown` and `candidates` include the candidates that nobody marked."""

    marked: Floats  # (workers, types)
    shown: Floats  # (workers, types)
    candidates: Floats  # (cues, labels, types)
    confusion: Floats  # as in the model, over objects that several marked
    log_likelihood: float


class Posterior(NamedTuple):
    is_object: Floats  # by candidate: the probability
    label: Ints  # by candidate: the likeliest
    is_right: Floats  # by candidate: the probability that it is an object with that label
    unmarked: Floats  # by task: the expected number of objects that nobody marked


@kernel
def e_step(found: Candidates, model: Model) -> tuple[Counts, Posterior]:
    """Only a label that some worker named or meant can be a candidate's true label."""
    n_tasks, n_candidates = len(found.task_rows) - 1, len(found.cue)
    n_labels, n_types = model.prior.shape[1], N_TYPES
    marked, shown = np.zeros_like(model.log_odds), np.zeros_like(model.log_odds)
    candidates, confusion = np.zeros_like(model.prior), np.zeros_like(model.log_confusion)
    result = Posterior(
        np.zeros(n_candidates), np.zeros(n_candidates, np.int32), np.zeros(n_candidates), np.zeros(n_tasks)
    )
    log_prior, type_prior = np.log(model.prior), model.prior.sum(axis=0).sum(axis=0)
    named, joint = np.empty(n_labels, np.int32), np.empty((n_labels, n_types))
    log_unmarked, p_marked, seen = np.empty(n_types), np.empty(n_types), np.empty(n_types)
    log_likelihood = 0.0
    # By mark
    workers, shares = found.worker[found.row], found.share[found.row]
    meant = np.empty(len(workers), np.int64)
    for mark in range(len(workers)):
        meant[mark] = model.meant[workers[mark], model.group[found.label[mark]]]

    for task in range(n_tasks):
        rows = range(found.task_rows[task], found.task_rows[task + 1])
        p_candidate = 0.0
        for type_ in range(n_types):
            log_unmarked[type_] = seen[type_] = 0.0
            for row in rows:
                log_unmarked[type_] += found.share[row] * model.log_miss[found.worker[row], type_]
            p_marked[type_] = -np.expm1(log_unmarked[type_])
            p_candidate += type_prior[type_] * p_marked[type_]

        for candidate in range(found.task_candidates[task], found.task_candidates[task + 1]):
            first, end, cue = found.starts[candidate], found.starts[candidate + 1], found.cue[candidate]
            n_named = _possible_labels(found.label, meant, first, end, named)
            for place in range(n_named):
                label = named[place]
                for type_ in range(n_types):
                    joint[place, type_] = log_prior[cue, label, type_] + log_unmarked[type_]
                for mark in range(first, end):
                    worker, share = workers[mark], shares[mark]
                    outcome = -1 if found.label[mark] == label else model.group[found.label[mark]]
                    log_naming = model.log_confusion[worker, model.group[label], outcome]
                    for type_ in range(n_types):
                        joint[place, type_] += share * (model.log_odds[worker, type_] + log_naming)
            log_likelihood += _normalise(joint, n_named) - np.log(p_candidate)

            result.label[candidate] = named[0]
            for place in range(n_named):
                label, is_right = named[place], 0.0
                for type_ in range(n_types):
                    seen[type_] += joint[place, type_]
                    candidates[cue, label, type_] += joint[place, type_] / p_marked[type_]
                    is_right += joint[place, type_] * (type_ != LURE)
                for mark in range(first, end):
                    worker, share = workers[mark], shares[mark]
                    for type_ in range(n_types):
                        marked[worker, type_] += share * joint[place, type_]
                    if end - first > 1:  # a lone mark would only confirm itself
                        outcome = -1 if found.label[mark] == label else model.group[found.label[mark]]
                        confusion[worker, model.group[label], outcome] += share * is_right
                result.is_object[candidate] += is_right
                if is_right > result.is_right[candidate] * (1 + 1e-9):  # rounding must not break a tie
                    result.is_right[candidate], result.label[candidate] = is_right, label

        for type_ in range(n_types):
            for row in rows:
                shown[found.worker[row], type_] += found.share[row] * seen[type_] / p_marked[type_]
            if type_ != LURE:
                # A task's number of objects is Poisson, with a mean that is exponential over tasks.
                mean = (seen[type_] + 1) / (p_marked[type_] + 1 / model.objects_a_task[type_])
                result.unmarked[task] += mean * (1 - p_marked[type_])
    return Counts(marked, shown, candidates, confusion, log_likelihood), result


@kernel
def _possible_labels(given: Ints, meant: Ints, first: int, end: int, named: Ints) -> int:
    """Write the distinct labels that these marks name or mean to `named`, and return their number."""
    n_named = 0
    for mark in range(first, end):
        for label in (np.int64(given[mark]), meant[mark]):
            place = 0
            while place < n_named and named[place] != label:
                place += 1
            if place == n_named and label >= 0:
                named[place] = label
                n_named += 1
    return n_named


@kernel
def _normalise(joint: Floats, n_rows: int) -> float:
    """Turn the first rows from logarithms into probabilities, and return the logarithm of their sum."""
    top, total = -np.inf, 0.0
    for row in range(n_rows):
        for column in range(N_TYPES):
            top = max(top, joint[row, column])
    for row in range(n_rows):
        for column in range(N_TYPES):
            joint[row, column] = np.exp(joint[row, column] - top)
            total += joint[row, column]
    for row in range(n_rows):
        for column in range(N_TYPES):
            joint[row, column] /= total
    return top + np.log(total)
