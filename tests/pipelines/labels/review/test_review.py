import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import labelvet
from crowd.classes.decide import FLAGS, decide
from crowd.classes.fit import best_class
from crowd.core import ids
from pipelines.labels.results import classes
from pipelines.labels.results.outputs import file_names
from tests.crowd.crowds import simulated
from tests.pipelines.labels.crowds import crowd, frame, saved

WORKERS = np.linspace(0.55, 0.95, 12)


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def fill_in(path, truth, rows):
    queue = read(path)
    queue.loc[: rows - 1, "expert_label"] = truth[queue["task"][:rows].astype(int)].astype(str).to_numpy()
    return saved(queue, path).read_bytes()


@given(st.integers(0, 1000), st.integers(2, 4), st.integers(1, 5))
def test_labels_and_flags_are_as_defined(seed, classes, votes):
    shard, _ = simulated(tasks=20, classes=classes, votes=votes, seed=seed)
    scores = np.random.default_rng(seed).integers(1, 4, (20, classes))
    decided = decide(shard, scores / scores.sum(axis=1, keepdims=True))
    (label, tie), tally = best_class(scores), shard.tally()
    overruled = tally[np.arange(20), label] < tally.max(axis=1)
    flags = np.select([tie, overruled, shard.votes == 1], ["tie", "overruled", "single-vote"], "")
    assert decided.label.tolist() == label.tolist()
    assert np.array(FLAGS)[decided.flag].tolist() == flags.tolist()
    assert (decided.rival_votes == np.where(np.eye(classes, dtype=bool)[label], 0, tally).max(axis=1)).all()


def test_ties_are_flagged_whatever_the_row_order():
    labels = frame("ab", "ba")
    for rows in (labels, labels[::-1]):
        result = labelvet.aggregate(rows)
        assert result.labels[["label", "flag"]].to_numpy().tolist() == [["a", "tie"]] * 2
        assert result.labels["confidence"].tolist() == pytest.approx([0.5, 0.5])
        assert result.review["reason"].tolist() == ["tie: 1 of 2 voted for this label and 1 for 'b'"] * 2


def test_an_overruled_majority_is_flagged_with_its_reason():
    labels, truth = crowd([0.97, 0.97, 0.97, 0.1, 0.1], 300, 2)
    result = labelvet.aggregate(labels, truth[:30])
    overruled = result.labels.query("flag == 'overruled'").index
    assert len(overruled) > 10
    assert result.review["reason"][overruled].str.startswith("overruled: 0 of 2 voted for this label and 2 for").all()


@pytest.mark.parametrize("method", ["auto", "majority", "dawid-skene", "elice1"])
def test_the_queue_starts_with_the_wrong_labels(method):
    labels, truth = crowd(WORKERS, 2000, 5)
    queue = labelvet.aggregate(labels, truth[:30], method).review
    wrong = queue["label"] != truth[queue.index]
    assert sorted(queue.index) == list(range(30, 2000))
    assert wrong.iloc[:197].sum() >= 0.35 * wrong.sum()


@pytest.mark.slow
def test_rounds_of_review_with_one_command_line(cli, tmp_path):
    labels, truth = crowd(WORKERS, 200, 3)
    out = tmp_path / "out"
    command = ("aggregate", saved(labels, tmp_path / "labels.csv"), "--out", out)
    assert f"--gold {out / 'review.csv'} added" in cli(*command).out
    assert cli(*command, "--gold", out / "review.csv").status == 0  # nothing typed yet
    typed = {}
    for done, name in enumerate(["review.csv", "review-2.csv", "review-3.csv"], 1):
        typed[name] = fill_in(out / name, truth, 10)
        run = cli(*command, "--gold", out / "review.csv")
        assert f"first rows of {out / f'review-{done + 1}.csv'}, then run the same command again" in run.out
        assert (read(out / "labels.csv")["flag"] == "expert").sum() == 10 * done
        assert len(read(out / f"review-{done + 1}.csv")) == 200 - 10 * done
    forgetful = cli(*command)
    assert f"{out / 'review-2.csv'} has 10 expert labels that went unused" in forgetful.err
    assert {name: (out / name).read_bytes() for name in typed} == typed


