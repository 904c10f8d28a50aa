"""Files that Dask workers read in parts give what one process gives: the same store, warnings and first error."""

import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from distributed import get_task_stream

import labelvet
from cluster import reach
from cluster.client import local_client
from labelvet_base.errors import InputError
from pipelines.labels.formats.shared import project_exports
from pipelines.labels.load import coding, spread
from pipelines.tables import opening, parquet
from tests.pipelines.labels.formats.samples import RECORDS, save
from tests.pipelines.labels.load.awkward import write_awkward_files

pytestmark = pytest.mark.slow
SEEDS = range(int(os.environ.get("AWKWARD_FILES", "24")))


def set_sizes(first_block, block, cells):
    opening.FIRST_BLOCK_BYTES, opening.BLOCK_BYTES, parquet.CELLS_AT_ONCE = first_block, block, cells


@pytest.fixture
def tiny_blocks(client):
    """Here and on the Dask workers, so that small files have many parts."""
    usual = opening.FIRST_BLOCK_BYTES, opening.BLOCK_BYTES, parquet.CELLS_AT_ONCE
    for sizes in ((600, 700, 150), usual):
        set_sizes(*sizes)
        client.run(set_sizes, *sizes)
        if sizes != usual:
            yield


@pytest.fixture
def merges(monkeypatch):
    """Whether each branch that came back was merged."""
    merged = []
    merge = coding.Coding.merge
    monkeypatch.setattr(coding.Coding, "merge", lambda *both: merged.append(merge(*both)) or merged[-1])
    return merged


def imported(paths, out, client, **options):
    try:
        summaries = labelvet.import_labels(paths, out, client, **options)
    except InputError as error:
        return str(error)
    return summaries, {file.relative_to(out): file.read_bytes() for file in out.rglob("*") if file.is_file()}


def write_rows(path, n_rows, changes=()):
    rows = ["task,worker,label", *(f"t{row // 4},w{row % 7},{'ab'[row % 3 > 0]}" for row in range(n_rows))]
    for number, row in dict(changes).items():
        rows[number - 1] = row
    path.write_text("\n".join(rows) + "\n")
    return path


@pytest.mark.parametrize("seed", SEEDS)
def test_awkward_files_read_the_same_in_parts(client, tiny_blocks, tmp_path, monkeypatch, seed):
    monkeypatch.chdir(tmp_path)  # the Dask workers stay in another folder
    monkeypatch.setattr(spread, "TASKS_PER_THREAD", [1, 2, 100][seed % 3])
    monkeypatch.setattr("crowd.core.ids.FIRST_SHARD_LABELS", [1000, 200][seed % 2])
    paths, options = write_awkward_files(seed, Path())
    whole = imported(paths, tmp_path / "whole.zarr", None, **options)
    assert imported(paths, tmp_path / "parts.zarr", client, **options) == whole
    assert not list(tmp_path.glob(".labelvet*"))


@pytest.mark.parametrize("form", ["a.csv", "a.csv.gz", "a.parquet", "many"])
def test_the_dask_workers_read_nearly_all_rows(client, tiny_blocks, merges, tmp_path, form):
    rows = pd.read_csv(write_rows(tmp_path / "rows.csv", 1500))
    rows["text"] = rows["task"] + ' says\n"t1,w1,a"\n'
    path = tmp_path / form
    if form == "many":
        path.mkdir()
        for start in range(0, len(rows), 100):
            rows[start : start + 100].to_csv(path / f"{start}.csv", index=False)
    elif form == "a.parquet":
        rows.to_parquet(path, row_group_size=100)
    else:
        rows.to_csv(path, index=False, lineterminator="\r\n" if "gz" in form else "\n")
    on_cluster = labelvet.aggregate(path, method="majority", client=client)
    assert len(merges) > 5
    assert all(merges)
    pd.testing.assert_frame_equal(on_cluster.labels, labelvet.aggregate(rows, method="majority").labels)


