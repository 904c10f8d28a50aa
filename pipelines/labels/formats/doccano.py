"""doccano's exports: a file per member, named after them, or in version 1.0 one file with user IDs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from labelvet_base.arrays import Mask
from labelvet_base.errors import InputError
from pipelines.labels.formats.plain.lists import review_fields
from pipelines.labels.formats.platform import Platform
from pipelines.labels.formats.shared.columns import named, optional, rater_names
from pipelines.labels.formats.shared.project_exports import match_files
from pipelines.labels.formats.shared.records import AnswerRow, choices, collect, field_of, inputs_in, objects
from pipelines.labels.formats.shared.region_questions import REGION_KINDS
from pipelines.labels.read.answers import UNNAMED, Answer, Answers, constant, replayable
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.ticks import NONE_APPLIES
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, as_mask, is_filled, listing
from pipelines.tables.json_records import as_text, json_objects, text_array
from pipelines.tables.opening import EmptyFile

LABEL_FIELDS = ("cats", "label", "labels", "categories")
REGION_FIELDS = ("entities", "bbox", "segmentation")
TEXT_FIELDS = ("text", "data", "filename")
MIN_COVERAGE = 2 / 3  # of the examples that others marked, for a member to have seen them all


def recognises(table: Table) -> bool:
    # An example's own metadata is exported too, so beside doccano's Comments a column such as user is no worker.
    if table.find(*names.WORKER) and ("Comments" not in table.names or table.find(*names.SURE_WORKER)):
        return False
    if "annotations" in table.names and review_fields(table, "annotations"):  # doccano reviews no single answer
        return False
    return _has_layout(table)


def are_members_with_metadata(paths: Sequence[Path], context: ReadContext) -> bool:
    """Whether a column such as annotator was imported with the examples: every file then has the same for each."""
    if len(paths) < 2 or context.options.worker_column or context.options.rater_columns:
        return False
    value_of: dict[str, str] = {}
    rows = 0
    for path in paths:
        with suppress(EmptyFile):
            table = context.first_table(path)
            if not len(table):
                continue
            column = table.find(*names.WORKER)
            if column is None or not _has_layout(table):
                return False
            values = dict(zip(table.cells("id").to_pylist(), table.cells(column).to_pylist(), strict=True))
            if len(values) < len(table) or any(value_of.setdefault(task, one) != one for task, one in values.items()):
                return False
            rows += len(table)
    return rows > len(value_of)


def _has_layout(table: Table) -> bool:
    if not (table.find("id") and table.find(*TEXT_FIELDS)):
        return False
    if table.unit == "line":
        record = next(json_objects(table.path))[1]
        return any(isinstance(record.get(name), list) for name in (*LABEL_FIELDS, *REGION_FIELDS, "annotations"))
    return bool(table.find("label")) and "Comments" in table.names


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[Answers]:
    def members() -> Iterator[Answers]:
        return match_files(paths, _read_file, context, numbered_users=False)

    chunks = replayable(members)
    marked: dict[str, set[str]] = defaultdict(set)  # by member: examples with any label
    kinds: dict[str, str] = {}
    has_blanks = False
    has_several = False
    for chunk in chunks():
        kinds |= {question: kind for question, kind in chunk.kinds.items() if kind in REGION_KINDS}
        for cells in chunk.answers.values():
            labels = pc.unique(cells).to_pylist()
            has_blanks |= "" in labels
            has_several |= any(label.startswith('["') or "#" in label.strip("#") for label in labels)
        rows = _is_labelled(chunk) & bool(chunk.kinds)
        for task, member in zip(
            chunk.task.filter(rows).to_pylist(), chunk.worker.filter(rows).to_pylist(), strict=True
        ):
            marked[member].add(task)
    finished = _finished_members(marked)
    if has_blanks and kinds:
        context.warn(
            "doccano writes an example in which a member marked nothing like one that they never saw. It counts as an "
            f"answer only for those who marked most of what the others did: {listing(finished) or 'nobody'}."
        )
    elif has_blanks and has_several:
        context.warn(
            "examples without a label are left out: doccano writes them alike whether none applies or the member "
            "never saw them. To count 'none applies' as a vote, give the project a label for it."
        )
    for chunk in chunks():
        seen = _is_labelled(chunk) | as_mask(pc.is_in(chunk.worker, text_array(finished)))
        regions = {name: cells for name, cells in chunk.answers.items() if name in kinds}
        regions = {name: pc.if_else(seen & ~is_filled(cells), NONE_APPLIES, cells) for name, cells in regions.items()}
        yield replace(chunk, answers=chunk.answers | regions)


def _is_labelled(chunk: Answers) -> Mask:
    return np.any([is_filled(cells) for cells in chunk.answers.values()], axis=0)


def _finished_members(marked: dict[str, set[str]]) -> list[str]:
    """Those who marked most of the examples that at least half of the others marked."""
    n_members = Counter(task for tasks in marked.values() for task in tasks)
    finished = []
    for member, own in sorted(marked.items()):
        usual = {task for task, n in n_members.items() if 2 * (n - (task in own)) >= max(1, len(marked) - 1)}
        if usual and len(own & usual) >= MIN_COVERAGE * len(usual):
            finished.append(member)
    return finished


def _read_file(path: Path, context: ReadContext) -> Iterator[Answers]:
    first = context.first_table(path)
    (member,) = rater_names([path])  # the same person in every batch
    if member == "all" and "annotations" not in first.names:
        raise InputError(
            f"{path}: the project shares annotations among its members, so the export does not say who gave which "
            "label. Only a project without 'Share annotations across all users' exports a file for each member. "
            "If one person gave them all, name the file after them."
        )
    if first.unit != "line":
        return (_from_table(table, member, context) for table in context.tables(path))
    worker = "annotations: user" if "annotations" in first.names else "the file's name"
    label = "{}" if {"cats", "entities"} <= set(first.names) else "label"
    columns = {"task": context.options.task_column or "id", "worker": worker, "label": label}
    rows = (row for line, record in json_objects(path) for row in _from_record(record, path, line, member, context))
    return collect(path, rows, columns)


def _from_table(table: Table, member: str, context: ReadContext) -> Answers:
    task = context.needed_column(table, "task", "id")
    label = table.require("label", *LABEL_FIELDS)
    return Answers(
        table,
        table.cells(task),
        constant(member, len(table)),
        {UNNAMED: table.cells(label)},
        named(task=task, worker="the file's name", label=label),
        text=optional(table, table.find(*TEXT_FIELDS)),
        separator="#",
    )


def _from_record(
    record: dict[str, Any], path: Path, line: int, member: str, context: ReadContext
) -> Iterator[AnswerRow]:
    """A member's file lists every example, so those that they never saw have no label."""
    where = f"{path}, line {line}"
    options = context.options
    by_member = _by_user(record, where, context) if "annotations" in record else {member: _questions(record)}
    task = field_of(record, options.task_column or "id")
    shown = {name: as_text(record[name]) for name in TEXT_FIELDS if name in record}
    text = next(iter(shown.values()), "")
    for worker, questions in by_member.items():
        answers: dict[str, Answer] = {}
        kinds = {}
        for question, labels in questions.items():
            answer = choices(labels)
            if answer is None:
                marks = list(map(_as_mark, labels if isinstance(labels, list) else [labels]))
                answer = json.dumps(marks, ensure_ascii=False)
                kinds[question] = "spans" if "text" in record else "boxes"
            elif "annotations" not in record and isinstance(labels, list) and len(set(map(str, labels))) < len(labels):
                raise InputError(
                    f"{where}: its list of labels repeats a class, so it seems to hold several workers' answers, "
                    "without saying who gave which. Add a list named annotators, with the workers in the same order."
                )
            answers[question] = answer or ""
        gold = dict.fromkeys(answers, field_of(record, options.gold_column)) if options.gold_column else {}
        yield AnswerRow(line, task, worker, answers, text=text, gold=gold, inputs=inputs_in(shown), kinds=kinds)


