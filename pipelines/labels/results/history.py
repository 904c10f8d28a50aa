"""A project over time: batches.csv, and the workers' trend. It is the same for every kind of answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from crowd.classes.decide import decide
from crowd.classes.probabilities import Probabilities
from crowd.classes.quality.agreement import agreement as class_agreement
from crowd.classes.quality.assessment import Assessment
from crowd.core.parts import Part
from crowd.core.shard import Shard
from crowd.core.shards import PerShard, Shards
from crowd.quality.batches import Batch, BatchCounts, Differences, find_differences, measure_batches
from crowd.quality.history import Falls, class_scores, find_falls, levelled_by_batch, record_by_batch
from labelvet_base.arrays import Floats, Ints
from pipelines.common.wording import count_of, percent, shorten
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text

FALLING = "falling"
SHARES_LISTED = 20  # classes or tags, the commonest first
TIMED_SHARE = 0.9  # of the answers must have a time, or else the batches give the order


@dataclass
class History:
    crowd: Crowd
    workload: Callable[[], Ints]  # by worker
    scores: Callable[[], PerShard[Floats]]  # by answer
    confidence: Callable[[], PerShard[Floats]]  # by task
    agreement_of: Callable[[Shards[Any]], tuple[float | None, float | None]]
    estimate: Callable[[], float | None]  # over all batches; None where it is in the answers' unit
    as_one_batch: Callable[[], Batch] | None = None  # the whole crowd, from figures that are known already

    @cached_property
    def batches(self) -> pd.DataFrame:
        """By batch, the earliest first."""
        counts = [batch.counts for batch in self._measured]
        with np.errstate(divide="ignore", invalid="ignore"):
            confidence = np.array([one.open_confidence for one in counts]) / [
                one.tasks - one.expert_tasks for one in counts
            ]
            usual = np.float64(sum(one.open_confidence for one in counts)) / sum(
                one.tasks - one.expert_tasks for one in counts
            )
            estimate = np.clip(confidence - usual + (np.nan if self.estimate() is None else self.estimate()), 0, 1)
        columns = {
            "tasks": [one.tasks for one in counts],
            "labels": [one.labels for one in counts],
            "workers": [np.count_nonzero(one.by_worker) for one in counts],
            "alpha": [batch.alpha for batch in self._measured],
            "expert_labels": [one.expert_tasks for one in counts],
            "flag": [self._flag(place) for place in range(len(counts))],
            "estimated_accuracy": estimate,
            "mean_confidence": confidence,
        }
        names = pd.Index([self.crowd.batches[code] for code in self._order], name="batch")
        return pd.DataFrame(columns | self._shares, index=names)

    @cached_property
    def falls(self) -> Falls | None:
        """None where nothing says in which order the answers were given."""
        crowd = self.crowd
        timed = self._times[0].sum() >= TIMED_SHARE * crowd.shards.size.labels
        if not timed and len(crowd.batches) < 2:
            return None
        order = crowd.shards.keep(_when, crowd.parts, crowd.repeats, None if timed else np.argsort(self._order))
        floor = 1 / max(len(crowd.classes), 2) if crowd.kind == "class" else 0.0
        falls = find_falls(crowd.shards, self._scores, order, self.workload(), floor)
        if len(crowd.batches) < 2 or not falls.fell.any():
            return falls
        # A batch that is harder for everyone is no worker's fault.
        levelled = levelled_by_batch(crowd.shards, self._scores, self._batch, len(crowd.batches))
        return falls._replace(fell=falls.fell & find_falls(crowd.shards, levelled, order, self.workload(), floor).fell)

    def with_trend(self, workers: pd.DataFrame) -> pd.DataFrame:
        """The table of workers with the column trend, and a fall in words at the end of the reason."""
        if self.falls is None:
            return workers
        reasons = workers["reason"].array.copy()
        fell = np.flatnonzero(self.falls.fell)
        reasons[fell] = [f"{reasons[code]}; {self._fall_in_words(code)}" for code in fell.tolist()]
        trend = np.where(self.falls.fell, FALLING, "")
        return workers.drop(columns="reason").assign(trend=trend, reason=reasons)

    def warnings(self, out_format: str) -> list[str]:
        found = []
        if len(self.crowd.batches) > 1:
            found += [
                f"the batch {name!r} differs from the rest: {why}" for name, why in self.batches["flag"].items() if why
            ]
        if self.falls is not None and len(fell := np.flatnonzero(self.falls.fell)):
            named = "; ".join(f"{str(self.crowd.workers[code])!r} {self._fall_in_words(code)}" for code in fell[:3])
            workers = count_of(len(fell), "worker")
            found.append(f"the work of {workers} fell off partway (see trend in workers.{out_format}): {named}")
        return found

    def record(self, workers: Ints) -> Floats:
        """(these workers, batches in order): their mean score, or NaN with under five scored answers."""
        slot = np.full(len(self.crowd.workers), -1)
        slot[workers] = np.arange(len(workers))
        count, total = self.crowd.shards.sum(record_by_batch, self._scores, self._batch, slot, len(self._order))
        return np.asarray(total / np.where(count >= 5, count, np.nan))[:, self._order]

    def _fall_in_words(self, code: int) -> str:
        assert self.falls is not None
        before, since = self.falls.before[code], self.falls.since[code]
        if self.crowd.kind == "class":
            drop = f"from {percent(before)} to {percent(since)} right on clear tasks"
        else:
            drop = f"from {before:.2f} to {since:z.2f} in agreement beyond chance"
        return f"fell {drop} in their last {count_of(int(self.falls.answers[code]), 'label')}"

    @cached_property
    def _scores(self) -> PerShard[Floats]:
        return self.scores()

    @cached_property
    def _batch(self) -> PerShard[Ints]:
        return self.crowd.shards.keep(_batch_of_rows, self.crowd.parts, self.crowd.repeats)

    @cached_property
    def _times(self) -> Floats:
        """(2, batches): the answers with a time, and the sum of those times."""
        return self.crowd.shards.sum(_time_sums, self.crowd.parts, self.crowd.repeats, len(self.crowd.batches))

    @cached_property
    def _order(self) -> Ints:
        """The batches' codes by their mean time; or else as they were appended under names; or else by name."""
        count, total = self._times
        if count.all():
            return np.argsort(total / count, kind="stable")
        place = {name: place for place, name in reversed(list(enumerate(self.crowd.batch_order)))}
        return np.argsort([place.get(name, -1) for name in self.crowd.batches], kind="stable")

    @cached_property
    def _measured(self) -> list[Batch]:
        n_batches = len(self.crowd.batches)
        if n_batches == 1 and self.as_one_batch:
            return [self.as_one_batch()]
        scores = self._scores if n_batches > 1 else self.crowd.shards.keep(_no_scores)  # they only compare batches
        batches = measure_batches(
            self.crowd.shards, self._batch, n_batches, scores, self.confidence(), self.agreement_of
        )
        return [batches[code] for code in self._order]

    @cached_property
    def _shares(self) -> dict[str, Floats]:
        """The classes' shares of the votes, or the numbers' mean."""
        uses = np.array([batch.counts.uses for batch in self._measured])
        with np.errstate(divide="ignore", invalid="ignore"):
            if self._is_numeric:
                return {"mean": uses[:, 0] / [batch.counts.labels for batch in self._measured]}
            shares = uses / uses.sum(axis=1, keepdims=True)
        listed = np.sort(
            np.argsort(-uses.sum(axis=0), kind="stable")[: 0 if self.crowd.kind == "pairs" else SHARES_LISTED]
        )
        return {f"share_{self._names[code]}": shares[:, code] for code in listed}

    @cached_property
    def _differences(self) -> Differences:
        return find_differences(self._measured, self._is_numeric)

    def _flag(self, place: int) -> str:
        if len(self._measured) < 2:
            return ""
        agreement, moved, contradicted = (column[place] for column in self._differences)
        flags = [f"{'lower' if agreement < 0 else 'higher'} agreement"] if agreement else []
        if moved >= 0 and self.crowd.kind != "pairs":
            uses = self._measured[place].counts.uses
            share = (
                "" if self._is_numeric else f"{percent(uses[moved] / uses.sum())} {shorten(self._names[moved], 40)!r}"
            )
            flags.append("another mean" if self._is_numeric else f"other shares ({share})")
        return "; ".join([*flags, *(["the expert often disagrees"] if contradicted else [])])

    @cached_property
    def _names(self) -> list[str]:
        return list(as_text(self.crowd.classes).to_pylist())

    @property
    def _is_numeric(self) -> bool:
        return self.crowd.kind in ("number", "rating")


