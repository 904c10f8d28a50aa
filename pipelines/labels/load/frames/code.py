"""Coding a frame. Its IDs are ordered and sharded by their text, as a file's are, and keep their own types."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from crowd.core.codes import recode
from crowd.core.ids import natural_order, ranks_of, shard_count
from crowd.core.kind_names import CLASS
from crowd.core.parts import split_into_parts
from labelvet_base.arrays import Ints
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.plain.column_roles import (
    check_label_is_an_answer,
    check_task_key,
    other_columns,
)
from pipelines.labels.formats.plain.lists import ROWS_SAMPLED, parallel_lists
from pipelines.labels.formats.plain.rejected import is_review_in, rejected_rows
from pipelines.labels.load.batches import frame_batches
from pipelines.labels.load.coded import CodedLabels, FrameValues, builders_of
from pipelines.labels.load.experts.files import QUESTION
from pipelines.labels.load.frames.answers import (
    code_frame_answers,
    code_frame_pairs,
    kind_in_frame,
    with_rows_as_objects,
)
from pipelines.labels.load.frames.columns import (
    ROWS_CHECKED,
    answer_times,
    as_table,
    cells_of,
    check_columns,
    code_ids,
    factorize,
    task_texts,
    with_key_columns,
)
from pipelines.labels.load.missing import without_missing_codes
from pipelines.labels.load.reused_ids import TaskTexts
from pipelines.labels.load.values import as_text, class_order
from pipelines.labels.load.whole_numbers import check_not_numbers
from pipelines.labels.load.work_times import frame_work_times
from pipelines.labels.read import missing_codes
from pipelines.labels.read.answers import UNNAMED
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request
from pipelines.labels.read.read_summary import BLANK, ReadSummary
from pipelines.labels.read.spellings import merge_spellings
from pipelines.labels.read.ticks import NONE_APPLIES
from pipelines.tables.cells import Table
from pipelines.tables.column_names import REVIEW, TEXT
from pipelines.tables.header import name_key
from pipelines.tables.json_records import text_array
from pipelines.tables.limits import check_class_count

_FOR_FILES = ("format", "gold_column", "rater_columns", "gold_answers", "sheet", "encoding")


def code_frame(frame: pd.DataFrame, options: ReadOptions, request: Request) -> dict[str, CodedLabels]:
    """By question. The options name a frame's questions: its columns, or values of its column `question`."""
    for name in _FOR_FILES:
        if getattr(options, name):
            raise InputError(f"{name} is for files. A frame has one answer a row, and its expert labels go in gold.")
    if options.questions and not request.several_questions:
        raise InputError(f"this job works on one question at a time. Give {option('question')} once.")
    questions = sorted(options.questions) or [options.question or UNNAMED]

    def code(amended: Mapping[str, ReadOptions]) -> dict[str, CodedLabels]:
        own = {name: amended.get(name, options) for name in questions}
        return {name: _code(*_of_question(frame, name, one), request, name) for name, one in own.items()}

    coded = without_missing_codes(code, options)
    for labels in coded.values():
        check_not_numbers(labels, options, request.accepts)
    return coded


def _of_question(frame: pd.DataFrame, question: str, options: ReadOptions) -> tuple[pd.DataFrame, ReadOptions]:
    if question and question not in frame.columns and QUESTION in frame.columns:
        own = frame[frame[QUESTION].astype(str) == question]
        if len(own):
            return own.drop(columns=QUESTION), options
    return frame, replace(options, label_column=question or options.label_column)


def _code(frame: pd.DataFrame, options: ReadOptions, request: Request, question: str) -> CodedLabels:
    names = {role: getattr(options, f"{role}_column") or role for role in ("task", "worker", "label")}
    summary = ReadSummary("frame", question or None, names)
    looks_like_pairs = {"left", "right"} <= set(frame.columns) and "task" not in [*frame.columns, *frame.index.names]
    if options.answers == "pairs" or (looks_like_pairs and not options.answers and not options.task_column):
        return code_frame_pairs(frame, names, options, summary)
    frame = with_key_columns(with_rows_as_objects(frame, names["label"], options.answers), names)
    check_columns(frame, [*names.values(), *filter(None, [options.time_column])])
    _check_no_lists(frame[names["worker"]], frame[names["label"]])
    if len(frame) and len(frame.columns) > len(names):
        _check_roles(frame, names, options)
        frame = _without_rejected(frame, names, summary)
    frame, label, spellings = _answered_rows(frame, names["label"], options, summary)
    if not len(frame):
        raise InputError("the frame has no labels")
    kind = kind_in_frame(label, spellings, options, request)
    if kind != CLASS:
        return code_frame_answers(frame, label, spellings.tolist(), kind, options, summary)
    factorize(frame[names["label"]].head(ROWS_CHECKED))  # refuses lists
    check_class_count(len(spellings), len(frame))
    class_code, classes, summary.merged = _classes(label, spellings, options.keep_spellings)
    label = _recode(label, class_code)
    task, tasks, task_ids = code_ids(frame[names["task"]])
    worker, workers, worker_ids = code_ids(frame[names["worker"]])
    worker_order = natural_order(worker_ids)
    worker = _recode(worker, ranks_of(worker_order))
    batches, batch = frame_batches(frame, names.values())
    by_row = {"time": answer_times(frame, options.time_column or "time"), "batch": batch}
    for text in [] if options.trust_ids else task_texts(frame, names):
        TaskTexts(task, text).check_ids(task_ids, worker)
    sizes = len(workers), len(classes), shard_count(len(frame))
    parts, task_order = split_into_parts(task, worker, label, by_row, {"task_ids": task_ids}, *sizes)
    values = FrameValues(tasks[task_order], workers[worker_order], classes)
    class_names = as_text(classes).to_pylist()
    coded = CodedLabels(builders_of(parts), worker_ids.take(worker_order), class_names, summary, frame_values=values)
    return replace(coded, batches=batches, work_times=frame_work_times(frame, options, summary))


