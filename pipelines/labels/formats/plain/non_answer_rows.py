"""Rows of a plain table that are no answers: units under the header, and totals at the foot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.labels.read.context import ReadContext
from pipelines.tables.cells import Table

Columns = Sequence[str | int]

ROWS_TO_JUDGE = 10  # in fewer, any row may well be unlike the others
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|count|mean|average):?", re.IGNORECASE)
_BRACKETED = re.compile(r"\(.*\)|\[.*\]|<.*>")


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
