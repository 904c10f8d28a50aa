"""Label Studio exports: JSON has a record per task; JSON-MIN, CSV and TSV have a row per annotation."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from pipelines.labels.formats.labelstudio.repeater import control_of, with_items_as_tasks
from pipelines.labels.formats.labelstudio.results import read_flattened, read_results
from pipelines.labels.formats.platform import Platform
from pipelines.labels.formats.shared.columns import (
    are_only_remarks,
    named,
    optional,
    text_among,
    untrimmed,
    varying_within_tasks,
)
from pipelines.labels.formats.shared.project_exports import match_files
from pipelines.labels.formats.shared.records import (
    AnswerRow,
    collect,
    field_of,
    flag,
    grouped,
    inputs_in,
    mapping,
    objects,
    text_in,
    timing_in,
)
from pipelines.labels.read.answers import Answer, Answers, filled_values, recoded
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import full_name, on_each_file, on_each_start
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_filled, is_true
from pipelines.tables.header import name_key
from pipelines.tables.json_records import as_text, json_objects, parse_json

FILES_SAMPLED = 20

_BOOKKEEPING = {"id", "annotator", "annotationid", "createdat", "updatedat", "leadtime", "wascancelled", "lastaction"}
_STATES = {"CREATED", "COMPLETED", "SUBMITTED", "IN_PROGRESS"}
_STORED = {"task", "result", "completed_by"}  # a target storage gets a file for each annotation, with its task inside
_STRUCTURED = re.compile(r'\[\s*\{?\s*"|\{\s*"')
_SEVERAL_IMAGES = r"(?is)^\[.*\.(jpe?g|png|gif|bmp|webp|tiff?)\b.*,"
_ON_WHICH_IMAGE = "boxes on one of several images. Only the JSON export says which"
_SETTLED_SINCE = ("accepted", "fixed_and_accepted", "updated")


def recognises(table: Table) -> bool:
    if table.find("annotator") and table.find("annotation_id"):
        has_own_task = table.find("task", "task_id", "item", "item_id")
        return bool(table.find("id") and (table.find("lead_time") or not has_own_task))
    return _is_full(table)


def _is_full(table: Table) -> bool:
    layouts = ({"data", "annotations"}, {"data", "completions"}, _STORED)
    return table.unit == "line" and any(keys <= set(table.names) for keys in layouts)


def read(paths: Sequence[Path], context: ReadContext) -> Iterator[Answers]:
    flat = [path for path, is_flat in zip(paths, on_each_start(_is_flat, paths, context), strict=True) if is_flat]
    varying: set[str] = set().union(*on_each_file(_questions_in, flat, context))
    chunks = partial(_read_file, set(map(full_name, flat)), varying)
    if any(_has_lists(context.first_table(path)) for path in paths[:FILES_SAMPLED]):
        return with_items_as_tasks(lambda: match_files(paths, chunks, context), context)
    return match_files(paths, chunks, context)


def _is_flat(path: Path, context: ReadContext) -> bool:
    return not _is_full(context.first_table(path))


def _questions_in(path: Path, context: ReadContext) -> set[str]:
    return {name for table in context.tables(path) for name in _surely_questions(table)}


def _read_file(flat: set[str], varying: set[str], path: Path, context: ReadContext) -> Iterator[Answers]:
    if full_name(path) not in flat:
        return _read_full(path, context)
    return (_from_table(table, varying, context) for table in context.tables(path))


def _has_lists(table: Table) -> bool:
    """Only then can there be a Repeater, which takes another pass over the files to find."""
    if _is_full(table):
        return bool(pc.match_substring(table.cells(table.require("data", "task")), '": [').true_count)
    return any(pc.starts_with(table.cells(name), "[").true_count for name in _own_columns(table))


def _read_full(path: Path, context: ReadContext) -> Iterator[Answers]:
    task = context.options.task_column or "id"
    columns = {"task": task, "worker": "completed_by", "label": "result: {}", "time": "updated_at"}
    rows = (row for line, record in json_objects(path) for row in _annotations(record, path, line, context))
    for groups in grouped(rows, _is_item):
        # A row about an item is no blank answer to the questions about the whole task, nor the other way round.
        has_items = _is_item(groups[-1][0])
        for same in groups:
            sources = columns | {"task": f"{task}:item_index"} if _is_item(same[0]) else columns
            for chunk in collect(path, (row for _, row in same), sources):
                yield replace(chunk, omits_unticked=True, all_asked=not has_items)


def _is_item(row: tuple[int | None, AnswerRow]) -> bool:
    return row[0] is not None


def _annotations(
    record: dict[str, Any], path: Path, line: int, context: ReadContext
) -> Iterator[tuple[int | None, AnswerRow]]:
    """A row for each annotation, and for each of its items. Drafts and a model's predictions are no answers."""
    if record.keys() >= _STORED:
        task = record["task"]
        record = (task if isinstance(task, dict) else {"id": task}) | {"annotations": [record]}
    where = f"{path}, line {line}"
    data = mapping(record.get("data"))
    options = context.options
    task = field_of(record | data, options.task_column) if options.task_column else as_text(record.get("id"))
    known = field_of(data, options.gold_column)
    text = text_in(data)
    inputs = inputs_in(data)
    annotations = objects(record.get("annotations", record.get("completions")), "annotations", where)
    results = [read_results(objects(annotation.get("result"), "result", where)) for annotation in annotations]
    items = _items(data, {item for read in results for item in read.answers if item is not None})
    for annotation, read in zip(annotations, results, strict=True):
        answers = read.answers
        user = annotation.get("completed_by")
        whole = AnswerRow(
            line,
            task,
            as_text(user.get("email") or user.get("id") if isinstance(user, dict) else user),
            answers[None],
            time=as_text(annotation.get("updated_at") or annotation.get("created_at")),
            text=text,
            left_out=_why_left_out(annotation),
            by_expert=flag(annotation.get("ground_truth")),
            gold=dict.fromkeys(answers[None], known) if known else {},
            created=as_text(annotation.get("created_at")),
            unread=read.unread,
            inputs=inputs,
            kinds=read.kinds,
            timing=timing_in(annotation, lead_time="lead_time", annotation_id="id"),
        )
        yield None, whole
        for item, shown in items.items():
            own = whole._replace(task=f"{task}:{item}", text=shown or f"{text}:{item}", answers=answers[item], gold={})
            yield item, own


