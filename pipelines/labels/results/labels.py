"""The table of final labels, a shard at a time."""

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.classes.decide import FLAGS, decide
from crowd.classes.fit import Fit
from crowd.classes.probabilities import Probabilities
from crowd.core.parts import Part
from crowd.core.shard import Shard
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.results.labels_file import Ask
from pipelines.labels.results.table_formats import TableFormat, typed_cells

COLUMNS = ["task", "label", "confidence", "votes", "flag"]


def labels_frame(crowd: Crowd, fit: Fit) -> pd.DataFrame:
    decided = crowd.shards.map(_columns, fit.probabilities)
    label, confidence, votes, flag = (np.concatenate(column)[crowd.task_order] for column in zip(*decided, strict=True))
    columns = {
        "label": crowd.classes.array.take(label),
        "confidence": confidence,
        "votes": votes.astype(np.int64),
        "flag": pd.Index(FLAGS).array.take(flag),
    }
    return pd.DataFrame(columns, index=crowd.tasks[crowd.task_order])


def label_rows(crowd: Crowd, fit: Fit, out_format: TableFormat) -> Ask:
    return Ask(_rows, (fit.probabilities, class_cells(crowd, out_format)))


def class_cells(crowd: Crowd, out_format: TableFormat) -> pa.Array:
    return as_text(crowd.classes) if out_format == "csv" else typed_cells(crowd.classes)


def _columns(shard: Shard, probabilities: Probabilities) -> tuple[np.ndarray, ...]:
    decided = decide(shard, probabilities)
    return decided.label, decided.confidence, decided.votes, decided.flag


def _rows(shard: Shard, part: Part, probabilities: Probabilities, classes: pa.Array) -> pa.Table:
    decided = decide(shard, probabilities)
    label = pa.DictionaryArray.from_arrays(decided.label, classes)
    flag = pa.DictionaryArray.from_arrays(decided.flag, pa.array(FLAGS, pa.large_string()))
    return pa.table([part.task_ids(), label, decided.confidence, decided.votes.astype(np.int64), flag], names=COLUMNS)
