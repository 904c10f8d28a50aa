"""What `History` needs to know of answers of any kind but a class."""

from functools import partial

import numpy as np

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Comparison, Consensus, Kind
from crowd.core.shards import PerShard, Shards
from crowd.quality.agreement import agreement
from crowd.quality.assessment import AnswerAssessment
from crowd.quality.workers import compare_answers
from labelvet_base.arrays import Floats
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.results.history import History


def answer_history(crowd: Crowd, assessment: AnswerAssessment) -> History:
    kind = assessment.kind
    return History(
        crowd,
        lambda: assessment.answers_by_worker,
        lambda: _answer_scores(assessment),
        lambda: crowd.shards.keep(_answer_confidence, assessment.fit.consensus),
        partial(_answer_agreement, assessment),
        lambda: None if kind.is_numeric else assessment.accuracy.value,
    )


def _answer_agreement(assessment: AnswerAssessment, shards: Shards[AnswerShard]) -> tuple[float | None, float | None]:
    kind: Kind = assessment.kind
    found = assessment.agreement if shards is assessment.shards else agreement(assessment.tidied(shards), kind)
    return found.alpha, None if kind.is_numeric else found.distance


def _answer_scores(assessment: AnswerAssessment) -> PerShard[Floats]:
    """1 − loss / the usual loss by chance: 0 for ignoring the task."""
    shards = assessment.tidied(assessment.training_shards)
    compared = compare_answers(shards, assessment.kind, assessment.auto)
    count, chance = shards.sum(_chance, compared)
    return shards.keep(_beyond_chance, compared, chance / count if chance else np.nan)


def _chance(_: AnswerShard, compared: Comparison) -> tuple[int, float]:
    return int(np.isfinite(compared.chance).sum()), float(np.nansum(compared.chance))


def _beyond_chance(_: AnswerShard, compared: Comparison, chance: float) -> Floats:
    return np.maximum(1 - compared.loss / chance, -3)  # one wild number is no trend


def _answer_confidence(_: AnswerShard, consensus: Consensus) -> Floats:
    return consensus.confidence
