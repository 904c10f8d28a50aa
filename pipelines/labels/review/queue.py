"""The review queue as a table: each task with its reason in words, and its text or link."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.classes.decide import OVERRULED, SINGLE_VOTE, TIE, Decided
from crowd.classes.quality.review import Queue, QueuePart
from crowd.core.parts import Part
from crowd.core.shard import Shard, starts_of
from labelvet_base.arrays import Ints, Mask
from pipelines.common.cases import worded
from pipelines.common.wording import shorten
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.results.labels_file import Ask

MAX_FILE_ROWS = 50_000  # weeks of an expert's time
MAX_TEXT_CHARACTERS = 32_000  # a spreadsheet's cell holds 32,767
CLASS_CHARACTERS = 60
CONFIDENT = 0.8


def queue_rows(crowd: Crowd, queue: Queue, models_count: bool) -> Ask:
    """Each shard's rows, and its number of tasks. `models_count` if any model voted."""
    return Ask(_rows, (queue.parts, queue.taken, as_text(crowd.classes), models_count))


def review_table(by_shard: list[tuple[pa.Table, int]], queue: Queue, text: pa.Array | None) -> pa.Table:
    """task, label, confidence, reason, expert_label and perhaps text, as in the file, which adds the row keys."""
    return _in_order(by_shard, queue, text).drop_columns("place")


def review_frame(crowd: Crowd, queue: Queue, text: pa.Array | None, models_count: bool) -> pd.DataFrame:
    """By task, with a frame's own types."""
    function, args = queue_rows(crowd, queue, models_count)
    rows = _in_order(crowd.shards.map(function, crowd.parts, *args), queue, text)
    frame = rows.drop_columns(["task", "place"]).to_pandas()
    frame["label"] = crowd.classes.array.take(rows["label"].combine_chunks().indices.to_numpy())
    frame["reason"] = frame["reason"].astype(str)
    frame["expert_label"] = None  # of no type yet, so that any label can be put in
    return frame.set_axis(crowd.tasks[rows["place"].to_numpy()])


def _in_order(by_shard: list[tuple[pa.Table, int]], queue: Queue, text: pa.Array | None) -> pa.Table:
    """`text` is by task in shard order, and goes before the export's own. So is the column place."""
    parts, tasks = zip(*by_shard, strict=True)
    rows = pa.concat_tables(parts, promote_options="default").combine_chunks()
    place = rows["place"].to_numpy() + np.repeat(starts_of(np.array(tasks))[:-1], queue.taken)
    rows = rows.set_column(rows.column_names.index("place"), "place", pa.array(place)).take(queue.order)
    if text is None:
        return rows
    shown = pc.utf8_slice_codeunits(text.take(rows["place"]), 0, MAX_TEXT_CHARACTERS)
    if "text" in rows.column_names:
        shown = pc.coalesce(shown, rows["text"].cast(shown.type))
        rows = rows.drop_columns("text")
    return rows.append_column("text", shown.fill_null(""))


def _rows(
    shard: Shard, part: Part, queued: QueuePart, taken: Ints, classes: pa.Array, models_count: bool
) -> tuple[pa.Table, int]:
    count = taken[shard.index]
    tasks = queued.task[:count]
    decided = queued.decided.take(slice(count))
    columns = {
        "task": part.task_ids().take(tasks),
        "label": pa.DictionaryArray.from_arrays(decided.label, classes),
        "confidence": decided.confidence,
        "reason": _reasons(decided, queued.is_spot_check[:count], classes.to_pylist(), models_count),
        "expert_label": pa.repeat("", count),
        "place": tasks,
    }
    if (text := part.task_text()) is not None:
        columns["text"] = pc.utf8_slice_codeunits(text.take(tasks), 0, MAX_TEXT_CHARACTERS)
    return pa.table(columns), shard.n_tasks


def _reasons(decided: Decided, is_spot_check: Mask, classes: list[str], models_count: bool) -> pa.Array:
    counts = decided.flag, decided.votes, decided.support, decided.rival_votes, decided.rival
    return worded(partial(_reason, classes, models_count), *counts, decided.confidence < CONFIDENT, is_spot_check)


def _reason(
    classes: list[str],
    models_count: bool,
    flag: int,
    votes: int,
    support: int,
    against: int,
    rival: int,
    unsure: bool,
    is_spot_check: bool,
) -> str:
    count = f"{support} of {votes} voted for this label"
    if against:
        count += f" and {against} for '{shorten(classes[rival], CLASS_CHARACTERS)}'"
    if is_spot_check:
        return f"spot check: {count}; it shows whether these workers have the classes the right way round"
    if flag == TIE:
        return f"tie: {count}"
    if flag == OVERRULED and models_count:
        return f"overruled: {count}; the models and the workers' record on other tasks outweigh the count"
    if flag == OVERRULED:
        return f"overruled: {count}; their record on other tasks and how common each class is outweigh the count"
    if flag == SINGLE_VOTE:
        return "single vote"
    if against:
        return f"split vote: {count}"
    return f"unanimous: {count}" + (", but that is weak evidence from these workers" if unsure else "")
