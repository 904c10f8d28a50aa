"""What the tasks' text, features and predictions do to the labels, on simulated crowds."""

import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from scipy.special import softmax

import labelvet
from tests.pipelines.labels.evidence.world import CLASSES, World

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "evidence",
    [
        lambda world: {"predictions": world.model},
        lambda world: {"predictions": world.model.idxmax(axis=1)},
        lambda world: {"predictions": world.table(np.roll(world.model, 1, axis=1))},
        lambda world: {"predictions": world.table(softmax(50 * world.signal, axis=1))},
        lambda world: {"predictions": world.model[::2]},
        lambda world: {"features": world.table(1e200 * world.signal)},
        lambda world: {"features": world.model.idxmax(axis=1).rename("colour").reset_index()},
        lambda world: {"tasks": world.texts["text"]},
        lambda world: {"tasks": world.texts.replace({"wing": "鸟", "purr": "猫", "bark": "狗", " ": ""}, regex=True)},
    ],
    ids=["good", "labels", "inverted", "overconfident", "half", "features", "categories", "text", "chinese"],
)
def test_evidence_raises_the_accuracy_and_the_confidence_follows(world, evidence):
    labels = world.run(**evidence(world)).labels
    accuracy = (labels["label"] == world.truth).mean()
    assert accuracy > world.accuracy() + 0.05
    assert labels["confidence"].mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("votes", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_noise_changes_nothing(votes, seed):
    world = World(300, votes, seed=seed)
    noise = world.rng.random((300, 3))
    result = world.run(features=world.table(noise), predictions=[world.table(noise), world.table(noise * 0 + 1)])
    pd.testing.assert_frame_equal(result.labels, world.run().labels, check_exact=True)
    assert [(model["votes"], model["replaces"]) for model in result.summary["models"]] == [(False, None)] * 3


def test_copies_of_a_model_count_once(world):
    thrice = world.run(predictions=[world.model] * 3)
    pd.testing.assert_frame_equal(thrice.labels, world.run(predictions=world.model).labels)
    assert [model["votes"] for model in thrice.summary["models"]] == [True, False, False]


def test_models_that_share_their_mistakes_do_not_add_up():
    world = World(1500)
    scores = [world.signal + 0.3 * world.rng.normal(size=(1500, 3)) for _ in range(5)]
    models = [world.table(softmax(1.6 * each, axis=1)) for each in scores]
    one, five = (world.run(predictions=each).labels for each in (world.model, models))
    assert five["confidence"].mean() == pytest.approx(one["confidence"].mean(), abs=0.015)
    assert (five["label"] == world.truth).mean() == pytest.approx((one["label"] == world.truth).mean(), abs=0.015)


def test_independent_models_both_count(world):
    other = world.table(
        softmax(2.5 * (world.truth.to_numpy()[:, None] == CLASSES) + world.rng.gumbel(size=(600, 3)), 1)
    )
    result = world.run(predictions={"one": world.model, "other": other})
    assert {model["name"]: model["votes"] for model in result.summary["models"]} == {"one": True, "other": True}


def test_bare_labels_overrule_single_votes_only_once_an_expert_shows_them_better():
    for seed in range(5):
        careful = World(1000, votes=1, accuracy=0.9, seed=seed)
        assert careful.accuracy(predictions=careful.model.idxmax(axis=1)) >= careful.accuracy() - 0.005
    careless = World(votes=1, accuracy=0.55)
    gold = careless.truth[:100]
    assert careless.accuracy(gold=gold, predictions=careless.model.idxmax(axis=1)) > careless.accuracy(gold=gold) + 0.1


@pytest.mark.parametrize("method", ["auto", "dawid-skene"])
def test_the_estimated_accuracy_sees_the_evidence(method):
    world = World(1200, accuracy=0.6)
    result = world.run(gold=world.truth[:300], predictions=world.model, method=method)
    estimate = result.summary["estimated_accuracy"]
    without = world.run(gold=world.truth[:300], method=method).summary["estimated_accuracy"]
    accuracy = (result.labels["label"] == world.truth)[300:].mean()
    assert without["value"] < estimate["low"]
    assert estimate["value"] == pytest.approx(accuracy, abs=0.07)  # three standard errors of 300 expert labels


def test_features_that_name_the_task_do_not_leak_its_expert_label(small):
    gold = small.truth[:100]
    names = pd.DataFrame(np.eye(150)).rename_axis("task")
    assert (
        small.run(gold=gold, features=names).summary["estimated_accuracy"]
        == (small.run(gold=gold).summary["estimated_accuracy"])
    )


def test_models_are_scored_as_workers_are():
    world = World(1500, votes=5, accuracy=0.85)
    inverted = world.table(np.roll(world.model, 1, axis=1))
    useless = world.table(world.rng.random((1500, 3)))
    result = world.run(gold=world.truth[:50], predictions=[world.model, inverted, useless], score_only=True)
    pd.testing.assert_frame_equal(result.labels, world.run(gold=world.truth[:50]).labels, check_exact=True)
    models = result.summary["models"]
    assert [(each["verdict"], each["votes"]) for each in models] == [
        ("keep", False),
        ("inverted", False),
        ("stop", False),
    ]
    right = world.model.idxmax(axis=1) == world.truth
    good = models[0]
    assert good["accuracy_low"] < right.mean() < good["accuracy_high"]
    assert good["expert_accuracy"] == pytest.approx(right[:50].mean())
    assert 0.6 <= good["replaces"]["share"] <= 0.9
    surest = world.model.max(axis=1).rank(ascending=False, pct=True) <= good["replaces"]["share"]
    assert good["replaces"]["loss"] == pytest.approx(0.85 - right[surest].mean(), abs=0.03)


def test_random_expert_labels_correct_the_score_where_the_whole_crowd_errs():
    world = World(1500, votes=3, accuracy=0.85)
    misled = world.labels["task"] % 5 == 0
    world.labels.loc[misled, "label"] = world.labels["label"].map({"bird": "cat", "cat": "dog", "dog": "bird"})
    right = (world.model.idxmax(axis=1) == world.truth).mean()
    loss = (world.labels["label"] == world.truth[world.labels["task"]].to_numpy()).mean() - right

    [alone] = world.run(predictions=world.model).summary["models"]
    assert alone["accuracy"] < right - 0.06
    [checked] = world.run(predictions=world.model, gold=world.truth[:300]).summary["models"]
    assert checked["accuracy"] == pytest.approx(right, abs=0.04)
    assert checked["replaces"]["share"] == 1
    assert checked["replaces"]["loss_low"] < loss < checked["replaces"]["loss_high"]


def test_reviewed_tasks_are_no_sample_of_a_model(world):
    first = world.run(predictions=world.model)
    review = first.review[:100].assign(expert_label=world.truth)
    [model] = world.run(predictions=world.model, gold=review).summary["models"]
    assert (model["expert_labels"], model["expert_accuracy"]) == (0, None)
    assert model["accuracy"] == pytest.approx((world.model.idxmax(axis=1) == world.truth).mean(), abs=0.04)


def test_a_task_with_a_prediction_and_no_vote_is_labelled_and_flagged(tmp_path):
    world = World(2400)
    result = labelvet.aggregate(world.labels.query("task < 400"), predictions=world.model, out=tmp_path)
    assert result.labels.index.equals(world.truth.index)
    assert result.probabilities.index.equals(world.truth.index)
    unvoted = result.labels[400:]
    assert set(zip(unvoted["flag"], unvoted["votes"], strict=True)) == {("no-vote", 0)}
    right = (unvoted["label"] == world.truth[400:]).mean()
    assert right > 0.7
    assert unvoted["confidence"].mean() == pytest.approx(right, abs=0.08)
    half = result.summary["models"][0]["replacement_curve"][4]
    assert (unvoted["confidence"] >= half["confidence"]).mean() == pytest.approx(half["share"], abs=0.08)
    assert result.summary["flags"]["no-vote"] == 2000
    assert pd.read_csv(tmp_path / "labels.csv")["label"].tolist() == result.labels["label"].tolist()


def test_an_expert_label_stands_on_a_task_with_a_prediction_and_no_vote(world, tmp_path):
    labels = world.labels.query("task < 400")
    against = world.model.idxmin(axis=1)[[450, 460]]
    result = labelvet.aggregate(labels, against, predictions=world.model, out=tmp_path)
    for found in (result.labels, pd.read_csv(tmp_path / "labels.csv", index_col="task")):
        assert found.loc[against.index, ["label", "confidence", "flag"]].to_numpy().tolist() == [
            [label, 1, "expert"] for label in against
        ]
    assert result.summary["flags"]["expert"] == 2
    assert not any("did not label" in warning for warning in result.summary["warnings"])
    with pytest.raises(labelvet.InputError, match="match no task"):
        labelvet.aggregate(labels, {"elsewhere": against[450]}, predictions=world.model)


def test_a_row_of_totals_is_no_task(world, tmp_path, caplog):
    pd.concat([world.model, world.model.sum().to_frame("Total").T]).to_csv(tmp_path / "p.csv", index_label="task")
    assert len(labelvet.aggregate(world.labels, predictions=tmp_path / "p.csv").labels) == len(world.truth)
    assert f"p.csv, row {len(world.model) + 2} looks like a row of totals, and is left out" in caplog.text


def test_a_task_that_only_one_of_two_copies_has_gets_the_whole_weight(world):
    labels = world.labels.query("task < 400")
    one, two = (
        labelvet.aggregate(labels, predictions=each) for each in (world.model, [world.model, world.model[:500]])
    )
    pd.testing.assert_frame_equal(two.probabilities[500:], one.probabilities[500:])


def test_the_order_of_rows_and_columns_does_not_count(world):
    evidence = {"tasks": world.texts, "features": world.table(world.signal), "predictions": world.model}
    shuffled = {name: table.sample(frac=1, random_state=0).iloc[:, ::-1] for name, table in evidence.items()}
    other = labelvet.aggregate(world.labels[::-1], **shuffled)
    pd.testing.assert_frame_equal(other.probabilities, world.run(**evidence).probabilities, check_exact=True)


def test_dask_gives_the_same_bits(world, client, small_shards):
    keywords = {"tasks": world.texts, "features": world.table(world.signal), "predictions": world.model[::2]}
    labels = world.labels.query("task < 550")
    with get_task_stream(client) as stream:
        here, there = (labelvet.aggregate(labels, world.truth[:40], client=each, **keywords) for each in (None, client))
    folds = [task for task in stream.data if "fit_logistic" in str(task["key"])]
    assert len(folds) == 30  # ten each of the text's classifier and the features' two
    assert len({task["worker"] for task in folds}) == 2
    assert len(here._outputs._crowd.parts.pieces) > 1
    pd.testing.assert_frame_equal(here.probabilities, there.probabilities, check_exact=True)
    assert here.summary == there.summary


def test_the_encoder_reads_words_that_no_two_texts_share():
    pytest.importorskip("sentence_transformers")
    world = World(300)
    words = {"bird": ["sparrow", "eagle"], "cat": ["kitten", "tabby"], "dog": ["puppy", "terrier"]}
    texts = pd.Series([f"{words[name][task % 2]}{task}" for task, name in world.truth.items()], name="text")
    tasks = texts.rename_axis("task").reset_index()
    assert world.accuracy(tasks=tasks) == world.accuracy()
    assert world.accuracy(tasks=tasks, encoder="sentence-transformers/all-MiniLM-L6-v2") > world.accuracy() + 0.15


def test_tasks_beyond_the_training_sample_are_classified_too(world, monkeypatch):
    monkeypatch.setattr("crowd.classes.evidence.classifier.TRAINING_TASKS", 200)
    assert world.accuracy(tasks=world.texts, features=world.table(world.signal)) > world.accuracy() + 0.08


def test_many_classes_need_no_confusion_matrices():
    rng = np.random.default_rng(0)
    truth = pd.Series(rng.integers(40, size=400))
    answers = [truth.where(rng.random(400) < 0.7, rng.integers(40, size=400)) for _ in range(3)]
    labels = pd.concat(dict(enumerate(answers[:2])), names=["worker", "task"]).rename("label").reset_index()
    with_model, without = (labelvet.aggregate(labels, predictions=each).labels["label"] for each in (answers[2], None))
    assert (with_model == truth).mean() > (without == truth).mean() + 0.08


@pytest.mark.parametrize("given", [["a", "b"], ["a", "a"], ["a"]])
def test_a_tiny_crowd_keeps_its_labels(given):
    labels = pd.DataFrame({"task": range(len(given)), "worker": "w", "label": given})
    table = labels[["task"]]
    result = labelvet.aggregate(
        labels, tasks=table.assign(text=given), features=table.assign(x=1.0), predictions=labels
    )
    assert result.labels["label"].tolist() == given
    assert not any(model["votes"] for model in result.summary["models"])
