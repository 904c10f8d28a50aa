"""The default for text: align the answers, learn each worker's error rate, and take the best path."""

from functools import partial

import numpy as np

from crowd.core.em import Iterated, iterate
from crowd.core.kind import AnswerFit, AnswerShards
from crowd.core.shards import PerShard
from crowd.text.decode import consensus
from crowd.text.hostile import is_hostile
from crowd.text.lattice import Lattice, lattice_of
from crowd.text.model import PRIOR_ERROR_RATE, Errors, ExpertRows, e_step, expert_rows, m_step
from labelvet_base.arrays import Floats, Mask

MAX_ITERATIONS = 30
TOLERANCE = 1e-3  # on the change of the workers' mean vote weight
MAJORITY_ACCURACY = 0.8  # a worker is in the majority with this share of the crowd's accuracy, or more


def fit(shards: AnswerShards) -> AnswerFit:
    return _fit(shards.keep(lattice_of), shards)


def _fit(lattice: PerShard[Lattice], shards: AnswerShards) -> AnswerFit:
    experts = shards.keep(expert_rows)
    nobody = np.zeros(shards.size.workers, bool)
    fitted = _run(shards, lattice, experts, ignored=nobody)
    error_rate, errors = fitted.state
    typical = errors.wrong.sum() / max(errors.words.sum(), 1)
    majority = 1 - error_rate > MAJORITY_ACCURACY * (1 - typical)
    overturned = bool(shards.size.gold) and is_hostile(shards, lattice, experts, majority)
    decisions = []
    if overturned:
        fitted = _run(shards, lattice, experts, ignored=majority)
        error_rate, errors = fitted.state
        decisions.append("The experts contradict most workers, so the texts follow the workers who agree with them.")
    return AnswerFit(
        shards.keep(consensus, lattice, error_rate),
        weight=1 - error_rate,
        inverted=nobody,
        traits={"word_error_rate": m_step(errors)},
        converged=fitted.converged,
        n_iter=len(fitted.objectives),
        refit=partial(_fit, lattice),
        details={"overturned": overturned},
        decisions=decisions,
    )


def _run(
    shards: AnswerShards, lattice: PerShard[Lattice], experts: PerShard[ExpertRows], ignored: Mask
) -> Iterated[tuple[Floats, Errors]]:
    """The workers' error rates, and the counts behind them. `ignored` workers are held to be always wrong."""

    def step(state: tuple[Floats, Errors]) -> tuple[tuple[Floats, Errors], float]:
        errors = shards.sum(e_step, lattice, experts, state[0])
        error_rate = np.where(ignored, 1, m_step(errors))
        return (error_rate, errors), -np.log(error_rate).mean()

    no_counts = Errors(np.zeros(len(ignored)), np.zeros(len(ignored)))
    return iterate(step, (np.where(ignored, 1, PRIOR_ERROR_RATE), no_counts), MAX_ITERATIONS, TOLERANCE)
