"""What the expert sees beside each task of a queue: the task's own columns, and the classes to choose from."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.labels.load.experts.files import QUESTION
from pipelines.labels.load.task_columns import as_arrow
from pipelines.labels.load.values import as_text
from pipelines.labels.results.dataset import as_series
from pipelines.labels.results.own_columns import Columns, OwnColumns, beside
from pipelines.labels.review.queue import MAX_TEXT_CHARACTERS
from pipelines.labels.review.row_keys import ROW_KEY
from pipelines.tables.column_names import SURE_WORKER
from pipelines.tables.export import as_text_cells

CLASSES = "classes"
LIST_CHARACTERS = 300  # a longer list of classes stands in the first row only


def file_with_context(queue: pa.Table, own: OwnColumns, classes: pa.Array | None) -> pa.Table:
    text = queue["text"].combine_chunks() if "text" in queue.column_names else None
    columns = own.of_queue(queue["task"].combine_chunks(), text is not None)
    for name, cells in _context(columns, len(queue), queue.column_names, text, own, classes).items():
        queue = queue.append_column(name, pc.utf8_slice_codeunits(as_text_cells(cells), 0, MAX_TEXT_CHARACTERS))
    return queue


def frame_with_context(queue: pd.DataFrame, own: OwnColumns, classes: pa.Array | None) -> pd.DataFrame:
    text = as_arrow(queue["text"]) if "text" in queue.columns else None
    columns = _context(own.of(as_text(queue.index)), len(queue), ["task", *queue.columns], text, own, classes)
    added = pd.DataFrame({name: as_series(cells) for name, cells in columns.items()}, pd.RangeIndex(len(queue)))
    return pd.concat([queue.reset_index(drop=True), added], axis=1).set_axis(queue.index)


def _context(
    columns: Columns, tasks: int, ours: list[str], text: pa.Array | None, own: OwnColumns, classes: pa.Array | None
) -> Columns:
    if text is not None and "text" in columns and _comparable(text).equals(_comparable(columns["text"])):
        del columns["text"]
    # A column with one of these names would be misread when the queue comes back.
    columns = beside([*ours, CLASSES, QUESTION, ROW_KEY, "task_id", own.task_column or "task", *SURE_WORKER], columns)
    if classes is None or not len(classes):
        return columns
    listed = " | ".join(classes.to_pylist())
    rows = np.arange(tasks)
    cell = np.zeros_like(rows) if len(listed) <= LIST_CHARACTERS else np.minimum(rows, 1)
    return columns | {CLASSES: pa.array([listed, ""], pa.large_string()).take(cell)}


def _comparable(text: pa.Array) -> pa.Array:
    """A queue's text is trimmed and cut short."""
    trimmed = pc.utf8_trim_whitespace(as_text_cells(text).fill_null(""))
    return pc.utf8_slice_codeunits(trimmed, 0, MAX_TEXT_CHARACTERS // 2)
