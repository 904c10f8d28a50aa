"""What `labelvet.aggregate` returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelvet_base.settings import Count, PositiveCount, check_settings
from pipelines.common.wording import count_of
from pipelines.labels.results.dataset import TaskRows
from pipelines.labels.results.notebook import notebook_view, notebook_view_of_several
from pipelines.labels.results.outputs import Outputs
from pipelines.labels.results.repost import repost_rows


class Result:
    """What `aggregate` returns: the final labels, how good they are, whom to trust and what to check.

    Each table is computed when it is first asked for. A run over several questions has `workers`, `summary`,
    `dataset` and `repost` over all of them, and the other tables in `questions`.

    IDs from a file are integers if all of them are written as such, and otherwise text. A frame's keep their type.

    Attributes
    ----------
    files : dict[str, Path]
        With `out`: where each file was written, by its usual name.
    changes : tuple[int, int] or None
        If `out` held an earlier run: how many labels changed, and of how many tasks. changes.csv lists them.
    rounds : list[Path]
        The further rounds of review that were found beside the given ones, and read too.
    questions : dict[str, Result]
        In a run over several questions, the result of each. Otherwise it is empty.

    Examples
    --------
    >>> frame = pd.DataFrame({"task": [1, 1, 1, 2, 2, 2], "worker": list("abcabc"), "label": list("xxyyyy")})
    >>> result = labelvet.aggregate(frame, method="majority")
    >>> result.probabilities.loc[1].round(2).to_dict()
    {'x': 0.67, 'y': 0.33}
    """

    def __init__(self, outputs: Outputs, rounds: list[Path], questions: dict[str, "Result"] | None = None) -> None:
        self.files: dict[str, Path] = {}
        self.changes: tuple[int, int] | None = None
        self.rounds = rounds
        self.questions = questions or {}
        self._outputs = outputs

    @property
    def labels(self) -> pd.DataFrame:
        """By task: label, confidence, votes, flag. Numbers also have low and high. For pairs, a row is an item.

        The tasks with a prediction but no vote come last.
        """
        return self._outputs.labels

    @property
    def probabilities(self) -> pd.DataFrame:
        """Task × class, where the answers are classes."""
        return self._outputs.probabilities

    @property
    def workers(self) -> pd.DataFrame:
        """By worker: labels, verdict, reason, rank, more_labels, checked and skill.

        Classes add accuracy, accuracy_low, accuracy_high and confusions. The other kinds add skill_low, skill_high
        and what their model says of each worker. Work time adds median_seconds and time_ratio.
        """
        return self._outputs.typed_workers

    @property
    def review(self) -> pd.DataFrame:
        """By task, for all without an expert label, the most useful to check first: label, confidence, reason.

        The task's own columns and the list of classes follow. Fill in the column `expert_label`, and give the frame
        back among the `gold`.
        """
        return self._outputs.review

    @property
    def batches(self) -> pd.DataFrame:
        """By batch: tasks, labels, workers, alpha, expert_labels, flag, estimated_accuracy, and the classes' shares.

        A batch is an input file, or a value of the column batch.
        """
        return self._outputs.batches

    @property
    def dataset(self) -> pd.DataFrame:
        """The training table, by task: its own columns, label, confidence, and votes_CLASS and p_CLASS for each class.

        The other kinds of answer have votes in place of the columns by class. For pairs, a row is a pair. Several
        questions share one table, with columns such as label_QUESTION.
        """
        return self._dataset

    @cached_property
    def _dataset(self) -> pd.DataFrame:
        self._outputs.check_has_tasks()
        return self._outputs.dataset.frame()

    def repost(self, budget: Count, max_votes: PositiveCount | None = None) -> pd.DataFrame:
        """The tasks on which more votes are expected to help most, the best first.

        Parameters
        ----------
        budget : int
            How many more votes to buy in all. Those that would not help are left over.
        max_votes : int, optional
            The most votes that a task may have, with those that it has already.

        Returns
        -------
        DataFrame
            By task: its own columns; votes, which is how many more to buy; and expected_gain, by which they are
            expected to raise its confidence.

        Examples
        --------
        >>> frame = pd.DataFrame({"task": [1, 1, 1, 2, 2], "worker": list("abcab"), "label": list("xxxxy")})
        >>> labelvet.aggregate(frame).repost(1)["votes"].to_dict()
        {2: 1}
        """
        return self._repost_rows(budget, max_votes).frame()

    def _repost_rows(self, budget: int, max_votes: int | None) -> TaskRows:
        check_settings(Result.repost, {"budget": budget, "max_votes": max_votes})
        self._outputs.check_has_tasks()
        return repost_rows(self._outputs.candidates, budget, max_votes)

    @property
    def summary(self) -> dict[str, Any]:
        """As summary.json."""
        return self._outputs.summary

    def __repr__(self) -> str:
        if self.questions:
            return f"<labelvet.Result of {len(self.questions)} questions; see .questions, .workers and .summary>"
        method, read_summary = self._outputs.about
        counts = f"{count_of(read_summary['tasks'], 'task')}, {count_of(read_summary['workers'], 'worker')}"
        return f"<labelvet.Result of {method}: {counts}; see .labels, .workers, .review and .summary>"

    def _repr_html_(self) -> str:
        return notebook_view_of_several(self.summary) if self.questions else notebook_view(self.summary)
