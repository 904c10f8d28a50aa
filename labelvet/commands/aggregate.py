"""`labelvet aggregate`."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crowd.core.kind_names import CLASS
from crowd.core.registry import METHODS
from labelvet.commands.flags import flags_of, formats_help
from labelvet.commands.spelling import as_flag
from pipelines.common.progress import warn
from pipelines.common.wording import count_of
from pipelines.labels import aggregate as job
from pipelines.labels.read.own_files import is_round, result_names
from pipelines.labels.read.read_summary import describe_briefly, printable
from pipelines.labels.results.models import model_sentence
from pipelines.labels.results.outputs import REVIEW_FILE, file_names
from pipelines.labels.results.result import Result
from pipelines.labels.results.sentences import (
    agreement_sentence,
    flags_sentence,
    headline,
    question_sentence,
    whom_to_trust,
)
from pipelines.labels.results.table_formats import TableFormat

FAIR_SAMPLE = 20  # with fewer random expert labels, the accuracy's interval says little
METHOD_HELP = (
    f"For classes, one of {', '.join(METHODS)}. The other kinds of answer have auto, and mean or median for numbers "
    "and ratings, or else majority. Also binary-relevance for tags, rover for text, and bradley-terry or "
    "noisy-bradley-terry for pairs."
)


@flags_of(job.aggregate, without=("settings", "gather"), method=METHOD_HELP, format=formats_help())
def aggregate(
    labels: Sequence[str],
    /,
    *,
    out: str,
    gold: Sequence[str] = (),
    ordinal: bool = False,
    class_order: str | None = None,
    **options: Any,
) -> None:
    """
    Parameters
    ----------
    labels
        Label files or folders, or a store made by `import`.
    out
        The folder for the results.
    gold
        Expert labels (task,label), or a filled-in review.csv. May be repeated.
    ordinal
        Also compute ordinal alpha and judge the workers as raters, for classes that are numbers.
    class_order
        The same for other classes: all of them, from lowest to highest.
    """
    order = next(csv.reader([class_order or ""]))
    result = job.aggregate(labels, gold, out=out, ordinal=order or ordinal, gather=False, **options)
    for warning in result.summary["warnings"]:
        if warning not in result.summary["alerts"]:  # alerts head the findings
            warn(printable(warning))
    for own in result.questions.values() or [result]:
        print(describe_briefly(own.summary["input"]))
    for path in result.rounds:
        print(f"Also read the expert labels in {path}.")
    out_format = options.get("out_format", "csv")
    if result.questions:
        lines = _of_several(result, out_format)
    else:
        rounds = [*map(Path, gold), *result.rounds]
        lines = [*_findings(result.summary, out_format), *_next_steps(result, rounds, out_format)]
    if "dataset" in options:
        lines.append(f"The training table is in {options['dataset']}.")
    print("\n".join(map(printable, lines)).replace("\n\n\n", "\n\n"))


def _findings(summary: dict[str, Any], out_format: TableFormat) -> list[str]:
    experts = summary["flags"]["expert"]
    helped = f" and {count_of(experts, 'expert label')}" if experts else ""
    lines = [*summary["alerts"], ""] if summary["alerts"] else []
    read = summary["input"]
    done = (
        f"Scored {count_of(read['items'], 'item')}"
        if "items" in read
        else f"Labelled {count_of(read['tasks'], 'task')}"
    )
    lines.append(f"{done} with {summary['method']}{helped}.")
    return [
        *lines,
        *summary["decisions"],
        *summary["hints"],
        agreement_sentence(summary),
        *map(model_sentence, summary["models"]),
        flags_sentence(summary, out_format),
        "",
        *headline(summary),
        "",
    ]


def _of_several(result: Result, out_format: TableFormat) -> list[str]:
    summary = result.summary
    queue = next(iter(result.questions.values())).files[REVIEW_FILE]
    over_all = f"workers.{out_format} and report.html"
    return [
        *summary["alerts"],
        *summary["hints"],
        "",
        *(f"{name}: {question_sentence(own)}" for name, own in summary["questions"].items()),
        "",
        f"Over all {len(result.questions)} questions: {whom_to_trust(summary)}",
        "",
        f"Wrote a folder for each question, and {over_all} over all, in {queue.parent.parent}.",
        f"Next: have an expert fill in expert_label in a question's queue, such as {queue}, and give it with --gold.",
    ]


def _next_steps(result: Result, gold: list[Path], out_format: TableFormat) -> list[str]:
    review = result.summary["review"]
    queue = result.files[REVIEW_FILE]
    lines = [f"Wrote {', '.join(result.files[name].name for name in file_names(out_format))} in {queue.parent}."]
    if result.changes:
        changed, shared = result.changes
        lines.append(f"{changed:,} of the earlier run's {count_of(shared, 'label')} changed: see changes.csv.")
    if review["rows"] < review["tasks"]:
        lines.append(f"{queue.name} has the first {review['rows']:,} of the {review['tasks']:,} tasks in the queue.")
    if review["rows"]:
        if queue.name != REVIEW_FILE:
            lines.append(f"What was typed before is kept, and the new queue is {queue}.")
        # A run that is given one round from a folder of results finds the later ones by itself.
        finds_it = any(path.is_file() and result_names(path.parent) and is_round(path) for path in gold)
        again = "run the same command again" if finds_it else f"run this again with {as_flag('gold', queue)} added"
        lines.append(f"Next: have an expert fill in expert_label in the first rows of {queue}, then {again}.")
    if result.summary["estimated_accuracy"]["expert_labels"] < FAIR_SAMPLE <= review["tasks"] / 4:
        how = ": labelvet plan --budget 50 picks them" if result.summary["input"]["answers"] == CLASS else ""
        lines.append(f"To measure accuracy well, have random tasks checked too{how}.")
    return lines