@pytest.mark.parametrize("name", ["labelstudio", "labelstudio-min", "labelstudio-storage", "prodigy", "doccano"])
def test_exports_are_parsed_a_file_a_task(client, tiny_blocks, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    records = RECORDS.get(name) or [{"id": number, "text": f"t{number}", "label": ["a"]} for number in range(6)]
    paths = [save(Path(f"{number}.jsonl"), records[number::3]) for number in range(3)]
    whole = imported(paths, tmp_path / "whole.zarr", None)
    assert whole[0][0]["labels"] >= 6
    opened = []
    monkeypatch.setattr(
        project_exports,
        "_cleaned",
        lambda *given, cleaned=project_exports._cleaned: opened.append(1) or cleaned(*given),
    )
    assert imported(paths, tmp_path / "parts.zarr", client) == whole
    assert not opened


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({900: "t1,,a", 1400: "t1,w1"}, "row 900: has a label but no worker"),
        ({700: "t1,w1", 900: "t1,,a"}, "row 700: the header has 3 columns"),
        ({300: '"t\n\n1",w1,a', 1300: "t1,,a", 1500: '"t1,w1,a'}, "row 1300: has a label but no worker"),
        ({1200: '"t1,w1,a'}, "row 1200: a quote opens and never closes"),
    ],
)
def test_the_first_error_is_raised_with_its_row(client, tiny_blocks, tmp_path, changes, message):
    assert message in imported(write_rows(tmp_path / "a.csv", 1500, changes), tmp_path / "a.zarr", client)
    assert [path.name for path in tmp_path.iterdir() if not path.name.endswith("lock")] == ["a.csv"]


def test_a_last_row_is_compared_with_those_just_before_it(client, tiny_blocks, tmp_path):
    """The task "mean" has another row, so its last one is no row of totals."""
    for n_rows in range(500, 560, 20):
        path = write_rows(tmp_path / "a.csv", n_rows)
        path.write_text(path.read_text() + "mean,w1,a\nt1,w9,a\nmean,w2,7")
        (summary,), _ = imported(path, tmp_path / f"{n_rows}.zarr", client)
        assert summary["labels"] == n_rows + 3


def test_files_that_the_dask_workers_do_not_see_are_read_here(client, tiny_blocks, merges, tmp_path, monkeypatch):
    path = write_rows(tmp_path / "a.csv", 1500)
    whole = imported(path, tmp_path / "whole.zarr", None)
    stamp = reach._stamp
    monkeypatch.setattr(reach, "_stamp", lambda file: (1, 2) if file == path else stamp(file))  # theirs is another
    assert imported(path, tmp_path / "parts.zarr", client) == whole
    assert not merges


def test_a_killed_dask_worker_changes_no_byte(tmp_path, merges, monkeypatch):
    monkeypatch.setattr(opening, "FIRST_BLOCK_BYTES", 600)
    monkeypatch.setattr(opening, "BLOCK_BYTES", 700)
    path = write_rows(tmp_path / "a.csv", 3000)
    with local_client(2) as client:
        victims = [min(client.run(os.getpid).values())]

        def kill(_):
            if len(merges) > 3 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        parts = imported(path, tmp_path / "parts.zarr", client, on_progress=kill)
    assert not victims
    assert parts == imported(path, tmp_path / "whole.zarr", None)


@pytest.mark.parametrize("n_files", [1, 3])
def test_rejected_answers_far_from_their_tasks_others(client, tiny_blocks, merges, tmp_path, n_files):
    rows = [(f"t{task}", worker, "ab"[task % 2], task % 10 != worker) for worker in range(3) for task in range(400)]
    frame = pd.DataFrame(rows, columns=["task", "worker", "label", "approved"])
    paths = [tmp_path / f"{number}.csv" for number in range(n_files)]
    for number, path in enumerate(paths):
        frame[frame["worker"] % n_files == number].to_csv(path, index=False)
    whole = imported(paths, tmp_path / "whole.zarr", None)
    assert whole[0][0]["skipped"] == {"rejected, by the column 'approved'": 120}
    assert imported(paths, tmp_path / "parts.zarr", client) == whole
    assert sum(merges) >= 3


def test_a_file_that_a_dask_worker_digests_is_not_appended_twice(client, tiny_blocks, tmp_path):
    first, second = (write_rows(tmp_path / name, rows) for name, rows in (("a.csv", 400), ("b.csv", 800)))
    labelvet.import_labels(first, tmp_path / "a.zarr")
    with get_task_stream(client) as stream:
        [added] = labelvet.import_labels([first, second], tmp_path / "a.zarr", client, append=True)
    assert added["labels"] == 800
    assert sum(str(task["key"]).startswith("_digest") for task in stream.data) == 2
    assert labelvet.import_labels(second, tmp_path / "a.zarr", append=True) == []


def test_a_file_that_changes_before_the_client_digests_it_is_refused(client, tmp_path, monkeypatch):
    path = write_rows(tmp_path / "a.csv", 4)
    monkeypatch.setattr(reach, "_stamp", lambda file: (file.stat().st_size,))  # unlike the Dask workers'
    unchanged, changed = (reach.start_on_file(client, Path.read_text, path) for _ in range(2))
    assert unchanged() == path.read_text()
    write_rows(path, 8)
    with pytest.raises(InputError, match="changed while it was read"):
        changed()