def class_history(crowd: Crowd, assessment: Assessment) -> History:
    def agreement_of(shards: Shards) -> tuple[float | None, float | None]:
        found = assessment.agreement if shards is crowd.shards else class_agreement(shards)
        return found.alpha, 1 - (found.raw or 0)

    def as_one_batch() -> Batch:
        """What only serves to compare batches is left at zero."""
        size, found = crowd.shards.size, assessment.agreement
        counts = BatchCounts(
            tasks=size.tasks,
            labels=size.labels,
            by_worker=assessment.workers.labels,
            pairable=0,
            expert_tasks=size.gold,
            expert_answers=0,
            expert_score=0.0,
            open_confidence=assessment.label_counts.confidence,
            uses=found.class_counts.astype(float),
        )
        return Batch(counts, np.nan if found.alpha is None else found.alpha, 0.0)

    return History(
        crowd,
        lambda: assessment.workers.labels,
        # Corrections are the very tasks that most workers got wrong.
        lambda: assessment.training_shards.keep(class_scores, assessment.workers.skill),
        lambda: crowd.shards.keep(_class_confidence, assessment.fit.probabilities),
        agreement_of,
        lambda: assessment.accuracy.value,
        as_one_batch,
    )


def _class_confidence(shard: Shard, probabilities: Probabilities) -> Floats:
    return decide(shard, probabilities).confidence


def _no_scores(shard: Any) -> Floats:
    return np.broadcast_to(np.nan, shard.n_labels)


def _batch_of_rows(_: Any, part: Part, repeats: str) -> Ints:
    return part.batch(repeats)


def _time_sums(_: Any, part: Part, repeats: str, n_batches: int) -> Floats:
    if (time := part.time(repeats)) is None:
        return np.zeros((2, n_batches))
    timed = np.isfinite(time)
    return np.array([np.bincount(part.batch(repeats)[timed], weights, n_batches) for weights in (None, time[timed])])


def _when(shard: Any, part: Part, repeats: str, batch_rank: Ints | None) -> Floats:
    if batch_rank is not None:
        return batch_rank[part.batch(repeats)].astype(float)
    time = part.time(repeats)
    return np.full(shard.n_labels, np.nan) if time is None else time
