"""The default for tags: fit the workers' misses and inventions, let experts correct the fit, and choose for F1."""

from functools import partial
from typing import Any

import numpy as np

from crowd.core.answer_shard import is_known_sample
from crowd.core.kind import AnswerFit, AnswerShards
from crowd.core.shards import PerShard
from crowd.tags import majority
from crowd.tags.decide import Beliefs, beliefs_of, consensus, threshold_of
from crowd.tags.experts import CORRECTIONS, MIXTURE, SAMPLE, corrected, correction_of
from crowd.tags.model import HIT_SHAPES, INVENTION_SHAPES, Fitted, prior_model, run, ticks_in, typical_rates
from labelvet_base.arrays import Mask

MAX_ITERATIONS = 200
TRIAL_ITERATIONS = 25  # of the rival fit, which in an honest crowd never settles
HONEST_LOG_ODDS = np.log(1000)  # that the majority is not hostile, before experts' answers are seen
INVERTED_RATIO = 0.5  # an inverted worker ticks a tag less than half as readily where it applies as where it does not
INVERTED_MARGIN = 2.0  # in standard deviations


def fit(shards: AnswerShards) -> AnswerFit:
    size = shards.size
    if not size.classes:  # every answer is "none applies"
        nothing = np.zeros(size.workers)
        traits = {"miss_rate": nothing, "invented_per_answer": nothing}
        consensus_of_all = majority.fit(shards).consensus
        return AnswerFit(consensus_of_all, weight=nothing + 1, inverted=nothing > 0, traits=traits)

    return _with_experts(_Unaided(shards), shards)


class _Unaided:
    """The fits to the workers' answers alone."""

    def __init__(self, shards: AnswerShards) -> None:
        self.shards = shards
        self.ticks = shards.keep(ticks_in)
        self.prior = prior_model(shards, self.ticks)
        self.honest = self._run(None, MAX_ITERATIONS)
        self._rivals: dict[int, tuple[Fitted, PerShard[Beliefs]]] = {}

    def rival(self, n_iter: int) -> tuple[Fitted, PerShard[Beliefs]]:
        """If the majority is hostile, the truth is with the workers whom the first fit trusts least."""
        if n_iter not in self._rivals:
            model = self.honest[0].model
            self._rivals[n_iter] = self._run(model.hit.worker > model.invention.worker, n_iter)
        return self._rivals[n_iter]

    def _run(self, distrusted: Mask | None, n_iter: int) -> tuple[Fitted, PerShard[Beliefs]]:
        fitted = run(self.shards, self.ticks, self.prior, distrusted, n_iter)
        return fitted, self.shards.keep(beliefs_of, self.ticks, fitted.model)


def _with_experts(unaided: _Unaided, shards: AnswerShards) -> AnswerFit:
    fitted, beliefs = unaided.honest
    decisions = []
    overturned = False
    if shards.size.gold:
        selections = (SAMPLE,) if any(shards.map(is_known_sample)) else (SAMPLE, MIXTURE, CORRECTIONS)
        correction = correction_of(shards, beliefs, selections)
        for n_iter in (TRIAL_ITERATIONS, MAX_ITERATIONS):
            rival, rival_beliefs = unaided.rival(n_iter)
            rival_correction = correction_of(shards, rival_beliefs, (SAMPLE,))
            if rival_correction.log_evidence < correction.log_evidence:
                break
        overturned = rival_correction.log_evidence > correction.log_evidence + HONEST_LOG_ODDS
        if overturned:
            fitted, beliefs, correction = rival, rival_beliefs, rival_correction
            decisions.append("The experts contradict most workers, so the tags follow the workers who agree with them.")
        if correction.selection == CORRECTIONS:
            decisions.append("The experts' answers look like corrections, so they change only their own tasks.")
        else:
            beliefs = shards.keep(corrected, beliefs, correction)

    threshold = threshold_of(shards, beliefs)
    return AnswerFit(
        shards.keep(consensus, beliefs, threshold),
        converged=fitted.converged,
        n_iter=fitted.n_iter,
        parameters={"model": fitted.model},
        refit=partial(_with_experts, unaided),
        details={"threshold": float(1 / (1 + np.exp(-threshold))), "overturned": bool(overturned)},
        decisions=decisions,
        **_describe_workers(fitted),
    )


def _describe_workers(fitted: Fitted) -> dict[str, Any]:
    """Each worker's rates on a typical true tag."""
    invention, prevalence = fitted.model.invention, fitted.model.prevalence
    hit_rate, false_rate = typical_rates(fitted.model)
    miss_rate = np.exp(-hit_rate)
    # A worker's inventions are spread over the tags that do not apply.
    absent = (1 - prevalence).sum()
    invented = absent * -np.expm1(-invention.worker * np.average(invention.tag, weights=1 - prevalence))

    # The variance of the logarithm of a gamma variable is about 1 / its shape.
    hit_shape = fitted.statistics.hit.worker_events + HIT_SHAPES.worker
    invention_shape = fitted.statistics.invention.worker_events + INVENTION_SHAPES.worker
    margin = INVERTED_MARGIN * np.sqrt(1 / hit_shape + 1 / invention_shape)
    return {
        "weight": np.maximum(np.exp(-false_rate) - miss_rate, 0),  # Youden's J
        "inverted": np.log(hit_rate / false_rate) + margin < np.log(INVERTED_RATIO),
        "traits": {"miss_rate": miss_rate, "invented_per_answer": invented},
    }
