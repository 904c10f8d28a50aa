"""Prodigy's db-out: a record per answer, from a choice, a binary or a manual interface, or an A/B comparison."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.platform import Platform
from pipelines.labels.formats.prodigy.dataset import ProdigyDataset, overview
from pipelines.labels.formats.prodigy.fields import (
    CHOICE,
    SPANS,
    Record,
    is_comparison,
    key_of,
    marks_of,
    options_of,
    session_of,
    ticked,
    verdict_of,
    view_of,
)
from pipelines.labels.formats.shared.columns import rater_names
from pipelines.labels.formats.shared.project_exports import match_files
from pipelines.labels.formats.shared.records import (
    AnswerRow,
    collect,
    field_of,
    grouped,
    index_in,
    inputs_in,
    mapping,
    text_in,
)
from pipelines.labels.formats.shared.regions import IN_TIME
from pipelines.labels.read.answers import Answer, Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import full_name
from pipelines.tables.cells import Table
from pipelines.tables.header import name_key
from pipelines.tables.json_records import as_text, json_objects
from pipelines.tables.opening import kind_of

_ENTERED = "whatever the annotators entered in a custom interface, where 'accept' only submits the record"
_UNREAD_MARKS = {"audio_spans": IN_TIME, "relations": "relations between spans"}


def recognises(table: Table) -> bool:
    return "answer" in table.names and bool({"_input_hash", "_task_hash"} & set(table.names))


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[Answers]:
    raters = dict(zip(map(full_name, paths), rater_names(paths), strict=True))
    dataset = overview(record for path in paths for _, record in _records(path))
    chunks = partial(_read_raters_file, raters, dataset)
    return match_files(paths, chunks, context, numbered_tasks=False, numbered_users=False)


def _read_raters_file(
    raters: dict[str, str], dataset: ProdigyDataset, path: Path, context: ReadContext
) -> Iterator[Answers]:
    return _read_file(path, raters[full_name(path)], dataset, context)


def _records(path: Path) -> Iterator[tuple[int, Record]]:
    if kind_of(path) != "json":
        raise InputError(
            f"{path}: is Prodigy's export saved as a table, where 'answer' may not be the label. Give the JSON Lines "
            f"that db-out wrote, or give {option('format', 'long')} and name the column with {option('label_column')}."
        )
    return json_objects(path)


def _read_file(path: Path, rater: str, dataset: ProdigyDataset, context: ReadContext) -> Iterator[Answers]:
    options = context.options
    columns = {"task": options.task_column or "_input_hash", "worker": options.worker_column or "_annotator_id"}
    if dataset.own_ids:
        columns["task"] += ", and _task_hash where an input has several tasks"
    rows = (_response(line, record, rater, dataset, context) for line, record in _records(path))
    for same in chain.from_iterable(grouped(rows, lambda row: list(row.answers))):
        label = "{}" if same[0].answers.keys() & {CHOICE, *same[0].kinds} else "answer"
        for chunk in collect(path, same, columns | {"label": label, "time": "_timestamp"}):
            yield replace(chunk, all_asked=False)  # a record answers one question, and is no blank answer to the others


def _choice(record: Record, dataset: ProdigyDataset) -> Answer:
    """Nothing ticked is a blank among radio buttons, and a vote among checkboxes."""
    style = mapping(record.get("config")).get("choice_style")
    checkboxes = style == "multiple" if style else options_of(record) in dataset.several_ticks
    return ticked(record) or ([] if checkboxes else "")


def _preferred(record: Record, button: str) -> str:
    """The outputs are put on the two buttons at random, and `mapping` says whose is where."""
    sides = mapping(record.get("mapping"))
    system = next((name for name, side in sides.items() if side == button), sides.get(button))
    output = mapping(record.get(button))
    return as_text(system or output.get("id") or text_in(output))


def _systems(record: Record) -> dict[str, str]:
    """Those of a comparison, in case they are to be ranked."""
    if not is_comparison(record):
        return {}
    return {"left": _preferred(record, "accept"), "right": _preferred(record, "reject")}


def _text(record: Record, shares_input: bool) -> str:
    fields = mapping(record.get("input")) | record
    text = text_in({name: fields[name] for name in ("text", "image", "audio", "video", "html") if name in fields})
    if not shares_input:
        return text
    about = [as_text(record.get("label"))]
    for span in marks_of(record):
        start = index_in(span.get("start"))
        end = index_in(span.get("end"))
        about.append("" if start is None or end is None else text[start:end])
    return " | ".join(filter(None, [text, *about]))


def _response(line: int, record: Record, rater: str, dataset: ProdigyDataset, context: ReadContext) -> AnswerRow:
    options = context.options
    verdict = verdict_of(record)
    key = key_of(record)
    question = key.question
    task = key.source
    answers: dict[str, Answer] = {}
    unread = {}
    left_out = "" if verdict in ("accept", "reject") else "ignored"
    if question == CHOICE:
        answers[question] = _choice(record, dataset)
        left_out = "rejected" if verdict == "reject" else left_out
    elif is_comparison(record):
        answers[question] = _preferred(record, verdict)
    elif view_of(record) in dataset.manual_views:
        unread = {name: reason for name, reason in _UNREAD_MARKS.items() if record.get(name)}
        left_out = "rejected" if verdict == "reject" else left_out
    else:  # a binary question about a label or a span: accept and reject are its two classes
        answers[question] = verdict
        task = key.task if record.get("spans") and "_task_hash" in record else task
    entered, kinds = _entered(record, dataset)
    answers |= entered
    if not (answers or unread):
        unread["answer"] = _ENTERED
    fields = mapping(record.get("meta")) | record
    own_id = dataset.own_ids.get(key)
    if options.task_column:
        task = field_of(fields, options.task_column)
        task = f"{task}:{own_id}" if task and own_id and name_key(options.task_column) != "taskhash" else task
    else:
        task = own_id or task
    known = field_of(fields, options.gold_column)
    worker = session_of(record) or rater
    return AnswerRow(
        line,
        task,
        field_of(fields, options.worker_column) if options.worker_column else worker,
        answers,
        field_of(fields, options.time_column) if options.time_column else as_text(record.get("_timestamp")),
        _text(record, own_id is not None),
        left_out,
        gold=dict.fromkeys(answers, known) if known else {},
        unread=unread,
        inputs=inputs_in({"text": record.get("text")}) | _systems(record),
        kinds=kinds,
    )


def _entered(record: Record, dataset: ProdigyDataset) -> tuple[dict[str, Answer], dict[str, str]]:
    """What the annotator marked or typed, and its kind. Prodigy leaves out a field that stayed empty."""
    answers: dict[str, Answer] = {}
    kinds = {}
    if view_of(record) in dataset.marking_views:
        answers[SPANS] = json.dumps(record.get(SPANS) or [], ensure_ascii=False)
        kinds[SPANS] = "boxes" if "image" in record else "spans"
    for name in sorted(dataset.typed_fields.get(view_of(record), ())):
        answers[name] = as_text(record.get(name))
        kinds[name] = "text"
    return answers, kinds


PLATFORM = Platform("prodigy", recognises, read)
