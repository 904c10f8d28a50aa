"""Rows that do not fit in memory wait on disk, sorted by their task's bucket, until the shards are known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.ids import BUCKETS, buckets_of
from labelvet_base.arrays import Ints

_PLACE = "place"  # the column with each run's place before the sorting


@dataclass(frozen=True)
class _File:
    path: str
    first: Ints  # the first row of every bucket
    new_codes: str | None = None  # a file with a list for each column of codes that a branch gave


class Spill:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: list[_File] = []

    def __bool__(self) -> bool:
        return bool(self._files)

    def add(self, rows: pa.Table) -> None:
        """A task's rows mostly follow one another. Each such run is moved, written and looked up as one."""
        runs = pc.run_end_encode(rows["task"].combine_chunks())
        ends = runs.run_ends.to_numpy()
        buckets = buckets_of(runs.values)
        order = np.argsort(buckets, kind="stable").astype(np.int32)
        lengths = np.diff(ends, prepend=np.int32(0)).take(order)
        new_ends = np.cumsum(lengths, dtype=np.int32)
        places = np.repeat(ends.take(order) - new_ends, lengths) + np.arange(len(rows), dtype=np.int32)
        columns = {name: _narrow(rows[name]).take(places) for name in rows.column_names if name != "task"}
        for name, values in (("task", runs.values.take(order).cast(pa.large_string())), (_PLACE, pa.array(order))):
            columns[name] = pa.RunEndEncodedArray.from_arrays(new_ends, values)
        first_run = np.append(0, np.cumsum(np.bincount(buckets, minlength=BUCKETS)))
        self._files.append(_File(self._write(pa.table(columns)), np.append(0, new_ends)[first_run]))

    def merge(self, branch: "Spill", new_codes: Mapping[str, Ints]) -> None:
        """Take over its files. `new_codes` is by column, and then by the branch's code."""
        lists = {name: pa.ListArray.from_arrays([0, len(codes)], codes) for name, codes in new_codes.items()}
        path = self._write(pa.table(lists))
        self._files += [replace(file, new_codes=path) for file in branch._files]

    def readers(self, index: int, n_shards: int) -> list[Callable[[], pa.Table]]:
        """Each reads the shard's rows from one file, perhaps on a Dask worker."""
        start, stop = index * (BUCKETS // n_shards), (index + 1) * (BUCKETS // n_shards)
        return [partial(_rows, one.path, one.new_codes, one.first[start], one.first[stop]) for one in self._files]

    def tables(self) -> list[pa.Table]:
        """All rows, in the order in which they came."""
        tables = []
        for one in self._files:
            rows = _rows(one.path, one.new_codes, 0, one.first[-1])
            rows = rows.set_column(rows.column_names.index("task"), "task", pc.run_end_decode(rows["task"]))
            tables.append(rows.take(np.argsort(pc.run_end_decode(_read(one.path)[_PLACE]).to_numpy(), kind="stable")))
        return tables

    def _write(self, table: pa.Table) -> str:
        self.folder.mkdir(exist_ok=True)
        path = str(self.folder / f"{uuid4().hex}.arrow")  # a task that runs twice must not write one file twice
        with pa.OSFile(path, "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
        return path


def _rows(path: str, new_codes: str | None, start: int, stop: int) -> pa.Table:
    rows = _read(path).slice(start, stop - start)
    columns = {name: rows[name] for name in rows.column_names if name != _PLACE}
    if new_codes:
        lists = _read(new_codes)
        for name in lists.column_names:
            codes = lists[name].chunk(0).values
            if name in columns:
                columns[name] = codes.take(columns[name].fill_null(0))
            elif codes[0].as_py():  # a column of noughts is left out
                columns[name] = pa.repeat(codes[0], len(rows))
    return pa.table({name: one.cast(pa.int32()) if _is_code(one) else one for name, one in columns.items()})


def _is_code(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_integer(column.type))


def _narrow(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not _is_code(column):
        return column
    return column.cast(pa.from_numpy_dtype(np.min_scalar_type(pc.max(column).as_py() or 0)), safe=False)


def _read(path: str) -> pa.Table:
    with pa.memory_map(path) as file:
        return pa.ipc.open_file(file).read_all()
