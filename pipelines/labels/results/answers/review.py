"""The review queue as a table: each task with its answer, its reason in words, and its text or link."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Consensus, Kind
from crowd.core.parts import Part
from crowd.core.shard import count_tasks
from crowd.core.task_index import starts_of
from crowd.quality.assessment import AnswerAssessment
from crowd.quality.review import Queue
from labelvet_base.arrays import Ints
from pipelines.labels.answers.notation import as_cells
from pipelines.labels.answers.winners import winners
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.results.answers.labels import as_values, named
from pipelines.labels.results.labels_file import Ask
from pipelines.labels.review.queue import MAX_TEXT_CHARACTERS


def queue_rows(crowd: Crowd, assessment: AnswerAssessment, queue: Queue) -> Ask:
    return Ask(_rows, (assessment.final, queue, assessment.kind, as_text(crowd.classes)))


def review_table(crowd: Crowd, by_shard: list[pa.Table], queue: Queue, text: pa.Array | None) -> pa.Table:
    """task, label, confidence, reason, expert_label and perhaps text, as in the file. Pairs add left and right."""
    rows = _in_order(crowd, by_shard, queue, text)
    return rows.set_column(rows.column_names.index("label"), "label", as_cells(rows["label"].combine_chunks()))


def review_frame(crowd: Crowd, assessment: AnswerAssessment, queue: Queue, text: pa.Array | None) -> pd.DataFrame:
    function, args = queue_rows(crowd, assessment, queue)
    rows = _in_order(crowd, crowd.shards.map(function, crowd.parts, *args), queue, text).drop_columns("task")
    frame = pd.DataFrame({name: as_values(rows[name].combine_chunks()) for name in rows.column_names})
    frame["expert_label"] = None  # of no type yet, so that any answer can be put in
    return frame.set_axis(crowd.tasks[_places(crowd, queue)])


def _in_order(crowd: Crowd, pieces: list[pa.Table], queue: Queue, text: pa.Array | None) -> pa.Table:
    by_shard = np.argsort(queue.shard, kind="stable")
    rows = pa.concat_tables(pieces).combine_chunks().take(np.argsort(by_shard))
    if text is None:
        return rows
    shown = pc.utf8_slice_codeunits(text.take(_places(crowd, queue)), 0, MAX_TEXT_CHARACTERS)
    if "text" in rows.column_names:
        shown = pc.coalesce(shown, rows["text"].cast(shown.type))
        rows = rows.drop_columns("text")
    return rows.append_column("text", shown.fill_null(""))


def _places(crowd: Crowd, queue: Queue) -> Ints:
    """Among all tasks, in shard order."""
    return starts_of(np.array(crowd.shards.map(count_tasks)))[queue.shard] + queue.task


def _rows(shard: AnswerShard, part: Part, final: Consensus, queue: Queue, kind: Kind, names: pa.Array) -> pa.Table:
    tasks = queue.task[queue.shard == shard.index]
    answers = final.answer.take(tasks)
    columns = {
        "task": part.task_ids().take(tasks),
        **(winners(answers, names) if kind.name == "pairs" else {"label": named(answers, names)}),
        "confidence": final.confidence[tasks],
        "reason": pa.array(_reasons(shard, final, tasks, kind), pa.string()),
        "expert_label": pa.repeat("", len(tasks)),
    }
    if shard.text is not None:
        columns["text"] = pc.utf8_slice_codeunits(shard.text.take(tasks), 0, MAX_TEXT_CHARACTERS)
    return pa.table(columns)


def _reasons(shard: AnswerShard, final: Consensus, tasks: Ints, kind: Kind) -> list[str]:
    if not len(tasks):
        return []
    starts, rows = shard.rows_of(tasks)
    votes = np.diff(starts)
    if kind.is_numeric:
        given = shard.answer.to_numpy()[rows]
        ranges = zip(np.minimum.reduceat(given, starts[:-1]), np.maximum.reduceat(given, starts[:-1]), strict=True)
        facts = [
            f"answers run from {low:g} to {high:g}" if low < high else f"answers are {low:g}" for low, high in ranges
        ]
        return [
            f"the {count} {fact}" if count > 1 else "single vote"
            for count, fact in zip(votes.tolist(), facts, strict=True)
        ]
    distance = kind.distance(shard.answer, final.answer, rows, np.repeat(tasks, votes))
    same = np.add.reduceat((distance == 0).astype(int), starts[:-1]).tolist()
    similarity = (1 - np.add.reduceat(distance, starts[:-1]) / votes).tolist()
    return [_reason(*facts, kind) for facts in zip(votes.tolist(), same, similarity, strict=True)]


def _reason(votes: int, same: int, similarity: float, kind: Kind) -> str:
    if votes == 1:
        return "single vote"
    if same == votes:
        return f"unanimous: {same} of {votes} gave this answer"
    if kind.name == "pairs":
        return f"split vote: {same} of {votes} gave this answer"
    return f"split vote: {same} of {votes} gave just this answer; mean {kind.measure} with it {similarity:.2f}"
