"""The results as Parquet, and a folder whose format changes."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import labelvet
from crowd.core import ids
from crowd.core.registry import KINDS
from pipelines.labels.paying.verdicts import read_verdicts
from pipelines.labels.read.own_files import result_names
from pipelines.labels.results import changes
from pipelines.labels.simulate import CrowdRecipe, write_simulated_crowd
from tests.desks import class_crowd, desk

FOR_PEOPLE = {"review.csv", "summary.json", "report.html"}


def votes(tasks, classes=("a", "b")):
    rows = [(task, worker, classes[place % len(classes)]) for place, task in enumerate(tasks) for worker in "xyz"]
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def names_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("[!.]*") if file.is_file()}


def tables(ending, folder=""):
    return {f"{folder}{name}.{ending}" for name in ("labels", "workers", "batches")}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["class", *KINDS])
def test_the_files_hold_the_results_frames_and_no_label_changes_with_the_format(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(ids, "FIRST_SHARD_LABELS", 100)
    write_simulated_crowd(CrowdRecipe(tasks=60, good=6, random=1, malicious=0, answers=kind, votes=4), tmp_path)
    labels, out = tmp_path / "labels.csv", tmp_path / "out"
    labelvet.aggregate(labels, answers=kind, out=out)
    result = labelvet.aggregate(labels, answers=kind, out=out, out_format="parquet")
    assert result.changes == (0, len(result.labels))
    assert names_in(out) == tables("parquet") | FOR_PEOPLE | {"changes.csv"}
    found = pd.read_parquet(out / "labels.parquet").set_index("task").loc[result.labels.index]
    pd.testing.assert_frame_equal(found.drop(columns="label"), result.labels.drop(columns="label"))
    answers = pq.read_table(out / "labels.parquet").to_pydict()
    assert dict(zip(answers["task"], answers["label"], strict=True)) == result.labels["label"].to_dict()
    for name, frame in (("workers", result.workers), ("batches", result.batches)):
        found = pd.read_parquet(out / f"{name}.parquet", dtype_backend="numpy_nullable")
        pd.testing.assert_frame_equal(found, frame.reset_index().convert_dtypes(), check_dtype=False)


@pytest.mark.parametrize(
    ("last", "kind"),
    [("99", pa.int64()), ("-1", pa.int64()), (str(2**63), pa.uint64()), ("007", pa.string()), ("=a", pa.string())],
)
def test_a_files_ids_are_whole_numbers_only_if_those_of_every_shard_are(tmp_path, small_shards, last, kind):
    tasks = [*map(str, range(60)), last]
    votes(tasks).to_csv(tmp_path / "votes.csv", index=False)
    labelvet.aggregate(tmp_path / "votes.csv", method="majority", out=tmp_path / "out", out_format="parquet")
    found = pq.read_table(tmp_path / "out/labels.parquet")["task"]
    assert found.type == (pa.large_string() if kind == pa.string() else kind)
    assert sorted(map(str, found.to_pylist())) == sorted(tasks)


@pytest.mark.parametrize("classes", [(True, False), (1, 2), (0.5, 2.0), ("1", "2"), ("=a", "b, c"), ("a\r\nb", "c\rd")])
def test_a_frames_classes_and_ids_keep_their_types(tmp_path, classes):
    frame = votes(["1", "2"], classes)
    labelvet.aggregate(frame, method="majority", answers="class", out=tmp_path, out_format="parquet")
    found = pq.read_table(tmp_path / "labels.parquet").to_pydict()
    assert found["task"] == ["1", "2"]
    assert [(type(label), label) for label in found["label"]] == [(type(label), label) for label in classes]
    assert labelvet.aggregate(frame, method="majority", answers="class", out=tmp_path).changes == (0, 2)


@pytest.mark.parametrize("dtype", ["category", object, "Int32"])
def test_a_frames_whole_numbers_stay_such_in_any_type_of_column(tmp_path, dtype):
    frame = votes(range(4), (0.1, 0.2)).astype({"task": dtype, "label": "float32"})
    labelvet.aggregate(frame, method="majority", answers="class", out=tmp_path, out_format="parquet")
    assert pq.read_table(tmp_path / "labels.parquet")["task"].to_pylist() == [0, 1, 2, 3]
    assert labelvet.aggregate(frame, method="majority", answers="class", out=tmp_path).changes == (0, 4)


def test_tasks_without_votes_come_last(tmp_path):
    predictions = pd.DataFrame({"task": range(42), "label": ["a", "b"] * 21})
    result = labelvet.aggregate(votes(range(40)), predictions=predictions, out=tmp_path, out_format="parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "labels.parquet").set_index("task"), result.labels)
    assert result.labels["flag"].tolist()[-2:] == ["no-vote"] * 2


@pytest.mark.parametrize("bytes_at_once", [1 << 20, 300])
@pytest.mark.parametrize(("first", "second"), [("csv", "parquet"), ("parquet", "csv"), ("parquet", "parquet")])
def test_a_rerun_lists_the_changes_and_leaves_no_outdated_table(tmp_path, monkeypatch, first, second, bytes_at_once):
    monkeypatch.setattr(changes, "BYTES_AT_ONCE", bytes_at_once)
    frame = votes(range(50))
    labelvet.aggregate(frame, method="majority", out=tmp_path, out_format=first)
    frame.loc[frame["task"] == 4, "label"] = "b"
    assert labelvet.aggregate(frame[3:], method="majority", out=tmp_path, out_format=second).changes == (1, 49)
    assert (tmp_path / "changes.csv").read_text() == "task,before,after\n4,a,b\n"
    assert names_in(tmp_path) == tables(second) | FOR_PEOPLE | {"changes.csv"}
    assert labelvet.aggregate(frame[3:], method="majority", out=tmp_path, out_format=second).changes == (0, 49)
    assert read_verdicts(tmp_path).index.tolist() == list("xyz")  # as `pay` reads the folder


def test_a_copy_without_the_hidden_ledger_is_still_known_as_results(tmp_path):
    labelvet.aggregate(votes(range(4)), method="majority", out=tmp_path, out_format="parquet")
    (tmp_path / ".labelvet.json").unlink()
    assert result_names(tmp_path) >= tables("parquet")


def test_the_users_files_are_never_removed(tmp_path):
    votes(range(4)).to_csv(labels := tmp_path / "labels.csv", index=False)
    for _ in range(2):
        labelvet.aggregate(labels, method="majority", out=tmp_path, out_format="parquet")
    assert len(pd.read_csv(labels)) == 12
    (tmp_path / "labels.parquet").write_text("edited")
    with pytest.raises(labelvet.InputError, match="would overwrite an input"):
        labelvet.aggregate(votes(range(4)), tasks=tmp_path / "batches.parquet", out=tmp_path)
    assert labelvet.aggregate(votes(range(4)), method="majority", out=tmp_path).changes is None
    assert (tmp_path / "labels.kept-1.parquet").read_text() == "edited"


def test_several_questions_change_their_format_together(tmp_path, cli):
    frame = votes(range(6)).rename(columns={"label": "p"}).assign(q=["u", "v", "v"] * 6)
    frame.to_csv(tmp_path / "votes.csv", index=False)
    out = tmp_path / "out"
    command = "aggregate", tmp_path / "votes.csv", "--question", "p", "--question", "q", "--out", out
    assert cli(*command).status == 0
    assert "workers.parquet" in cli(*command, "--out-format", "parquet").out
    found = {name for name in names_in(out) if not name.endswith((*FOR_PEOPLE, "changes.csv"))}
    assert found == tables("parquet", "p/") | tables("parquet", "q/") | {"workers.parquet", "batches.parquet"}
    assert pd.read_parquet(out / "batches.parquet")["question"].tolist() == ["p", "q"]
    assert "workers.csv" not in json.loads((out / ".labelvet.json").read_text())["files"]
    assert tables("parquet") <= result_names(out / "p")  # so its rounds of review are found, and it is no input


def test_messages_name_the_files_that_were_written(crowd, cli, tmp_path):
    command = "aggregate", crowd / "labels.csv", "--out", tmp_path / "out"
    run = cli(*command, "--format", "parquet")
    assert run.status == 2
    assert "--out-format parquet" in run.err
    run = cli(*command, "--out-format", "parquet")
    for text in (run.out, (tmp_path / "out/report.html").read_text()):
        assert "Flagged in labels.parquet" in text
        assert "workers.csv" not in text
    with pytest.raises(labelvet.InputError, match="must be csv or parquet"):
        labelvet.aggregate(crowd / "labels.csv", out=tmp_path / "out", out_format="xlsx")


def test_the_review_desk_keeps_the_folders_format(tmp_path):
    class_crowd().to_csv(labels := tmp_path / "votes.csv", index=False)
    labelvet.aggregate(labels, out=tmp_path / "out", out_format="parquet")
    with desk(labels, tmp_path / "out") as page:
        assert tables("parquet") <= set(page.ask("write", {})["files"])
    assert not tables("csv") & names_in(tmp_path / "out")
