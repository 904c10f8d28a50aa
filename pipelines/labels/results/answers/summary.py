"""summary.json, with the keys that classes have wherever they mean the same."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crowd.quality.assessment import AnswerAssessment
from crowd.quality.review import Queue
from labelvet_base.options import option
from labelvet_base.versions import labelvet_version
from pipelines.common.wording import count_of
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.results.answers.labels import EXPERT, SINGLE_VOTE
from pipelines.labels.results.summary import FORMAT_VERSION, review_summary, sorted_read_summary, verdict_counts
from pipelines.tables.write import plain

UNFIT_ALPHA = 0.05
_SHARED_ERROR = (
    "The intervals allow only for the workers' disagreement, and a crowd is often off as a whole. "
    "Expert answers to 20 random tasks would correct both the numbers and their intervals."
)


def summarise(crowd: Crowd, assessment: AnswerAssessment, queue: Queue, out_format: str) -> dict[str, Any]:
    fit = assessment.fit
    counts = assessment.counts
    used = ~assessment.corrections
    summary = {
        "format_version": FORMAT_VERSION,
        "method": assessment.method,
        "version": labelvet_version(),
        "seed": assessment.seed,
        "input": sorted_read_summary(crowd),
        "converged": fit.converged,
        "iterations": fit.n_iter,
        "decisions": fit.decisions,
        "details": fit.details,
        "agreement": _agreement(assessment),
        "estimated_accuracy": _accuracy(crowd, assessment),
        "flags": {EXPERT: len(crowd.expert_ids), SINGLE_VOTE: counts.single_votes},
        "workers": verdict_counts(assessment.workers.verdict, assessment.workers.checked),
        "models": [],
        "expert_labels": {"tasks": used.sum(), "from_review": crowd.from_review[used].sum()} if used.any() else None,
        "corrections": assessment.corrections.sum(),
        "review": review_summary(queue.errors_found, counts.tasks),
        "hints": [_SHARED_ERROR] if assessment.kind.is_numeric and not used.any() else [],
    }
    summary = plain(summary)
    alerts = list(_alerts(summary, assessment, out_format))
    return summary | {"alerts": alerts, "warnings": [*alerts, *crowd.warnings, *_warnings(summary)]}


def _agreement(assessment: AnswerAssessment) -> dict[str, Any]:
    found = assessment.agreement
    reason = None
    if found.distance is None:
        reason = "no task has two labels, so agreement cannot be estimated"
    elif found.alpha is None:
        reason = "alpha is undefined: all answers that can be compared are the same, so chance would agree as well"
    between = found.distance
    if between is not None:
        between = np.sqrt(between) if assessment.kind.is_numeric else 1 - between
    return {
        "alpha": found.alpha,
        "raw": found.identical,
        "measure": assessment.kind.measure,
        "between_workers": between,
        "reason": reason,
    }


def _accuracy(crowd: Crowd, assessment: AnswerAssessment) -> dict[str, Any]:
    estimate = assessment.accuracy
    counts = assessment.counts
    basis = reason = note = None
    if not counts.tasks:
        reason = "every task has an expert label, so there is nothing to estimate"
    elif estimate.value is None:
        lacking = "no task has two labels" if assessment.agreement.distance is None else "the method gives no intervals"
        reason = f"the quality cannot be estimated: {lacking}, and there is no random sample of expert labels"
    elif estimate.expert_answers:
        basis = "expert labels"
        note = f"It rests on {count_of(estimate.expert_answers, 'expert label')} that the fit did not see."
    else:
        basis = "the model's own belief"
        note = (
            "This is the model's own belief, which cannot see an error that all workers share. "
            "Expert labels on 20 tasks drawn at random would give a real estimate."
        )
    if note and (set_aside := int(crowd.from_review.sum())):
        labels = count_of(set_aside, "expert label")
        note += f" {labels} did not count here: the tasks of the review queue are no random sample."
    return {
        "measure": assessment.kind.measure,
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "tasks": counts.tasks,
        "basis": basis,
        "expert_labels": estimate.expert_answers,
        "mean_confidence": counts.confidence / counts.tasks if counts.tasks else None,
        "note": note,
        "reason": reason,
    }


def _alerts(summary: dict[str, Any], assessment: AnswerAssessment, out_format: str) -> Iterator[str]:
    alpha = summary["agreement"]["alpha"]
    # Inverted workers lower alpha, though their answers can be decoded.
    if alpha is not None and alpha < UNFIT_ALPHA and not summary["workers"]["keep"]:
        yield (
            f"These labels may be unfit to use: the workers agree hardly more than chance (alpha {alpha:.2f}). "
            "Check the instructions, and that the right columns were read."
        )
    scores = assessment.fit.scores
    if scores is not None and (groups := len(np.unique(scores.group))) > 1:
        yield (
            f"The items fall into {groups:,} groups that were never compared with each other. "
            f"Scores can be compared only within a group: see that column of labels.{out_format}."
        )


def _warnings(summary: dict[str, Any]) -> Iterator[str]:
    yield from filter(None, (summary["agreement"]["reason"], summary["workers"]["reason"]))
    if not summary["converged"]:
        yield f"{summary['method']} had not converged after {count_of(summary['iterations'], 'iteration')}"
    if summary["corrections"]:
        labels = count_of(summary["corrections"], "expert label was", "expert labels were")
        yield (
            f"{labels} taken as corrections, not as a sample. They stand, but say nothing about the other tasks. "
            f"If the expert wrote down every task that they checked, give {option('gold_is', 'sample')}."
        )
