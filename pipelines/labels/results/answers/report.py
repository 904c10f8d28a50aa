"""The page for answers of any kind but a class. Its size does not grow with the crowd."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crowd.agreement.measures import AnswerMeasures
from crowd.quality.assessment import AnswerAssessment
from crowd.quality.review import Queue
from labelvet_base.options import option
from pipelines.common.wording import number
from pipelines.labels.agreement.section import report_section
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import as_text
from pipelines.labels.results.answers.drawings import Example, as_words, examples, framed_boxes, marked_texts
from pipelines.labels.results.answers.labels import scores_frame
from pipelines.labels.results.history import History
from pipelines.labels.results.history_section import history_section
from pipelines.labels.results.report import class_bars, confidence_bars, facts, queue_table, title_of, worker_table
from pipelines.labels.results.sentences import agreement_sentence, figure, flags_sentence, headline, other_warnings
from pipelines.pages.page import write_page

TASKS_DRAWN = 12
ITEMS_DRAWN = 40
SKILL_HEADINGS = {
    "verdict": "Verdict",
    "labels": "Labels",
    "skill": "Skill",
    "skill_low": "At least",
    "skill_high": "At most",
}


def write_report(
    path: Path,
    crowd: Crowd,
    assessment: AnswerAssessment,
    summary: Mapping[str, Any],
    workers: pd.DataFrame,
    queue: Queue,
    queue_rows: pa.Table,
    history: History,
    out_format: str,
) -> None:
    scores = assessment.fit.scores
    traits = {name: name.replace("_", " ").capitalize() for name in assessment.auto.traits}
    is_drawn = crowd.kind in ("spans", "boxes")
    write_page(
        path,
        "labels/results/answers/report.html",
        title=title_of(crowd.files, summary["input"]["question"]),
        history=history_section(history),
        summary=summary,
        gold_option=option("gold").strip("`"),
        verdict=headline(summary),
        warnings=other_warnings(summary),
        cards=_cards(summary),
        facts=facts(summary),
        agreement=agreement_sentence(summary),
        paper=report_section(crowd, AnswerMeasures(assessment.shards, assessment.kind, assessment.agreement)),
        flags=flags_sentence(summary, out_format),
        names=class_bars(summary["input"]["classes"], "label", "labels"),
        ranking=None if scores is None else _ranking(scores_frame(crowd, scores)),
        workers=worker_table(workers, SKILL_HEADINGS | traits, ",.2f", out_format),
        bands=confidence_bars(assessment.counts.bands),
        examples=[] if scores is not None else _examples(crowd, assessment, queue),
        queue=queue_table(queue_rows.drop_columns("label") if is_drawn else queue_rows, summary["review"]),
    )


def _cards(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    estimate = summary["estimated_accuracy"]
    measure = "share of right winners" if "items" in summary["input"] else estimate["measure"]
    workers = summary["workers"]
    span = f"{figure(estimate['low'])} to {figure(estimate['high'])}"
    without_experts = "cannot be estimated" if estimate["reason"] else "model's own belief"
    return [
        (
            figure(estimate["value"]),
            f"estimated {measure} ({span if estimate['expert_labels'] else without_experts})",
        ),
        (number(summary["agreement"]["alpha"]), "Krippendorff's alpha"),
        (number(workers["stop"] + workers["inverted"]), "workers to stop, or inverted"),
        (number(summary["review"]["check_first"]), "tasks to check first"),
    ]


def _ranking(scores: pd.DataFrame) -> list[tuple[Any, ...]]:
    """The best items of the largest group: name, score, and in percent of the axis the interval around it."""
    best = scores[scores["group"] == 1].head(ITEMS_DRAWN)
    places = best[["low", "label", "high"]].to_numpy()
    places = np.where(np.isfinite(places), places, places[:, [1]])
    percent = np.round(2 + 96 * (places - places.min()) / (np.ptp(places) or 1.0), 1)
    return [
        (str(item), score, *row) for item, score, row in zip(best.index, best["label"], percent.tolist(), strict=True)
    ]


def _examples(crowd: Crowd, assessment: AnswerAssessment, queue: Queue) -> list[dict[str, Any]]:
    first = Queue._make(column[:TASKS_DRAWN] for column in queue)
    names = as_text(crowd.classes)
    found = sorted(
        one for own in crowd.shards.map(examples, assessment.final, crowd.parts, first, names) for one in own
    )
    labels = {name: code for code, name in enumerate(names.to_pylist())}
    return [_laid_out(one, crowd, labels) for one in found]


def _laid_out(example: Example, crowd: Crowd, labels: dict[str, int]) -> dict[str, Any]:
    frame = framed_boxes(example, labels) if crowd.kind == "boxes" else None
    marked = marked_texts(example, labels) if crowd.kind == "spans" and example.text else None
    words = [] if frame or marked else list(map(as_words, [example.final, *example.answers]))
    return example._asdict() | {
        "workers": list(crowd.workers[example.workers]),
        "frame": frame,
        "marked": marked,
        "words": words,
    }
