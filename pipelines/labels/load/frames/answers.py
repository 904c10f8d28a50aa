"""A frame whose answers are of any kind but a class."""

import json
from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.codes import count_codes
from crowd.core.kind_names import CLASS
from labelvet_base.arrays import Ints
from labelvet_base.errors import InputError
from pipelines.labels.answers.recognise import recognise_kind, settle_kind
from pipelines.labels.load.batches import frame_batches
from pipelines.labels.load.coded import CodedLabels, FrameValues
from pipelines.labels.load.frames.columns import (
    ROWS_CHECKED,
    THE_FRAME,
    answer_times,
    check_columns,
    code_ids,
    task_texts,
    with_key_columns,
)
from pipelines.labels.load.values import as_text
from pipelines.labels.load.work_times import frame_work_times
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request
from pipelines.labels.read.read_summary import BLANK, ReadSummary
from pipelines.tables.limits import MAX_CLASSES
from pipelines.tables.write import plain


def kind_in_frame(label: Ints, cells: pd.Index, options: ReadOptions, request: Request) -> str:
    if options.answers:
        return options.answers
    if cells.dtype.kind == "f" and len(cells) > MAX_CLASSES and (cells % 1).any():
        return settle_kind({}, "number", options, request.accepts, THE_FRAME)
    structures = [cell for cell in cells[:ROWS_CHECKED] if not isinstance(cell, Hashable)]
    if structures:
        counts = Counter(json.dumps(plain(list(cell) if isinstance(cell, set) else cell)) for cell in structures)
        kind = recognise_kind(counts)
        return kind if kind in ("spans", "boxes", "pairs") else "tags"
    if any(isinstance(cell, frozenset) for cell in cells[:ROWS_CHECKED]):
        return settle_kind({}, "tags", options, request.accepts, THE_FRAME)
    counts = Counter(dict(zip(as_text(cells).to_pylist(), count_codes(label, len(cells)).tolist(), strict=True)))
    return settle_kind(
        counts,
        CLASS if isinstance(cells, pd.CategoricalIndex) and cells.ordered else None,
        options,
        request.accepts,
        THE_FRAME,
    )


def code_frame_answers(
    frame: pd.DataFrame, cell: Ints, cells: list[Any], kind: str, options: ReadOptions, summary: ReadSummary
) -> CodedLabels:
    from pipelines.labels.load.answers import AnswerRows, code_answers

    names = summary.columns
    has_tasks = bool(names["task"])
    no_tasks = np.zeros(len(frame), np.int32), None, pa.array([""], pa.large_string())
    task, tasks, task_ids = code_ids(frame[names["task"]]) if has_tasks else no_tasks
    worker, workers, worker_ids = code_ids(frame[names["worker"]])
    texts = task_texts(frame, names) if has_tasks and kind != "pairs" else []
    by_name = dict(zip(["text", *(f"text {place}" for place in range(len(texts)))], texts, strict=False))
    batches, batch = frame_batches(frame, names.values())
    by_row = {"time": answer_times(frame, options.time_column or "time"), "batch": batch}
    rows = AnswerRows(task, task_ids, worker, worker_ids, cell, cells, by_row, by_name)
    coded = code_answers(rows, kind, summary, options, THE_FRAME)
    coded.batches = batches
    coded.work_times = frame_work_times(frame, options, summary)
    kept_ids = pa.concat_arrays([part.task_ids() for part in coded.parts()])
    classes = pd.Index(coded.classes)
    coded.frame_values = FrameValues(
        _own_values(kept_ids, task_ids, tasks), _own_values(coded.workers, worker_ids, workers), classes
    )
    return coded


def code_frame_pairs(
    frame: pd.DataFrame, names: dict[str, str], options: ReadOptions, summary: ReadSummary
) -> CodedLabels:
    frame = with_key_columns(frame, names)
    if names["task"] not in frame.columns and not options.task_column:
        names["task"] = ""
    check_columns(frame, ["left", "right", *filter(None, names.values())])
    unanswered = frame[names["label"]].isna() | (frame[names["label"]].astype(object) == "")
    frame = frame[~summary.leave_out({BLANK: unanswered.to_numpy(bool)})] if unanswered.any() else frame
    if not len(frame):
        raise InputError("the frame has no labels")
    columns = [code_ids(frame[name]) for name in ("left", "right", names["label"])]
    choices, cell = np.unique([codes for codes, _, _ in columns], axis=1, return_inverse=True)
    texts = [ids.take(codes).to_pylist() for codes, (_, _, ids) in zip(choices, columns, strict=True)]
    cells = [{"left": left, "right": right, "label": label} for left, right, label in zip(*texts, strict=True)]
    coded = code_frame_answers(frame, cell, cells, "pairs", options, summary)
    _, items, item_ids = code_ids(pd.concat([frame["left"], frame["right"]]).rename("item"))
    assert coded.frame_values is not None
    own_items = _own_values(pa.array(coded.classes, pa.large_string()), item_ids, items)
    coded.frame_values = coded.frame_values._replace(classes=own_items)
    return coded


def with_rows_as_objects(frame: pd.DataFrame, label: str, kind: str | None) -> pd.DataFrame:
    """A row for each span or box becomes a list of one. A row with empty fields says that the worker marked nothing.

    Columns named start and end may as well be times, so they are a span only where the user says so.
    """
    fields = ["start", "end"] if kind == "spans" else ["x0", "y0", "x1", "y1"]
    if kind not in (None, "spans", "boxes") or not set(fields) <= set(frame.columns):
        return frame
    keys = {name: name for name in fields} | ({label: "label"} if label in frame.columns else {})
    rows = frame[list(keys)].rename(columns=keys).astype(object)
    is_empty = rows[fields].isna().all(axis=1)
    objects = rows.where(rows.notna(), None).to_dict("records")
    lists = [[] if empty else [one] for one, empty in zip(objects, is_empty, strict=True)]
    return frame.drop(columns=fields).assign(**{label: pd.Series(lists, frame.index, object)})


def _own_values(wanted: pa.Array, ids: pa.Array, values: pd.Index | None) -> pd.Index:
    """The wanted IDs in the frame's own type, if they are all the frame's."""
    place = pc.index_in(wanted, ids)
    return pd.Index(wanted.to_pandas()) if values is None or place.null_count else values[place.to_numpy()]
