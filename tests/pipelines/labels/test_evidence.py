"""`aggregate` with the tasks' text, features and predictions, on simulated crowds."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from scipy.special import softmax

import labelvet

pytestmark = pytest.mark.slow

CLASSES = np.array(["bird", "cat", "dog"])


class World:
    """A crowd, and a model that is right on about 78% of the tasks, whatever the workers did."""

    def __init__(self, tasks=600, votes=2, accuracy=0.7, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        codes = rng.integers(3, size=tasks)
        self.truth = pd.Series(CLASSES[codes]).rename_axis("task")
        task = np.repeat(np.arange(tasks), votes)
        worker = np.argsort(rng.random((tasks, 12)), axis=1)[:, :votes].ravel()
        slip = rng.integers(1, 3, len(task)) * (rng.random(len(task)) > accuracy)
        self.labels = pd.DataFrame({"task": task, "worker": worker, "label": CLASSES[(codes[task] + slip) % 3]})
        self.signal = 1.6 * np.eye(3)[codes] + rng.normal(size=(tasks, 3))
        self.model = self.table(softmax(1.6 * self.signal, axis=1))
        words = np.where(rng.random((tasks, 6)) < 0.5, codes[:, None], rng.integers(3, size=(tasks, 6)))
        self.texts = pd.DataFrame({"text": [" ".join(row) for row in np.array(["wing", "purr", "bark"])[words]]})
        self.texts.index.name = "task"

    def table(self, values):
        return pd.DataFrame(values, columns=CLASSES).rename_axis("task")

    def run(self, **keywords):
        return labelvet.aggregate(self.labels, **keywords)

    def accuracy(self, **keywords):
        return (self.run(**keywords).labels["label"] == self.truth).mean()


@pytest.fixture(scope="module")
def world():
    return World()


@pytest.fixture
def small():
    return World(tasks=150)


@pytest.fixture
def files(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.labels.to_csv("labels.csv", index=False)
    small.model.to_csv("model.csv")
    small.texts.to_csv("texts.csv")
    return tmp_path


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


def test_the_command_writes_scores_and_shows_the_text(small, files, cli):
    small.model.idxmax(axis=1).rename("label").to_csv("llm.csv")
    cli(
        *("aggregate", "labels.csv", "--out", "out", "--tasks", "texts.csv"),
        "--predictions",
        "model.csv",
        "--predictions",
        "llm.csv",
    )
    summary = json.loads((files / "out/summary.json").read_text())
    assert [model["name"] for model in summary["models"]] == ["model.csv", "llm.csv", "text"]
    assert "Could a model replace a vote?" in (files / "out/report.html").read_text()
    assert pd.read_csv("out/review.csv", index_col="task")["text"].sort_index().equals(small.texts["text"])


def test_links_are_shown_but_not_trained_on(small):
    links = "https://example.org/" + small.truth + ".jpg"
    result = small.run(tasks=links.rename("image").reset_index())
    assert result.summary["models"] == []
    assert result.review["text"].sort_index().tolist() == links.tolist()


def test_other_spellings_give_the_same_result(small, files):
    clean = labelvet.aggregate("labels.csv", predictions="model.csv").probabilities
    table = (100 * small.model).set_axis(["Bird", "p_cat", " DOG"], axis=1).rename_axis("Task ID")
    table.to_csv("model.csv", sep=";", decimal=",")
    pd.testing.assert_frame_equal(labelvet.aggregate("labels.csv", predictions="model.csv").probabilities, clean)


@pytest.mark.parametrize("whole", [1, 100])
def test_an_empty_probability_is_what_the_others_leave(small, whole):
    holes = (whole * small.model).mask(np.eye(3, dtype=bool)[np.arange(150) % 3] & (small.truth.index > 0)[:, None])
    with_holes, complete = (small.run(predictions=each).probabilities for each in (holes, small.model))
    pd.testing.assert_frame_equal(with_holes, complete, atol=1e-4)


def test_one_of_two_classes_needs_only_its_own_column(small):
    labels = small.labels.assign(label=(small.labels["label"] == "cat").astype(int))
    cat = small.model["cat"].round(1)
    both, one = pd.DataFrame({0: 1 - cat, 1: cat}), cat.to_frame("p_1")
    pd.testing.assert_frame_equal(*(labelvet.aggregate(labels, predictions=each).labels for each in (both, one)))
    with pytest.raises(labelvet.InputError, match="seems to hold probabilities"):
        labelvet.aggregate(labels, predictions=cat)
    with pytest.raises(labelvet.InputError, match="is no probability"):
        labelvet.aggregate(labels, predictions=one - 0.5)


def test_free_text_is_no_feature(small):
    features = small.table(small.signal)
    result = small.run(features=features.assign(remark=[f"seen on day {day}" for day in range(150)]))
    pd.testing.assert_frame_equal(result.labels, small.run(features=features).labels)
    assert any("'remark' is left out as free text" in warning for warning in result.summary["warnings"])


def test_an_answer_that_is_no_class_is_no_prediction(small):
    answers = small.model.idxmax(axis=1)
    result = small.run(predictions=(answers.str.title() + ".").mask(answers.index < 5, "I cannot say"))
    pd.testing.assert_frame_equal(result.labels, small.run(predictions=answers[5:]).labels)
    assert any("5 labels are none of the crowd's classes" in warning for warning in result.summary["warnings"])


@pytest.mark.parametrize(
    ("keyword", "text", "message"),
    [
        ("predictions", "task,label\n", "has no rows"),
        ("predictions", "name,label\n1,cat\n", "has no column 'task'"),
        ("predictions", "task,label\nx1,cat\n", "matches no task"),
        ("predictions", "task,label\n,cat\n1,cat\n", "row 2: has no task"),
        ("predictions", "task,label\n1,cat\n1,dog\n", "row 3: repeats the task '1'"),
        ("predictions", "task,label\n1,0\n2,1\n", "is one of the classes 'bird', 'cat', 'dog'"),
        ("predictions", "task,label\n1,\n999,cat\n", "is empty for every task that has a vote"),
        ("predictions", "task,a,b\n1,0.5,0.5\n", "needs a column 'label', or"),
        ("predictions", "task,bird,cat,dog\n1,-2,0.5,1\n", "row 2: -2 in column 'bird' is negative"),
        ("predictions", "task,bird,cat,dgo\n1,0.2,0.5,0.3\n", "has no column for 'dog'"),
        ("predictions", "task,bird,cat,Cat,dog\n1,0,1,0,0\n", "are the class 'cat'"),
        ("features", "task,size\n1,2.5\n2,large\n3,4\n", "row 3: 'large' in column 'size' is not a number"),
        ("features", "task,label\n1,2\n", "has no features"),
        ("tasks", "task\n1\n", "has no column of the tasks' content"),
    ],
)
def test_bad_files_are_refused_with_the_cause(files, keyword, text, message):
    (files / "bad.csv").write_text(text)
    with pytest.raises(labelvet.InputError, match=message):
        labelvet.aggregate("labels.csv", out="out", **{keyword: "bad.csv"})
    assert not (files / "out/labels.csv").exists()


def test_ids_that_a_spreadsheet_rewrote_are_not_taken_for_new_tasks(small, files):
    labels = small.labels.assign(task=small.labels["task"].map("{:03}".format))
    with pytest.raises(labelvet.InputError, match="spreadsheet seems to have rewritten the task IDs"):
        labelvet.aggregate(labels, predictions="model.csv")


@pytest.mark.parametrize("keyword", ["tasks", "features", "predictions"])
def test_results_never_overwrite_the_evidence(files, keyword):
    (files / "out").mkdir()
    source = (files / "model.csv").rename(files / "out/labels.csv")
    with pytest.raises(labelvet.InputError, match="would overwrite an input"):
        labelvet.aggregate("labels.csv", out="out", **{keyword: source})


def test_the_limits_are_stated(small, monkeypatch):
    with pytest.raises(labelvet.InputError, match="21 models are over the limit of 20"):
        small.run(predictions=[small.model] * 21)
    monkeypatch.setattr("pipelines.labels.evidence.load.MAX_CELLS", 400)
    with pytest.raises(labelvet.InputError, match="150 tasks × 3 classes × 1 model is over 400"):
        small.run(predictions=small.model)


def test_the_encoder_names_its_extra(small, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(labelvet.InputError, match=r"pip install '\.\[encoder\]'"):
        small.run(tasks=small.texts, encoder="any")


def test_the_encoder_reads_words_that_no_two_texts_share():
    pytest.importorskip("sentence_transformers")
    world = World(300)
    words = {"bird": ["sparrow", "eagle"], "cat": ["kitten", "tabby"], "dog": ["puppy", "terrier"]}
    texts = pd.Series([f"{words[name][task % 2]}{task}" for task, name in world.truth.items()], name="text")
    tasks = texts.rename_axis("task").reset_index()
    assert world.accuracy(tasks=tasks) == world.accuracy()
    assert world.accuracy(tasks=tasks, encoder="sentence-transformers/all-MiniLM-L6-v2") > world.accuracy() + 0.15


def test_pickled_weights_are_refused(small, tmp_path):
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "2_Dense/pytorch_model.bin").touch()
    with pytest.raises(labelvet.InputError, match="is a pickle"):
        small.run(tasks=small.texts, encoder=str(tmp_path))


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
