"""Plain facts about each worker that anyone can check against the labels. Reasons quote them."""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Kind
from crowd.core.payloads import PAIR, list_starts
from crowd.core.shard import Shard
from crowd.core.shards import Shards
from crowd.quality.final import experts_answers
from labelvet_base.arrays import Floats, Mask

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with its bits well spread


class ExpertRecord(NamedTuple):
    """By worker, over the tasks with an expert's answer."""

    tasks: Floats
    loss: Floats  # the wrong classes counted, or the distances summed


def expert_record(shard: Shard | AnswerShard, kind: Kind | None) -> ExpertRecord:
    """`kind` is None for classes. There, an answer is right if any expert gave it."""
    tasks = np.unique(shard.gold_task)
    starts, rows = shard.rows_of(tasks)
    place = np.repeat(np.arange(len(tasks)), np.diff(starts))
    loss: Any = np.zeros(len(rows))
    if isinstance(shard, Shard):
        given = tasks[place].astype(np.int64) * shard.n_classes + shard.label[rows]
        loss = ~np.isin(given, shard.gold_task.astype(np.int64) * shard.n_classes + shard.gold_label)
    elif kind is not None and len(rows):
        loss = kind.distance(shard.answer, experts_answers(shard, kind)[1], rows, place)
    share = shard.repeat_shares()[rows] if len(rows) else loss  # a task counts once, however often it was answered
    sums = (np.bincount(shard.worker[rows], weights, shard.n_workers) for weights in (share, share * loss))
    return ExpertRecord(*(values.astype(float) for values in sums))


def never_varies(shards: Shards[Any]) -> Mask:
    """By worker: all their answers are the same, although the crowd's are not."""
    seen = shards.sum(_fingerprint_range)
    return (seen.lowest == seen.highest) & (seen.lowest.min() != seen.highest.max())


@dataclass
class _Range:
    """By worker. The sum of two ranges covers both."""

    lowest: np.ndarray
    highest: np.ndarray

    def __add__(self, other: "_Range") -> "_Range":
        return _Range(np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest))


def _fingerprint_range(shard: Shard | AnswerShard) -> _Range:
    prints = shard.label.astype(np.uint64) if isinstance(shard, Shard) else _fingerprints(shard.answer)
    lowest = np.full(shard.n_workers, np.iinfo(np.uint64).max, np.uint64)
    highest = np.zeros(shard.n_workers, np.uint64)
    np.minimum.at(lowest, shard.worker, prints)
    np.maximum.at(highest, shard.worker, prints)
    return _Range(lowest, highest)


def _fingerprints(values: pa.Array) -> np.ndarray:
    """A hash of each answer, the same in every shard. Of a pair, only the chosen side counts."""
    if values.type == PAIR:
        return _fingerprints(values.field("outcome"))
    if pa.types.is_list(values.type):
        running = np.cumsum(np.append(np.uint64(0), _fingerprints(values.flatten())))
        return np.diff(running[list_starts(values)])
    if pa.types.is_struct(values.type):
        prints = np.zeros(len(values), np.uint64)
        for field in values.flatten():
            prints = _mixed(prints + _fingerprints(field))
        return prints
    if pa.types.is_large_string(values.type):
        return np.array([zlib.crc32(text.encode()) for text in values.to_pylist()], np.uint64)
    return _mixed(values.to_numpy().astype(np.float64).view(np.uint64))


def _mixed(bits: np.ndarray) -> np.ndarray:
    for _ in range(2):
        bits = ((bits ^ (bits >> np.uint64(32))) + np.uint64(1)) * _MIXER
    return bits
