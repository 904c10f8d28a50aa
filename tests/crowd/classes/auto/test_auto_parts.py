"""The parts of `auto`, each against its equation written out naively, or a known truth."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import cohen_kappa_score

from crowd.classes.auto.calibration import fit_weights
from crowd.classes.auto.confusion_model import fit_confusion, fit_kinds
from crowd.classes.auto.hyperparameters import HYPER
from crowd.classes.auto.namings import best_naming, weigh_counts
from crowd.classes.auto.pool import fit_pool
from crowd.classes.auto.sides import find_sides
from crowd.classes.auto.skill_model import fit_skill_model
from crowd.classes.auto.tables import Counts, coin_table, e_step, kappa, rates_of, responsibilities
from crowd.classes.auto.variety import Variety, measure_variety
from crowd.classes.experts.disagreement import MEAN_DISAGREEMENT
from crowd.core.shards import LocalShards
from tests.crowd.classes.auto.auto_crowds import crowd, run, with_gold
from tests.crowd.crowds import split


def prior_for(shard):
    return Counts(4 * coin_table(np.full(shard.n_workers, 0.5), shard.n_classes), np.full(shard.n_classes, 3.0))


def started(shard):
    prior = prior_for(shard)
    return LocalShards([shard]), e_step(shard, rates_of(prior.answers, prior.tasks))


def pool_of(shard):
    shards = LocalShards([shard])
    return fit_pool(shards, find_sides(shards))


@given(st.integers(0, 10_000), st.integers(2, 5), st.integers(1, 6), st.sampled_from([0, 0.4]), st.integers(0, 8))
def test_no_objective_ever_falls(seed, classes, votes, hard, gold):
    shard, truth = crowd(60, 8, votes, classes, right=(0.2, 0.95), hard=hard, seed=seed)
    shard = with_gold(shard, truth, gold)
    shards, prior, varied = split(shard, 2), prior_for(shard), np.ones(8)
    runs = [
        fit_skill_model(shards, np.full(classes, 1 / classes), prior.tasks, varied, Variety(1, 2)),
        fit_confusion(shards, started(shard)[1], prior, 25, tol=0),
        fit_kinds(shards, prior, varied),
    ]
    for each in runs:
        assert len(each.objectives) > 1
        assert np.diff(each.objectives).min() > -1e-10


def test_the_objective_is_the_log_posterior_of_labels_and_expert_labels():
    shard, truth = crowd(tasks=20, workers=5, votes=3)
    prior = prior_for(shard)
    fitted = fit_kinds(LocalShards([with_gold(shard, truth, 4)]), prior, np.ones(5))
    table, shares = fitted.state.rates
    total = 0.0
    for task in range(20):
        rows = range(shard.starts[task], shard.starts[task + 1])
        joint = shares * np.prod([table[shard.worker[row], shard.label[row]] for row in rows], axis=0)
        by_expert = np.where(np.array([0, 0, 1, 1]) == truth[task], 1 - MEAN_DISAGREEMENT, MEAN_DISAGREEMENT)
        total += np.log(joint @ by_expert if task < 4 else joint.sum())
    for worker, answer, state in np.ndindex(table.shape):
        total += prior.answers[answer, state // 2, worker] / 2 * np.log(table[worker, answer, state])
    assert fitted.objectives[-1] == pytest.approx((total + 1.5 * np.log(shares).sum()) / 60)


def test_predictions_come_from_counts_without_the_task():
    shard, truth = crowd(tasks=30, workers=5, votes=3, classes=3)
    shard = with_gold(shard, truth, 4)
    prior = prior_for(shard)
    model = fit_confusion(*started(shard), prior, 5).state
    added, task = responsibilities(shard, model.rates), shard.task_of_label()
    for left_out, predicted in enumerate(model.predict(shard)):
        table = prior.answers.copy()
        for row in np.flatnonzero(task != left_out):
            table[shard.label[row], :, shard.worker[row]] += added[task[row]]
        joint = np.delete(added, left_out, axis=0).sum(axis=0) + prior.tasks
        for row in np.flatnonzero(task == left_out):
            joint *= (table / table.sum(axis=0))[shard.label[row], :, shard.worker[row]]
        np.testing.assert_allclose(predicted, joint / joint.sum(), rtol=1e-9)


def test_the_probabilities_are_the_manuals_pool():
    shard, _ = crowd(tasks=200, votes=9, classes=3, hard=0.3)
    pool = pool_of(shard)
    shared, rivals = pool.dependence.p_shared, 9 * 2
    votes = shard.tally(pool.vote_weight[shard.worker])
    vote = votes / votes.sum(axis=1, keepdims=True) + HYPER.vote_smoothing / 2
    pooled = vote ** (shared * HYPER.vote_scale * rivals ** (1 / 3))
    pooled *= pool.fitted.state.predict(shard) ** ((HYPER.model_scale / rivals**0.5) ** shared)
    pooled /= pooled.sum(axis=1, keepdims=True)
    misleading = shared * HYPER.p_misleading * MEAN_DISAGREEMENT
    assert shared > 0.1
    np.testing.assert_allclose(run(shard)[0], (1 - misleading) * pooled + misleading * (1 - pooled) / 2)


def test_the_skill_model_recovers_workers_of_its_own_form():
    rng = np.random.default_rng(0)
    shard, truth = crowd(tasks=3000, workers=8, votes=6, classes=3, right=(1, 1))
    skill, favourite = np.linspace(0.3, 0.9, 8), np.arange(8) % 3
    guessed = rng.random(shard.n_labels) > skill[shard.worker]
    shard.label[guessed] = favourite[shard.worker[guessed]]
    shards, even = LocalShards([shard]), np.full(3, 1 / 3)
    model = fit_skill_model(shards, even, np.ones(3), np.ones(8), Variety(1, 1)).state[0]
    np.testing.assert_allclose(model.skill, skill, atol=0.04)
    assert model.habit.argmax(axis=0).tolist() == favourite.tolist()
    np.testing.assert_allclose(model.class_shares, np.bincount(truth) / 3000, atol=0.01)


def test_kappa_with_many_labels_is_cohens():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 5000, p=[0.7, 0.2, 0.1])
    answers = [np.where(rng.random(5000) < skill, truth, rng.integers(3, size=5000)) for skill in (0.3, 0.8)]
    counts = np.stack([np.bincount(3 * each + truth).reshape(3, 3) for each in answers], axis=2)
    np.testing.assert_allclose(kappa(counts), [cohen_kappa_score(each, truth) for each in answers], atol=1e-3)


def test_the_evidence_for_a_naming_is_a_ratio_of_dirichlet_multinomials():
    counts, naming = np.random.default_rng(0).integers(6, size=(3, 3)), np.array([1, 2, 0])

    def in_order(answers, prior):
        orderings = stats.multinomial.logpmf(answers, answers.sum(), [1 / 3] * 3) + answers.sum() * np.log(3)
        return stats.dirichlet_multinomial.logpmf(answers, prior, answers.sum()) - orderings

    centre = 3 * HYPER.side_strength * (HYPER.side_skill * np.eye(3) + (1 - HYPER.side_skill) / 3)
    named = sum(in_order(counts[:, true], centre[naming[true]]) for true in range(3))
    found = weigh_counts(counts[:, :, None].astype(float)).of(naming[None])
    assert found.item() == pytest.approx(named - in_order(counts.sum(axis=1), np.ones(3)))


@pytest.mark.parametrize("classes", [2, 3, 5, 7, 8])
def test_best_naming_is_the_best_permutation(classes):
    counts = np.random.default_rng(classes).random((classes, classes))
    best = max(permutations(range(classes)), key=lambda naming: counts[naming, range(classes)].sum())
    assert tuple(best_naming(counts)) == best


def test_variety_tells_like_workers_from_unlike():
    alike = measure_variety(*started(crowd(tasks=1000, right=(0.8, 0.8))[0]))
    unlike = measure_variety(*started(crowd(tasks=1000, right=(0.5, 0.99))[0]))
    assert alike.skill_likeness > 20
    assert unlike.skill_likeness < 4


@pytest.mark.parametrize("hard", [0.0, 0.4])
def test_only_shared_errors_raise_the_temperature(hard):
    temperature = run(crowd(tasks=1500, votes=10, right=(0.85, 0.95), hard=hard)[0])[1].details["temperature"]
    assert temperature > 1.5 if hard else temperature < 1.02


def test_expert_labels_lower_the_confidence_where_the_whole_crowd_is_misled():
    shard, seen = crowd(tasks=1000, votes=9, right=(0.85, 0.95), hard=0.2)
    truth = seen ^ (np.random.default_rng(1).random(1000) < 0.2)
    predicted = run(with_gold(shard, truth, 200))[0][200:]
    assert predicted.max(axis=1).mean() == pytest.approx((predicted.argmax(axis=1) == truth[200:]).mean(), abs=0.04)


def two_parts(tasks):
    """The truth is drawn from the first part's probabilities; the second is a noisy copy."""
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (tasks, 2))
    scores = np.array([logits, logits + rng.normal(0, 1.5, (tasks, 2))]) / 2
    return scores, np.eye(2)[(rng.random(tasks) < softmax(logits, axis=1)[:, 1]).astype(int)]


SPREADS = np.array([0.5, 0.5, 0.7, 0.7])


def test_weights_maximise_the_posterior():
    scores, shares = two_parts(300)

    def loss(weights):
        agree = (softmax(np.tensordot(np.exp(weights[:2]), scores, 1) + weights[2:], axis=1) * shares).sum(axis=1)
        by_expert = agree * (1 - MEAN_DISAGREEMENT) + (1 - agree) * MEAN_DISAGREEMENT
        return ((weights / SPREADS) ** 2).sum() / 2 - np.log(by_expert).sum()

    fitted = fit_weights(scores, shares, SPREADS)[0]
    np.testing.assert_allclose(fitted, minimize(loss, np.zeros(4)).x, atol=0.01)
    assert fitted[0] > fitted[1] + np.log(2)


def test_held_out_weights_are_close_to_a_refit_without_the_task():
    scores, shares = two_parts(30)
    refits = [fit_weights(np.delete(scores, task, 1), np.delete(shares, task, 0), SPREADS)[0] for task in range(30)]
    weights, held_out = fit_weights(scores, shares, SPREADS)
    assert np.abs(held_out - refits).mean() < 0.3 * np.abs(weights - refits).mean()
