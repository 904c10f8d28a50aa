"""A project of several weeks: appending to a store, batches.csv, the workers' trend, and changes.csv."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import krippendorff
import numpy as np
import pandas as pd
import pytest

import labelvet
from cluster import store as stores
from pipelines.labels.results import changes
from pipelines.labels.simulate import CrowdRecipe, write_simulated_crowd
from tests.paths import ROOT

pytestmark = pytest.mark.slow

SAME_FILES = ("labels.csv", "workers.csv", "review.csv", "batches.csv", "summary.json", "report.html")


def week(number, accuracy=0.85, share=0.5, tasks=300, workers=8):
    """Five votes a task, on two classes. `accuracy` may be by worker."""
    rng = np.random.default_rng(number)
    worker = np.argsort(rng.random((tasks, workers)))[:, :5].ravel()
    truth = np.repeat(rng.random(tasks) < share, 5)
    right = rng.random(len(worker)) < np.broadcast_to(accuracy, workers)[worker]
    task = np.repeat(np.arange(tasks) + tasks * number, 5)
    return pd.DataFrame({"task": task, "worker": worker, "label": np.where(truth == right, "yes", "no")})


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


def assert_same_results(one, other, folder, **options):
    for name, labels in (("one", one), ("other", other)):
        labelvet.aggregate(labels, out=folder / name, **(options if name == "one" else {}))
    for name in SAME_FILES:
        assert (folder / "one" / name).read_text() == (folder / "other" / name).read_text(), name


def test_appending_gives_what_one_import_gives(tmp_path, client, small_shards):
    first, second = week(1).assign(time=1), week(2, workers=10).assign(time=2)
    second.loc[:9, "label"] = ["YES"] * 5 + ["maybe"] * 5
    changed_minds = first[:20].assign(label="no", time=3)
    files = saved(tmp_path, w1=first, w2=pd.concat([second, changed_minds]))
    for file in reversed(files):
        labelvet.import_labels(file, tmp_path / "a.zarr", append=True)
    assert_same_results(tmp_path / "a.zarr", files, tmp_path)
    on_dask = labelvet.aggregate(tmp_path / "a.zarr", method="majority", client=client)
    assert on_dask.batches.equals(labelvet.aggregate(files, method="majority").batches)


@pytest.mark.parametrize("kind", ["number", "tags", "spans", "boxes", "text", "pairs"])
def test_every_kind_can_be_appended(tmp_path, kind):
    write_simulated_crowd(
        CrowdRecipe(tasks=60, good=6, random=0, malicious=0, answers=kind, votes=3), tmp_path / "crowd"
    )
    rows = pd.read_csv(tmp_path / "crowd/labels.csv", dtype=str, keep_default_na=False)
    files = saved(tmp_path, w1=rows[:100], w2=rows[100:])
    for file in files:
        labelvet.import_labels(file, tmp_path / "a.zarr", append=True, answers=kind)
    labelvet.import_labels(files, tmp_path / "b.zarr", answers=kind)
    assert_same_results(tmp_path / "a.zarr", tmp_path / "b.zarr", tmp_path)
    assert pd.read_csv(tmp_path / "one/batches.csv")["labels"].tolist() == [100, 80]


def test_an_append_reads_and_rewrites_no_array_of_the_store(tmp_path, monkeypatch):
    first, second = saved(tmp_path, w1=week(1), w2=week(2))
    labelvet.import_labels(first, tmp_path / "a.zarr")
    before = {file: file.stat().st_mtime_ns for file in (tmp_path / "a.zarr/data").rglob("c/*")}
    monkeypatch.setattr(stores, "read_array", None)
    labelvet.import_labels(second, tmp_path / "a.zarr", append=True)
    assert before == {file: file.stat().st_mtime_ns for file in before} != {}


def test_an_append_that_is_cut_off_leaves_the_store_as_it_was(tmp_path, monkeypatch):
    first, second = saved(tmp_path, w1=week(1), w2=week(2))
    labelvet.import_labels(first, tmp_path / "a.zarr")
    with monkeypatch.context() as patched, pytest.raises(TypeError):
        patched.setattr(stores, "_seal", None)  # all is written but the marker
        labelvet.import_labels(second, tmp_path / "a.zarr", append=True)
    assert len(labelvet.aggregate(tmp_path / "a.zarr").labels) == 300
    labelvet.import_labels(second, tmp_path / "a.zarr", append=True)
    assert len(labelvet.aggregate(tmp_path / "a.zarr").labels) == 600


def test_appends_at_once_take_turns(tmp_path):
    files = saved(tmp_path, **{f"w{number}": week(number, tasks=20) for number in range(3)})
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda file: labelvet.import_labels(file, tmp_path / "a.zarr", append=True), files))
    assert labelvet.aggregate(tmp_path / "a.zarr").batches["labels"].tolist() == [100] * 3


def test_the_same_file_is_noticed_under_any_name_and_a_new_one_may_reuse_a_name(tmp_path, cli):
    (export,) = saved(tmp_path, export=week(1))
    store = tmp_path / "a.zarr"
    cli("import", export, "--out", store, "--append")
    again = cli("import", shutil.copy(export, tmp_path / "copy.csv"), "--out", store, "--append")
    assert (again.status, "in the store already" in again.err) == (0, True)
    cli("import", *saved(tmp_path, export=week(2)), "--out", store, "--append")
    assert labelvet.aggregate(store).batches["labels"].to_dict() == {"export.csv": 1500, "export.csv (2)": 1500}
    assert "--append" in cli("import", export, "--out", store).err


def test_named_batches_keep_the_order_of_their_appends(tmp_path):
    for name, file in zip(("may", "june"), saved(tmp_path, a=week(1), b=week(2)), strict=True):
        labelvet.import_labels(file, tmp_path / "a.zarr", append=True, batch=name)
    assert labelvet.aggregate(tmp_path / "a.zarr").batches.index.tolist() == ["may", "june"]


def test_a_store_of_format_1_takes_a_batch_and_keeps_its_own(tmp_path):
    shutil.unpack_archive(ROOT / "tests/cluster/labels-v1.zarr.tar.gz", tmp_path, filter="data")
    store = tmp_path / "labels-v1.zarr"
    before = labelvet.aggregate(store, method="majority").labels
    labelvet.import_labels(
        saved(tmp_path, new=pd.DataFrame({"task": ["t3"], "worker": "cy", "label": "Cat"})), store, append=True
    )
    after = labelvet.aggregate(store, method="majority").labels
    assert after.iloc[:2].equals(before)
    assert after.loc["t3", "label"] == "cat"
    assert labelvet.aggregate(store, repeats="keep").labels["votes"].tolist() == [2, 3, 1]


def test_another_kind_of_answer_is_not_appended(tmp_path):
    first, second = saved(tmp_path, w1=week(1), w2=week(2))
    labelvet.import_labels(first, tmp_path / "a.zarr")
    with pytest.raises(labelvet.InputError, match="holds answers of the kind class"):
        labelvet.import_labels(second, tmp_path / "a.zarr", append=True, answers="text")


def test_each_batch_is_measured_alone_and_only_the_odd_ones_are_flagged(tmp_path):
    weeks = {"w1": week(1), "w2": week(2, accuracy=0.62), "w9": week(9, share=0.1), "w10": week(10), "w11": week(11)}
    gold = dict.fromkeys(range(300, 305), "yes")
    batches = labelvet.aggregate(saved(tmp_path, **weeks), gold, gold_is="sample").batches
    assert batches.index.tolist() == [f"{name}.csv" for name in weeks]
    assert batches.loc["w1.csv", ["tasks", "labels", "workers", "expert_labels"]].tolist() == [300, 1500, 8, 5]
    for alpha, frame in zip(batches["alpha"], weeks.values(), strict=True):
        matrix = frame.assign(label=frame["label"] == "yes").pivot(index="worker", columns="task", values="label")
        assert alpha == pytest.approx(krippendorff.alpha(matrix.to_numpy(float), level_of_measurement="nominal"))
    assert (batches["flag"] != "").tolist() == [False, True, True, False, False]
    assert batches["flag"].iloc[1] == "lower agreement"
    assert "other shares (7" in batches["flag"].iloc[2]
    assert batches["estimated_accuracy"].idxmin() == "w2.csv"


def test_a_column_names_the_batches_in_a_file_and_a_frame(tmp_path):
    frame = pd.concat([week(number).assign(Batch=number) for number in (10, 9)])
    from_frame, from_file = (labelvet.aggregate(labels).batches for labels in (frame, saved(tmp_path, all=frame)))
    assert from_frame.index.tolist() == ["9", "10"]
    assert from_frame.equals(from_file)


@pytest.mark.parametrize("ordered_by", ["batch", "time"])
def test_workers_who_drop_to_a_coin_for_their_last_100_labels_are_flagged(ordered_by, small_shards):
    later = np.where(np.arange(100) < 10, 0.5, 0.9)
    weeks = [week(number, accuracy, tasks=2000, workers=100) for number, accuracy in enumerate((0.9, 0.9, later))]
    frame = pd.concat([one.assign(batch=number, time=one["task"]) for number, one in enumerate(weeks)])
    workers = labelvet.aggregate(frame[["task", "worker", "label", ordered_by]]).workers
    fell = workers["trend"] == "falling"
    assert fell[:10].sum() >= 8
    assert fell[10:].sum() <= 1
    assert workers.loc[fell, "reason"].str.contains("fell from").all()


def test_without_an_order_there_is_no_trend():
    assert "trend" not in labelvet.aggregate(week(1)).workers


@pytest.mark.parametrize("bytes_at_once", [1 << 20, 2000])
def test_changes_are_the_labels_that_differ_from_the_earlier_run(tmp_path, monkeypatch, bytes_at_once):
    monkeypatch.setattr(changes, "BYTES_AT_ONCE", bytes_at_once)
    first, second = week(1, 0.6).replace({"yes": "=yes"}), week(1, 0.9, tasks=300, workers=9).replace({"yes": "=yes"})
    before = labelvet.aggregate(first, out=tmp_path).labels["label"]
    assert not (tmp_path / "changes.csv").exists()
    result = labelvet.aggregate(pd.concat([second, week(2).replace({"yes": "=yes"})]), out=tmp_path)
    after = result.labels["label"][before.index]
    listed = pd.read_csv(tmp_path / "changes.csv", index_col="task").sort_index().replace({"'=yes": "=yes"})
    assert listed.to_dict() == {"before": before[before != after].to_dict(), "after": after[before != after].to_dict()}
    assert result.changes == (len(listed), 300)
    assert len(listed) > 0


def test_the_report_names_its_input_and_shows_the_batches(tmp_path):
    labelvet.aggregate(saved(tmp_path, w1=week(1), w2=week(2, accuracy=0.6)), out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert all(words in page for words in ("in w1.csv and 1 more?", 'id="batches"', "lower agreement"))
    (warning,) = json.loads((tmp_path / "out/summary.json").read_text())["warnings"]  # and no worker is blamed
    assert "'w2.csv' differs" in warning


def test_of_a_folder_that_has_grown_only_the_new_files_are_appended(tmp_path):
    (folder := tmp_path / "weeks").mkdir()
    for number in (1, 2):
        saved(folder, **{f"w{number}": week(number, tasks=10)})
        (summary,) = labelvet.import_labels(folder, tmp_path / "a.zarr", append=True)
        assert summary["labels"] == 50
    assert labelvet.import_labels(folder, tmp_path / "a.zarr", append=True) == []


def test_a_file_that_grew_during_its_import_is_not_passed_over_later(tmp_path):
    file = tmp_path / "week.csv"
    file.write_text("task,worker,label\n1,ann,cat\n1,bo,cat\n")

    def grow_once_read(event):
        if isinstance(event, labelvet.Step) and event.stage == "labels read" and event.finished:
            file.write_text(file.read_text() + "2,ann,dog\n")

    labelvet.import_labels(file, tmp_path / "a.zarr", append=True, on_progress=grow_once_read)
    [added] = labelvet.import_labels(file, tmp_path / "a.zarr", append=True)
    assert added["tasks"] == 2
