"""A fit to any kind of answer but a class, and all that can be said about it. Each part is computed when asked for.

Whatever the method, `auto` is fitted too: it weighs the expert's answers, and it assesses the workers.
It is fitted several times, with other experts' answers hidden. A fit's parameter `refit` does that with the same
result as a new fit, but without repeating the work in which experts have no part.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from crowd.classes.experts.corrections import KNOWN_SAMPLE
from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerFit, AnswerShards, Consensus, Kind
from crowd.core.registry import DEFAULT_METHOD, fit_answers
from crowd.core.shards import PerShard
from crowd.quality.accuracy import FEWEST_EXPERT_ANSWERS, Estimate, from_belief, from_experts
from crowd.quality.agreement import Agreement, agreement
from crowd.quality.experts import as_sample, find_corrections, hide_experts, try_held_out
from crowd.quality.final import Counts, count_answers, final_answers
from crowd.quality.review import Queue, review_queue
from crowd.quality.verdicts import Skills
from crowd.quality.workers import assess_workers
from labelvet_base.arrays import Ints, Mask


@dataclass
class AnswerAssessment:
    shards: AnswerShards
    kind: Kind
    method: str
    seed: int
    settings: Mapping[str, Any]
    expert_lists: Ints  # by expert task: the number of the list that it came in
    from_review: Mask  # likewise: its answer came back in a review queue, so the task is no random draw
    gold_is: str | None = None
    _refit: Callable[[AnswerShards], AnswerFit] | None = field(default=None, init=False)

    @cached_property
    def corrections(self) -> Mask:
        """By expert task: its answer stands in the output, but the fit does not learn from it."""
        given = self.expert_lists != KNOWN_SAMPLE
        # An expert never gives the very number that the crowd averages to, so there the data cannot tell.
        if self.gold_is is not None or self.kind.is_numeric or not given.any():
            return given & (self.gold_is == "corrections")
        return find_corrections(self.tidied(self.shards), self.kind, self._fit_auto, self.expert_lists, self.agreement)

    @cached_property
    def training_shards(self) -> AnswerShards:
        return (
            self.shards.derive(as_sample) if self.gold_is == "sample" else hide_experts(self.shards, self.corrections)
        )

    @cached_property
    def fit(self) -> AnswerFit:
        return self._fit(self.training_shards)

    @cached_property
    def auto(self) -> AnswerFit:
        return self.fit if self.method == DEFAULT_METHOD else self._fit_auto(self.training_shards)

    @cached_property
    def final(self) -> PerShard[Consensus]:
        return self.shards.keep(final_answers, self.fit.consensus, self.kind)

    @cached_property
    def counts(self) -> Counts:
        return self.shards.sum(count_answers, self.fit.consensus, self.kind)

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.tidied(self.shards), self.kind)

    @cached_property
    def workers(self) -> Skills:
        return assess_workers(self.tidied(self.training_shards), self.kind, self.auto)

    @cached_property
    def answers_by_worker(self) -> Ints:
        return self.shards.sum(_answers_by_worker)

    @cached_property
    def accuracy(self) -> Estimate:
        if not self.counts.tasks:
            return Estimate()
        sample = ~self.from_review[~self.corrections]
        if np.count_nonzero(sample) >= FEWEST_EXPERT_ANSWERS:
            distance, confidence = try_held_out(
                self.tidied(self.training_shards), self.kind, self._fit, sample, self.seed
            )
            if self.from_review.any():
                # A review took the most doubtful tasks, so a random one that was as doubtful represents none now.
                most_doubt = self.queue(limit=1 + self.counts.tasks // 100).doubt[-1]
                distance = distance[~(1 - confidence > most_doubt)]
            if len(distance) >= FEWEST_EXPERT_ANSWERS:
                return from_experts(distance, self.kind.is_numeric)
        if self.agreement.distance is None:  # the confidence is only the method's prior
            return Estimate()
        return from_belief(self.counts.expected_loss / self.counts.tasks, self.kind.is_numeric)

    def queue(self, limit: int | None = None) -> Queue:
        return review_queue(self.shards, self.fit.consensus, limit)

    def tidied(self, shards: AnswerShards) -> AnswerShards:
        return shards.derive(self.kind.tidy) if self.kind.tidy else shards

    def _fit(self, shards: AnswerShards) -> AnswerFit:
        if self.method == DEFAULT_METHOD and not self.settings:
            return self._fit_auto(shards)
        return fit_answers(self.kind, self.method, shards, self.seed, **self.settings)

    def _fit_auto(self, shards: AnswerShards) -> AnswerFit:
        if self._refit:
            return self._refit(shards)
        fit = fit_answers(self.kind, DEFAULT_METHOD, shards, self.seed)
        self._refit = fit.refit
        return fit


def _answers_by_worker(shard: AnswerShard) -> Ints:
    return np.bincount(shard.worker, minlength=shard.n_workers)
