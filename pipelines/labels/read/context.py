"""What every format's reader is given: the options, the tables, and a way to warn."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from cluster.client import Client
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.plain.lists import parallel_lists, unpacked
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.read_summary import ReadSummary
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_filled, listing
from pipelines.tables.opening import kind_of
from pipelines.tables.read import stream_table


class NeedsOtherRows(Exception):
    """Raised on a Dask worker that cannot tell from its own rows how to read them. The client then reads them."""


@dataclass
class ReadContext:
    options: ReadOptions
    summary: ReadSummary
    client: "Client | None" = None  # see each_file.py
    # By the files, and then by the question of `IsReviewInFiles`. Each answer takes a pass over those files.
    review_columns: dict[tuple[str, ...], dict[tuple[tuple[str, ...], str], bool]] = field(default_factory=dict)
    _sheets: dict[str, list[Table]] = field(default_factory=dict)

    @property
    def expected(self) -> tuple[str, ...]:
        """The names of columns that may be there."""
        return (*names.ALL, *self.options.column_names)

    def stream(self, path: Path) -> Iterator[Table]:
        return stream_table(path, self.expected, self.options.sheet)

    def has_lists(self, head: Table) -> bool:
        """Whether `tables` unpacks the rows of the file that starts so."""
        return not self.options.rater_columns and parallel_lists(head, self.options) is not None

    def tables(self, *paths: Path) -> Iterator[Table]:
        """Readers may pass over a file several times. A workbook can only be read whole, and so is kept."""
        for path in paths:
            tables = self.stream(path)
            if str(path) not in self._sheets and kind_of(path) == "workbook":
                self._sheets[str(path)] = list(tables)
            keyed = map(self.with_task_key, self._sheets.get(str(path), tables))
            yield from unpacked(keyed, self.options, parallel_lists)

    def first_table(self, path: Path) -> Table:
        return next(self.tables(path))

    def warn(self, message: str) -> None:
        if message not in self.summary.warnings:
            self.summary.warnings.append(message)

    def column(self, table: Table, role: str, *usual: str) -> str | None:
        """The column that the option for this role names, or else the first of the usual ones."""
        given = getattr(self.options, f"{role}_column")
        if given is None:
            return table.find(*usual)
        if table.find(given) is None:
            raise no_such_column(table, given, f"{role}_column")
        return table.find(given)

    def needed_column(self, table: Table, role: str, *usual: str) -> str:
        name = self.column(table, role, *usual)
        if name is None:
            raise InputError(
                f"{table.path}: has no {role} column. Its columns are {listing(table.names)}. "
                f"Name it with {option(f'{role}_column')}, or add a header if the file has none."
            )
        return name

    def with_task_key(self, table: Table) -> Table:
        """Add a column that joins the several which `task_column` lists. It is empty where one of them is."""
        key = self.options.task_column or ""
        if "," not in key or table.find(key) or not all(map(table.find, key.split(","))):
            return table
        columns = [table.cells(name) for name in key.split(",")]
        whole = np.all([is_filled(cells) for cells in columns], axis=0)
        joined = pc.if_else(whole, pc.binary_join_element_wise(*columns, " | "), "")
        return replace(table, names=[*table.names, key], columns=[*table.columns, joined])


def no_such_column(table: Table, name: str, named_by: str) -> InputError:
    return InputError(
        f"{table.path}: has no column {name!r}, which {option(named_by)} names. Its columns are {listing(table.names)}."
    )
