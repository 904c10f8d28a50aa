"""The results' tables as CSV or as Parquet. The review queue and the changes are for people, and are always CSV."""

from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias, get_args

import pandas as pd
import pyarrow as pa

from pipelines.labels.load.task_columns import as_arrow
from pipelines.labels.load.values import as_text
from pipelines.labels.read.own_files import result_names
from pipelines.tables.export import export
from pipelines.tables.write import write_csv

TableFormat: TypeAlias = Literal["csv", "parquet"]
TABLES = ("labels", "workers", "batches")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """With its index as the first columns."""
    if path.suffix == ".csv":
        write_csv(frame.reset_index(), path)
        return
    columns = {name: typed_cells(frame.index.get_level_values(name)) for name in frame.index.names}
    columns |= {name: as_arrow(cells) for name, cells in frame.items()}
    export(pa.table(columns), path)


def typed_cells(values: pd.Index) -> pa.Array:
    """IDs or classes for Parquet: numbers and truth values stay such, and all else is the text of the CSV file."""
    cells = as_arrow(values.to_series())
    is_plain = pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type) or pa.types.is_boolean(cells.type)
    return cells if is_plain else as_text(values)


def earlier_tables(out: Path, folder: str = "") -> list[str]:
    """The tables that an earlier run left in `out`, or in a question's folder there, by their path from `out`."""
    written = result_names(out / folder)
    for ending in get_args(TableFormat):
        if f"workers.{ending}" in written:  # simulated data has a labels.csv too, but no table of workers
            names = (f"{table}.{ending}" for table in TABLES)
            return [PurePosixPath(folder, name).as_posix() for name in names if name in written]
    return []


def earlier_labels(out: Path, folder: str = "") -> Path | None:
    paths = (out / name for name in earlier_tables(out, folder))
    return next((path for path in paths if path.stem == "labels" and path.is_file()), None)


def format_in(out: Path) -> TableFormat:
    """Of the results in the folder."""
    return "parquet" if "workers.parquet" in earlier_tables(out) else "csv"
