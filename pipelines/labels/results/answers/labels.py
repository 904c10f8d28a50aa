"""The table of final answers, a shard at a time. For pairs it is the table of the items' scores."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Consensus, Scores
from crowd.core.parts import Part
from crowd.core.payload_columns import names_used, with_names
from crowd.quality.assessment import AnswerAssessment
from labelvet_base.arrays import Ints
from pipelines.labels.answers.notation import as_cells
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.results.labels_file import Ask
from pipelines.labels.results.table_formats import TableFormat

EXPERT, SINGLE_VOTE, UNCONNECTED = "expert", "single-vote", "unconnected"
_IN_ANSWERS_UNITS = ("label", "low", "high")  # written in full: a number may be far smaller than a file's decimals


def labels_frame(crowd: Crowd, assessment: AnswerAssessment) -> pd.DataFrame:
    if assessment.fit.scores is not None:
        return scores_frame(crowd, assessment.fit.scores)
    rows = pa.concat_tables(crowd.shards.map(_rows, assessment.final, assessment.kind.is_numeric)).take(
        crowd.task_order
    )
    frame = rows.drop_columns("label").to_pandas()
    frame.insert(0, "label", as_values(named(rows["label"].combine_chunks(), as_text(crowd.classes))))
    return frame.set_axis(crowd.tasks[crowd.task_order])


def label_rows(crowd: Crowd, assessment: AnswerAssessment, out_format: TableFormat) -> Ask:
    return Ask(_file_rows, (assessment.final, assessment.kind.is_numeric, as_text(crowd.classes), out_format))


def scores_frame(crowd: Crowd, scores: Scores) -> pd.DataFrame:
    """The best item first, within each group of items that were compared. The largest group is 1."""
    votes = crowd.shards.sum(_comparisons)
    _, group, sizes = np.unique(scores.group, return_inverse=True, return_counts=True)
    group = np.argsort(np.argsort(-sizes, kind="stable"))[group] + 1
    columns = {
        "label": scores.score,
        "confidence": scores.confidence,
        "votes": votes,
        "flag": np.select([group > 1, votes == 1], [UNCONNECTED, SINGLE_VOTE], ""),
        "low": scores.low,
        "high": scores.high,
        "group": group,
    }
    return pd.DataFrame(columns, index=crowd.classes.rename("task")).iloc[np.lexsort((-scores.score, group))]


def named(answers: pa.Array, names: pa.Array) -> pa.Array:
    """An expert's own tags have the last codes, so tags are sorted again."""
    answers = with_names(answers, names.take)
    if answers.type != pa.list_(names.type):
        return answers
    tags = pa.table({"answer": answers.value_parent_indices(), "tag": answers.flatten()})
    return pa.ListArray.from_arrays(
        answers.offsets, tags.sort_by([("answer", "ascending"), ("tag", "ascending")])["tag"].combine_chunks()
    )


def as_values(answers: pa.Array) -> Any:
    """For a frame's column: lists as Python's own."""
    return pd.Series(answers.to_pylist(), dtype=object) if pa.types.is_list(answers.type) else answers.to_pandas()


def _rows(shard: AnswerShard, final: Consensus, is_numeric: bool) -> pa.Table:
    flag = np.where(shard.votes == 1, 1, 0)
    flag[shard.gold_task] = 2
    columns = {
        "label": final.answer,
        "confidence": final.confidence,
        "votes": shard.votes.astype(np.int64),
        "flag": pa.array(["", SINGLE_VOTE, EXPERT]).take(flag),
    }
    if is_numeric:
        for name, bound in (("low", final.low), ("high", final.high)):
            columns[name] = (
                pa.nulls(shard.n_tasks, pa.float64()) if bound is None else pa.array(bound, from_pandas=True)
            )
    return pa.table(columns)


def _file_rows(
    shard: AnswerShard, part: Part, final: Consensus, is_numeric: bool, names: pa.Array, out_format: TableFormat
) -> pa.Table:
    rows = _rows(shard, final._replace(answer=named(final.answer, names)), is_numeric)
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    if out_format == "csv":
        columns |= {name: as_cells(columns[name]) for name in _IN_ANSWERS_UNITS if name in columns}
    return pa.table({"task": part.task_ids()} | columns)


def _comparisons(shard: AnswerShard) -> Ints:
    return np.bincount(names_used(shard.answer), minlength=shard.n_classes)
