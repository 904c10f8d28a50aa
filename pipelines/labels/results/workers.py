"""The table of workers: workers.csv and `Result.workers`.

A new column is a line in `class_workers`, `skills_frame` or `with_standing`. Compute its values, by worker code, in
`crowd/classes/quality/` or `crowd/quality/`.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowd.classes.quality.assessment import Assessment
from crowd.classes.quality.confusions import main_confusions
from crowd.classes.quality.workers import VERDICTS, WorkerQuality
from crowd.quality.records import ExpertRecord, expert_record, never_varies
from crowd.quality.standing import standing
from crowd.quality.verdicts import Skills
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.load.work_times import median_seconds
from pipelines.labels.results import reasons

CONFUSIONS_LISTED = 3
Z_95 = 1.96


class WorkerTable(NamedTuple):
    """One question's table, and what a run over several questions needs of it."""

    frame: pd.DataFrame
    skills: Skills  # with errors that are not widened for a thin crowd, which more labels would mend
    facts: reasons.Facts  # about the answers, without the work time
    work_times: pa.Table | None


def class_workers(crowd: Crowd, assessment: Assessment) -> WorkerTable:
    quality, accuracy = assessment.workers, assessment.worker_accuracy
    columns = {
        "labels": quality.labels,
        "accuracy": accuracy.value,
        "accuracy_low": accuracy.low,
        "accuracy_high": accuracy.high,
        "verdict": pd.Index(VERDICTS).array.take(quality.verdict),
        "checked": quality.checked,
        "skill": quality.skill,
        "confusions": _confusions(quality, as_text(crowd.classes).cast(pa.string())).to_pandas().array,
    }
    skills = Skills(quality.skill, quality.own_error, quality.checked, quality.verdict)
    record = ExpertRecord(np.zeros(len(crowd.workers)), np.zeros(len(crowd.workers)))
    if crowd.shards.size.gold:
        # The corrections are left out: they are the very tasks that most workers got wrong.
        record = expert_record(assessment.worker_fit.shards.expert_tasks, None)
    facts = reasons.joined(
        reasons.sameness_facts(never_varies(crowd.shards), skills, crowd.kind),
        reasons.expert_facts(record, None),
        reasons.accuracy_facts(accuracy.value, quality.checked),
    )
    frame = with_standing(pd.DataFrame(columns, index=crowd.workers), skills, facts, crowd.work_times)
    return WorkerTable(frame, skills, facts, crowd.work_times)


def skills_frame(skills: Skills, labels: np.ndarray, workers: pd.Index) -> pd.DataFrame:
    columns = {
        "labels": labels,
        "skill": skills.skill,
        "skill_low": skills.skill - Z_95 * skills.error,
        "skill_high": skills.skill + Z_95 * skills.error,
        "verdict": pd.Index(VERDICTS).array.take(skills.verdict),
        "checked": skills.checked,
    }
    return pd.DataFrame(columns, index=workers)


def with_standing(
    frame: pd.DataFrame, skills: Skills, facts: reasons.Facts, work_times: pa.Table | None
) -> pd.DataFrame:
    """Add the columns that every table of workers ends with."""
    rank, more_labels = standing(skills)
    frame = frame.assign(rank=rank, more_labels=pd.array(more_labels, "Int64"))
    if work_times is not None and np.isfinite(seconds := median_seconds(work_times, frame.index)).any():
        # Each worker counts once, since the quickest often give most of the answers.
        typical = float(np.nanmedian(seconds))
        frame = frame.assign(median_seconds=seconds, time_ratio=seconds / typical)
        facts = reasons.joined(facts, reasons.time_facts(seconds, typical))
    return frame.assign(reason=reasons.reasons(skills, facts).to_pandas().array)


def _confusions(quality: WorkerQuality, classes: pa.Array) -> pa.Array:
    """For each worker, such as "cat as dog (12); dog as fox (3)": the true class first."""
    worker, true, given, times = main_confusions(quality.confusions, len(classes), CONFUSIONS_LISTED)
    parts = (classes.take(true), " as ", classes.take(given), " (", pa.array(times).cast(pa.string()), ")")
    starts = np.searchsorted(worker, np.arange(len(quality.labels) + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, pc.binary_join_element_wise(*parts, "")), "; ")
