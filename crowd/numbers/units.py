"""The standard units that the model works in. They are logarithmic where errors grow in proportion to the value."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards
from crowd.numbers.baselines import middle_answers, task_medians
from labelvet_base.arrays import Floats

FAR = 1e50  # standard units: no answer is taken to be further out, so that products of squares stay finite
MIN_TASKS_FOR_LOGARITHM = 5


@dataclass(frozen=True)
class Units:
    centre: float
    unit: float
    knee: float | None  # if set, answers first pass through asinh(answer / knee): a logarithm that allows 0
    rounding: float  # 1 if all answers are whole numbers, else 0
    lowest: float
    highest: float

    def standard(self, answer: Any) -> Floats:
        if self.knee:
            answer = np.arcsinh(_ratio(answer, self.knee))
        return _ratio(answer - self.centre, self.unit)

    def original(self, value: Any) -> Floats:
        answer = self.centre + self.unit * value
        return self.knee * np.sinh(np.clip(answer, -np.log(2 * FAR), np.log(2 * FAR))) if self.knee else answer

    def step(self, value: Any) -> Any:
        """The size of one standard unit at this value."""
        return self.unit * np.hypot(self.knee, self.original(value)) if self.knee else self.unit


class _Summary(NamedTuple):
    level: Floats  # by task: the lower median
    spread: Floats  # by task: the median distance from the median
    lowest: Floats
    highest: Floats
    whole: Floats


def find_units(shards: AnswerShards, may_be_logarithmic: bool) -> Units:
    """Medians and quantiles throughout, so that a wild answer moves nothing."""
    level, spread, lowest, highest, whole = map(np.concatenate, zip(*shards.map(_summary), strict=True))
    units = Units(0.0, 1.0, None, float(whole.all()), lowest.min(), highest.max())
    if may_be_logarithmic and _errors_are_proportional(level, spread):
        units = replace(units, knee=float(np.quantile(level[level > 0], 0.01)))
        spread = spread / np.hypot(level, units.knee or 0)
        level = units.standard(level)
    centre = float(np.median(level))
    unit = np.hypot(np.quantile(np.abs(level - centre), 0.9), np.quantile(spread, 0.9)) / 1.645
    if not unit:  # nearly all answers are the same
        unit = 1.0 if units.knee else units.highest - units.lowest
    return replace(units, centre=centre, unit=float(unit))


def _summary(shard: AnswerShard) -> _Summary:
    answer = shard.answer.to_numpy()
    distance = np.abs(answer - np.repeat(task_medians(shard), shard.votes))
    spread = task_medians(replace(shard, answer=pa.array(distance)))
    overall = np.array([[answer.min()], [answer.max()], [np.all(answer == np.round(answer))]])
    return _Summary(middle_answers(shard)[0], spread, *overall)


def _errors_are_proportional(level: Floats, spread: Floats) -> bool:
    """Tukey's spread-against-level slope is 0 for additive errors and 1 for proportional ones."""
    usable = (level > 0) & (spread > 0)
    if level.min() < 0 or len(np.unique(np.log(level[usable]))) < MIN_TASKS_FOR_LOGARITHM:
        return False
    x, y = (logs - logs.mean() for logs in (np.log(level[usable]), np.log(spread[usable])))
    slope = np.sum(x * y) / np.sum(x * x)
    standard_error = np.sqrt(np.sum((y - slope * x) ** 2) / (len(x) - 2) / np.sum(x * x))
    return bool(slope - 2 * standard_error > 0.5)


def _ratio(value: Any, unit: float) -> Floats:
    return np.clip(value, -FAR * unit, FAR * unit) / unit