def _answered_rows(
    frame: pd.DataFrame, column: str, options: ReadOptions, summary: ReadSummary
) -> tuple[pd.DataFrame, Ints, pd.Index]:
    """The rows whose label is neither blank nor a declared missing code, their labels' codes, and those labels."""
    label, spellings = cells_of(frame[column])
    blank = [code for code, value in enumerate(spellings) if isinstance(value, str) and not value.strip()]
    if blank or (len(label) and label.min() < 0):
        is_blank = np.isin(label, [-1, *blank])
        has_worker = frame[summary.columns["worker"]].notna().to_numpy()
        if options.blank_is_a_vote and (unticked := is_blank & has_worker).any():
            frame = frame.copy()
            frame[column] = frame[column].astype(object).mask(unticked, NONE_APPLIES)
            return _answered_rows(frame, column, options, summary)
        summary.leave_out({BLANK: is_blank})
        return _answered_rows(frame[~is_blank], column, options, summary)
    if options.missing and (declared := missing_codes.rows_with(options.missing, as_text(spellings))):
        frame = frame[~summary.leave_out({missing_codes.reason(code): rows[label] for code, rows in declared.items()})]
        label, spellings = cells_of(frame[column])
    return frame, label, spellings


def _check_no_lists(worker: pd.Series, label: pd.Series) -> None:
    if pd.api.types.is_numeric_dtype(worker):
        return
    columns = [text_array([str(cell) for cell in column.iloc[:ROWS_SAMPLED]]) for column in (worker, label)]
    start = Table(Path(), ["worker", "label"], columns, range(len(columns[0])))
    if len(start) and parallel_lists(start, ReadOptions()):
        raise InputError(
            f"the frame's columns {worker.name!r} and {label.name!r} hold lists. Give each answer a row of its own, "
            "as DataFrame.explode does."
        )


def _check_roles(frame: pd.DataFrame, names: dict[str, str], options: ReadOptions) -> None:
    """As in a file, the other columns may show that the label is an input, or the ID only half of one."""
    table = as_table(frame.iloc[:ROWS_CHECKED], names)
    task, worker, label = map(str, names.values())
    others = other_columns(table, {task, worker, label, *map(table.find, REVIEW)})
    if not options.label_column:
        check_label_is_an_answer(table, task, worker, label, others)
    if not options.trust_ids:
        check_task_key(table, task, [worker], label, [name for name in others if name not in map(table.find, TEXT)])


def _without_rejected(frame: pd.DataFrame, names: dict[str, str], summary: ReadSummary) -> pd.DataFrame:
    verdicts = [name for name in frame.columns if name_key(str(name)) in map(name_key, REVIEW)]
    if not verdicts:
        return frame
    table = as_table(frame[[names["task"], *verdicts]], names)
    rejected = rejected_rows(table, (str(names["task"]),), str(names["label"]), partial(is_review_in, lambda: [table]))
    left_out = summary.leave_out(dict(sorted(rejected.items())))
    return frame[~left_out] if left_out.any() else frame


def _recode(codes: Ints, new_codes: Ints) -> Ints:
    return codes if np.array_equal(new_codes, np.arange(len(new_codes))) else recode(codes, new_codes)


def _classes(label: Ints, spellings: pd.Index, keep_apart: bool) -> tuple[Ints, pd.Index, dict[str, list[str]]]:
    """Each spelling's class code; the classes, each as its commonest spelling; and their other spellings."""
    text = as_text(spellings).to_pylist()
    class_of = merge_spellings(dict.fromkeys(text, 1), keep_apart)
    members: dict[str, list[int]] = {}
    for code, spelling in enumerate(text):
        members.setdefault(class_of[spelling], []).append(code)
    counts = np.bincount(label) if len(members) < len(text) else np.ones(len(text), int)
    groups = [sorted(codes, key=lambda code: (-counts[code], repr(spellings[code]))) for codes in members.values()]
    groups = [groups[place] for place in class_order(spellings[[codes[0] for codes in groups]])]
    class_code = np.empty(len(text), np.int32)
    for code, codes in enumerate(groups):
        class_code[codes] = code
    merged = {text[codes[0]]: sorted(text[code] for code in codes[1:]) for codes in groups if len(codes) > 1}
    return class_code, spellings[[codes[0] for codes in groups]], merged
