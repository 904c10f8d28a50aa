"""Binary relevance, for answers that are lists of tags."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from labelvet.estimators.base import COLUMNS, Estimator
from labelvet.estimators.majority import MajorityVote
from labelvet_base.errors import InputError

_LISTS = (list, tuple, set, frozenset, np.ndarray)


@dataclass
class BinaryRelevance:
    """Each tag is a yes-or-no question of its own. A fit sets `labels_`, by task, and `aggregators_`, by tag.

    Parameters
    ----------
    base_aggregator
        An estimator for classes. A copy of it is fitted for each tag, to the labels 1 (ticked) and 0.

    Examples
    --------
    >>> data = pd.DataFrame({"task": 1, "worker": list("abc"), "label": [["car", "dog"], ["dog"], []]})
    >>> labelvet.BinaryRelevance().fit_predict(data).to_dict()
    {1: ['dog']}
    """

    base_aggregator: Estimator = field(default_factory=MajorityVote)

    def fit(self, data: pd.DataFrame) -> Self:
        """`data` has the columns task, worker and label, and each label is a list of tags."""
        if not isinstance(self.base_aggregator, Estimator):
            raise InputError(f"base_aggregator must be an estimator such as DawidSkene(), not {self.base_aggregator!r}")
        if not isinstance(data, pd.DataFrame) or not set(COLUMNS) <= set(data.columns):
            raise InputError("data must be a frame with the columns task, worker, label")
        answers = data[COLUMNS].reset_index(drop=True)
        for label in answers["label"]:
            if not isinstance(label, _LISTS):
                raise InputError(f"each label must be a list of tags, or [] if none applies. One is {label!r}.")

        ticks = answers["label"].explode().dropna()
        self.aggregators_: dict[Any, Estimator] = {}
        tags: dict[Any, list[Any]] = {task: [] for task in answers.groupby("task", observed=True).size().index}
        for tag, rows in ticks.groupby(ticks).groups.items():
            votes = answers.assign(label=np.bincount(rows, minlength=len(answers)).clip(0, 1))
            fitted = self.aggregators_[tag] = replace(self.base_aggregator).fit(votes)
            for task in fitted.labels_.index[fitted.labels_ == 1]:
                tags[task].append(tag)
        self.labels_ = pd.Series(tags, dtype=object).rename_axis("task")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and return `labels_`."""
        return self.fit(data).labels_
