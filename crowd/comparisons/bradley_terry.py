"""Bradley-Terry by maximum likelihood, and crowd-kit's noisy variant. A tie is half a win for each side.

Neither has a prior, so their intervals come from the information at the fit, under a very wide one.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge
from scipy.sparse import csr_array
from scipy.special import expit, log_expit

from crowd.comparisons.information import graph_of, net_by_item, uncertainty, winners
from crowd.comparisons.majority import Z_95, wins_and_games
from crowd.comparisons.pairs import item_groups, task_items
from crowd.core.answer_shard import AnswerShard
from crowd.core.codes import count_codes
from crowd.core.em import Tolerance
from crowd.core.kind import AnswerFit, AnswerShards, Scores
from crowd.core.payloads import columns_of
from crowd.core.task_index import starts_of
from labelvet_base.arrays import Floats, Ints
from labelvet_base.settings import PositiveCount

WIDE_VARIANCE = 100.0
LEAST_STRENGTH = 1e-300


class _Games(NamedTuple):
    items_of_pair: csr_array  # pair × item: 1 for each of its two
    pairs_of_item: csr_array  # its transpose, with how often the pair was compared

    @classmethod
    def of(cls, first: Ints, second: Ints, times: Ints, n_items: int) -> "_Games":
        places = np.column_stack([first, second]).ravel().astype(np.int32), starts_of(np.full(len(first), 2))
        once, counted = (
            csr_array((np.repeat(each, 2), *places), (len(first), n_items), float)
            for each in (np.ones(len(first)), times)
        )
        return cls(once, counted.T.tocsr())

    def exposure(self, strength: Floats) -> Floats:
        """By item: its expected wins, over its strength."""
        return self.pairs_of_item @ (1 / (self.items_of_pair @ np.maximum(strength, LEAST_STRENGTH)))


def fit_bradley_terry(
    shards: AnswerShards, *, n_iter: PositiveCount = 100, tol: Tolerance = 1e-5, seed: int = 0
) -> AnswerFit:
    """The scores are strengths that add up to 1."""
    wins, _ = shards.sum(wins_and_games)
    games = shards.keep(_games)
    strength, changes = _strengths(wins, partial(shards.sum, _exposure_in_shard, games), n_iter, tol)
    log_strength = np.log(np.maximum(strength, LEAST_STRENGTH))
    fit = _fit_of(shards, log_strength, np.ones(shards.size.workers), lambda log: np.exp(np.minimum(log, 0)), seed)
    assert fit.scores is not None
    # An item that never won has strength 0, where the normal approximation says nothing.
    low, high = np.minimum(fit.scores.low, strength), np.where(strength > 0, np.maximum(fit.scores.high, strength), 1)
    scores = fit.scores._replace(score=strength, low=low, high=high)
    return replace(fit, scores=scores, converged=changes[-1] < tol, n_iter=len(changes))


def strengths_of(winner: Ints, loser: Ints, n_items: int, n_iter: int, tol: float) -> tuple[Floats, list[float]]:
    """The same strengths from plain arrays, without intervals, and how far each iteration moved them."""
    if n_items**2 <= len(winner):  # a table of all pairs is then faster than a sort
        won = count_codes(winner * n_items + loser, n_items**2).reshape(n_items, n_items)
        played = np.triu(won + np.tril(won, -1).T).ravel()
        pairs, count = np.flatnonzero(played), played[played > 0]
    else:
        pair = np.minimum(winner, loser).astype(np.int64) * n_items + np.maximum(winner, loser)
        pairs, count = np.unique(pair, return_counts=True)
    games = _Games.of(*np.divmod(pairs, n_items), count, n_items)
    return _strengths(count_codes(winner, n_items), games.exposure, n_iter, tol)


def _strengths(
    wins: np.ndarray, exposure_at: Callable[[Floats], Floats], n_iter: int, tol: float
) -> tuple[Floats, list[float]]:
    """Hunter's (2004) MM algorithm."""
    strength = np.full(len(wins), 1 / len(wins))
    changes: list[float] = []
    while len(changes) < n_iter and not (changes and changes[-1] < tol):
        exposure = exposure_at(strength)
        updated = np.divide(wins, exposure, out=np.zeros(len(wins)), where=exposure > 0)
        updated /= updated.sum()
        changes.append(float(np.abs(updated - strength).sum()))
        strength = updated
    return strength, changes


