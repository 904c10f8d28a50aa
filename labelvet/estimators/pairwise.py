"""Estimators that score items from pairwise choices."""

from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from annotated_types import Ge

from crowd.comparisons.bradley_terry import fit_noisy_bradley_terry, strengths_of
from crowd.comparisons.pairs import shard_of
from crowd.core.codes import recode
from crowd.core.payloads import LEFT_WINS, RIGHT_WINS
from crowd.core.shards import LocalShards
from labelvet.estimators.base import Tolerance, sorting
from labelvet_base.arrays import Floats, Ints
from labelvet_base.errors import InputError
from labelvet_base.settings import Count, PositiveCount, check_fields
from pipelines.labels.load.frames.columns import factorize


@dataclass
class PairwiseEstimator:
    """Subclasses are dataclasses, whose fields are the method's settings."""

    _columns: ClassVar[list[str]]

    def fit(self, data: pd.DataFrame) -> Self:
        """`data` has the columns worker, left, right and label. Each label is the item that won: left or right."""
        check_fields(self, *(each.name for each in fields(self)))
        _check_frame(data, self._columns)
        (left, right), items = _coded([data["left"], data["right"]], "label")
        (label,), labels = _coded([data["label"]], "label")
        winner = recode(label, items.get_indexer(labels))
        if (stray := (winner != left) & (winner != right)).any():
            row = data[stray].iloc[0]
            raise InputError(
                f"the label {row['label']!r} is neither left ({row['left']!r}) nor right ({row['right']!r})"
            )
        self.converged_, self.n_iter_ = True, 0
        self.scores_ = pd.Series(self._fit(data, left, right, winner, len(items)), items, float, "score")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """`fit`, and return `scores_`."""
        return self.fit(data).scores_

    def _fit(self, data: pd.DataFrame, left: Ints, right: Ints, winner: Ints, n_items: int) -> Floats:
        """Return the scores, and set the other attributes."""
        raise NotImplementedError


@dataclass
class BradleyTerry(PairwiseEstimator):
    """Bradley-Terry by maximum likelihood. It needs no column worker.

    `scores_` are strengths by item, which add up to 1. `loss_history_` is how far each iteration moved them.

    Parameters
    ----------
    n_iter
        The most iterations.
    tol
        Stop when an iteration moves the strengths by less than this, in all.

    Examples
    --------
    >>> data = pd.DataFrame({"worker": list("uvw"), "left": list("aab"), "right": list("bba"), "label": list("aba")})
    >>> labelvet.BradleyTerry().fit_predict(data).round(2).to_dict()
    {'a': 0.67, 'b': 0.33}
    """

    _columns: ClassVar[list[str]] = ["left", "right", "label"]

    n_iter: PositiveCount = 100
    tol: Tolerance = 1e-5

    def _fit(self, data: pd.DataFrame, left: Ints, right: Ints, winner: Ints, n_items: int) -> Floats:
        self.loss_history_: list[float] = []
        if not len(data):
            return np.zeros(0)
        strength, self.loss_history_ = strengths_of(winner, left + right - winner, n_items, self.n_iter, self.tol)
        self.converged_, self.n_iter_ = self.loss_history_[-1] < self.tol, len(self.loss_history_)
        return strength


@dataclass
class NoisyBradleyTerry(PairwiseEstimator):
    """Bradley-Terry with workers who sometimes ignore the items.

    `scores_` are by item, from 0 to 1. By worker, `skills_` is the chance of attending to the items, and `biases_` that
    of picking the left one otherwise.

    Parameters
    ----------
    n_iter
        The most iterations of L-BFGS.
    tol
        Stop when the log likelihood changes by less than this share.
    regularization_ratio
        How strongly scores are drawn to ½.
    random_state
        Has no effect, since the fit starts from equal scores.

    Examples
    --------
    >>> data = pd.DataFrame({"worker": list("uvw"), "left": list("aab"), "right": list("bba"), "label": list("aba")})
    >>> labelvet.NoisyBradleyTerry().fit_predict(data).idxmax()
    'a'
    """

    _columns: ClassVar[list[str]] = ["worker", "left", "right", "label"]

    n_iter: PositiveCount = 100
    tol: Tolerance = 1e-5
    regularization_ratio: Annotated[float, Ge(0)] = 1e-5
    random_state: Count = 0

    def _fit(self, data: pd.DataFrame, left: Ints, right: Ints, winner: Ints, n_items: int) -> Floats:
        (worker,), workers = _coded([data["worker"]], "worker")
        self.skills_, self.biases_ = (pd.Series(np.nan, workers, float, name) for name in ("skill", "bias"))
        if not len(data):
            return np.zeros(0)
        outcome = np.where(winner == left, LEFT_WINS, RIGHT_WINS)
        shards = LocalShards([shard_of(worker, left, right, outcome, len(workers), n_items)])
        fit = fit_noisy_bradley_terry(
            shards, n_iter=self.n_iter, tol=self.tol, regularization_ratio=self.regularization_ratio
        )
        assert fit.scores is not None
        self.converged_, self.n_iter_ = fit.converged, fit.n_iter
        self.skills_[:], self.biases_[:] = fit.parameters["skill"], fit.parameters["bias"]
        return fit.scores.score


def _check_frame(data: pd.DataFrame, columns: list[str]) -> None:
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a frame with the columns {', '.join(columns)}, not {type(data).__name__}")
    for name in columns:
        if name not in data.columns:
            raise InputError(f"data has no column {name!r}. Its columns are: {', '.join(map(str, data.columns))}.")
        if data[name].isna().any():
            raise InputError(f"data has blanks in the column {name!r}")


def _coded(columns: list[pd.Series], name: str) -> tuple[list[Ints], pd.Index]:
    """Each column's codes, in the sorted order of all their values, so that the order of rows does not matter."""
    codes, uniques = zip(*map(factorize, columns), strict=True)
    values = pd.unique(pd.concat(map(pd.Series, uniques)).to_numpy())
    index = pd.Index(values, name=name, tupleize_cols=False)
    index = index[sorting(index)]
    return [recode(code, index.get_indexer(own)) for code, own in zip(codes, uniques, strict=True)], index
