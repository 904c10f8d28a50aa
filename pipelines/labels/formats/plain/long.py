"""Plain tables with a row per answer: all raters in one file, or one file per rater."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.plain.across_files import FILE, TASK, first_rows, together
from pipelines.labels.formats.plain.column_roles import (
    check_label_is_an_answer,
    check_task_key,
    content_column,
    further_texts,
    gold_column,
    other_columns,
)
from pipelines.labels.formats.plain.file_reader import FileReader
from pipelines.labels.formats.plain.lists import nested_answers, unpacked
from pipelines.labels.formats.plain.non_answer_rows import without_totals, without_units
from pipelines.labels.formats.plain.one_hot import with_one_label_column
from pipelines.labels.formats.plain.rejected import IsReview, IsReviewInFiles, is_review_among_raters, rejected_rows
from pipelines.labels.formats.plain.transposed import worker_of_rows
from pipelines.labels.formats.plain.typed_columns import PairColumns, RegionColumns, pair_columns, region_columns
from pipelines.labels.formats.shared import regions
from pipelines.labels.formats.shared.columns import (
    n_distinct,
    named,
    optional,
    rater_names,
    untrimmed,
    varying_within_tasks,
)
from pipelines.labels.read.answers import UNNAMED, Answers, constant, count_filled
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.questions import ANSWERS_SAMPLED, is_free_text
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, listing
from pipelines.tables.header import name_key

MAX_QUESTIONS_IN_ROWS = 200


def has_workers(table: Table, context: ReadContext) -> bool:
    if worker_of_rows(table, context) is not None:
        return False
    options = context.options
    return bool(options.worker_column or table.find(*names.WORKER) or nested_answers(table, options))


def has_typed_columns(table: Table, context: ReadContext) -> bool:
    """Such as x0 and y0, or winner and loser, which must not pass for raters."""
    return bool(regions.fields_among(table.keys, regions.BOX_CORNERS) or _pair_columns(table, context))


def readers(paths: Sequence[Path], context: ReadContext) -> list[FileReader]:
    read = partial(_read_file, is_review=IsReviewInFiles(paths, context))
    return [FileReader(path, read, _has_no_lists) for path in paths]


def readers_per_rater(paths: Sequence[Path], context: ReadContext) -> list[FileReader]:
    starts = first_rows(paths, context)
    if _pair_columns(starts[0], context):  # these need no task
        return _readers_of_raters(paths, partial(_read_file, is_review=IsReviewInFiles(paths, context)))
    usual = _unclaimed(context, *names.TASK, *names.LOOSE_TASK)
    tasks = [context.needed_column(table, "task", *usual) for table in starts]
    all_raters = together(starts, tasks)
    has_regions = _region_columns(all_raters, TASK, FILE, all_raters.find(*names.LABEL), context, None)
    # An input shows only beside the other files, which all have the same.
    if not (context.options.wanted_question or has_regions):
        taken = {TASK, FILE, *tasks, context.options.gold_column, *map(all_raters.find, names.REVIEW)}
        label = starts[0].find(*names.LABEL, *names.LOOSE_LABEL)
        _check_label(all_raters, TASK, FILE, label and all_raters.find(label), other_columns(all_raters, taken))
    return _readers_of_raters(paths, partial(_read_raters_file, all_raters=all_raters))


def _readers_of_raters(paths: Sequence[Path], read: Callable[..., Iterator[Answers]]) -> list[FileReader]:
    raters = zip(paths, rater_names(paths), strict=True)
    return [FileReader(path, partial(read, rater=rater), _has_no_lists) for path, rater in raters]


def _read_raters_file(path: Path, context: ReadContext, rater: str, all_raters: Table) -> Iterator[Answers]:
    if name_key(rater) in map(name_key, (*names.GOLD, *names.TRUTH)):
        context.warn(f"{path} is read as a rater's. If it holds expert labels, give it with {option('gold')}.")
    return _read_file(path, context, partial(is_review_among_raters, all_raters), rater, all_raters)


def _has_no_lists(head: Table, context: ReadContext) -> bool:
    return nested_answers(head, context.options) is None


def _check_label(table: Table, task: str, worker: str, label: str | None, others: Sequence[str]) -> None:
    """Without a column that is named like a label, the only one that is no free text will be read."""
    no_questions = set(map(table.find, (*names.TEXT, *names.TIME)))
    choices = [label] if label else [name for name in others if name not in no_questions and _has_classes(table, name)]
    if len(choices) == 1:
        check_label_is_an_answer(table, task, worker, choices[0], [name for name in others if name != choices[0]])


def _has_classes(table: Table, name: str) -> bool:
    counts = count_filled(table.cells(name)[:ANSWERS_SAMPLED])
    return bool(counts) and not is_free_text(name, counts)


@dataclass(frozen=True)
class _Layout:
    task: str  # "" for comparisons without one
    worker: str | None
    label: str | None  # None: each other column is a question
    question: str | None  # a column that says which question the row answers
    time: str | None
    date: str | None  # where the day and the time of day have a column each
    text: str | None
    gold: str | None
    more_texts: tuple[str, ...]
    typed: PairColumns | RegionColumns | None = None  # where several columns make one answer

    @property
    def ids(self) -> list[str]:
        return list(filter(None, [self.task, self.worker]))


def _read_file(
    path: Path, context: ReadContext, is_review: IsReview, rater: str | None = None, all_raters: Table | None = None
) -> Iterator[Answers]:
    tables = unpacked(context.tables(path), context.options, nested_answers)
    # In JSON, later records may bring new columns.
    for _, same_columns in groupby(with_one_label_column(tables, context.options), key=lambda table: table.names):
        first = next(same_columns)
        layout = _find_layout(first, context, rater, all_raters)
        labels = _label_columns(first, layout)
        first = without_units(first, layout.ids, labels, context)
        for table in without_totals(chain([first], same_columns), layout.ids, labels, context):
            if layout.question is None or not len(table):
                yield _as_answers(table, layout, rater, _own_question(layout, context), is_review)
                continue
            for question, rows in _by_question(table, layout.question):
                yield _as_answers(rows, layout, rater, question, is_review)


def _label_columns(table: Table, layout: _Layout) -> list[str]:
    if layout.typed:
        return list(layout.typed.columns)
    roles = {*vars(layout).values(), ""}
    if "," in layout.task:  # a key of several columns
        roles |= set(map(table.find, layout.task.split(",")))
    return [layout.label] if layout.label else [name for name in table.names if name not in roles]


def _own_question(layout: _Layout, context: ReadContext) -> str:
    """The option `question` may name the label column."""
    question = context.options.question
    return question if question and name_key(question) == name_key(layout.label or "") else UNNAMED


def _find_layout(table: Table, context: ReadContext, rater: str | None, all_raters: Table | None) -> _Layout:
    options = context.options
    if layout := _layout_of_pairs(table, context, rater):
        return layout
    task = context.needed_column(table, "task", *_unclaimed(context, *names.TASK, *names.LOOSE_TASK))
    worker = None if rater else context.needed_column(table, "worker", *_unclaimed(context, *names.WORKER))
    label = context.column(table, "label") or (options.question and table.find(options.question)) or None
    names_column = label and not options.label_column and name_key(label) not in names.LABEL
    question = None if names_column else _question_column(table, task, worker)
    if label is None and (question or not options.question):
        label = _usual_label(table, context, {task, worker})
    if len({task, worker, label}) < 3 and (worker or label):
        raise InputError(f"{table.path}: the task, the worker and the label each need a column of their own")
    time, date = _time_columns(table, context)
    texts = [name for name in map(table.find, names.TEXT) if name and name != label]
    # The same prompt may stand above every task, and then tells none apart.
    text = next((name for name in texts if n_distinct(table, name) > 1), texts[0] if texts else None)
    if marked := _region_columns(table, task, worker, label, context, all_raters):
        text = marked.text if marked.kind == "spans" else text
        return _Layout(task, worker, marked.label, question, time, date, text, None, (), marked)
    gold = gold_column(table, context, label)
    if text and name_key(task) == "id" and not options.task_column and not rater:
        _warn_of_row_numbers(table, task, text, context)
    others = other_columns(table, {task, worker, label, question, time, date, text, *map(table.find, names.REVIEW)})
    if worker and not (options.label_column or options.question or question):
        beside = [name for name in (*others, text) if name and name not in (task, options.gold_column)]
        _check_label(table, task, worker, label, beside)
    others = [name for name in others if name != gold]
    if label and not options.trust_ids:
        check_task_key(table, task, list(filter(None, [worker, question])), label, others)
    if label and not text:
        text = next((name for name in map(table.find, names.CONTENT) if name in others), None)
        text = text or content_column(table, task, others)
    more_texts = further_texts(table, task, [name for name in others if name != text]) if label else []
    return _Layout(task, worker, label, question if label else None, time, date, text, gold, tuple(more_texts))


def _time_columns(table: Table, context: ReadContext) -> tuple[str | None, str | None]:
    time = context.column(table, "time", *names.TIME)
    return time, table.find("date", "day") if time and name_key(time) == "time" else None


def _pair_columns(table: Table, context: ReadContext) -> PairColumns | None:
    if context.options.answers not in (None, "pairs"):
        return None
    label = context.column(table, "label") or table.find(*filter(None, [context.options.question]))
    has_task = context.column(table, "task", *_unclaimed(context, *names.TASK, *names.LOOSE_TASK))
    return pair_columns(table, label, must_be_pairs=not has_task or context.options.answers == "pairs")


def _layout_of_pairs(table: Table, context: ReadContext, rater: str | None) -> _Layout | None:
    pairs = _pair_columns(table, context)
    if pairs is None:
        return None
    task = context.column(table, "task", *_unclaimed(context, *names.TASK))
    worker = None if rater else context.needed_column(table, "worker", *_unclaimed(context, *names.WORKER))
    question = table.find(*(name for name in names.QUESTION if not name.startswith("question")))
    return _Layout(task or "", worker, pairs.label, question, *_time_columns(table, context), None, None, (), pairs)


def _region_columns(
    table: Table, task: str, worker: str | None, label: str | None, context: ReadContext, all_raters: Table | None
) -> RegionColumns | None:
    label = label or table.find(*_unclaimed(context, *regions.LABELS, "type"))
    wanted = context.options.answers
    if all_raters is None or not all(map(all_raters.find, table.names)):
        return region_columns(table, task, worker, label, wanted)
    return region_columns(all_raters, TASK, FILE, label, wanted)  # one rater's file may not show that positions differ


def _warn_of_row_numbers(table: Table, task: str, text: str, context: ReadContext) -> None:
    if n_distinct(table, task) == len(table) > 1.5 * n_distinct(table, text):
        context.warn(
            f"every row has its own {task!r}, while {text!r} repeats. If {task!r} numbers the answers and not the "
            f"tasks, give {option('task_column', text)}."
        )


def _unclaimed(context: ReadContext, *usual: str) -> list[str]:
    """A column that an option gives one role cannot have another."""
    claimed = set(map(name_key, context.options.column_names))
    return [name for name in usual if name_key(name) not in claimed]


def _usual_label(table: Table, context: ReadContext, taken: set[str | None]) -> str | None:
    for usual in (names.LABEL, names.LOOSE_LABEL):
        found = [name for name in map(table.find, _unclaimed(context, *usual)) if name and name not in taken]
        if len(found) > 1 and name_key(found[0]) != "label":
            return None
        if len(found) > 1:
            context.warn(
                f"the labels are from {found[0]!r}, not {listing(found[1:])}; {option('label_column')} chooses"
            )
        if found:
            return found[0]
    return None


def _question_column(table: Table, task: str, worker: str | None) -> str | None:
    """A column named question may instead hold each task's own wording."""
    name = table.find(*(name for name in names.QUESTION if table.find(name) not in (task, worker)))
    if name is None:
        return None
    few = n_distinct(table, name) <= max(1, n_distinct(table, task) // 1000)
    return name if few or varying_within_tasks(table, task, [name]) else None


def _by_question(table: Table, column: str) -> Iterator[tuple[str, Table]]:
    coded = table.cells(column).dictionary_encode()
    if len(coded.dictionary) > MAX_QUESTIONS_IN_ROWS:
        raise InputError(
            f"{table.path}: its column {column!r} has over {MAX_QUESTIONS_IN_ROWS} different questions. If they are "
            f"the tasks, say so with {option('task_column', column)}; if not, rename the column."
        )
    codes = coded.indices.to_numpy()
    for code, question in enumerate(coded.dictionary.to_pylist()):
        yield question or "(none)", table.filter(codes == code)


def _as_answers(table: Table, layout: _Layout, rater: str | None, question: str, is_review: IsReview) -> Answers:
    # Without a task, a review column shows itself within a worker's rows.
    label = layout.label or (layout.typed.columns[0] if layout.typed else "")
    key = ((*layout.ids, label)[0], *filter(None, [layout.question]))
    left_out = rejected_rows(table, key, label, is_review) if label else {}
    text = optional(table, layout.text)
    if layout.typed:
        kept = ~np.any([np.zeros(len(table), bool), *left_out.values()], axis=0)
        answers = {question: layout.typed.cells(table, kept)}
        text = untrimmed(table, [layout.text])[layout.text] if layout.text else None
    elif layout.label:
        answers = {question: table.cells(layout.label)}
    else:
        answers = {name: table.cells(name) for name in _label_columns(table, layout)}
    time = optional(table, layout.time)
    if time is not None and layout.date:
        day = pc.replace_substring_regex(table.cells(layout.date), r"[ T]00:00:00(\.0+)?$", "")
        time = pc.utf8_trim_whitespace(pc.binary_join_element_wise(day, _time_of_day(time), " "))
    columns = {"task": layout.task, "worker": layout.worker or "the file's name", "label": label or "{}"}
    return Answers(
        table,
        table.cells(layout.task) if layout.task else constant("", len(table)),
        table.cells(layout.worker) if layout.worker else constant(rater or "", len(table)),
        answers,
        columns | named(time=layout.time, text=layout.text, gold=layout.gold),
        gold=dict.fromkeys(answers, table.cells(layout.gold)) if layout.gold else {},
        time=time,
        text=text,
        more_texts={name: table.cells(name) for name in layout.more_texts},
        other_columns=untrimmed(table, other_columns(table, _roles(layout))),
        left_out=left_out,
        kinds={question: layout.typed.kind} if layout.typed else {},
        all_asked=layout.question is None,
    )


def _roles(layout: _Layout) -> set[str | None]:
    """The columns that are about an answer, or name the task."""
    typed = layout.typed.columns if layout.typed else ()
    return {*layout.ids, *typed, layout.label, layout.question, layout.time, layout.date, layout.gold}


def _time_of_day(cells: pa.Array) -> pa.Array:
    """Beside a date column, "time" may be a duration, or come from a workbook with a dummy date."""
    clock = pc.extract_regex(cells, r"(?P<clock>\d{1,2}:\d\d.*)")
    return pc.if_else(clock.is_valid(), clock.field("clock"), "")
