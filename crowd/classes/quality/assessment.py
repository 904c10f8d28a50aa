"""A fit, and all that can be said about it. Each part is computed when first asked for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowd.classes.evidence.shift import Shift, with_shift
from crowd.classes.evidence.sources import Evidence
from crowd.classes.evidence.weigh import Weighed, weigh_evidence
from crowd.classes.experts.corrections import AutoFits
from crowd.classes.experts.orienting import FitWithSwaps, unswap_files
from crowd.classes.experts.risk import OrientationRisk, orientation_risk
from crowd.classes.experts.uncertainty import with_orientation_uncertainty
from crowd.classes.fit import Fit
from crowd.classes.quality.accuracy import AccuracyEstimate, estimate_accuracy
from crowd.classes.quality.agreement import Agreement, agreement
from crowd.classes.quality.experts import ExpertChecks, check_experts
from crowd.classes.quality.held_out import hide_experts, predict_held_out
from crowd.classes.quality.label_counts import LabelCounts, count_labels
from crowd.classes.quality.review import Queue, review_queue
from crowd.classes.quality.worker_accuracy import WorkerAccuracy, estimate_worker_accuracy
from crowd.classes.quality.worker_fit import WorkerFit, fit_worker_model, without_repeats
from crowd.classes.quality.workers import WorkerQuality, assess_workers
from crowd.core.shards import Shards
from crowd.quality.ordinal import assess_as_raters
from labelvet_base.arrays import Ints, Mask
from labelvet_base.errors import NotApplicable


@dataclass
class Assessment:
    shards: Shards
    oriented: FitWithSwaps
    refit: Callable[[Shards], Fit]  # the same method, with the same settings
    auto_fits: AutoFits  # of `auto`, which assesses the workers whichever method made the labels
    from_review: Mask  # by expert task: its label came back in a review queue
    corrections: Mask  # likewise: its label stands in the output, but the fit did not learn from it
    method_is_auto: bool = False  # the method is `auto`, whose confidence is taken to be calibrated
    seed: int = 0
    class_order: Ints | None = None  # for ordinal alpha, and to judge the workers as raters
    evidence: Evidence | None = None  # beyond votes; it changes the labels, but not how the workers are assessed
    picked: Mask | None = None  # by expert task: of those from a review, it is known to be no random draw

    @cached_property
    def fit(self) -> Fit:
        """The fit behind the final labels and their confidence."""
        return with_orientation_uncertainty(self.shards, replace(self.oriented, fit=self._pooled_fit))

    @cached_property
    def weighed(self) -> Weighed:
        assert self.evidence is not None
        by_votes = self.auto_result.fit.probabilities
        return weigh_evidence(self.worker_fit, by_votes, self.evidence, self.from_review[~self.corrections], self.seed)

    @property
    def shift(self) -> Shift | None:
        """None unless a model counts beside the votes."""
        return None if self.evidence is None else self.weighed.shift

    @cached_property
    def _pooled_fit(self) -> Fit:
        return with_shift(self.shards, self.oriented.fit, self.shift)

    def _pooled_refit(self, shards: Shards) -> Fit:
        return with_shift(shards, self.refit(shards), self.shift)

    @cached_property
    def training_shards(self) -> Shards:
        """The crowd as the fit saw it: without the corrections."""
        return hide_experts(self.shards, self.corrections)

    @cached_property
    def auto_result(self) -> FitWithSwaps:
        """The default method's fit, with one answer for each worker and task."""
        shards, _ = self._without_repeats
        if shards is self.training_shards:
            return self.auto_fits.without(self.corrections)
        return self.auto_fits.fit(shards)

    @cached_property
    def _without_repeats(self) -> tuple[Shards, Ints]:
        return without_repeats(self.training_shards)

    @cached_property
    def agreement(self) -> Agreement:
        return agreement(self.shards, self.class_order)

    @cached_property
    def label_counts(self) -> LabelCounts:
        return self.shards.sum(count_labels, self.fit.probabilities)

    def counts_of(self, fit: Fit) -> LabelCounts:
        return self.label_counts if fit is self.fit else self.shards.sum(count_labels, fit.probabilities)

    @cached_property
    def worker_fit(self) -> WorkerFit:
        shards, labels = self._without_repeats
        shards = unswap_files(shards, self.auto_result.swaps)
        return fit_worker_model(shards, self.auto_result.fit.probabilities, labels)

    @cached_property
    def workers(self) -> WorkerQuality:
        quality = assess_workers(self.worker_fit)
        if self.class_order is None or len(self.class_order) < 3:
            return quality
        raters = assess_as_raters(self.training_shards, self.class_order, self.seed)
        return replace(
            quality, skill=raters.skill, skill_error=raters.error, own_error=raters.error, verdict=raters.verdict
        )

    @cached_property
    def worker_accuracy(self) -> WorkerAccuracy:
        return estimate_worker_accuracy(self.worker_fit.shards, self.auto_result.fit, self.workers.checked)

    @cached_property
    def experts(self) -> ExpertChecks | None:
        return check_experts(self.worker_fit) if self.training_shards.size.gold else None

    @property
    def orientation(self) -> FitWithSwaps:
        """Which way round the workers are. Only the default method weighs that."""
        return self.oriented if self.method_is_auto else self.auto_result

    @cached_property
    def risk(self) -> OrientationRisk:
        return orientation_risk(self.shards, self.orientation, self.method_is_auto)

    @cached_property
    def accuracy(self) -> AccuracyEstimate:
        rng = np.random.default_rng(self.seed)
        fit = self._pooled_fit  # the estimate allows for swapped classes itself
        counts = self.counts_of(fit)
        from_review = self.from_review[~self.corrections]
        held_out = None
        if self.training_shards.size.gold and counts.open_tasks:
            _, labels = self._without_repeats
            with suppress(NotApplicable):  # the method cannot spare one of so few expert labels
                held_out = predict_held_out(
                    self.training_shards, fit, self._pooled_refit, counts.votes, labels, from_review, rng
                )
        picked = np.zeros_like(from_review) if self.picked is None else self.picked[~self.corrections]
        confidence = self.label_counts.mean_confidence
        estimate = estimate_accuracy(counts, confidence, held_out, from_review, picked, self.risk, rng)
        # With no expert label and no two labels to compare, the confidence is only the method's prior.
        return estimate if estimate.expert_labels or self.agreement.raw is not None else AccuracyEstimate()

    def queue(self, limit: int | None = None) -> Queue:
        model = None if self.method_is_auto else self.worker_fit.model
        return review_queue(self.shards, self.fit.probabilities, model, self.risk.spot_checks, limit)
