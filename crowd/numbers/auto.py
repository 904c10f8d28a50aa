"""The default method for numbers and ratings: fit the workers, set the crowd's level, then listen to the experts."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from crowd.core.answer_shard import AnswerShard, is_known_sample
from crowd.core.kind import AnswerFit, AnswerShards, Consensus
from crowd.numbers.baselines import fit_mean, task_means
from crowd.numbers.calibration import (
    Calibration,
    Checked,
    calibrate,
    has_only_doubtful_tasks,
    has_only_large_errors,
    is_reversed,
)
from crowd.numbers.model import HONEST, MIN_VARIANCE, RANDOM, REVERSED, Workers
from crowd.numbers.state import Piece, State, expert_values, first_state, mirrored, settled
from crowd.numbers.units import Units, find_units
from labelvet_base.arrays import Floats

CLEARLY = 0.95  # the probability from which a worker is called reversed
MARGIN = 2.1  # standard errors in a 95% interval: a little over the normal's, since the variances are estimated
LEVEL_REACH = 2.0  # in standard deviations of the honest workers' offsets


def fit_numbers(shards: AnswerShards) -> AnswerFit:
    return _fit(shards, is_rating=False)


def fit_ratings(shards: AnswerShards) -> AnswerFit:
    return _fit(shards, is_rating=True)


def _fit(shards: AnswerShards, is_rating: bool) -> AnswerFit:
    units = find_units(shards, may_be_logarithmic=not is_rating)
    if units.lowest == units.highest:
        return _plain(shards, units, "All answers are the same, so nothing is known about the workers.")
    if shards.sum(_second_opinions) == 0:
        return _plain(shards, units, "No task has two workers, so nothing is known about them: the answers stand.")

    state = settled(shards, first_state(shards, units))
    roles = state.workers.role.sum(axis=0)
    if roles[REVERSED] > roles[HONEST]:
        state = mirrored(shards, state)
    return _calibrated(state, is_rating, shards)


def _calibrated(unaided: State, is_rating: bool, shards: AnswerShards) -> AnswerFit:
    state, units = unaided, unaided.units
    decisions = (
        ["Errors grow with the value, so the answers were compared on a logarithmic scale."] if units.knee else []
    )
    if shards.size.gold:
        state, calibration, decision = _with_experts(shards, state)
        decisions += decision
    else:
        calibration = _crowd_level(shards, state)

    workers = state.workers
    bounds = (units.lowest, units.highest) if is_rating else (0 if units.lowest >= 0 else -np.inf, np.inf)
    for experts in shards.map(_expert_answers):
        bounds = (experts.min(initial=bounds[0]), experts.max(initial=bounds[1]))
    total, squares = shards.sum(_moments, state.pieces, workers, calibration)
    truth_variance = squares / shards.size.tasks - (total / shards.size.tasks) ** 2
    return AnswerFit(
        shards.keep(_consensus, state.pieces, workers, units, calibration, truth_variance, bounds),
        weight=_weights(workers),
        inverted=workers.role[:, REVERSED] > CLEARLY,
        traits=_traits(workers, units, calibration),
        converged=state.converged,
        n_iter=state.n_iter,
        parameters={"units": units, "state": state, "calibration": calibration},
        refit=partial(_calibrated, unaided, is_rating),
        details={"logarithmic": units.knee is not None},
        decisions=decisions,
    )


def _plain(shards: AnswerShards, units: Units, reason: str) -> AnswerFit:
    n_workers = shards.size.workers
    return replace(
        fit_mean(shards),
        weight=np.ones(n_workers),
        inverted=np.zeros(n_workers, bool),
        traits={name: np.full(n_workers, np.nan) for name in ("offset", "scale", "noise")},
        parameters={"units": replace(units, unit=units.unit or 1.0)},
        decisions=[reason],
    )


def _second_opinions(shard: AnswerShard) -> int:
    return int(shard.is_first_answer().sum()) - shard.n_tasks


def _expert_answers(shard: AnswerShard) -> Floats:
    return shard.gold_answer.to_numpy()


def _crowd_level(shards: AnswerShards, state: State) -> Calibration:
    """Without experts, nothing says which worker's offset is the right one.

    The estimates take the level of the plain mean, as far as it lies among the honest workers' own levels (Tukey's
    biweight). Further off, careless workers have dragged it, and the typical honest worker's level stands.
    """
    workers = state.workers
    varies = np.minimum(workers.noise / workers.typical_noise, 1)  # next to 0 for one who always answers the same
    say = workers.role[:, HONEST] + workers.role[:, RANDOM] * varies
    residuals, count = shards.sum(_residuals, state.pieces, state.units, say)
    gap = residuals / count if count else 0.0
    shift = gap * max(1 - gap**2 / (LEVEL_REACH**2 * workers.line_spread[0]), 0) ** 2

    # These workers are a sample: their typical line is not quite the truth's.
    offset, scale = workers.typical_line
    offsets, scales = workers.line_spread / [1, scale**2] / max(workers.role[:, HONEST].sum(), 1)
    covariance = np.diag([offsets + shift**2, 0]) + scales * np.outer([-offset, 1], [-offset, 1])
    return Calibration(shift, 1.0, covariance)


def _residuals(_: AnswerShard, piece: Piece, units: Units, say: Floats) -> tuple[float, float]:
    estimate = piece.estimate[piece.rows.task]
    residual = (units.original(piece.rows.answer) - units.original(estimate)) / units.step(estimate)
    weight = say[piece.rows.worker] * piece.others.inlier
    return float(np.sum(weight * residual)), float(weight.sum())


def _with_experts(shards: AnswerShards, state: State) -> tuple[State, Calibration, list[str]]:
    """The workers were fitted without the experts' answers, so the errors on those tasks are honest ones."""
    decisions = []
    level, checked, means = _check(shards, state)
    picked = has_only_large_errors(checked)
    if is_reversed(checked):
        decisions.append("The experts' answers show that most of the crowd reversed the scale.")
        state = mirrored(shards, state)
        level, checked, means = _check(shards, state)
    elif not picked:  # corrections may also have been made to the plain mean
        picked = has_only_large_errors(checked._replace(estimate=means))
    if (picked or has_only_doubtful_tasks(checked)) and not any(shards.map(is_known_sample)):
        decisions.append("The experts' answers look like corrections, so they do not shift the other tasks.")
        return state, level, decisions

    line = calibrate(checked)
    typical = np.array(np.median(checked.estimate))
    shift = float(state.units.original(line.apply(typical)) - state.units.original(typical))
    decisions.append(f"The experts' answers moved a typical task by {shift:+.3g}, and the scale by ×{line.scale:.2f}.")
    from_level = np.array([[1, level.offset], [0, 1]])
    covariance = from_level @ line.covariance @ from_level.T
    return state, line._replace(offset=line.offset + line.scale * level.offset, covariance=covariance), decisions


