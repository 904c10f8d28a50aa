"""Expert labels for the tasks that have a prediction but no vote. They stand, and no fit learns from them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Floats
from labelvet_base.errors import InputError
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.experts.entries import with_entries_read
from pipelines.labels.read.options import ReadOptions


def count_expert_labels(crowd: Crowd, unvoted: pa.Array, options: ReadOptions) -> Floats:
    """Unvoted task × class. It adds to the crowd's warnings."""
    counts = np.zeros((len(unvoted), len(crowd.classes)))
    if crowd.unchecked_experts is None:
        return counts
    checked = pa.array([task for source in crowd.unchecked_experts.sources for task in source.task], unvoted.type)
    rows = pc.indices_nonzero(pc.is_in(unvoted, checked))
    row_of = dict(zip(unvoted.take(rows).to_pylist(), rows.to_pylist(), strict=True))
    code_of = {value: code for code, value in enumerate(crowd.classes)}
    crowd.warnings += crowd.unchecked_experts.check(row_of.keys())
    for source in crowd.unchecked_experts.sources:
        own = source.only([task in row_of for task in source.task])
        own = with_entries_read(own, crowd.classes, options, crowd.warnings)
        for task, label in zip(own.task, own.label, strict=True):
            if label not in code_of:
                raise InputError(
                    f"{source.name}: the task {task!r} has no vote, and nobody chose its class {label!r} on a task "
                    "with votes. Correct the class, or buy a vote for the task."
                )
            counts[row_of[task], code_of[label]] += 1
    return counts


def with_expert_labels(probabilities: Floats, counts: Floats) -> Floats:
    """The experts' shares take the place of the models' probabilities."""
    total = counts.sum(axis=1, keepdims=True)
    return np.where(total > 0, counts / np.maximum(total, 1), probabilities)
