"""The tables and files of one question whose answers are classes."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.agreement.measures import ClassMeasures
from crowd.classes.fit import final_rows
from crowd.classes.probabilities import Probabilities
from crowd.classes.quality.assessment import Assessment
from crowd.classes.quality.review import Queue
from crowd.core.shard import Shard
from crowd.quality.verdicts import Skills
from crowd.votes.prospects import Prospects, class_prospects, with_unvoted
from labelvet_base.arrays import Floats
from pipelines.labels.agreement.section import report_section
from pipelines.labels.evidence.load import LoadedEvidence
from pipelines.labels.evidence.unvoted import with_expert_labels
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.task_columns import as_arrow
from pipelines.labels.load.values import as_text
from pipelines.labels.results.dataset import TaskRows, by_class, check_size
from pipelines.labels.results.history import class_history
from pipelines.labels.results.labels import class_cells, label_rows, labels_frame
from pipelines.labels.results.labels_file import write_labels
from pipelines.labels.results.models import NO_VOTE, unvoted_frame, unvoted_index, unvoted_rows
from pipelines.labels.results.outputs import REVIEW_FILE, Outputs
from pipelines.labels.results.own_columns import OwnColumns
from pipelines.labels.results.repost import Candidates
from pipelines.labels.results.summary import summarise
from pipelines.labels.results.workers import WorkerTable, class_workers
from pipelines.labels.review.context import file_with_context, frame_with_context
from pipelines.labels.review.queue import MAX_FILE_ROWS, queue_rows, review_frame, review_table
from pipelines.labels.review.row_keys import with_row_keys
from pipelines.tables.write import write_csv


class ClassOutputs(Outputs):
    def __init__(
        self,
        crowd: Crowd,
        assessment: Assessment,
        method: str,
        loaded: LoadedEvidence,
        hints: list[str],
        own: OwnColumns,
        unvoted_experts: Floats,
    ) -> None:
        self.about = method, crowd.read_summary
        self._crowd = crowd
        self._assessment = assessment
        self._method = method
        self._unvoted = loaded.unvoted
        self._unvoted_experts = unvoted_experts
        self._text = loaded.text
        self._hints = hints
        self._own = own
        self.fitted = crowd, assessment, own  # for the review desk
        self._history = class_history(crowd, assessment)
        self.is_from_frame = crowd.frame_tasks is not None

    @cached_property
    def labels(self) -> pd.DataFrame:
        self.check_has_tasks()
        frame = labels_frame(self._crowd, self._assessment.fit)
        if not len(self._unvoted):
            return frame
        unvoted = unvoted_frame(self._crowd, self._unvoted, self._unvoted_probabilities, self._unvoted_flags)
        return pd.concat([frame, unvoted])

    @cached_property
    def _unvoted_probabilities(self) -> Floats:
        return with_expert_labels(self._assessment.weighed.unvoted, self._unvoted_experts)

    @property
    def _unvoted_flags(self) -> list[str]:
        return np.where(self._unvoted_experts.any(axis=1), "expert", NO_VOTE).tolist()

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        crowd = self._crowd
        values = np.concatenate([final_rows(*piece) for piece in self._pieces])
        values = values[crowd.task_order]
        tasks = crowd.tasks[crowd.task_order]
        if len(self._unvoted):
            values = np.vstack([values, self._unvoted_probabilities])
            tasks = tasks.append(unvoted_index(crowd, self._unvoted))
        return pd.DataFrame(values, index=tasks, columns=crowd.classes)

    @cached_property
    def _pieces(self) -> list[tuple[Shard, Probabilities]]:
        """Each shard with its probabilities, in this process. With many classes they are not yet an array."""
        self.check_has_tasks()
        shards = self._crowd.shards
        return list(zip(shards.gather(shards.shards), shards.gather(self._assessment.fit.probabilities), strict=True))

    @cached_property
    def workers(self) -> pd.DataFrame:
        return self._history.with_trend(self.worker_table.frame)

    @property
    def batches(self) -> pd.DataFrame:
        return self._history.batches

    @cached_property
    def worker_table(self) -> WorkerTable:
        return class_workers(self._crowd, self._assessment)

    @property
    def skills(self) -> Skills:
        quality = self._assessment.workers
        return Skills(quality.skill, quality.skill_error, quality.checked, quality.verdict)

    @cached_property
    def review(self) -> pd.DataFrame:
        self.check_has_tasks()
        queue = review_frame(self._crowd, self._assessment.queue(), self._text, self._assessment.shift is not None)
        return self.frame_with_question(frame_with_context(queue, self._own, as_text(self._crowd.classes)))

    @property
    def dataset(self) -> TaskRows:
        crowd = self._crowd
        check_size(crowd.shards.size.tasks + len(self._unvoted), len(crowd.classes))
        votes = np.concatenate([shard.tally().astype(np.int64) for shard, _ in self._pieces])[crowd.task_order]
        votes = np.pad(votes, ((0, len(self._unvoted)), (0, 0)))
        classes = as_text(crowd.classes)
        ours = {name: as_arrow(self.labels[name]) for name in ("label", "confidence")}
        ours |= by_class("votes_", classes, votes) | by_class("p_", classes, self.probabilities.to_numpy())
        return TaskRows(self._ids, self.labels.index, self._own.of(self._ids), ours)

    @property
    def candidates(self) -> list[Candidates]:
        return [Candidates(TaskRows(self._ids, self.labels.index, {}, {}), self._own, self._prospects)]

    @cached_property
    def _ids(self) -> pa.Array:
        """Of `labels`, as text."""
        return pa.concat_arrays([self._crowd.task_ids.take(self._crowd.task_order), self._unvoted])

    @cached_property
    def _prospects(self) -> Prospects:
        prospects = class_prospects(self._assessment).take(self._crowd.task_order)
        return with_unvoted(prospects, self._unvoted_probabilities) if len(self._unvoted) else prospects

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary = summarise(self._crowd, self._assessment, self._short_queue, self._method)
        if checked := int(self._unvoted_experts.any(axis=1).sum()):
            summary["flags"][NO_VOTE] -= checked
            summary["flags"]["expert"] += checked
        warnings = summary["warnings"] + self._history.warnings(self.out_format)
        return summary | {"hints": self._hints, "warnings": warnings}

    @cached_property
    def _short_queue(self) -> Queue:
        return self._assessment.queue(MAX_FILE_ROWS)

    def gather(self) -> None:
        super().gather()
        _ = self._pieces, self._prospects

    def write(self, folder: Path) -> None:
        from pipelines.labels.results.report import write_crowd_report  # Jinja is not needed until now

        crowd = self._crowd
        assessment = self._assessment
        unvoted = None
        if len(self._unvoted):
            classes = class_cells(crowd, self.out_format)
            unvoted = unvoted_rows(classes, self._unvoted, self._unvoted_probabilities, self._unvoted_flags)
        self.rows_written, queued = write_labels(
            crowd,
            folder / f"labels.{self.out_format}",
            label_rows(crowd, assessment.fit, self.out_format),
            queue_rows(crowd, self._short_queue, assessment.shift is not None),
            unvoted,
        )
        queue = review_table(queued, self._short_queue, self._text)
        for_expert = file_with_context(queue, self._own, as_text(crowd.classes))
        write_csv(with_row_keys(self.table_with_question(for_expert)), folder / REVIEW_FILE)
        self.write_tables(folder)
        write_crowd_report(
            folder / "report.html",
            self.summary,
            self.workers,
            queue,
            assessment.workers.crowd_confusions,
            assessment.label_counts.bands,
            report_section(crowd, ClassMeasures(assessment.shards, assessment.class_order, assessment.agreement)),
            self._history,
            self.out_format,
        )