def _items(data: dict[str, Any], answered: set[int]) -> dict[int, str]:
    """Where a task shows a list, such as several images: what each item is, if only one input can be that list."""
    if not answered:
        return {}
    lists = [value for value in data.values() if isinstance(value, list) and len(value) > max(answered)]
    return dict(enumerate(map(as_text, lists[0]))) if len(lists) == 1 else dict.fromkeys(sorted(answered), "")


def _from_table(table: Table, varying: set[str], context: ReadContext) -> Answers:
    task = context.needed_column(table, "task", "id")
    worker = context.needed_column(table, "worker", "annotator")
    time = context.column(table, "time", "updated_at", "created_at")
    own = {name: table.cells(name) for name in _own_columns(table)}
    questions = _with_other_items(own, [name for name in own if name in varying]) or _maybe_questions(table, own)
    if wanted := table.find(context.options.wanted_question):
        questions = list(dict.fromkeys([*questions, wanted]))
    inputs = {name: cells for name, cells in own.items() if name not in questions}
    has_images = any(pc.match_substring_regex(cells, _SEVERAL_IMAGES).true_count for cells in inputs.values())
    answers = {}
    kinds: dict[str, str] = {}
    unread: dict[str, str] = {}
    for name in questions:
        answers[name], kind, reason = _flat_answers(table.cells(name))
        if kind == "boxes" and has_images and not control_of(name):
            reason = _ON_WHICH_IMAGE
        kinds |= {name: kind} if kind else {}
        unread |= {name: reason} if reason else {}
    gold = table.find("ground_truth")
    return Answers(
        table,
        table.cells(task),
        table.cells(worker),
        answers,
        named(task=task, worker=worker, label="{}", time=time),
        time=optional(table, time),
        text=text_among(inputs),
        left_out=_left_out(table, questions),
        by_expert=is_true(table.cells(gold)) if gold and gold not in own and gold not in questions else None,
        created=optional(table, table.find("created_at")),
        unread=unread,
        kinds=kinds,
        omits_unticked=True,
        inputs=untrimmed(table, inputs),
    )


def _with_other_items(columns: Collection[str], questions: list[str]) -> list[str]:
    """A Repeater's tone_3 is a question if tone_0 is, even where all workers agree on it."""
    controls = {name: control for name in columns if (control := control_of(name))}
    counted_from_0 = {control.question for control in controls.values() if control.item == 0}
    repeated = counted_from_0 & {controls[name].question for name in questions if name in controls}
    return [name for name in columns if name in questions or (name in controls and controls[name].question in repeated)]


def _left_out(table: Table, questions: list[str]) -> dict[str, np.ndarray]:
    fields = [name for name in ("last_action", "reviews", "history") if table.find(name) and name not in questions]
    rows = {"cancelled": is_true(table.cells("was_cancelled"))} if table.find("was_cancelled") else {}
    if fields:
        records = zip(*(map(_parsed, table.cells(name).to_pylist()) for name in fields), strict=True)
        rows["rejected"] = np.array([bool(_why_left_out(dict(zip(fields, one, strict=True)))) for one in records], bool)
    return rows


