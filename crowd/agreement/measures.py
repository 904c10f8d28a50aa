"""All measures of agreement for one question, whatever its kind of answer. Each is computed when it is asked for."""

from abc import ABC, abstractmethod
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from crowd.agreement.categories import Categories, pairable_votes
from crowd.agreement.intervals import Coefficient, coefficient
from crowd.agreement.worker_pairs import (
    Distances,
    WorkerPairs,
    nominal_distances,
    sampled_distances,
    squared_distances,
    tasks_by_worker,
    worker_pairs,
)
from crowd.classes.quality import agreement as of_classes
from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards, Kind
from crowd.core.shard import LABEL_CODE, Shard
from crowd.core.shards import Shards
from crowd.core.task_index import TaskIndex
from crowd.quality import agreement as of_answers
from labelvet_base.arrays import Floats, Ints

if TYPE_CHECKING:
    from crowd.agreement.by_class import OneClass

MAX_SCALE_POINTS = 101  # ratings with more values count as plain numbers
MAX_WORKERS_PAIRED = 1000
MAX_WORKERS_PAIRED_BY_SAMPLE = 100
_LEVELS = {"number": "interval", "rating": "interval", "pairs": "opposite winners"}


class Measures(ABC):
    shards: Shards[Any]
    kind: Kind | None = None  # None for classes
    level: str  # of alpha: nominal, interval, or the name of the kind's distance
    raw: float | None  # the chance that two answers to a task are the same; None if no task has two
    categories: Categories | None = None  # where the answers come from a fixed list
    scores: Floats | None = None  # by category, if they have an order
    max_workers_paired = MAX_WORKERS_PAIRED

    @cached_property
    @abstractmethod
    def alpha(self) -> Coefficient: ...

    @cached_property
    @abstractmethod
    def ordinal_alpha(self) -> Coefficient: ...

    @property
    @abstractmethod
    def chance(self) -> float | None:
        """Alpha's mean distance between any two answers."""

    @abstractmethod
    def _distances(self) -> Distances: ...

    @cached_property
    def fleiss_kappa(self) -> Coefficient:
        return self.categories.fleiss_kappa() if self.categories else Coefficient()

    @cached_property
    def gwet_ac(self) -> Coefficient:
        return self.categories.gwet_ac(self.scores) if self.categories else Coefficient()

    def by_class(self) -> "list[OneClass]":
        from crowd.agreement.by_class import by_class, class_counts, tag_counts  # SciPy is slow to import

        if self.categories:
            return by_class(self.categories.shards, self.categories.shards.keep(class_counts))
        if self.kind is not None and self.kind.name == "tags" and self.raw is not None:
            return by_class(self.shards, self.shards.keep(tag_counts))
        return []

    @property
    def pairable(self) -> tuple[int, int]:
        """The tasks with two answers or more, and their answers."""
        return self._compared[:2]

    @property
    def tasks_by_worker(self) -> Ints:
        return self._compared[2]

    @cached_property
    def _compared(self) -> tuple[int, int, Ints]:
        return self.shards.sum(_compared, self.shards.size.workers)

    def pairs(self, min_shared: int, max_workers: int) -> WorkerPairs:
        """Among the workers with the most tasks."""
        busiest = np.argsort(-self.tasks_by_worker, kind="stable")[:max_workers]
        workers = np.sort(busiest[self.tasks_by_worker[busiest] >= min_shared])
        return worker_pairs(workers, self._distances())


class ClassMeasures(Measures):
    level = "nominal"

    def __init__(self, shards: Shards, order: Ints | None = None, found: of_classes.Agreement | None = None) -> None:
        """`order` has the class codes from lowest to highest. `found` spares computing alpha again."""
        found = found or of_classes.agreement(shards, order)
        self.shards = shards
        self.raw = found.raw
        self._order = order
        self._found = found
        if found.raw is not None:
            self.categories = Categories(shards)
        if order is not None:
            self.scores = np.zeros(len(found.class_counts))
            self.scores[order] = np.arange(len(order))

    @cached_property
    def alpha(self) -> Coefficient:
        if self.categories is None or self._found.alpha is None:
            return Coefficient()
        return self.categories.nominal_alpha(self._found.alpha)

    @cached_property
    def ordinal_alpha(self) -> Coefficient:
        if self.categories is None or self._found.ordinal_alpha is None or self._order is None:
            return Coefficient()
        return self.categories.ordinal_alpha(self._found.ordinal_alpha, self._order)

    @property
    def chance(self) -> float | None:
        return self._found.chance

    def _distances(self) -> Distances:
        if self.scores is None:
            return partial(nominal_distances, self.shards)
        return partial(squared_distances, self.shards, partial(_class_scores, self.scores))


class AnswerMeasures(Measures):
    kind: Kind

    def __init__(self, shards: AnswerShards, kind: Kind, found: of_answers.Agreement | None = None) -> None:
        """`found` spares computing alpha again."""
        self.shards = shards.derive(kind.tidy) if kind.tidy else shards
        found = found or of_answers.agreement(self.shards, kind)
        self.kind = kind
        self.level = _LEVELS.get(kind.name, f"1 − {kind.measure}")
        self.raw = found.identical
        self._found = found
        if not kind.is_numeric:
            self.max_workers_paired = MAX_WORKERS_PAIRED_BY_SAMPLE
        if kind.name == "rating" and self.raw is not None:
            points = reduce(np.union1d, shards.stream(_first_points))
            if len(points) <= MAX_SCALE_POINTS:
                self.scores = points
                self.categories = Categories(shards.derive(_as_classes, points))  # type: ignore[arg-type]

    @cached_property
    def alpha(self) -> Coefficient:
        if self._found.alpha is None or self._found.terms is None:
            return Coefficient()
        return coefficient(self.shards, self._found.terms, self._found.alpha, is_squared=self.kind.is_numeric)

    @cached_property
    def ordinal_alpha(self) -> Coefficient:
        if self.categories is None or self.scores is None:
            return Coefficient()
        order = np.arange(len(self.scores))
        value = of_classes.agreement(self.categories.shards, order).ordinal_alpha
        return Coefficient() if value is None else self.categories.ordinal_alpha(value, order)

    @property
    def chance(self) -> float | None:
        return self._found.chance

    def _distances(self) -> Distances:
        if self.kind.is_numeric:
            return partial(squared_distances, self.shards, _numbers)
        return partial(sampled_distances, self.shards, self.kind.distance)


def _compared(shard: TaskIndex, n_workers: int) -> tuple[int, int, Ints]:
    votes = pairable_votes(shard.votes)
    return int(np.count_nonzero(votes)), int(votes.sum()), tasks_by_worker(shard, n_workers)


def _class_scores(scores: Floats, shard: Shard) -> Floats:
    return scores[shard.label]


def _numbers(shard: AnswerShard) -> Floats:
    return shard.answer.to_numpy()


def _first_points(shard: AnswerShard) -> Floats:
    return np.sort(shard.answer.unique().to_numpy())[: MAX_SCALE_POINTS + 1]


def _as_classes(shard: AnswerShard, points: Floats) -> Shard:
    label = np.searchsorted(points, _numbers(shard)).astype(LABEL_CODE)
    return Shard(shard.starts, shard.worker, label, shard.n_workers, len(points), index=shard.index)
