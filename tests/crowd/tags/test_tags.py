"""Tags: the distance, the equations written out, and what the default does on simulated crowds."""

from dataclasses import replace
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from crowd.tags import decide, model
from crowd.tags.kind import TAGS
from crowd.tags.ticks import sets_of
from labelvet_base.errors import NotApplicable
from tests.crowd.typed_crowds import run, score, similarity, simulated, with_experts, written

pytestmark = pytest.mark.filterwarnings("error")

SETS = st.sets(st.integers(0, 5)).map(sorted)
CROWDS = st.lists(st.lists(SETS, min_size=1, max_size=5), min_size=1, max_size=8)
FIRST_20 = np.arange(20)


def ticking(hit, invent, votes=3, tasks=1000):
    """A crowd of 8 tags. `hit` and `invent` are each of 20 workers' chances to tick a true tag and a false one."""
    shard, _ = simulated(TAGS, tasks=tasks, votes=votes, n_tags=8)
    rng = np.random.default_rng(2)
    true = rng.random((tasks, 8)) < 0.25
    hit, invent = (np.broadcast_to(chance, 20)[shard.worker, None] for chance in (hit, invent))
    ticked = rng.random((shard.n_labels, 8)) < np.where(true[shard.task_of_label()], hit, invent)
    return replace(shard, answer=sets_of(*np.nonzero(ticked), shard.n_labels)), sets_of(*np.nonzero(true), tasks)


@given(SETS, SETS)
def test_the_distance_is_one_minus_f1(left, right):
    sets = pa.array([[1, 2], left, right], TAGS.payload)[1:]
    expected = len(set(left) ^ set(right)) / max(len(left) + len(right), 1)
    assert TAGS.distance(sets, sets, np.array([0, 1]), np.array([1, 0])) == pytest.approx([expected] * 2)


@given(CROWDS)
def test_the_vote_keeps_what_half_of_the_answers_have(tasks):
    expected = [[tag for tag in range(6) if 2 * sum(tag in each for each in task) >= len(task)] for task in tasks]
    assert run(TAGS, written(TAGS, tasks), "majority")[1].to_pylist() == expected


def test_binary_relevance_gives_what_crowd_kit_gives():
    """The result is that of crowd-kit 1.4.2, with five iterations of DawidSkene."""
    rows = ["01 0 0", "0 - 1", "12 12 2", "- - 0", "012 01 1", "2 - 2", "0 02 -", "1 1 01"]
    tasks = [[list(map(int, answer.strip("-"))) for answer in row.split()] for row in rows]
    _, answer, _ = run(TAGS, written(TAGS, tasks, 3), "binary-relevance", n_iter=5, tol=-1)
    assert answer.to_pylist() == [[0], [0], [1, 2], [], [0, 1], [2], [0], [1]]


def test_binary_relevance_refuses_thousands_of_tags():
    with pytest.raises(NotApplicable, match="Use auto"):
        run(TAGS, written(TAGS, [[[0]]], 2000), "binary-relevance")


@given(CROWDS)
def test_the_log_odds_follow_bayes_rule(tasks):
    shard = replace(written(TAGS, tasks), n_workers=5)
    rng = np.random.default_rng(0)
    hit, invention = (model.Rates(rng.uniform(0.2, 2, 5), rng.uniform(0.1, top, 6)) for top in (2, 0.3))
    prevalence = rng.uniform(0.05, 0.6, 6)

    def likelihood(rates, task, tag):
        unticked = np.exp(-rates.worker[: len(task)] * rates.tag[tag])
        return np.where([tag in answer for answer in task], 1 - unticked, unticked).prod()

    expected = [
        logit(prevalence[tag]) + np.log(likelihood(hit, task, tag) / likelihood(invention, task, tag))
        for task in tasks
        for tag in sorted(set().union(*task))
    ]
    found = model.log_odds(shard, model.ticks_in(shard), model.Model(hit, invention, prevalence))
    assert found == pytest.approx(expected)


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=5))
def test_the_confidence_is_the_expected_f1(log_odds):
    log_odds = np.array(log_odds)
    beliefs = decide.Beliefs(np.zeros(len(log_odds), int), np.arange(len(log_odds)), log_odds, np.zeros(1))
    kept = log_odds > 0
    expected = 0
    for true in map(np.array, product([False, True], repeat=len(log_odds))):
        sizes = kept.sum() + true.sum()
        expected += expit(np.where(true, log_odds, -log_odds)).prod() * (
            2 * (kept & true).sum() / sizes if sizes else 1
        )
    assert decide.consensus(written(TAGS, [[[]]]), beliefs, 0).confidence[0] == pytest.approx(expected, abs=0.02)


def test_the_workers_rates_are_recovered():
    hit, invent = np.linspace(0.4, 0.9, 20), np.tile([0.01, 0.05], 10)
    traits = run(TAGS, ticking(hit, invent, votes=5)[0])[0].traits
    assert traits["miss_rate"] == pytest.approx(1 - hit, abs=0.08)
    assert traits["invented_per_answer"] == pytest.approx(6 * invent, abs=0.1)


