"""The gain in confidence that more votes on a task are expected to bring.

It rests on `auto`, whichever method made the labels, since it needs a calibrated confidence.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy  # which loads its parts on first use

from crowd.classes.decide import decide
from crowd.classes.evidence.shift import with_shift
from crowd.classes.probabilities import Probabilities
from crowd.classes.quality.assessment import Assessment
from crowd.classes.quality.workers import STOP
from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Consensus
from crowd.core.shard import Shard
from labelvet_base.arrays import Floats, Ints, Mask

if TYPE_CHECKING:
    from crowd.quality.assessment import AnswerAssessment

CORRELATION = 0.1  # of the votes on one task, given its class: a task that misleads one worker misleads others
LEAST_EDGE = 0.05  # of a vote's accuracy over chance. With single votes, nothing shows that there is one.
MOST_ACCURACY = 0.95


class Prospects(NamedTuple):
    """By task."""

    doubt: Floats  # 1 − confidence, and 0 with an expert label
    votes: Ints
    sound_votes: Ints  # without those of workers whose verdict is `stop`
    is_lost: Mask  # it has votes, but no sound one and no expert label
    information: float | None = None  # for classes: the variance that one vote adds to the log odds

    def take(self, tasks: Ints) -> "Prospects":
        """The task −1 is one that was not asked: it has no votes and no doubt."""
        columns: list[np.ndarray] = [self.doubt, self.votes, self.sound_votes, self.is_lost]
        doubt, votes, sound_votes, is_lost = (np.pad(column, (0, 1))[tasks] for column in columns)
        return Prospects(doubt, votes, sound_votes, is_lost, self.information)

    def gain(self, tasks: Ints, more: Ints) -> Floats:
        """(tasks, more): the expected rise in confidence from so many more votes."""
        doubt = self.doubt[tasks, None]
        votes = self.sound_votes[tasks, None]
        if self.information is None:
            # As the variance of a mean, the doubt falls with the number of votes. The prior counts as one.
            return np.asarray(doubt * more / (1 + votes + more))
        variance = self.information * (_independent(votes + more) - _independent(votes))
        return gain_of_evidence(np.minimum(doubt, 0.5), variance)


def gain_of_evidence(doubt: Floats, variance: Floats) -> Floats:
    """The chance that new evidence puts a wrong label right, less the chance that it spoils a right one.

    Its log likelihood ratio is taken to be normal. The mean is then half the variance, towards the truth.
    """
    log_odds = -scipy.special.logit(doubt)
    deviation = np.sqrt(variance)
    put_right = scipy.special.ndtr((variance / 2 - log_odds) / deviation)
    spoilt = scipy.special.ndtr((-variance / 2 - log_odds) / deviation)
    return np.asarray(doubt * put_right - (1 - doubt) * spoilt)


def vote_information(accuracy: Floats, classes: int) -> Floats:
    """Twice the Kullback–Leibler divergence between a vote under one class and under another, if errors are even."""
    classes = max(classes, 2)
    right = np.clip(accuracy, 1 / classes + LEAST_EDGE, MOST_ACCURACY)
    each_wrong = (1 - right) / (classes - 1)
    return np.asarray(2 * (right - each_wrong) * np.log(right / each_wrong))


def class_prospects(assessment: Assessment) -> Prospects:
    """In shard order."""
    shards = assessment.shards
    fit = assessment.fit
    if not assessment.method_is_auto:
        fit = with_shift(shards, assessment.auto_result.fit, assessment.shift)
    pieces = shards.map(_of_classes, fit.probabilities, assessment.workers.verdict == STOP)
    workers = assessment.worker_fit
    information = vote_information(workers.model.accuracy, shards.size.classes)
    return _joined(pieces, float(np.average(information, weights=workers.workload)))


def answer_prospects(assessment: "AnswerAssessment") -> Prospects:
    """In shard order."""
    is_stopped = assessment.workers.verdict == STOP
    return _joined(assessment.shards.map(_of_answers, assessment.auto.consensus, is_stopped), None)


def with_unvoted(prospects: Prospects, probabilities: Floats) -> Prospects:
    """Add tasks that only models labelled."""
    none = np.zeros(len(probabilities), int)
    unvoted = Prospects(np.maximum(1 - probabilities.max(axis=1), 0), none, none, none > 0)
    return _joined([prospects, unvoted], prospects.information)


def _independent(votes: Ints) -> Floats:
    """Kish's effective sample size."""
    return np.asarray(votes / (1 + CORRELATION * (votes - 1)))


def _of_classes(shard: Shard, probabilities: Probabilities, is_stopped: Mask) -> Prospects:
    return _of_shard(shard, decide(shard, probabilities).confidence, is_stopped)


def _of_answers(shard: AnswerShard, consensus: Consensus, is_stopped: Mask) -> Prospects:
    return _of_shard(shard, consensus.confidence, is_stopped)


def _of_shard(shard: Shard | AnswerShard, confidence: Floats, is_stopped: Mask) -> Prospects:
    is_open = np.ones(shard.n_tasks, bool)
    is_open[shard.gold_task] = False
    is_sound = ~is_stopped[shard.worker] & shard.is_first_answer()
    sound_votes = np.bincount(shard.task_of_label()[is_sound], minlength=shard.n_tasks)
    doubt = np.where(is_open, np.clip(1 - confidence, 0, 1), 0.0)
    return Prospects(doubt, shard.votes, sound_votes, is_open & (sound_votes == 0))


def _joined(pieces: list[Prospects], information: float | None) -> Prospects:
    doubt, votes, sound_votes, is_lost, _ = zip(*pieces, strict=True)
    return Prospects(
        np.concatenate(doubt), np.concatenate(votes), np.concatenate(sound_votes), np.concatenate(is_lost), information
    )
