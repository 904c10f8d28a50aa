"""The tasks' own columns in an export or a frame, such as a text or an image's link, gathered once for each task."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.ids import natural_order
from labelvet_base.arrays import Ints
from pipelines.labels.load.frames.columns import code_ids, with_key_columns
from pipelines.labels.read.answers import Answers
from pipelines.tables import column_names
from pipelines.tables.cells import as_mask
from pipelines.tables.codes import encoded
from pipelines.tables.header import name_key

MAX_COLUMNS = 200  # more are not a task's description, and are not kept
BYTES_UNMERGED = 32 << 20
ROW_NUMBERS = ("", "Unnamed: 0")  # as pandas writes its index, and reads it back
_ABOUT_ANSWERS = {name_key(name) for name in column_names.REVIEW} - {name_key(name) for name in column_names.TEXT}
_MARK = ":"  # before each name while they are gathered, since one may be named task


class TaskColumns:
    """A platform says which columns are the task's. In a plain table, they are those that never vary within a task."""

    def __init__(self) -> None:
        self._pieces: list[pa.Table] = []
        self._new_bytes = 0
        self._unproven: set[str] = set()  # a plain table's columns, which count until they are seen to vary
        self._varying: set[str] = set()
        self._dropped: set[str] = set()

    def add(self, chunk: "Answers | TaskColumns") -> None:
        """A chunk, or what a Dask worker has gathered from several."""
        if isinstance(chunk, TaskColumns):
            self._unproven |= chunk._unproven
            self._varying |= chunk._varying
            self._dropped |= chunk._dropped
            for rows in chunk._pieces:
                self._add_rows(rows)
            return
        own = chunk.inputs or self._of_plain_table(chunk)
        columns = {_MARK + name: cells for name, cells in sorted(own.items())[:MAX_COLUMNS]}
        if not columns or not chunk.columns["task"]:
            return
        rows = pa.table({"task": chunk.task} | columns)
        is_kept = chunk.is_kept()
        self._add_rows(rows if is_kept.all() else rows.filter(is_kept))

    def condense(self) -> None:
        if self._pieces and self._merge().num_columns == 1:
            self._pieces = []

    def _add_rows(self, rows: pa.Table) -> None:
        self._pieces.append(rows)
        self._new_bytes += rows.nbytes
        if self._new_bytes > max(self._pieces[0].nbytes, BYTES_UNMERGED):  # at each doubling, which takes linear time
            self._merge()

    def table(self) -> pa.Table | None:
        """The task IDs in their usual order, and then the columns in alphabetical order."""
        if not self._pieces:
            return None
        rows = self._merge()
        names = sorted(name for name in rows.column_names if name != "task")
        if not names:
            return None
        rows = rows.filter(
            np.any([as_mask(rows[name].is_valid()) for name in names], axis=0)
        )  # not for dropped columns
        rows = rows.take(natural_order(rows["task"].combine_chunks()))
        columns = [pc.fill_null(rows[name], "").cast(pa.large_string()) for name in ["task", *names]]
        return pa.table(columns, names=["task", *(name.removeprefix(_MARK) for name in names)])

    def _of_plain_table(self, chunk: Answers) -> dict[str, pa.Array]:
        self._dropped |= {_MARK + question for question in chunk.answers if question in chunk.other_columns}
        own = {
            name: cells
            for name, cells in chunk.other_columns.items()
            if _may_be_own(name) and _MARK + name not in self._dropped
        }
        # A text may be given on only one of its task's rows.
        self._unproven |= {_MARK + name for name in own.keys() - {chunk.columns.get("text"), *chunk.more_texts}}
        return own

    def _merge(self) -> pa.Table:
        """Leave one row for each task."""
        rows = pa.concat_tables(self._pieces, promote_options="permissive")
        task, task_ids = encoded(rows["task"])
        any_row = np.empty(len(task_ids), np.int64)
        any_row[task] = np.arange(len(task))
        merged = {"task": task_ids}
        for name in sorted(set(rows.column_names) - {"task"} - self._dropped):
            cells = rows[name].cast(pa.large_string()).combine_chunks()
            merged[name] = cells.take(any_row)
            if cells.equals(merged[name].take(task)):
                continue
            if _varies(cells, task, len(any_row)):
                self._varying.add(name)
            if name not in self._varying & self._unproven:
                merged[name] = _last_in_order(cells, task)
        self._dropped |= self._varying & self._unproven
        merged = {name: cells for name, cells in merged.items() if name not in self._dropped}
        self._pieces = [pa.table(merged)]
        self._new_bytes = 0
        return self._pieces[0]