def _by_user(record: dict[str, Any], where: str, context: ReadContext) -> dict[str, dict[str, Any]]:
    """Version 1.0 lists everyone's classes, spans or texts together."""
    given = context.options.worker_column
    fields = [given] if given else ["user", *names.WORKER]
    labels: dict[str, list[Any]] = defaultdict(list)
    for one in objects(record["annotations"], "annotations", where):
        worker = next(filter(None, (field_of(one, name) for name in fields)), "")
        labels[worker].append(one if "start_offset" in one else one.get("label", one.get("text")))
    return {worker: {UNNAMED: own} for worker, own in labels.items()}


def _questions(record: dict[str, Any]) -> dict[str, Any]:
    """doccano writes a list. A field of the example's metadata may have a like name."""
    if "cats" in record and isinstance(record.get("entities"), list):  # intents and slots
        return {"cats": record["cats"], "entities": record["entities"]}
    order = ("entities",) if "relations" in record else ()
    fields = [record[name] for name in (*order, *LABEL_FIELDS, *REGION_FIELDS) if name in record]
    return {UNNAMED: next((value for value in fields if isinstance(value, list)), fields[0] if fields else None)}


def _as_mark(label: Any) -> Any:
    """A span is [start, end, label], and its label may be a number."""
    is_span = isinstance(label, list) and len(label) == 3
    return dict(zip(("start", "end", "label"), label, strict=True)) if is_span else label


PLATFORM = Platform("doccano", recognises, read, recognises_together=are_members_with_metadata, utf16=True)
