"""Rows of a plain table that a reviewer turned down.

Whether a column is a review of the answers is decided once, from all rows, since a task's may lie far apart.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.ids import BUCKETS, buckets_of
from pipelines.labels.formats.plain.across_files import TASK
from pipelines.labels.formats.plain.column_roles import is_agreed_on
from pipelines.labels.formats.plain.lists import nested_answers, unpacked
from pipelines.labels.read.context import NeedsOtherRows, ReadContext
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_one_of, is_true
from pipelines.tables.header import name_key

Key = tuple[str, ...]  # the columns that the answers to one task and question share
IsReview = Callable[[Key, str], bool]  # for a column

ROWS_SAMPLED = 200_000
_LEFT_OUT = ("rejected", "expired", "cancelled", "canceled")  # in a status column
_TURNED_DOWN = ("reject", "declined", "discarded", "returned", "timed-out", "draft")  # or the state of an order
_SAMPLE = pa.schema({"task": pa.large_string(), "cell": pa.large_string(), "bucket": pa.uint16()})


def rejected_rows(table: Table, key: Key, label: str, is_review: IsReview) -> dict[str, np.ndarray]:
    """By their reason in the read summary."""
    left_out = {}
    if (status := table.find(*names.STATUS)) and name_key(label) != "status":
        left_out = {reason: is_one_of(table.cells(status), reason) for reason in _LEFT_OUT}
    for usual in names.REVIEW:
        name = table.find(usual)
        if name not in (None, label) and (rows := _turned_down(table, usual)).any() and is_review(key, usual):
            left_out[f"rejected, by the column {name!r}"] = rows
    return left_out


class IsReviewInFiles:
    """Reads the files when it is first asked about a column. A Dask worker's copy knows only the earlier answers."""

    def __init__(self, paths: Sequence[Path], context: ReadContext) -> None:
        self._paths = paths
        self._context = context
        self._known = context.review_columns.setdefault(tuple(map(str, paths)), {})

    def __getstate__(self) -> dict[str, Any]:
        return {"_paths": (), "_known": self._known}

    def __call__(self, key: Key, column: str) -> bool:
        if (key, column) not in self._known:
            if not self._paths:
                raise NeedsOtherRows
            self._known[key, column] = is_review_in(self._tables, key, column)
        return self._known[key, column]

    def _tables(self) -> Iterator[Table]:
        for path in self._paths:
            yield from unpacked(self._context.tables(path), self._context.options, nested_answers)


def is_review_among_raters(all_raters: Table, _: Key, column: str) -> bool:
    """One rater's file does not show what a column is about. `all_raters`, the first rows of several files, does."""
    return not _is_shared(all_raters, column) or is_review_in(lambda: [all_raters], (TASK,), column)


def is_review_in(tables: Callable[[], Iterable[Table]], key: Key, column: str) -> bool:
    """The column differs within a task, and is no second question, on which the workers would agree."""

    def by_task() -> Iterator[Table]:
        for table in tables():
            if all(map(table.find, (*key, column))):
                task = pc.binary_join_element_wise(*map(table.cells, key), " | ")
                yield Table(table.path, [TASK, column], [task, table.cells(column)], table.rows)

    def differs_in(table: Table, suspects: Table) -> bool:
        turned_down = suspects.cells(TASK).filter(_turned_down(suspects, column))
        return bool(pc.is_in(table.cells(TASK).filter(~_turned_down(table, column)), turned_down).true_count)

    sample = _sample(by_task(), column)
    if column not in (*names.STATUS, *names.STATES) and is_agreed_on(sample, TASK, column):
        return False
    if differs_in(sample, sample):
        return True
    # Rejections may be too rare for that sample.
    suspects = _sample((table.filter(_turned_down(table, column)) for table in by_task()), column)
    return any(differs_in(table, suspects) for table in by_task())


def _sample(tables: Iterable[Table], column: str) -> Table:
    """All rows of some tasks. Their IDs alone say which, so the order of the rows does not matter."""
    rows = _SAMPLE.empty_table()
    buckets = BUCKETS
    for table in tables:
        more = pa.table([*table.columns, buckets_of(table.cells(TASK))], schema=_SAMPLE)
        rows = pa.concat_tables([rows, more.filter(pc.less(more["bucket"], buckets))])
        while len(rows) > ROWS_SAMPLED and len(half := rows.filter(pc.less(rows["bucket"], buckets // 2))):
            rows = half
            buckets //= 2
    columns = [rows[name].combine_chunks() for name in ("task", "cell")]
    return Table(Path(), [TASK, column], columns, range(len(rows)))


def _turned_down(table: Table, column: str) -> np.ndarray:
    cells = table.cells(column)
    if column in names.STATUS:
        return is_one_of(cells, *_TURNED_DOWN)
    if column in names.STATES:
        return is_one_of(cells, *_LEFT_OUT, *_TURNED_DOWN)
    if column in names.VERDICTS:
        return is_one_of(cells, "rejected")
    return is_true(cells) if column in names.REJECTED else is_one_of(cells, "false", "0", "0.0", "no")


def _is_shared(all_raters: Table, column: str) -> bool:
    """Whether the column turns down several answers to one task, as it would if it described the task."""
    if not all_raters.find(column):
        return False
    tasks = all_raters.cells(TASK).filter(_turned_down(all_raters, column))
    return len(pc.unique(tasks)) < len(tasks)