@pytest.mark.parametrize("order", ["confidence", "expert_label"])
@pytest.mark.parametrize("method", ["auto", "dawid-skene"])
@pytest.mark.slow
def test_typing_only_the_mistakes_fixes_them_and_changes_nothing_else(cli, tmp_path, method, order):
    labels, truth = crowd(WORKERS, 600, 3)
    command = ("aggregate", saved(labels, tmp_path / "labels.csv"), "--method", method, "--out")
    cli(*command, tmp_path / "first")
    queue = read(tmp_path / "first/review.csv")
    right = truth[queue["task"].astype(int)].astype(str).to_numpy()
    queue["expert_label"] = np.where(queue["label"] == right, "", right)
    run = cli(*command, tmp_path / "second", "--gold", saved(queue.sort_values(order), tmp_path / "checked.csv"))
    assert f"{(queue['label'] != right).sum()} expert labels were taken as corrections" in run.err
    assert read(tmp_path / "second/labels.csv")["label"].astype(int).tolist() == truth.tolist()
    assert read(tmp_path / "second/workers.csv").equals(read(tmp_path / "first/workers.csv"))


def test_corrections_beside_a_random_sample_in_shards_and_on_dask(client, monkeypatch):
    monkeypatch.setattr(ids, "FIRST_SHARD_LABELS", 200)
    labels, truth = crowd(WORKERS, 600, 3)
    first = labelvet.aggregate(labels, truth[:30])
    checked = first.review.assign(expert_label=truth)
    checked["expert_label"] = checked["expert_label"].where(checked["expert_label"] != checked["label"])
    second = labelvet.aggregate(labels, [truth[:30], checked], client=client)
    assert second.labels["label"].tolist() == truth.tolist()
    assert second.summary["corrections"] == checked["expert_label"].count()
    assert second.summary["expert_labels"] == first.summary["expert_labels"]


def test_spot_checks_in_the_queue_still_overturn_an_inverted_crowd():
    labels, truth = crowd([0.9] * 3 + [0.05] * 9, 600, 7)
    queue = labelvet.aggregate(labels).review
    result = labelvet.aggregate(labels, queue.assign(expert_label=truth[queue.index[15::30]]))
    assert result.summary["corrections"] == 0
    assert (result.labels["label"] == truth).mean() > 0.95


def test_the_queue_carries_the_tasks_text_safely(cli, tmp_path):
    labels = frame("ab", "aa").assign(text=["=1+1"] * 2 + ['say "hi",\nthen go'] * 2)
    assert cli("aggregate", saved(labels, tmp_path / "labels.csv"), "--out", tmp_path / "out").status == 0
    queue = read(tmp_path / "out" / "review.csv")
    assert list(queue) == ["task", "label", "confidence", "reason", "expert_label", "text", "classes", "row_key"]
    assert dict(zip(queue["task"], queue["text"], strict=True)) == {"t0": "'=1+1", "t1": 'say "hi",\nthen go'}


@pytest.mark.parametrize("method", ["auto", "dawid-skene"])
def test_a_cut_queue_is_the_head_of_the_whole_in_shards_and_on_dask(client, monkeypatch, tmp_path, method):
    monkeypatch.setattr(ids, "FIRST_SHARD_LABELS", 100)
    monkeypatch.setattr(classes, "MAX_FILE_ROWS", 40)
    labels, truth = crowd(WORKERS, 300, np.r_[[9] * 30, [3] * 270], (0.5, 0.3, 0.2))
    here = labelvet.aggregate(labels, truth[:30], method, out=tmp_path / "here")
    there = labelvet.aggregate(labels[::-1], truth[:30], method, client=client, out=tmp_path / "there")
    assert len(here._outputs._crowd.parts.pieces) == 4
    assert read(tmp_path / "here" / "review.csv")["task"].astype(int).tolist() == here.review.index[:40].tolist()
    assert here.review["label"].equals(here.labels["label"][here.review.index])
    assert json.loads((tmp_path / "here" / "summary.json").read_text()) == here.summary
    assert (here.summary["review"]["rows"], here.summary["review"]["tasks"]) == (40, 270)
    pd.testing.assert_frame_equal(here.review, there.review)
    for name in file_names("csv"):
        assert (tmp_path / "here" / name).read_bytes() == (tmp_path / "there" / name).read_bytes()


def test_asking_for_the_labels_computes_nothing_else():
    result = labelvet.aggregate(frame("aab", "bbb"))
    assert result.labels["label"].tolist() == ["a", "b"]
    assert not {"worker_fit", "label_counts", "agreement"} & vars(result._outputs._assessment).keys()
