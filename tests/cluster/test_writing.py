"""Dask workers write their parts of a file, on a real LocalCluster."""

import os
from pathlib import Path

import pytest

import labelvet
from cluster import writing
from cluster.writing import file_parts
from crowd.core.shard import count_tasks
from pipelines.labels.load.crowd import open_crowd


@pytest.fixture
def shards(crowd, client, small_shards):
    with open_crowd(crowd / "labels.csv", client=client) as opened:
        yield opened.shards


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def part_of(shard):
    return b"%d," % shard.index, shard.n_tasks


def dying_once(shard, mark):
    if shard.index == 2 and not Path(mark).exists():
        Path(mark).touch()
        os._exit(1)
    return part_of(shard)


def expected(shards):
    tasks = shards.map(count_tasks)
    assert len(tasks) == 4
    return [(b"%d," % index, count) for index, count in enumerate(tasks)]


def test_parts_wait_on_a_shared_disk_and_none_stays(shards, folder):
    with file_parts(shards, folder / "file", part_of) as parts:
        first = next(parts)
        assert sorted(file.read_bytes() for file in folder.glob(".*/*")) == [b"1,", b"2,", b"3,"]
        assert [first, *parts] == expected(shards)
    with pytest.raises(ZeroDivisionError), file_parts(shards, folder / "file", part_of) as parts:
        _ = next(parts), 1 / 0
    assert not list(folder.iterdir())


@pytest.mark.parametrize("labels_at_once", [0, 10**6])
def test_parts_are_sent_if_the_dask_workers_find_no_such_folder(shards, folder, monkeypatch, labels_at_once):
    monkeypatch.setattr(writing, "LABELS_AT_ONCE", labels_at_once)
    with file_parts(shards, folder / "file", part_of) as parts:
        next(folder.iterdir()).rmdir()
        assert list(parts) == expected(shards)


def test_parts_that_do_not_arrive_whole_are_asked_for_again(shards, folder):
    with file_parts(shards, folder / "file", part_of) as parts:
        first = next(parts)
        next(file for file in folder.glob(".*/*") if file.read_bytes() == b"2,").write_bytes(b"2")
        assert [first, *parts] == expected(shards)


def test_a_dask_worker_that_dies_while_parts_are_written_changes_none(shards, folder, client, tmp_path):
    with file_parts(shards, folder / "file", dying_once, str(tmp_path / "died")) as parts:
        assert list(parts) == expected(shards)
    client.wait_for_workers(2)
    assert (tmp_path / "died").exists()
    assert not list(folder.iterdir())


@pytest.mark.parametrize("out_format", ["csv", "parquet"])
def test_the_results_are_the_bytes_of_a_run_in_this_process(crowd, client, small_shards, tmp_path, out_format):
    found = []
    for name, where in (("here", None), ("there", client)):
        labelvet.aggregate(
            crowd / "labels.csv", method="majority", client=where, out=tmp_path / name, out_format=out_format
        )
        found.append({file.name: file.read_bytes() for file in (tmp_path / name).iterdir()})
    assert found[0] == found[1]
