"""A file or a frame with a row for each task, as a table of text whose task IDs are spelled as the crowd's."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Ints
from labelvet_base.errors import InputError
from pipelines.common.progress import warn
from pipelines.labels.formats.plain.non_answer_rows import is_named_total
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.experts.labels import ExpertLabels
from pipelines.labels.load.experts.restore import restored
from pipelines.labels.load.values import as_text
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.spellings import composed
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, as_mask, is_filled, listing
from pipelines.tables.read import read_table

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame | pd.Series

EXAMPLES = 3  # of task IDs in a message
ROW_NUMBERS = ("", "Unnamed: 0")  # as pandas writes its index, and reads it back


class TaskTable(NamedTuple):
    table: Table
    task_column: str
    tasks: pa.Array  # (rows,)

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys(self.table.names) if name not in (self.task_column, *ROW_NUMBERS)]


def open_task_table(source: TableSource, name: str, crowd: Crowd, options: ReadOptions) -> TaskTable:
    """`name` stands for a frame in messages."""
    if isinstance(source, pd.DataFrame | pd.Series):
        table = _from_frame(source, name)
    elif isinstance(source, str | PathLike):
        table = read_table(Path(source), (*names.ALL, *options.column_names, *as_text(crowd.classes).to_pylist()))
    else:
        raise InputError(f"{name} must be a path or a frame, not {type(source).__name__}")
    crowds_own = filter(None, [options.task_column, "task", crowd.read_summary["columns"].get("task")])
    column = table.find(*crowds_own, *names.TASK, *names.LOOSE_TASK)
    if column is None:
        raise InputError(
            f"{table.path}: has no column 'task'. Its columns are {listing(table.names)}. Add or rename it."
        )
    if not len(table):
        raise InputError(f"{table.path}: has no rows. Give one row for each task.")
    tasks = composed(table.cells(column)).cast(pa.large_string())
    if not (filled := is_filled(tasks)).all():
        raise InputError(f"{table.at(int(filled.argmin()))}: has no task. Fill in {column!r}, or delete the row.")
    if isinstance(source, pd.DataFrame | pd.Series):  # a frame's IDs count as they are, spaces included
        as_given = table.columns[table.names.index(column)].cast(pa.large_string())
        tasks = pc.if_else(pc.is_in(as_given, crowd.task_ids), as_given, tasks)
    elif pc.is_in(tasks, crowd.task_ids).false_count:
        cells = tasks.to_pylist()
        typed = ExpertLabels(str(table.path), cells, [], from_file=True, unkeyed=cells)
        tasks = pa.array(restored(typed, crowd.parts.pieces, [], options, None).task, pa.large_string())
    if not pc.is_in(tasks, crowd.task_ids).true_count:
        raise InputError(
            f"{table.path}: matches no task. Its tasks look like {listing(tasks[:EXAMPLES].to_pylist())}, and the "
            f"crowd's like {listing(crowd.task_ids[:EXAMPLES].to_pylist())}. Use the same task IDs in both."
        )
    is_total = pc.and_not(is_named_total(tasks), pc.is_in(tasks, crowd.task_ids))
    if is_total.true_count:
        first, *others = np.flatnonzero(as_mask(is_total)).tolist()
        more = f", as are {len(others):,} more" if others else ""
        warn(f"{table.at(first)} looks like a row of totals, and is left out{more}")
        rows = np.flatnonzero(~as_mask(is_total))
        return TaskTable(table.take(rows), column, tasks.take(rows))
    return TaskTable(table, column, tasks)


def one_row_each(opened: TaskTable, columns: list[str]) -> TaskTable:
    """A task may be repeated only with the same cells in these columns."""
    table = opened.table
    codes = opened.tasks.dictionary_encode().indices.to_numpy()
    first = np.unique(codes, return_index=True)[1]
    if len(first) == len(table):
        return opened
    for name in columns:
        differs = as_mask(pc.not_equal(table.cells(name), table.cells(name).take(first[codes])))
        if differs.any():
            row = int(differs.argmax())
            raise InputError(
                f"{table.at(row)}: repeats the task {opened.tasks[row].as_py()[:60]!r} with another value in "
                f"{name!r}. Give each task one row."
            )
    return opened._replace(table=table.take(first), tasks=opened.tasks.take(first))


def places_in(all_tasks: pa.Array, tasks: pa.Array) -> tuple[Ints, Ints]:
    """The rising places in `all_tasks` of those that are among `tasks`, and their rows there."""
    rows = pc.index_in(all_tasks, tasks).fill_null(-1).to_numpy()
    places = np.flatnonzero(rows >= 0)
    return places, rows[places]


def _from_frame(source: pd.DataFrame | pd.Series, name: str) -> Table:
    """The tasks may be the index, if that has a name. A Series is by task, and is the only column."""
    if isinstance(source, pd.Series):
        source = source.rename("value").rename_axis("task").to_frame()
    if source.index.name is not None and source.index.name not in source.columns:
        source = source.reset_index()
    columns = [_as_cells(column) for _, column in source.items()]
    headers = [as_text(pd.Index([header]))[0].as_py().strip() for header in source.columns]
    return Table(Path(name), headers, columns, range(len(source)), unit="position")


def _as_cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "f" and not (column.dropna() % 1 == 0).all():
        return pa.array(column.astype(np.float64), from_pandas=True).cast(pa.large_string()).fill_null("")
    known = column.notna().to_numpy()
    blank = pa.repeat(pa.scalar("", pa.large_string()), len(column))
    return pc.replace_with_mask(blank, pa.array(known), as_text(pd.Index(column[known], tupleize_cols=False)))
