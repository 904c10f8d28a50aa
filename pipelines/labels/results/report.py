"""The page of `labelvet aggregate`. Its size does not grow with the crowd."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from labelvet_base.options import option
from pipelines.common.wording import count_of, number, percent, shorten
from pipelines.labels.results.charts import bars, worker_plot
from pipelines.labels.results.history import History
from pipelines.labels.results.history_section import history_section
from pipelines.labels.results.models import model_sentence, model_table, replacement_table
from pipelines.labels.results.reasons import brief
from pipelines.labels.results.sentences import agreement_sentence, flags_sentence, headline, other_warnings
from pipelines.pages.page import HtmlTable, write_page

WORKERS_LISTED = 1000
TASKS_LISTED = 50
CLASSES_LISTED = 12
VERDICT_STYLES = {"keep": "tag good", "stop": "tag bad", "inverted": "tag odd", "unsure": "tag"}
_LATER_CONFUSIONS = re.compile(r"(?s)(\(\d+\)); .*")
_STANDING_HEADINGS = {
    "rank": "Rank",
    "more_labels": "Labels to settle",
    "median_seconds": "Seconds a task",
    "reason": "Why",
}
_ACCURACY_HEADINGS = {
    "verdict": "Verdict",
    "labels": "Labels",
    "accuracy": "Accuracy",
    "accuracy_low": "At least",
    "accuracy_high": "At most",
}


def write_crowd_report(
    path: Path,
    summary: Mapping[str, Any],
    workers: pd.DataFrame,
    queue: pa.Table,
    confusions: np.ndarray,
    confidence_bands: np.ndarray,
    paper: Mapping[str, Any],
    history: History,
    out_format: str,
) -> None:
    write_page(
        path,
        "labels/results/report.html",
        title=title_of(history.crowd.files, summary["input"]["question"]),
        history=history_section(history),
        summary=summary,
        gold_option=option("gold").strip("`"),
        verdict=headline(summary),
        warnings=other_warnings(summary),
        cards=_cards(summary),
        facts=facts(summary),
        agreement=agreement_sentence(summary),
        paper=paper,
        flags=flags_sentence(summary, out_format),
        classes=class_bars(summary["final_labels"], "class", "classes"),
        workers=worker_table(workers, _ACCURACY_HEADINGS, ".0%", out_format),
        worker_plot=worker_plot(workers),
        models=model_table(summary["models"], VERDICT_STYLES),
        model_sentences=[model_sentence(model) for model in summary["models"]],
        replacement=replacement_table(summary["models"]),
        confusions=_confusions(confusions, list(summary["final_labels"])),
        bands=confidence_bars(confidence_bands),
        queue=queue_table(queue, summary["review"]),
        slips=_slip_table(summary["expert_labels"]),
    )


def title_of(files: Sequence[str], question: str | None = None) -> str:
    labels = f"the answers to “{shorten(question, 60)}”" if question else "the labels"
    more = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
    return f"How good are {labels} in {shorten(files[0], 60)}{more}?"


def _cards(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    estimate = summary["estimated_accuracy"]
    agreement = summary["agreement"]
    workers = summary["workers"]
    span = f"{percent(estimate['low'])} to {percent(estimate['high'])}"
    without_experts = "cannot be estimated" if estimate["reason"] else "model's own belief"
    basis = span if estimate["expert_labels"] else without_experts
    return [
        (percent(estimate["value"]), f"estimated accuracy ({basis})"),
        (number(agreement["alpha"]), f"Krippendorff's alpha (raw agreement {percent(agreement['raw'])})"),
        (number(workers["stop"] + workers["inverted"]), "workers to stop, or inverted"),
        (number(summary["review"]["check_first"]), "tasks to check first"),
    ]


def facts(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    read_summary = summary["input"]
    known = [("Format", read_summary["format"]), ("Question", read_summary["question"])]
    known += [
        (f"{ours.capitalize()} column", theirs) for ours, theirs in read_summary["columns"].items() if ours != theirs
    ]
    known += [(name.capitalize(), number(read_summary[name])) for name in ("labels", "tasks", "workers")]
    known += [("Expert labels", number(summary["flags"]["expert"])), ("Repeats", number(read_summary["repeats"]))]
    skipped = ", ".join(f"{count:,} {why}" for why, count in read_summary["skipped"].items())
    merged = "; ".join(f"{', '.join(others)} into {name}" for name, others in read_summary["merged"].items())
    return [(name, value) for name, value in [*known, ("Skipped", skipped or "nothing"), ("Merged", merged)] if value]


def class_bars(counts: Mapping[str, int], one: str, many: str) -> list[Any]:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    shown = [(shorten(name, 40), count) for name, count in ranked[:CLASSES_LISTED]]
    if rest := ranked[CLASSES_LISTED:]:
        shown.append((count_of(len(rest), f"other {one}", f"other {many}"), sum(count for _, count in rest)))
    return bars(shown)


def confidence_bars(counts: np.ndarray) -> list[Any]:
    tenths = range(len(counts) - 1, int(np.argmax(counts > 0)) - 1, -1) if counts.any() else ()
    return bars([(f"{10 * tenth}–{10 * tenth + 10}%", int(counts[tenth])) for tenth in tenths])


def worker_table(workers: pd.DataFrame, headings: Mapping[str, str], fractions: str, out_format: str) -> HtmlTable:
    """Those who need a decision come first, and so are the last to be left out."""
    fine = ~workers["verdict"].isin(["stop", "inverted"]).to_numpy()
    shown = workers.iloc[np.lexsort((-workers["labels"].to_numpy(), fine))[:WORKERS_LISTED]]
    headings = dict(headings) | {name: heading for name, heading in _STANDING_HEADINGS.items() if name in workers}
    frame = shown[list(headings)].assign(reason=_why(shown)).rename(columns=headings)
    frame.insert(0, "Worker", shown.index.map(str))
    formats = dict.fromkeys(frame.select_dtypes(float).columns, fractions) | {"Seconds a task": ",.4g"}
    styles = {heading: VERDICT_STYLES for name, heading in headings.items() if name.startswith("verdict")}
    rest_in = f"workers.{out_format}"
    return HtmlTable.of(frame, formats, styles=styles, limit=WORKERS_LISTED, total=len(workers), rest_in=rest_in)


def _why(workers: pd.DataFrame) -> list[str]:
    """The commonest confusion shares the column, since a second one of long text would not fit the page."""
    confusions = workers["confusions"].tolist() if "confusions" in workers else [""] * len(workers)
    commonest = (_LATER_CONFUSIONS.sub(r"\1", text) for text in confusions)
    pairs = zip(map(brief, workers["reason"].tolist()), commonest, strict=True)
    return [f"{reason}; labelled {confused}" if confused else reason for reason, confused in pairs]


def _confusions(counts: np.ndarray, classes: list[str]) -> dict[str, Any] | None:
    totals = counts.sum(axis=1)
    if not totals.any() or len(classes) < 2:
        return None
    shown = np.sort(np.argsort(-totals, kind="stable")[:CLASSES_LISTED])
    names = [shorten(classes[code], 30) for code in shown]
    rows = [
        (name, int(totals[true]), (counts[true, shown] / totals[true]).tolist())
        for name, true in zip(names, shown, strict=True)
        if totals[true]
    ]
    return {"names": names, "rows": rows, "left_out": len(classes) - len(shown)}


def queue_table(queue: pa.Table, review: Mapping[str, Any]) -> HtmlTable:
    first = queue.slice(0, TASKS_LISTED).drop_columns("expert_label").to_pydict()
    frame = pd.DataFrame(first).rename(columns=str.capitalize)
    return HtmlTable.of(frame, {"Confidence": ".0%"}, total=review["tasks"])


def _slip_table(experts: Mapping[str, Any] | None) -> HtmlTable | None:
    if not experts or not experts["contradicted"]:
        return None
    headings = {"task": "Task", "expert_label": "Expert", "crowd_label": "Crowd"}
    headings |= {"votes_for_crowd_label": "Votes for it", "votes": "All votes"}
    frame = pd.DataFrame(experts["contradicted"], dtype=object)[list(headings)].rename(columns=headings)
    frame = frame.astype({"Expert": str, "Crowd": str})
    return HtmlTable.of(frame, limit=TASKS_LISTED, rest_in="summary.json")