def _varies(cells: pa.Array, task: Ints, n_tasks: int) -> bool:
    """A null is from a file without the column, and differs from nothing."""
    rows = np.flatnonzero(as_mask(cells.is_valid()))
    any_row = np.empty(n_tasks, np.int64)
    any_row[task[rows]] = rows
    return not cells.take(rows).equals(cells.take(any_row[task[rows]]))


def _last_in_order(cells: pa.Array, task: Ints) -> pa.Array:
    """By task, of its differing cells the last in sorted order, so that the row order does not matter."""
    grouped = pa.table({"task": task, "cell": cells}).group_by("task", use_threads=False).aggregate([("cell", "max")])
    return grouped.sort_by("task")["cell_max"].combine_chunks()


def columns_of_frame(frame: pd.DataFrame, task_column: str, taken: Collection[str]) -> pa.Table | None:
    """As `TaskColumns.table`, in the frame's own types. The columns in `taken` have a role."""
    names = [name for name in frame.columns.drop_duplicates(keep=False) if name not in taken and _may_be_own(str(name))]
    if not names or not task_column:
        return None
    frame = with_key_columns(frame, {"task": task_column})
    frame = frame[frame[task_column].notna() & frame[task_column].ne("")]
    task, _, ids = code_ids(frame[task_column])
    first = np.unique(task, return_index=True)[1]
    own = {}
    for name in sorted(names, key=str)[:MAX_COLUMNS]:
        column = frame[name]
        codes = _codes(column)
        if name_key(str(name)) in map(name_key, column_names.TEXT):
            rows = _fullest_rows(column, task)
        elif np.array_equal(codes, codes[first][task]):
            rows = first
        else:
            continue
        own[str(name)] = as_arrow(column.iloc[rows])
    return pa.table([ids, *own.values()], names=["task", *own]) if own else None


def as_arrow(column: pd.Series) -> pa.Array:
    """A frame's column in its own type, or as text where Arrow has no type for it."""
    values = None
    with suppress(pa.ArrowException, OverflowError):
        values = pa.array(column, from_pandas=True)
    if values is None or isinstance(values.type, pa.BaseExtensionType):  # a month would be written as its number
        values = pa.array(column.astype(object).map(str, na_action="ignore"), pa.large_string(), from_pandas=True)
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _may_be_own(name: str) -> bool:
    return name not in ROW_NUMBERS and name_key(name) not in _ABOUT_ANSWERS


def _codes(column: pd.Series) -> np.ndarray:
    try:
        return pd.factorize(column)[0]
    except TypeError:  # lists, such as of tokens
        return pd.factorize(column.map(_comparable))[0]


def _comparable(cell: Any) -> str | bytes:
    return cell.tobytes() if isinstance(cell, np.ndarray) and cell.dtype != object else repr(cell)


def _fullest_rows(column: pd.Series, task: np.ndarray) -> np.ndarray:
    """For each task, the row with its last text in sorted order, as for a file."""
    rank = pd.factorize(column.map(str, na_action="ignore").astype(object), sort=True)[0]
    order = np.lexsort((-rank, task))
    return order[np.unique(task[order], return_index=True)[1]]
