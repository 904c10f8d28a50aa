"""What stands behind a `Result`: one question's tables, for classes or for any other kind, or those of several."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from labelvet_base.errors import InputError
from pipelines.labels.load.experts.files import QUESTION
from pipelines.labels.load.values import typed_ids
from pipelines.labels.results.dataset import TaskRows
from pipelines.labels.results.repost import Candidates
from pipelines.labels.results.table_formats import TABLES, TableFormat, write_table
from pipelines.tables.write import write_json

REVIEW_FILE = "review.csv"


def file_names(out_format: TableFormat) -> list[str]:
    """Of one question."""
    labels, workers, batches = (f"{table}.{out_format}" for table in TABLES)
    return [labels, workers, REVIEW_FILE, batches, "summary.json", "report.html"]


class Outputs(ABC):
    """Each table is computed when it is first asked for. `Result` says what they hold."""

    about: tuple[str, dict[str, Any]]  # the method and the read summary, which need no computing
    question: str | None = None  # in a run over several; the review queue then names it
    has_tasks = True
    out_format: TableFormat = "csv"  # messages name the files by it
    rows_written = 0  # in the file of labels
    is_from_frame: bool  # and so its IDs have their own types

    @cached_property
    @abstractmethod
    def labels(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def probabilities(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def workers(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def review(self) -> pd.DataFrame: ...

    @property
    @abstractmethod
    def batches(self) -> pd.DataFrame: ...

    @cached_property
    @abstractmethod
    def summary(self) -> dict[str, Any]: ...

    @property
    @abstractmethod
    def dataset(self) -> TaskRows: ...

    @property
    @abstractmethod
    def candidates(self) -> list[Candidates]:
        """For more votes, by question."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write the files without gathering all tasks in this process."""

    def write_tables(self, folder: Path) -> None:
        """Those that have no row for each task."""
        workers = self.workers if self.out_format == "csv" else self.typed_workers
        write_table(workers, folder / f"workers.{self.out_format}")
        write_table(self.batches, folder / f"batches.{self.out_format}")
        write_json(self.summary, folder / "summary.json")

    @cached_property
    def typed_workers(self) -> pd.DataFrame:
        return self.workers if self.is_from_frame else self.workers.set_axis(typed_ids(self.workers.index))

    def gather(self) -> None:
        """Bring what has a row for each task into this process."""
        _ = self.labels, self.review

    def leave_cluster(self, gather: bool) -> None:
        """Compute the tables now, since the Dask cluster and a temporary store end with the job."""
        if gather:
            self.gather()
        _ = self.workers, self.summary, self.batches
        self.has_tasks = gather

    def check_has_tasks(self) -> None:
        if not self.has_tasks:
            raise InputError("with gather=False, the tasks stayed on the Dask cluster. Read the files in `out`.")

    def table_with_question(self, queue: pa.Table) -> pa.Table:
        return queue if self.question is None else queue.append_column(QUESTION, pa.repeat(self.question, len(queue)))

    def frame_with_question(self, queue: pd.DataFrame) -> pd.DataFrame:
        return queue if self.question is None else queue.assign(**{QUESTION: self.question})
