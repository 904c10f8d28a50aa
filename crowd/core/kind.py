"""What a kind of answer declares, and what its methods return. Classes have their own, in `crowd/classes/fit.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from crowd.core.answer_shard import AnswerShard
from crowd.core.shards import PerShard, Shards
from labelvet_base.arrays import Floats, Ints, Mask

AnswerShards: TypeAlias = Shards[AnswerShard]

GOOD, RANDOM, MALICIOUS = range(3)


class Consensus(NamedTuple):
    """One shard's result, by task. An expert's answer is put over it afterwards."""

    answer: pa.Array
    # From 0 to 1: the expected similarity to the truth, which is 1 − distance. For numbers, the share of the truth's
    # variance that the answers remove.
    confidence: Floats
    low: Floats | None = None  # for numbers: a 95% interval
    high: Floats | None = None


class Scores(NamedTuple):
    """The result of pairwise choices, by item."""

    score: Floats
    low: Floats  # a 95% interval
    high: Floats
    confidence: Floats
    group: Ints  # items of different groups were never compared, even through others


@dataclass(frozen=True)
class AnswerFit:
    """A fitted method. Baselines fill in only `consensus`, and for pairs `scores`."""

    consensus: PerShard[Consensus]
    scores: Scores | None = None
    weight: Floats | None = None  # by worker, 0 or more: how far their answers as given can vouch for another's
    inverted: Mask | None = None  # by worker: clearly wrong in a consistent way, as with a reversed scale
    traits: dict[str, Floats] = field(default_factory=dict)  # by worker; each is a column of workers.csv
    converged: bool = True
    n_iter: int = 0
    parameters: dict[str, Any] = field(default_factory=dict)  # the model's own
    details: dict[str, Any] = field(default_factory=dict)  # small and plain, for summary.json
    decisions: list[str] = field(default_factory=list)  # what the method decided, in sentences
    # The fit of the same answers with other expert labels. It skips the steps that use none.
    refit: "Callable[[AnswerShards], AnswerFit] | None" = None


class Comparison(NamedTuple):
    """By row of a shard. A worker's skill is 1 − Σ loss / Σ chance: 1 for perfect, 0 for ignoring the task."""

    loss: Floats  # against the expert, or else the other workers; NaN where there are none
    chance: Floats  # the same for the worker's answer to another task


class Design(NamedTuple):
    """Who answers what in a simulated crowd. A large one is made a piece at a time."""

    starts: Ints
    worker: Ints
    role: Ints  # by worker: GOOD, RANDOM or MALICIOUS
    n_classes: int  # tags, labels, items or points of the scale
    seed: int  # of what all pieces share: the workers' habits and the items' scores


class Simulated(NamedTuple):
    answer: pa.Array  # by row
    truth: pa.Array  # by task
    text: pa.Array | None = None  # by task, for spans
    scores: Floats | None = None  # by item, for pairs


# distance(a, b, i, j)[k] is that of a[i[k]] and b[j[k]]. It is symmetric and 0 for equal answers. It is at most 1,
# except for numbers, where it is the squared difference.
Distance: TypeAlias = Callable[[pa.Array, pa.Array, Ints, Ints], Floats]


@dataclass(frozen=True)
class Kind:
    name: str
    payload: pa.DataType
    # `fit(shards, *, settings...) -> AnswerFit`. "auto" is the default, and "majority" or "mean" the plain baseline.
    methods: Mapping[str, Callable[..., AnswerFit]]
    distance: Distance
    measure: str  # what 1 − distance is called, such as "F1"; for numbers, "RMSE"
    simulate: Callable[[Design, Any], Simulated]  # the second argument is the piece's random generator
    # Where distances alone would wrong a worker, such as a strict rater. It is given the fit of "auto".
    compare: Callable[[AnswerShards, AnswerFit], PerShard[Comparison]] | None = None
    # Takes out what the distance should ignore but cannot see, such as a space at the end of a span.
    tidy: Callable[[AnswerShard], AnswerShard] | None = None

    @property
    def is_numeric(self) -> bool:
        return bool(pa.types.is_floating(self.payload))
