"""A frame's columns as codes, text and times."""

from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.codes import code_integers
from labelvet_base.arrays import Floats, Ints
from labelvet_base.errors import InputError
from pipelines.labels.formats.plain.column_roles import (
    content_column,
    further_texts,
    other_columns,
)
from pipelines.labels.load.values import as_text
from pipelines.tables.cells import Table
from pipelines.tables.column_names import CONTENT, TEXT
from pipelines.tables.header import name_key
from pipelines.tables.json_records import text_array

ROWS_CHECKED = 10_000
THE_FRAME = "the frame"  # in messages
_PLAIN_VALUES = ("string", "categorical", "boolean", "integer", "floating")


def with_key_columns(frame: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Index levels become columns, and a task key of several columns becomes one."""
    if levels := [name for name in names.values() if name in frame.index.names and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if "," not in str(names["task"]) or names["task"] in frame.columns:
        return frame
    keys = names["task"].split(",")
    check_columns(frame, keys)
    coded = [code_ids(frame[key]) for key in keys]
    joined = pc.binary_join_element_wise(*(ids.take(codes).cast(pa.string()) for codes, _, ids in coded), " | ")
    return frame.assign(**{names["task"]: joined.to_numpy(zero_copy_only=False)})


def check_columns(frame: pd.DataFrame, names: list[str]) -> None:
    for name in names:
        if (count := list(frame.columns).count(name)) != 1:
            found = ", ".join(map(str, frame.columns)) or "none"
            raise InputError(
                f"the frame needs one column {name!r} and has {count}. Its columns are: {found}. "
                "Rename them, or name them with task_column=, worker_column= and label_column=."
            )


def as_table(frame: pd.DataFrame, names: dict[str, str]) -> Table:
    """Without other columns of images, vectors and the like."""
    plain = [
        (str(name), _cells(column, pa.string()))
        for name, column in frame.items()
        if name in names.values() or pd.api.types.infer_dtype(column) in _PLAIN_VALUES
    ]
    return Table(Path("the frame"), [name for name, _ in plain], [cells for _, cells in plain], range(len(frame)))


def factorize(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Each row's code, -1 where it is missing, and the distinct values."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        numbers = column.to_numpy()
        largest = int(numbers.max())
        if numbers.min() >= 0 and largest < 4 * len(numbers):  # a look-up table is faster than a hash
            codes, used = code_integers(numbers.astype(np.int64, copy=False), largest)
            return codes, pd.Index(used.astype(column.dtype, copy=False))
    try:
        return pd.factorize(column)
    except (TypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"the frame's column {column.name!r} must hold one plain value a row ({error})") from error


def cells_of(column: pd.Series) -> tuple[Ints, pd.Index]:
    """As `factorize`, but it takes lists too. Those of names repeat; any others count as different in every row."""
    try:
        return factorize(column)
    except InputError:
        filled = column.notna().to_numpy()
        cells = column.to_numpy(object)[filled]
        codes = np.full(len(column), -1)
        codes[filled] = np.arange(len(cells))
        if set(map(type, cells)) == {list} and set(map(type, chain.from_iterable(cells))) <= {str}:
            codes[filled], distinct = pd.factorize(np.fromiter(map(tuple, cells), object))
            cells = np.fromiter(map(list, distinct), object)
        return codes, pd.Index(cells, dtype=object, tupleize_cols=False)


def code_ids(column: pd.Series) -> tuple[Ints, pd.Index, pa.Array]:
    """Each row's code, and the distinct IDs in their own type and as text."""
    codes, values = factorize(column)
    text = as_text(values)
    blank = pc.index(text, "").as_py()  # -1, the code of a missing value, if there is none
    if codes.min() < 0 or blank >= 0:
        row = column.index[np.isin(codes, [-1, blank]).argmax()]
        raise InputError(f"the frame's row {row} has no {column.name}. Fill it in or drop it.")
    if values.dtype == object and len(text.unique()) < len(text):
        raise InputError(f"the frame's column {column.name!r} has one ID in two types, such as 1 and '1'. Use one.")
    return codes, values, text


def task_texts(frame: pd.DataFrame, names: dict[str, str]) -> list[pa.Array]:
    by_key = {name_key(str(name)): column for name, column in frame.items() if name not in names.values()}
    if not by_key:
        return []
    table = as_table(frame.iloc[:ROWS_CHECKED], names)
    task = str(names["task"])
    others = other_columns(table, set(map(str, names.values())))
    first = next((name for name in (*TEXT, *CONTENT) if name_key(name) in by_key), None)
    found = [first or content_column(table, task, others), *further_texts(table, task, others)]
    columns = [by_key[key] for key in dict.fromkeys(map(name_key, filter(None, found)))]
    in_words = [column for column in columns if pd.api.types.infer_dtype(column) in ("string", "categorical")]
    return [_cells(column, pa.large_string()) for column in in_words]


def _cells(column: pd.Series, kind: pa.DataType) -> pa.Array:
    codes, values = cells_of(column)
    return text_array([*map(str, values.tolist()), ""]).cast(kind).take(np.where(codes < 0, len(values), codes))


def answer_times(frame: pd.DataFrame, name: str) -> Floats | None:
    if name not in frame.columns:
        return None
    time = frame[name]
    if pd.api.types.is_numeric_dtype(time):
        return time.to_numpy(float, na_value=np.nan)
    try:
        moments = pd.to_datetime(time, utc=True, format="ISO8601")
    except (ValueError, TypeError):
        return None  # not a time that orders answers; conflicting repeats then get their warning
    return (moments - moments.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
