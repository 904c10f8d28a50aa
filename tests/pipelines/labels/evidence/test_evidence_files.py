"""How the tasks' text, features and predictions are read, and what is refused."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

import labelvet

pytestmark = pytest.mark.slow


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


def test_pickled_weights_are_refused(small, tmp_path):
    (tmp_path / "2_Dense").mkdir()
    (tmp_path / "2_Dense/pytorch_model.bin").touch()
    with pytest.raises(labelvet.InputError, match="is a pickle"):
        small.run(tasks=small.texts, encoder=str(tmp_path))
