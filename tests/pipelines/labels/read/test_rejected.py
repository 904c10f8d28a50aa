"""Which answers a review column turns down does not depend on the rows' order, or on where the file is cut."""

import numpy as np
import pandas as pd
import pytest

from pipelines.labels.formats.plain import rejected
from pipelines.tables import opening, parquet
from tests.pipelines.labels.read.forms import crowd_of, save_as

TASKS, WORKERS = 300, 4
TASK, WORKER = np.divmod(np.arange(TASKS * WORKERS), WORKERS)
# A column, its cells, and whether it is a review.
CASES = {
    "a tenth": ("approved", TASK % 10 != WORKER, True),
    "one answer": ("approved", (TASK != 217) | (WORKER != 3), True),
    "one worker": ("approved", WORKER != 1, True),
    "whole tasks": ("approved", TASK % 10 != 0, False),
    "a second question": ("approved", (TASK % 2 == 0) ^ ((TASK % 20 == 0) & (WORKER == 0)), False),
    "a state": ("state", np.where((TASK % 2 == 0) & (WORKER > 0), "draft", "done"), True),
}


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(opening, "FIRST_BLOCK_BYTES", 600)
    monkeypatch.setattr(opening, "BLOCK_BYTES", 700)
    monkeypatch.setattr(parquet, "CELLS_AT_ONCE", 150)
    monkeypatch.setattr(rejected, "ROWS_SAMPLED", 200)


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("order", ["task", "worker", "chance"])
@pytest.mark.parametrize("case", CASES)
def test_all_rows_are_read_by_one_rule(tmp_path, case, order, form):
    column, cells, is_review = CASES[case]
    frame = pd.DataFrame({"task": TASK, "worker": WORKER, "label": np.where(TASK % 3, "cat", "dog"), column: cells})
    frame = frame.sample(frac=1, random_state=0) if order == "chance" else frame.sort_values(order, kind="stable")
    kept = frame[~frame[column].isin([False, "draft"])] if is_review else frame
    votes = crowd_of(save_as(frame, tmp_path / "x", form)).votes
    assert sorted((int(task), int(worker)) for task, worker, _ in votes) == sorted(
        zip(kept["task"], kept["worker"], strict=True)
    )


def test_a_rejected_last_row_without_a_line_end(tmp_path):
    (tmp_path / "a.csv").write_text("task,worker,label,approved\nt,u,cat,true\nt,v,cat,true\nt,w,dog,false")
    assert crowd_of(tmp_path / "a.csv").skipped == {"rejected, by the column 'approved'": 1}


def test_a_state_that_differs_only_between_a_tasks_questions_is_no_review(tmp_path):
    one = pd.DataFrame({"task": TASK, "worker": WORKER, "label": np.where(TASK % 3, "cat", "dog")})
    both = pd.concat([one.assign(question="pet", state="draft"), one.assign(question="prey", state="done")])
    file = save_as(both.sort_values("task", kind="stable"), tmp_path / "x", "csv")
    assert len(crowd_of(file, question="pet").votes) == TASKS * WORKERS
