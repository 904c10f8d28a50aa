"""The tasks' own columns beside a result: those of the export, the frame or the store, and those of `tasks`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cluster.locations import is_store
from crowd.core.parts import Part
from pipelines.labels.evidence.task_table import TableSource, open_task_table
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.load.crowd import Crowd, Labels, label_paths
from pipelines.labels.load.task_columns import MAX_COLUMNS, TaskColumns, as_arrow, columns_of_frame
from pipelines.labels.read.options import ReadOptions
from pipelines.tables.cells import Table
from pipelines.tables.export import as_text_cells
from pipelines.tables.header import name_key

Columns: TypeAlias = dict[str, pa.Array]
Exported: TypeAlias = Callable[[], pa.Table | None]  # the task IDs as text, and then the tasks' own columns

CLASH_PREFIX = "input_"
_PARTS_OF_ANSWERS = {"spans": ("start", "end"), "boxes": ("x0", "y0", "x1", "y1"), "pairs": ("left", "right")}


def exported_columns(
    labels: Labels, questions: Mapping[str, CodedLabels], options: ReadOptions, of_files: TaskColumns
) -> Exported:
    """They are worked out only if a result needs them."""
    if isinstance(labels, pd.DataFrame):
        roles = [coded.read_summary["columns"] for coded in questions.values()]
        taken = {options.time_column or "time", *(name for own in roles for name in own.values())}
        taken.update(*(_PARTS_OF_ANSWERS.get(coded.kind, ()) for coded in questions.values()))
        return cache(partial(columns_of_frame, labels.copy(deep=False), roles[0]["task"], taken))
    path = label_paths(labels)[0]
    if not is_store(path):
        return cache(of_files.table)
    from cluster.label_store import LabelStore  # Zarr is slow to import

    return cache(LabelStore(path).tasks)


class OwnColumns:
    def __init__(self, crowd: Crowd, exported: Exported, tasks: TableSource | None, options: ReadOptions) -> None:
        self._crowd = crowd
        self._exported = exported
        self._given = None if tasks is None else _read_tasks(tasks, crowd, options)
        self.task_column = options.task_column

    def of(self, ids: pa.Array) -> Columns:
        """By task. Where both have a cell, that of `tasks` stands, except that spans count in the export's text."""
        return self._merged(self._of_export, ids)

    def of_queue(self, ids: pa.Array, may_have_text: bool) -> Columns:
        """As `of`, for a few tasks. The others' IDs and texts stay on the Dask workers."""
        table = self._exported()
        if table is not None and (_has_any(table, ids) or _has_any(table, self._crowd.task_ids)):
            return self._merged(table, ids)
        return self._merged(self._texts(ids) if may_have_text else None, ids)

    def _merged(self, of_export: pa.Table | None, ids: pa.Array) -> Columns:
        tables = [of_export, self._given] if self._crowd.kind == "spans" else [self._given, of_export]
        return merged(_cells_of(table, ids) for table in tables if table is not None)

    @cached_property
    def _of_export(self) -> pa.Table | None:
        table = self._exported()
        return table if table is not None and _has_any(table, self._crowd.task_ids) else self._texts(None)

    def _texts(self, only: pa.Array | None) -> pa.Table | None:
        """Some exports have only a text, and so have the stores of format 1."""
        texts = [piece for piece in self._crowd.shards.map(_texts, self._crowd.parts, only) if piece is not None]
        return pa.concat_tables(texts) if texts else None


def beside(ours: Collection[str], own: Columns) -> Columns:
    """The own columns, renamed where one would be taken for one of ours."""
    reserved = set(map(name_key, ours))
    taken = reserved | set(map(name_key, own))
    renamed = {}
    for name, cells in own.items():
        if name_key(name) in reserved:
            while name_key(name) in taken:
                name = CLASH_PREFIX + name
            taken.add(name_key(name))
        renamed[name] = cells
    return renamed


def merged(sources: Iterable[Columns]) -> Columns:
    """In alphabetical order. Of the cells with one name, the first that is not null stands."""
    columns: Columns = {}
    for source in sources:
        for name, cells in source.items():
            first = columns.setdefault(name, cells)
            if first.null_count and first is not cells:
                both = [first, cells] if first.type == cells.type else map(as_text_cells, [first, cells])
                columns[name] = pc.coalesce(*both)
    return dict(sorted(columns.items()))


def _has_any(table: pa.Table, ids: pa.Array) -> bool:
    return bool(pc.any(pc.is_in(table.column(0), ids)).as_py())


def _cells_of(table: pa.Table, ids: pa.Array) -> Columns:
    if len(ids) < len(table):  # a hash table of the fewer IDs is the quicker to build
        table = table.filter(pc.is_in(table.column(0), ids))
    rows = table.take(pc.index_in(ids, table.column(0).combine_chunks()))
    return {name: cells.combine_chunks() for name, cells in zip(rows.column_names[1:], rows.columns[1:], strict=True)}


def _read_tasks(source: TableSource, crowd: Crowd, options: ReadOptions) -> pa.Table:
    """The table may be the crowd's own, with a row for each answer. What varies within a task is not the task's."""
    opened = open_task_table(source, "tasks", crowd, options)
    task = opened.tasks.dictionary_encode().indices.to_numpy()
    first = np.unique(task, return_index=True)[1]
    cells = {name: opened.table.cells(name) for name in opened.columns[:MAX_COLUMNS]}
    names = [name for name in cells if cells[name].equals(cells[name].take(first[task]))]
    columns = [_column(source, opened.table, name).take(first) for name in names]
    names = ["text" if isinstance(source, pd.Series) else name for name in names]
    return pa.table([opened.tasks.take(first), *columns], names=["task", *names])


def _column(source: TableSource, table: Table, name: str) -> pa.Array:
    """A file's cells untrimmed, and a frame's in their own type."""
    if isinstance(source, pd.DataFrame) and list(source.columns).count(name) == 1:
        return as_arrow(source[name])
    return table.columns[table.names.index(name)].cast(pa.large_string())


def _texts(_: Any, part: Part, only: pa.Array | None) -> pa.Table | None:
    if (text := part.task_text()) is None:
        return None
    rows = pa.table({"task": part.task_ids(), "text": text})
    return rows if only is None else rows.filter(pc.is_in(rows["task"], only))
