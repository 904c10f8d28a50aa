"""The tables and files of one question whose answers are of any kind but a class."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from crowd.quality.assessment import AnswerAssessment
from crowd.quality.review import Queue
from crowd.quality.verdicts import Skills
from crowd.votes.prospects import Prospects, answer_prospects
from labelvet_base.errors import InputError
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text, typed_ids
from pipelines.labels.results.answers.dataset import answer_rows
from pipelines.labels.results.answers.history import answer_history
from pipelines.labels.results.answers.labels import label_rows, labels_frame, scores_frame
from pipelines.labels.results.answers.review import queue_rows, review_frame, review_table
from pipelines.labels.results.answers.summary import summarise
from pipelines.labels.results.answers.workers import answer_workers
from pipelines.labels.results.dataset import TaskRows
from pipelines.labels.results.labels_file import write_labels
from pipelines.labels.results.outputs import REVIEW_FILE, Outputs
from pipelines.labels.results.own_columns import OwnColumns, merged
from pipelines.labels.results.repost import Candidates
from pipelines.labels.results.table_formats import write_table
from pipelines.labels.results.workers import WorkerTable
from pipelines.labels.review.context import file_with_context, frame_with_context
from pipelines.labels.review.queue import MAX_FILE_ROWS
from pipelines.labels.review.row_keys import with_row_keys
from pipelines.tables.write import write_csv


class AnswerOutputs(Outputs):
    def __init__(self, crowd: Crowd, assessment: AnswerAssessment, text: pa.Array | None, own: OwnColumns) -> None:
        """`text` is for the expert, by task in shard order. It goes before the export's own."""
        self.about = assessment.method, crowd.read_summary
        self._crowd = crowd
        self._assessment = assessment
        self._text = text
        self._own = own
        self.fitted = crowd, assessment, own  # for the review desk
        self._history = answer_history(crowd, assessment)
        self.is_from_frame = crowd.frame_tasks is not None

    @cached_property
    def labels(self) -> pd.DataFrame:
        self.check_has_tasks()
        frame = labels_frame(self._crowd, self._assessment)
        has_items_as_text = self._crowd.kind == "pairs" and not self.is_from_frame
        return frame.set_axis(typed_ids(frame.index)) if has_items_as_text else frame

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        raise InputError(
            f"only classes have probabilities, and these answers are of the kind {self._crowd.kind}. "
            "See the column confidence of `labels`."
        )

    @property
    def skills(self) -> Skills:
        return self._assessment.workers

    @cached_property
    def workers(self) -> pd.DataFrame:
        return self._history.with_trend(self.worker_table.frame)

    @property
    def batches(self) -> pd.DataFrame:
        return self._history.batches

    @cached_property
    def worker_table(self) -> WorkerTable:
        return answer_workers(self._crowd, self._assessment)

    @cached_property
    def review(self) -> pd.DataFrame:
        self.check_has_tasks()
        queue = review_frame(self._crowd, self._assessment, self._assessment.queue(), self._text)
        return self.frame_with_question(frame_with_context(queue, self._own, self._choices))

    @property
    def _choices(self) -> pa.Array | None:
        """The tags, or the labels of spans and boxes."""
        return None if self._crowd.kind == "pairs" else as_text(self._crowd.classes)

    @property
    def dataset(self) -> TaskRows:
        rows = self._rows
        return replace(rows, own=merged([rows.own, self._own.of(rows.ids)]))

    @property
    def candidates(self) -> list[Candidates]:
        return [Candidates(replace(self._rows, ours={}), self._own, self._prospects)]

    @cached_property
    def _rows(self) -> TaskRows:
        return answer_rows(self._crowd, self._assessment)

    @cached_property
    def _prospects(self) -> Prospects:
        return answer_prospects(self._assessment).take(self._crowd.task_order)

    def gather(self) -> None:
        super().gather()
        _ = self._rows, self._prospects

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary = summarise(self._crowd, self._assessment, self._short_queue, self.out_format)
        return summary | {"warnings": summary["warnings"] + self._history.warnings(self.out_format)}

    @cached_property
    def _short_queue(self) -> Queue:
        return self._assessment.queue(MAX_FILE_ROWS)

    def write(self, folder: Path) -> None:
        from pipelines.labels.results.answers.report import write_report  # Jinja is not needed until now

        queued = self._write_labels(folder / f"labels.{self.out_format}")
        queue = review_table(self._crowd, queued, self._short_queue, self._text)
        for_expert = file_with_context(queue, self._own, self._choices)
        write_csv(with_row_keys(self.table_with_question(for_expert)), folder / REVIEW_FILE)
        self.write_tables(folder)
        write_report(
            folder / "report.html",
            self._crowd,
            self._assessment,
            self.summary,
            self.workers,
            self._short_queue,
            queue,
            self._history,
            self.out_format,
        )

    def _write_labels(self, path: Path) -> list[pa.Table]:
        """Returns each shard's rows of the queue."""
        crowd, assessment = self._crowd, self._assessment
        queued = queue_rows(crowd, assessment, self._short_queue)
        if assessment.fit.scores is None:
            written = write_labels(crowd, path, label_rows(crowd, assessment, self.out_format), queued)
            self.rows_written = written.rows
            return written.queued
        # A row is an item, and the scores of all are in this process.
        write_table(scores_frame(crowd, assessment.fit.scores) if self.out_format == "csv" else self.labels, path)
        self.rows_written = len(crowd.classes)
        return crowd.shards.map(queued.function, crowd.parts, *queued.args)