def _own_columns(table: Table) -> list[str]:
    """The project's inputs and questions."""
    others = _BOOKKEEPING | {""}
    return [name for name in table.names if name_key(name) not in others and not _is_platforms(table, name)]


def _is_platforms(table: Table, name: str) -> bool:
    """Only some exports have these columns, so a project may use the same names. What the cells hold tells which."""
    key = name_key(name)
    if key not in ("agreement", "groundtruth", "history", "reviews", "comments", "state"):
        return False
    values = filled_values(table.cells(name))
    if key == "agreement":  # a score for the task
        is_score = all(re.fullmatch(r"[\d.,]+%?", value) for value in values)
        return is_score and not varying_within_tasks(table, table.require("id"), [name])
    if key == "groundtruth":
        return _marks_experts(table, name, values)
    if key == "state":
        return not values or not _STATES.isdisjoint(values)
    return key == "comments" or all(value.startswith(("[", "{")) for value in values)


def _marks_experts(table: Table, name: str, values: set[str]) -> bool:
    """The flag is true for at most one annotation of a task. An input is the same in all of them."""
    if not {value.lower() for value in values} <= {"true", "false"}:
        return False
    task = table.require("id")
    flagged = table.cells(task).filter(is_true(table.cells(name)))
    varies = bool(varying_within_tasks(table, task, [name]))
    return not len(flagged) or (varies and len(pc.unique(flagged)) == len(flagged))


def _surely_questions(table: Table) -> set[str]:
    """Rows do not say which columns are answers. But JSON-MIN puts them after `id`, and inputs never vary in a task."""
    own = _own_columns(table)
    found = varying_within_tasks(table, table.require("id"), own)
    found |= {name for name in own if _holds_results(table.cells(name))}
    if table.unit == "line" and table.find("annotator") and table.keys.index("id") > 0:
        found |= set(table.names[table.keys.index("id") : table.keys.index("annotator")]).intersection(own)
    return set() if are_only_remarks(table, found) else found


def _holds_results(cells: pa.Array) -> bool:
    control = r'"(choices|rating|taxonomy|(rectangle|polygon|brush|keypoint|ellipse)labels|original_width)":'
    alone = r'^\[?\s*\{\s*"(number|selected)":[^,]*$'
    spans = r'"(start|end)":.*"labels":|"labels":.*"(start|end)":'
    return bool(pc.match_substring_regex(cells, rf"^\[?\s*\{{.*({control}|{spans})|{alone}").true_count)


def _maybe_questions(table: Table, own: dict[str, pa.Array]) -> list[str]:
    """Inputs show themselves by their names, or by being filled in for a task that nobody has annotated."""
    content = set(map(name_key, names.TEXT))
    annotation = table.find("annotation_id")
    undone = ~is_filled(table.cells(annotation)) if annotation else np.zeros(len(table), bool)
    filled = {name: is_filled(cells) for name, cells in own.items() if name_key(name) not in content}
    return [name for name, rows in filled.items() if rows.any() and not (rows & undone).any() and name[:6] != "_data_"]


def _flat_answers(cells: pa.Array) -> tuple[pa.Array, str, str]:
    """The answers, their kind, and why they are not read, if so. One choice or text is plain, and all else is JSON."""
    kinds = {""}
    reasons = {""}

    def answer_in(cell: str) -> Answer:
        value = _parsed(cell)
        if isinstance(value, str):
            return cell
        read = read_flattened(value)
        kinds.update(read.kinds.values())
        reasons.update(read.unread.values())
        return read.answers[None].get("", "")

    return recoded(cells, answer_in), max(kinds), max(reasons)


def _parsed(cell: str) -> Any:
    if _STRUCTURED.match(cell):
        with suppress(InputError):  # text that only starts like JSON
            return parse_json(cell, "")
    return cell


def _why_left_out(annotation: dict[str, Any]) -> str:
    if flag(annotation.get("was_cancelled")) or flag(annotation.get("skipped")):
        return "cancelled"
    action = annotation.get("last_action") or _latest(annotation.get("history")).get("action")
    if action in _SETTLED_SINCE:
        return ""
    review = _latest(annotation.get("reviews")) or _latest(annotation.get("history")) or annotation
    turned_down = as_text(review.get("accepted")).lower() == "false"
    return "rejected" if action == "rejected" or turned_down else ""


def _latest(events: Any) -> dict[str, Any]:
    found = map(mapping, events if isinstance(events, list) else [events])
    return max(found, key=lambda one: (as_text(one.get("created_at")), as_text(one.get("id")).zfill(20)), default={})


PLATFORM = Platform("labelstudio", recognises, read)