def _games(shard: AnswerShard) -> _Games:
    return _Games.of(*task_items(shard), shard.votes, shard.n_classes)


def _exposure_in_shard(_: AnswerShard, games: _Games, strength: Floats) -> Floats:
    return games.exposure(strength)


def fit_noisy_bradley_terry(
    shards: AnswerShards,
    *,
    n_iter: PositiveCount = 100,
    tol: Tolerance = 1e-5,
    regularization_ratio: Annotated[float, Ge(0)] = 1e-5,
    seed: int = 0,
) -> AnswerFit:
    """A worker follows Bradley-Terry with probability `skill`, and else picks the left item with probability `bias`.

    The scores are the logistic function of the log strengths.
    """
    from scipy.optimize import minimize  # slow to import

    n_items, n_workers = shards.size.classes, shards.size.workers
    cuts = [n_items, n_items + n_workers]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        score, bias, skill = np.split(parameters, cuts)
        log_likelihood, gradient = shards.sum(noisy_log_likelihood, score, bias, skill)
        # Each item also wins and loses once against an item of score 0.
        log_likelihood += regularization_ratio * np.sum(log_expit(score) + log_expit(-score))
        gradient[:n_items] -= regularization_ratio * np.tanh(score / 2)
        return -log_likelihood, -gradient

    start = np.concatenate([np.zeros(n_items + n_workers), np.ones(n_workers)])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": n_iter, "ftol": max(tol, 0)})
    score, bias, skill = np.split(found.x, cuts)
    fit = _fit_of(shards, score, expit(skill), expit, seed)
    traits = {"skill": expit(skill), "bias": expit(bias)}
    return replace(fit, converged=bool(found.success), n_iter=found.nit, parameters=traits)


def noisy_log_likelihood(shard: AnswerShard, score: Floats, bias: Floats, skill: Floats) -> tuple[float, Floats]:
    """And its gradient in the scores, the biases and the skills, all of which are log odds."""
    left, right, outcome = columns_of(shard.answer)
    lead, bias, skill = score[left] - score[right], bias[shard.worker], skill[shard.worker]
    total, gradients = 0.0, np.zeros((3, len(lead)))
    for sign in (1, -1):
        weight = (1 + sign * outcome) / 2
        attentive = log_expit(skill) + log_expit(sign * lead)
        either = np.logaddexp(attentive, log_expit(-skill) + log_expit(sign * bias))
        share = np.exp(attentive - either)
        total += float(np.sum(weight * either))
        in_lead, in_bias = share * sign * expit(-sign * lead), (1 - share) * sign * expit(-sign * bias)
        gradients += weight * np.stack([in_lead, in_bias, share - expit(skill)])
    by_worker = [np.bincount(shard.worker, each, shard.n_workers) for each in gradients[1:]]
    return total, np.concatenate([net_by_item(left, right, gradients[0], shard.n_classes), *by_worker])


def _fit_of(
    shards: AnswerShards, log_strength: Floats, skill: Floats, shown: Callable[..., Floats], seed: int
) -> AnswerFit:
    group = item_groups(shards)
    variance = uncertainty(shards.sum(_information, log_strength, skill), WIDE_VARIANCE, group, seed)
    margin = Z_95 * np.sqrt(variance.item)
    spread = np.var(np.clip(log_strength - np.median(log_strength), -10, 10))
    confidence = spread / (spread + variance.item + 1e-12)
    scores = Scores(shown(log_strength), shown(log_strength - margin), shown(log_strength + margin), confidence, group)
    return AnswerFit(shards.keep(winners, log_strength, variance.pair), scores)


def _information(shard: AnswerShard, log_strength: Floats, skill: Floats) -> csr_array:
    first, second = task_items(shard)
    chance = expit(log_strength[first] - log_strength[second])
    answers = np.add.reduceat(skill[shard.worker] ** 2, shard.starts[:-1])
    return graph_of(first, second, answers * chance * (1 - chance), shard.n_classes)
