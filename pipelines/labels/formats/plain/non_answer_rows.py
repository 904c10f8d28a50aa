"""Rows of a plain table that are no answers: units under the header, totals at the foot, and rejected work."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.labels.formats.plain.across_files import TASK
from pipelines.labels.formats.plain.column_roles import is_agreed_on
from pipelines.labels.read.context import ReadContext
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_one_of, is_true
from pipelines.tables.header import name_key

Columns = Sequence[str | int]

ROWS_TO_JUDGE = 10  # in fewer, any row may well be unlike the others
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|count|mean|average):?", re.IGNORECASE)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]|<.*>")
_LEFT_OUT = ("rejected", "expired", "cancelled", "canceled")  # in a status column
_TURNED_DOWN = ("reject", "declined", "discarded", "returned", "timed-out", "draft")  # or the state of an order


def without_units(table: Table, ids: Columns, labels: Columns, context: ReadContext) -> Table:
    """For the first rows under a header. `ids` are the columns of the task and any worker."""
    _warn_of_rows_above(table, context)
    if len(table) < 2:
        return table
    first, second = (_row(table, [*ids, *labels], place) for place in (0, 1))
    bracketed = first and all(map(_BRACKETED.fullmatch, first)) and not any(map(_BRACKETED.fullmatch, second))
    if bracketed and not _found_elsewhere(table, labels, 0):
        context.warn(f"{table.at(0)} looks like a row of units, and is left out")
        return table.take(np.arange(1, len(table)))
    if len(table) >= ROWS_TO_JUDGE and _first_row_stands_alone(table, ids, labels):
        context.warn(
            f"{table.at(0)} shares nothing with the rows below it, but is read as answers. "
            "If it describes the columns, delete it."
        )
    return table


def without_totals(tables: Iterable[Table], ids: Columns, labels: Columns, context: ReadContext) -> Iterator[Table]:
    before = None
    for table in tables:
        yield _without_total(table, before, ids, labels, context)
        before = table


def is_named_total(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, f"^(?:{_TOTAL.pattern})$", ignore_case=True)


def may_end_in_total(table: Table) -> bool:
    """If not, `without_totals` has no use for the table before this one."""
    return any(_TOTAL.fullmatch(table.cells(place)[-1].as_py()) for place in range(len(table.names)))


def _warn_of_rows_above(table: Table, context: ReadContext) -> None:
    width = sum(map(bool, table.names))
    uncommented = [row for row in table.above if row and not row[0].startswith("#")]
    n_full = sum(sum(bool(cell.strip()) for cell in row) >= width for row in uncommented)
    if n_full and width > 2:
        context.warn(
            f"{table.path}: the header is in row {len(table.above) + 1}, and the rows above it were not read, though "
            f"{n_full:,} of them look like data. If they are, move the header to the top."
        )


def _without_total(table: Table, before: Table | None, ids: Columns, labels: Columns, context: ReadContext) -> Table:
    """A task may be called "mean", but then its labels are classes, and a long table has more rows for it.

    `before` is the chunk before this one, since a last row without a line end comes on its own.
    """
    last = len(table) - 1
    if last < (1 if before is None else 0) or not ids or not _TOTAL.fullmatch(table.cells(ids[0])[last].as_py()):
        return table
    given = _row(table, labels, last)
    if not given or _found_elsewhere(table, ids[:1], last, before):
        return table
    if _found_elsewhere(table, labels, last, before) < given and all(re.search(r"\d", cell) for cell in given):
        context.warn(f"{table.at(last)} looks like a row of totals, and is left out")
        return replace(table.take(np.arange(last)), open_ended=False)
    context.warn(f"{table.at(last)} looks like a row of totals, but is read as a task. If it is none, delete it.")
    return table


def _first_row_stands_alone(table: Table, ids: Columns, labels: Columns) -> bool:
    if not _row(table, labels, 0) or any(_found_elsewhere(table, one, 0) for one in (labels, *([id_] for id_ in ids))):
        return False
    classes = pc.unique(pa.chunked_array([table.cells(column) for column in labels]))
    return 3 * len(classes) <= len(table)  # among many classes, a rare one is no surprise


def _row(table: Table, columns: Columns, place: int) -> set[str]:
    return {table.cells(column)[place].as_py() for column in columns} - {""}


def _found_elsewhere(table: Table, columns: Columns, place: int, before: Table | None = None) -> set[str]:
    """Those of a row's cells that other rows have too."""
    cells = [table.cells(column) for column in columns]
    others = [piece for one in cells for piece in (one[:place], one[place + 1 :])]
    others += [] if before is None else map(before.cells, columns)
    return _row(table, columns, place).intersection(pc.unique(pa.chunked_array(others)).to_pylist())


def rejected_rows(table: Table, task: str, label: str, all_raters: Table | None = None) -> dict[str, np.ndarray]:
    """The rows that a reviewer turned down, by their reason in the read summary.

    One rater's file does not show what a column is about. `all_raters`, the first rows of several files, does.
    """
    left_out = {}
    if (status := table.find(*names.STATUS)) and name_key(label) != "status":
        left_out = {reason: is_one_of(table.cells(status), reason) for reason in _LEFT_OUT}
    for usual in names.REVIEW:
        name = table.find(usual)
        if name is None or name == label or not (rows := _turned_down(table, usual)).any():
            continue
        if all_raters is None:
            is_review = _is_review(table, task, usual)
        else:
            is_review = not _is_shared(all_raters, usual) or _is_review(all_raters, TASK, usual)
        if is_review:
            left_out[f"rejected, by the column {name!r}"] = rows
    return left_out


def _turned_down(table: Table, column: str) -> np.ndarray:
    cells = table.cells(column)
    if column in names.STATUS:
        return is_one_of(cells, *_TURNED_DOWN)
    if column in names.STATES:
        return is_one_of(cells, *_LEFT_OUT, *_TURNED_DOWN)
    if column in names.VERDICTS:
        return is_one_of(cells, "rejected")
    return is_true(cells) if column in names.REJECTED else is_one_of(cells, "false", "0", "0.0", "no")


def _is_review(table: Table, task: str, column: str) -> bool:
    """It differs within a task, and is no second question, on which the workers would agree."""
    if column not in (*names.STATUS, *names.STATES) and is_agreed_on(table, task, column):
        return False
    rows = _turned_down(table, column)
    tasks = table.cells(task)
    return bool(pc.is_in(tasks.filter(rows), tasks.filter(~rows)).true_count)


def _is_shared(all_raters: Table, column: str) -> bool:
    """Whether the column turns down several answers to one task, as it would if it described the task."""
    if not all_raters.find(column):
        return False
    tasks = all_raters.cells(TASK).filter(_turned_down(all_raters, column))
    return len(pc.unique(tasks)) < len(tasks)