@pytest.mark.parametrize(("hit", "invent", "gain"), [(0.45, 0.01, 0.2), (0.8, 0.15, -0.01)])
def test_it_suits_workers_who_miss_and_workers_who_invent(hit, invent, gain):
    shard, truth = ticking(hit, invent)
    assert score(TAGS, shard, truth) > score(TAGS, shard, truth, "majority") + gain


@pytest.mark.parametrize("n_tags", [10, 5000])
def test_bad_workers_are_found_and_the_confidence_is_calibrated(n_tags):
    shard, truth = simulated(TAGS, tasks=1000, random=5, malicious=3, n_tags=n_tags)
    fit, answer, confidence = run(TAGS, shard)
    f1 = similarity(TAGS, answer, truth).mean()
    assert f1 > score(TAGS, shard, truth, "majority") + 0.1
    assert confidence.mean() == pytest.approx(f1, abs=0.06)
    assert fit.weight[20:].max() < fit.weight[:20].min()


def test_an_invented_rare_tag_does_not_vouch_for_itself():
    shard, truth = simulated(TAGS, tasks=1000, n_tags=5000)
    assert len(run(TAGS, shard)[1].flatten()) == pytest.approx(len(truth.flatten()), rel=0.08)


def test_workers_who_tick_what_does_not_apply_are_inverted():
    reverse = np.arange(20) < 5
    fit, _, _ = run(TAGS, ticking(np.where(reverse, 0.1, 0.8), np.where(reverse, 0.9, 0.03), votes=5)[0])
    assert fit.inverted.tolist() == reverse.tolist()


def test_experts_expose_a_hostile_majority():
    shard, truth = simulated(TAGS, good=8, malicious=12)
    fit, answer, _ = run(TAGS, with_experts(shard, truth, FIRST_20))
    assert score(TAGS, shard, truth) < 0.5
    assert similarity(TAGS, answer, truth)[20:].mean() > 0.75
    assert fit.weight[8:].max() < fit.weight[:8].min()


def test_experts_remove_a_tag_that_the_whole_crowd_invents():
    shard, truth = simulated(TAGS, votes=2)
    truth = pa.array([[tag for tag in tags if tag] for tags in truth.to_pylist()], TAGS.payload)
    assert score(TAGS, with_experts(shard, truth, np.arange(60)), truth) > score(TAGS, shard, truth) + 0.03


def test_corrections_leave_the_other_tasks_alone():
    shard, truth = simulated(TAGS, votes=3, random=4)
    _, before, _ = run(TAGS, shard)
    wrong = np.flatnonzero(similarity(TAGS, before, truth) < 1)[:20]
    assert run(TAGS, with_experts(shard, truth, wrong))[1] == before


def test_with_one_answer_a_task_the_answers_stand():
    shard, _ = simulated(TAGS, votes=1, n_tags=200)
    assert run(TAGS, shard)[1] == shard.answer


def test_a_workers_repeats_count_once():
    shard, _ = simulated(TAGS, tasks=50)
    rows = np.repeat(np.arange(shard.n_labels), 3)
    repeated = replace(shard, starts=3 * shard.starts, worker=shard.worker[rows], answer=shard.answer.take(rows))
    assert run(TAGS, repeated)[2] == pytest.approx(run(TAGS, shard)[2])


@pytest.mark.parametrize("method", TAGS.methods)
@pytest.mark.parametrize(("answer", "n_tags"), [([], 0), ([], 3), ([0], 1), ([0, 2], 3)])
@pytest.mark.parametrize(("tasks", "votes"), [(1, 1), (1, 3), (30, 1), (30, 3)])
def test_a_unanimous_answer_is_the_result(method, answer, n_tags, tasks, votes):
    _, found, confidence = run(TAGS, written(TAGS, [[answer] * votes] * tasks, n_tags), method)
    assert found.to_pylist() == [answer] * tasks
    assert (confidence > 0.5).all()


@given(CROWDS, st.lists(SETS, max_size=3))
def test_any_crowd_gives_finite_figures_even_if_experts_disagree(tasks, experts):
    shard = written(TAGS, tasks).with_gold(np.zeros(len(experts)), pa.array(experts, TAGS.payload))
    fit, answer, confidence = run(TAGS, shard)
    assert all(set(tags) <= set().union(*task) for tags, task in zip(answer.to_pylist(), tasks, strict=True))
    assert ((confidence >= 0) & (confidence <= 1)).all()
    assert np.isfinite([fit.weight, *fit.traits.values()]).all()


@pytest.mark.parametrize("method", TAGS.methods)
def test_the_cut_into_shards_does_not_matter(method):
    shard, truth = simulated(TAGS, tasks=200, votes=3, random=4)
    shard = with_experts(shard, truth, 5 * FIRST_20)
    whole, cut = (run(TAGS, shard, method, n_shards) for n_shards in (1, 4))
    assert whole[1] == cut[1]
    assert whole[2] == pytest.approx(cut[2], abs=1e-6)
