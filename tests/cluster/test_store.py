"""A store is whole or absent, and damage never reads as data."""

import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
import zarr
from hypothesis import example, given
from hypothesis import strategies as st

import labelvet
from cluster import arrays
from cluster import store as stores
from cluster.label_store import LabelStore


@pytest.fixture
def store(crowd, small_shards, cli):
    assert cli("import", crowd / "labels.csv", "--out", crowd / "a.zarr").status == 0
    return crowd / "a.zarr"


def chunks(store):
    return sorted(store.glob("data/**/c/0"))


def test_plain_zarr_reads_it(store):
    root = zarr.open_group(store, mode="r")
    assert root.attrs["labelvet"]["format_version"] == 2
    shards = [group for _, group in root["data/batch-0000/question-0000"].groups()]
    assert len(shards) == 4
    assert sum(shard["label"].size for shard in shards) == 1500
    assert sorted(int(name) for shard in shards for name in shard["task_ids"][:]) == list(range(300))
    assert "crc32c" in (store / "data/batch-0000/question-0000/shard-0000/label/zarr.json").read_text()


@pytest.mark.parametrize("damage", ["flip", "cut", "remove", "swap"])
@pytest.mark.slow
def test_any_damaged_chunk_is_noticed(store, damage):
    rng = np.random.default_rng(0)
    for chunk in chunks(store)[::3]:
        whole = chunk.read_bytes()
        changed = bytearray(whole)
        changed[rng.integers(len(whole))] ^= 1 << rng.integers(8)
        other = next(other for other in chunks(store) if other.read_bytes() != whole).read_bytes()
        chunk.unlink()
        if damage != "remove":
            chunk.write_bytes({"flip": changed, "cut": whole[: len(whole) // 2], "swap": other}[damage])
        with pytest.raises(labelvet.InputError, match="damaged"):
            _ = labelvet.aggregate(store, method="majority").labels
        chunk.write_bytes(whole)


def edit_header(store, change):
    node = json.loads((store / "zarr.json").read_text())
    change(node["attributes"]["labelvet"])
    (store / "zarr.json").write_text(json.dumps(node))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda store: (store / "zarr.json").unlink(), "not a whole"),
        (lambda store: (store / "zarr.json").write_text("{"), "damaged"),
        (lambda store: shutil.rmtree(store / "data/batch-0000/question-0000/shard-0002"), "damaged"),
        (
            lambda store: edit_header(
                store, lambda header: header["meta"]["imports"][0]["questions"][0].update(kind="tags")
            ),
            "damaged",
        ),
        (lambda store: edit_header(store, lambda header: header.update(format_version=3)), "Upgrade labelvet"),
        (shutil.rmtree, "no such store"),
    ],
)
@pytest.mark.slow
def test_the_command_names_what_is_wrong_with_a_store(store, cli, tmp_path, damage, cause):
    damage(store)
    run = cli("aggregate", store, "--out", tmp_path / "out")
    assert (run.status, run.err.count("\n")) == (2, 1)
    assert cause in run.err
    assert not (tmp_path / "out").exists()


def test_damage_found_on_a_dask_worker_is_the_same_error(store, client):
    (store / "data/batch-0000/question-0000/shard-0001/label/c/0").unlink()
    with pytest.raises(labelvet.InputError, match="damaged"):
        labelvet.aggregate(store, client=client)


@pytest.mark.slow
def test_a_failed_import_leaves_the_old_store_and_nothing_else(store, crowd, cli, monkeypatch):
    before, digest = sorted(crowd.iterdir()), LabelStore(store).store.digest

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(stores, "_seal", interrupt)
    assert cli("import", crowd / "labels.csv", "--out", store).status == 130
    assert (sorted(crowd.iterdir()), LabelStore(store).store.digest) == (before, digest)


def test_a_store_imported_again_is_never_answered_from_the_old_one(store, crowd, cli, client):
    assert len(labelvet.aggregate(store, method="majority", client=client).labels) == 300
    (crowd / "new.csv").write_text("task,worker,label\nt,w,a\n")
    assert cli("import", crowd / "new.csv", "--out", store, "--replace").status == 0
    assert labelvet.aggregate(store, method="majority", client=client).labels["label"].to_dict() == {"t": "a"}


def test_import_replaces_nothing_but_a_store(store, crowd, cli):
    (store / "notes.txt").write_text("mine")
    for target in (crowd, crowd / "labels.csv", store):
        run = cli("import", crowd / "labels.csv", "--out", target)
        assert run.status == 2
        assert "another --out" in run.err
    assert (store / "notes.txt").exists()


def test_a_reading_flag_that_a_store_cannot_follow_is_refused(store):
    with pytest.raises(labelvet.InputError, match="import the files again"):
        labelvet.aggregate(store, label_column="other")
    with pytest.raises(labelvet.InputError, match="has no question 'other'"):
        labelvet.aggregate(store, question="other")


def test_a_store_of_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("labels-v1.zarr.tar.gz"), tmp_path, filter="data")
    result = labelvet.aggregate(tmp_path / "labels-v1.zarr", method="majority")
    assert result.labels[["label", "votes", "flag"]].T.to_dict("list") == {
        "t1": ["cat", 2, "expert"],
        "t2": ["dog", 2, ""],
    }
    assert (result.workers.index.tolist(), result.review["text"].to_dict()) == (["ann", "bob"], {"t2": "It barks"})
    assert labelvet.aggregate(tmp_path / "labels-v1.zarr", repeats="keep").labels["votes"].tolist() == [2, 3]


@given(st.lists(st.text("ab\0é", max_size=3) | st.sampled_from(["x" * 255, "x" * 256, "y" * 65_537]), max_size=9))
@example(["1", "22", "é", "x" * 255, "\x03ab"])
def test_text_is_written_and_read_as_zarr_does_it(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("text")
    with mock.patch.object(arrays, "CHUNK_ROWS", 4):
        digest = arrays.write_array(str(path), pa.array(["cut off", *texts])[1:])
    assert zarr.open_array(path, mode="r")[:].tolist() == texts
    with zarr.config.set({"array.write_empty_chunks": True}):
        zarr.open_array(path, mode="r+")[:] = np.array(texts, object)
    assert arrays.read_array(str(path), digest).to_pylist() == texts
