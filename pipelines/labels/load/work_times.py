"""A small summary of how long each worker took: how many of their answers took how many seconds.

The summary is a table of worker (the ID as text), seconds and answers, sorted by the first two. Seconds have two
significant digits, so a worker has at most 90 rows for each power of ten, however many answers they gave.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Floats
from labelvet_base.errors import InputError
from pipelines.labels.load.values import as_text
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.read_summary import ReadSummary
from pipelines.labels.read.work_time import COLUMNS, Durations, read_durations
from pipelines.tables.cells import Table, is_filled
from pipelines.tables.header import name_key

SECONDS_KEPT = (1e-3, 1e9)  # outside, such as 0 or -1, a program wrote "unknown"
PIECES_HELD = 64  # summaries of chunks, before they are merged


def merge_work_times(summaries: Iterable[pa.Table | None]) -> pa.Table | None:
    """The summary of several batches or questions: the answers are added up by worker and seconds.

    It equals the summary of all their rows read at once, provided that no page is split between two of them.
    """
    tables = [table for table in summaries if table is not None and len(table)]
    if not tables:
        return None
    rows = pa.concat_tables(tables)
    # As integer codes, which sort many times faster than IDs.
    coded = rows["worker"].combine_chunks().dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    seconds, second = np.unique(rows["seconds"].to_numpy(), return_inverse=True)
    cells, cell = np.unique(np.argsort(order)[coded.indices.to_numpy()] * len(seconds) + second, return_inverse=True)
    return pa.table(
        {
            "worker": coded.dictionary.take(order[cells // len(seconds)]),
            "seconds": seconds[cells % len(seconds)],
            "answers": np.bincount(cell, rows["answers"].to_numpy()).astype(np.int64),
        }
    )


def median_seconds(summary: pa.Table, workers: pd.Index) -> Floats:
    """By worker. NaN for those without a time."""
    coded = summary["worker"].combine_chunks().dictionary_encode()
    seconds, answers = summary["seconds"].to_numpy(), summary["answers"].to_numpy()
    totals = np.bincount(coded.indices.to_numpy(), answers)
    before, running = np.cumsum(totals) - totals, np.cumsum(answers)
    middle = [np.searchsorted(running, before + place, side="right") for place in ((totals - 1) // 2, totals // 2)]
    medians = np.append(seconds[middle].mean(axis=0), np.nan)
    place = pc.index_in(as_text(workers).cast(pa.large_string()), coded.dictionary)
    return medians[place.fill_null(-1).to_numpy()]


class WorkTimes:
    """Gathers one question's summary while its rows go by."""

    def __init__(self, options: ReadOptions, read_summary: ReadSummary) -> None:
        self._named = options.work_time_column
        self._read_summary = read_summary
        self._pieces: list[pa.Table | None] = []
        self._on_pages: list[pa.Table] = []  # they wait, since a page's tasks may come in any order
        self._is_unreadable = False

    def add_chunk(self, chunk: Answers) -> None:
        table = chunk.source
        if chunk.timing:
            table = Table(table.path, list(chunk.timing), list(chunk.timing.values()), table.rows, unit=table.unit)
        # A row of a wide table has the answers of all workers, so its time is nobody's own.
        if self._read_summary.format == "wide" or not table.names or len(table) != len(chunk.task):
            return
        if durations := self._read(table):
            self._add(durations, chunk.worker, chunk.task, chunk.is_vote())

    def add_frame(self, frame: pd.DataFrame) -> None:
        """`frame` has only the rows that are votes."""
        roles = self._read_summary.columns
        keys = {name_key(name) for name in (*COLUMNS, self._named or COLUMNS[0])}
        names = [name for name in frame.columns.unique() if name_key(str(name)) in keys]
        # Finding out from no rows spares most frames the conversion of their columns.
        if not self._read(_as_table(frame.iloc[:0], list(frame.columns) if self._named else names)):
            return
        if durations := self._read(_as_table(frame, names)):
            worker, task = (_as_ids(frame[roles[role] or roles["worker"]]) for role in ("worker", "task"))
            self._add(durations, worker, task, np.ones(len(frame), bool))

    def branch(self, options: ReadOptions, read_summary: ReadSummary) -> "WorkTimes":
        branch = WorkTimes(options, read_summary)
        branch._is_unreadable = self._is_unreadable
        return branch

    def condense(self) -> None:
        self._pieces = [merge_work_times(self._pieces)]

    def merge(self, branch: "WorkTimes") -> None:
        self._on_pages += branch._on_pages
        self._pieces += branch._pieces
        if len(self._pieces) > PIECES_HELD:
            self.condense()

    def summary(self) -> pa.Table | None:
        if self._is_unreadable:
            return None
        if not self._on_pages:
            return merge_work_times(self._pieces)
        key = ["worker", "page", "seconds"]
        pages = pa.concat_tables(self._on_pages).group_by(key).aggregate([("task", "count_distinct")])
        tasks = pages["task_count_distinct"].to_numpy()
        shared_out = _summary(pages["worker"], pages["seconds"].to_numpy() / tasks, tasks)
        return merge_work_times([*self._pieces, shared_out])

    def _read(self, table: Table) -> Durations | None:
        try:
            return None if self._is_unreadable else read_durations(table, self._named)
        except InputError:
            if self._named:
                raise
            # Nobody asked for the time, so it must not stop the run.
            self._is_unreadable = True
            self._read_summary.warnings.append("the work time is left out, since not all its cells are numbers")
            return None

    def _add(self, durations: Durations, worker: pa.Array, task: pa.Array, is_vote: np.ndarray) -> None:
        seconds, page = durations
        worker = worker.cast(pa.large_string())
        timed = is_vote & (seconds >= SECONDS_KEPT[0]) & (seconds <= SECONDS_KEPT[1])
        if page is not None:
            texts = {"page": page.cast(pa.large_string()), "task": task.cast(pa.large_string())}
            self._on_pages.append(
                pa.table({"worker": worker, "seconds": seconds} | texts).filter(timed & is_filled(page))
            )
            timed &= ~is_filled(page)
        self._pieces.append(_summary(worker.filter(timed), seconds[timed], np.ones(timed.sum(), np.int64)))
        if len(self._pieces) > PIECES_HELD:
            self.condense()


def frame_work_times(frame: pd.DataFrame, options: ReadOptions, read_summary: ReadSummary) -> pa.Table | None:
    times = WorkTimes(options, read_summary)
    times.add_frame(frame)
    return times.summary()


def _summary(worker: pa.Array, seconds: Floats, answers: np.ndarray) -> pa.Table | None:
    unit = 10.0 ** (np.floor(np.log10(seconds)) - 1)
    rounded = np.round(np.round(seconds / unit) * unit, 6)
    return merge_work_times([pa.table({"worker": worker, "seconds": rounded, "answers": answers})])


def _as_ids(column: pd.Series) -> pa.Array:
    codes, values = pd.factorize(column)
    return as_text(values).take(codes)


def _as_table(frame: pd.DataFrame, names: list[str]) -> Table:
    columns = [(str(name), _as_cells(column)) for name, column in frame.items() if name in names]
    return Table(Path("the frame"), [name for name, _ in columns], [cells for _, cells in columns], range(len(frame)))


def _as_cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    values = pa.array(column if column.dtype.kind in "iuf" else column.astype("string"), from_pandas=True)
    cells = values.cast(pa.string()).fill_null("")
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
