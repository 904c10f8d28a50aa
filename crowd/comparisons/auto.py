"""The default method for pairs: fit the scores and the workers in turn, without the experts and then with them."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from crowd.comparisons import model
from crowd.comparisons.experts import expert_answers, expert_statistics, is_reversed
from crowd.comparisons.habits import Habits, careless_probabilities, find_habits
from crowd.comparisons.information import precision_of, solve, uncertainty, winners
from crowd.comparisons.majority import Z_95
from crowd.comparisons.model import ATTENTIVE, CARELESS, REVERSED, TYPES, Items, Workers
from crowd.comparisons.pairs import item_groups
from crowd.core.kind import AnswerFit, AnswerShards, Scores
from crowd.core.payloads import PAIR
from crowd.core.shards import PerShard
from labelvet_base.arrays import Floats, Mask

MAX_ITERATIONS = 100
TOLERANCE = 0.003  # for an iteration's change in the scores, in their standard errors
WARM_UP = 3  # iterations in which all workers are taken to be alike
DAMPING = 0.7  # the share of each update that is taken
SLOW_DOWN = 10  # the iteration from which the scores' steps shorten, which calms an item that swings to and fro
MAX_PRIOR_VARIANCE = 25.0  # answers that never contradict each other would drive the scores apart without end
CLEARLY = 0.95  # the probability from which a worker is called reversed


class State(NamedTuple):
    items: Items
    workers: Workers
    graph: csr_array
    n_iter: int = 0
    converged: bool = False


def fit_auto(shards: AnswerShards, *, seed: int = 0) -> AnswerFit:
    n_items = shards.size.classes
    habits = find_habits(shards)
    careless = shards.keep(careless_probabilities, habits)
    workers = model.first_workers(shards.size.workers, habits.counts[1].sum() / shards.size.labels)
    state = State(Items(np.zeros(n_items), np.ones(n_items), 1.0), workers, csr_array((n_items, n_items)))
    no_experts = pa.array([], PAIR)
    state = _settled(shards, careless, habits, no_experts, state)
    shares = state.workers.shares.sum(axis=0)
    if shares[REVERSED] > shares[ATTENTIVE]:
        state = _settled(shards, careless, habits, no_experts, _mirrored(state))
    return _with_experts(habits, careless, state, seed, shards)


def _with_experts(
    habits: Habits, careless: PerShard[Floats], unaided: State, seed: int, shards: AnswerShards
) -> AnswerFit:
    state, experts = unaided, expert_answers(shards)
    decisions = [] if habits.use_sides else ["The sides were not mixed, so no position bias was estimated."]
    if len(experts):
        if is_reversed(shards, experts, state.items.score, _inverted(state.workers).mean()):
            decisions.append("The experts' answers show that most of the crowd picked the loser.")
            state = _mirrored(state)
        state = _settled(shards, careless, habits, experts, state)

    items, workers = state.items, state.workers
    group = item_groups(shards, experts)
    if group.any():
        decisions.append(f"The items form {group.max() + 1:,} unconnected groups. Compare scores only within one.")
    variance = uncertainty(state.graph, items.prior_variance, group, seed)
    margin = Z_95 * np.sqrt(variance.item)
    confidence = np.clip(1 - variance.item / items.prior_variance, 0, 1)
    return AnswerFit(
        shards.keep(winners, items.score, variance.pair),
        Scores(items.score, items.score - margin, items.score + margin, confidence, group),
        weight=np.maximum(workers.shares[:, ATTENTIVE] - workers.shares[:, REVERSED], 0),
        inverted=_inverted(workers),
        traits=_traits(workers, habits),
        converged=state.converged,
        n_iter=state.n_iter,
        parameters={
            "items": items,
            "workers": workers,
            "habits": habits,
            "pair_variance": variance.pair,
        },
        refit=partial(_with_experts, habits, careless, unaided, seed),
        details={"groups": int(group.max()) + 1, "position_bias": float(workers.crowd_lean)},
        decisions=decisions,
    )


def _settled(
    shards: AnswerShards, careless: PerShard[Floats], habits: Habits, experts: pa.Array, state: State
) -> State:
    items, workers, graph, n_iter, _ = state
    for count in range(1, MAX_ITERATIONS + 1):
        statistics = shards.sum(model.statistics_of, careless, items, workers)
        expert_gradient, expert_graph = expert_statistics(experts, items.score)
        graph = statistics.graph + expert_graph
        damping = DAMPING * min(SLOW_DOWN / count, 1)
        before, items = items, _next_items(items, statistics.gradient + expert_gradient, graph, damping)
        if n_iter + count > WARM_UP:
            workers = _next_workers(workers, statistics, habits)
        if count > 2 * WARM_UP and np.mean((items.score - before.score) ** 2 / items.variance) < TOLERANCE**2:
            return State(items, workers, graph, n_iter + count, True)
    return State(items, workers, graph, n_iter + MAX_ITERATIONS, False)


def _next_items(old: Items, gradient: Floats, graph: csr_array, damping: float) -> Items:
    """A Fisher scoring step, and MacKay's update of the prior, which starts from two items of variance 1."""
    precision = precision_of(graph, old.prior_variance)
    step = solve(precision, gradient - old.score / old.prior_variance)
    score = old.score + damping * step / max(np.abs(step).max() / 3, 1)
    variance = 1 / precision.diagonal()
    determined = np.sum(1 - variance / old.prior_variance)
    return Items(score, variance, min((np.sum(score**2) + 2) / (determined + 2), MAX_PRIOR_VARIANCE))


def _next_workers(old: Workers, statistics: model.Statistics, habits: Habits) -> Workers:
    new = model.update_leans(statistics, old) if habits.use_sides else old
    return new._replace(
        types=old.types + DAMPING * (model.update_types(statistics.evidence, old.types) - old.types),
        lean=old.lean + DAMPING * (new.lean - old.lean),
        tie_rate=model.update_tie_rates(statistics.expected_ties, habits.counts[1], old.tie_rate),
    )


def _mirrored(state: State) -> State:
    """The scores negated, and each worker given the type nearest to their mirror image."""
    mirror = TYPES[:, [REVERSED, ATTENTIVE, CARELESS]]
    nearest = np.abs(mirror[:, None] - TYPES).sum(axis=2).argmin(axis=1)
    workers = state.workers._replace(types=state.workers.types @ np.eye(len(TYPES))[nearest])
    return state._replace(items=state.items._replace(score=-state.items.score), workers=workers)


def _inverted(workers: Workers) -> Mask:
    return workers.types[:, TYPES[:, REVERSED] > 0].sum(axis=1) > CLEARLY


def _traits(workers: Workers, habits: Habits) -> dict[str, Floats]:
    left, ties, right = habits.counts
    return {
        "careless_rate": workers.shares[:, CARELESS],
        "left_rate": left / np.where(left + right, left + right, np.nan),
        "tie_rate": ties / np.where(left + ties + right, left + ties + right, np.nan),
    }