def _check(shards: AnswerShards, state: State) -> tuple[Calibration, Checked, Floats]:
    """The crowd's level, its estimates beside the experts' answers, and the tasks' plain means."""
    level = _crowd_level(shards, state)
    parts = shards.map(_task_values, state.pieces, state.units)
    estimate, variance, mean, truth = map(np.concatenate, zip(*parts, strict=True))
    variance = state.workers.typical_line[1] ** 2 * variance + MIN_VARIANCE
    task = np.flatnonzero(~np.isnan(truth))
    return level, Checked(level.apply(estimate), variance, task, truth[task]), mean


def _task_values(shard: AnswerShard, piece: Piece, units: Units) -> tuple[Floats, ...]:
    return piece.estimate, piece.tasks.doubt, units.standard(task_means(shard)), expert_values(shard, units)


def _posterior(piece: Piece, workers: Workers, calibration: Calibration) -> tuple[Floats, Floats]:
    """By task: the truth's mean and variance."""
    own = (calibration.scale * workers.typical_line[1]) ** 2 * piece.tasks.doubt
    return calibration.apply(piece.estimate), own + np.maximum(calibration.added_variance(piece.estimate), 0)


def _moments(_: AnswerShard, piece: Piece, workers: Workers, calibration: Calibration) -> tuple[float, float]:
    mean, variance = _posterior(piece, workers, calibration)
    return float(mean.sum()), float(np.sum(mean**2 + variance))


def _consensus(
    shard: AnswerShard,
    piece: Piece,
    workers: Workers,
    units: Units,
    calibration: Calibration,
    truth_variance: float,
    bounds: tuple[float, float],
) -> Consensus:
    mean, variance = _posterior(piece, workers, calibration)
    margin = MARGIN * np.sqrt(variance)
    answer, low, high = (np.clip(units.original(each), *bounds) for each in (mean, mean - margin, mean + margin))
    return Consensus(pa.array(answer), 1 - variance / np.maximum(variance, truth_variance), low, high)


def _weights(workers: Workers) -> Floats:
    """The precision of a worker's answers as given, where a typical honest worker has 1."""
    error = workers.noise + np.sum((workers.line - workers.typical_line) ** 2, axis=1)
    return workers.role[:, HONEST] * (workers.typical_noise + workers.line_spread.sum()) / error


def _traits(workers: Workers, units: Units, calibration: Calibration) -> dict[str, Floats]:
    """Against the result, and in the answers' own units at a typical task."""
    offset, scale = workers.typical_line
    return {
        "offset": units.original(workers.line[:, 0]) - units.original(calibration.apply(offset)),
        "scale": workers.line[:, 1] / (scale * calibration.scale),
        "noise": np.sqrt(workers.noise) * units.step(offset),
    }
