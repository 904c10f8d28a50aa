"""Plain tables with a row per task and a column per rater."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.plain.across_files import first_rows
from pipelines.labels.formats.plain.column_roles import (
    check_task_key,
    content_column,
    further_texts,
    gold_column,
    other_columns,
)
from pipelines.labels.formats.plain.file_reader import FileReader
from pipelines.labels.formats.plain.non_answer_rows import without_totals, without_units
from pipelines.labels.formats.plain.one_hot import class_columns
from pipelines.labels.formats.plain.rater_columns import (
    ROWS_SAMPLED,
    find_raters,
    guess_raters,
    is_data,
    label_counts,
    named_like_raters,
    task_place,
    worker_columns,
    worker_names,
)
from pipelines.labels.formats.plain.transposed import read_transposed, stacked, worker_of_rows
from pipelines.labels.formats.shared.columns import n_distinct, named, rater_names, untrimmed
from pipelines.labels.read.answers import UNNAMED, Answers, constant
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import on_each_start
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_filled, listing

ROWS_FOR_SUMS = 6  # fewer may have the same sum by chance


def recognises(table: Table, context: ReadContext) -> bool:
    """A long table with unusual names must not pass for a wide one, so raters have to show that they are."""
    if context.options.wanted_question:
        return False
    if worker_of_rows(table, context) is not None or worker_columns(table):
        return True
    task = task_place(table, context)
    raters = guess_raters(table, context, task)
    if len(raters) < 2:
        return False
    if named_like_raters(table, raters):
        return True
    if table.find(*names.LABEL) or is_data(table, raters) or class_columns(table, context.options):
        return False
    if task is None:
        return raters[0] == 0 and not all(re.fullmatch(r"[\d.,-]+", label) for label in label_counts(table, 0))
    text = table.find(*names.TEXT, *names.CONTENT)  # where IDs are reused, a later check says so
    return any(n_distinct(table, key) > 0.9 * len(table) for key in (task, text or task))


def numbers_its_raters(table: Table, context: ReadContext) -> bool:
    """Beside rater1 and rater2, a column such as user is about the task."""
    if context.options.worker_column or table.find(*names.SURE_WORKER, *names.LABEL):
        return False
    return sum(bool(re.fullmatch(rf"({names.PEOPLE})\d+", key)) for key in table.keys) > 1


def readers(paths: Sequence[Path], context: ReadContext) -> list[FileReader]:
    if len(paths) == 1:
        return [FileReader(paths[0], partial(_read_any, prefix=str, known=set()), _has_task_column)]
    # A short batch may not show that a column is a rater's, where the other batches do.
    known: set[str] = set().union(*on_each_start(_likely_raters, paths, context))
    if not (context.options.rater_columns or context.options.format or context.options.trust_ids):
        _check_files_are_no_raters(first_rows(paths, context), context)
    prefixes = (partial(_prefix, paths, place) for place in range(len(paths)))
    return [
        FileReader(path, partial(_read_any, prefix=prefix, known=known), _has_task_column)
        for path, prefix in zip(paths, prefixes, strict=True)
    ]


def _likely_raters(path: Path, context: ReadContext) -> set[str]:
    table = context.first_table(path)
    return {table.keys[place] for place in guess_raters(table, context, task_place(table, context))}


def _prefix(paths: Sequence[Path], place: int) -> str:
    return f"{rater_names(paths)[place]}:"


def _has_task_column(head: Table, context: ReadContext) -> bool:
    return worker_of_rows(head, context) is None and task_place(head, context) is not None


def _read_any(path: Path, context: ReadContext, prefix: Callable[[], str], known: set[str]) -> Iterator[Answers]:
    worker = worker_of_rows(context.first_table(path), context)
    return _read_file(path, prefix, known, context) if worker is None else read_transposed(path, worker, context)


def _check_files_are_no_raters(starts: list[Table], context: ReadContext) -> None:
    """A rater's own file with two questions has the shape of a wide table. But the next has the same cells to fill."""
    seen: dict[tuple[str, ...], tuple[Path, set[tuple[str, ...]]]] = {}
    for table in starts:
        task = task_place(table, context)
        raters = guess_raters(table, context, task)
        if task is None or not raters or named_like_raters(table, raters) or worker_of_rows(table, context) is not None:
            continue
        keys = [table.cells(key).to_pylist() for key in (task, _text_column(table, task, raters, None) or task)]
        filled = {
            (table.keys[place], *(cells[row] for cells in keys))
            for place in raters
            for row in np.flatnonzero(is_filled(table.cells(place)))
        }
        path, earlier = seen.setdefault(tuple(sorted(table.keys[place] for place in raters)), (table.path, filled))
        if earlier is not filled and 2 * len(earlier & filled) > max(len(earlier), len(filled)):
            raise InputError(
                f"{path} and {table.path} both fill in {listing(table.names[place] for place in raters)} for the same "
                "task IDs, so these may be questions, and each file one rater's. If so, choose one with "
                f"{option('label_column')}. If they are raters, name them with {option('rater_columns')}."
            )


def _read_file(path: Path, prefix: Callable[[], str], known: set[str], context: ReadContext) -> Iterator[Answers]:
    """Without a task column, a task is its row's number, after a prefix: the file's name, if there are several."""
    rows_read = 0
    for _, same_columns in groupby(context.tables(path), key=lambda table: table.names):
        first = next(same_columns)
        task = task_place(first, context)
        gold = gold_column(first, context, None)
        raters = find_raters(first, context, task, known)
        ids = [] if task is None else [task]
        first = without_units(first, ids, raters, context)
        _check_no_counts(first, raters, context)
        _check_rows_are_tasks(first, task, raters, gold, context)
        _check_one_question(first, raters, context)
        text = _text_column(first, task, raters, gold)
        others = other_columns(first, {text, gold, *(first.names[place] for place in (*ids, *raters))})
        texts = [text, *([] if task is None else further_texts(first, task, others))] if text else []
        task_from = "the row's number" if task is None else first.names[task] or "the first column"
        for table in without_totals(chain([first], same_columns), ids, raters, context):
            if task is None:
                numbers = pa.array(np.arange(len(table)) + rows_read + 1).cast(pa.string())
                tasks = pc.binary_join_element_wise(constant(prefix(), len(table)), numbers, "")
            else:
                tasks = table.cells(task)
            rows_read += len(table)
            yield _as_answers(table, tasks, raters, gold, task_from, texts, others)


def _text_column(table: Table, task: int | None, raters: list[int], gold: str | None) -> str | None:
    usual = table.find(*names.TEXT, *names.CONTENT)
    if usual or task is None or not table.names[task]:
        return usual
    others = other_columns(table, {gold, *(table.names[place] for place in (task, *raters))})
    return content_column(table, table.names[task], others, row_per_task=True)


def _check_rows_are_tasks(
    table: Table, task: int | None, raters: list[int], gold: str | None, context: ReadContext
) -> None:
    options = context.options
    if task is None:
        return
    name = table.names[task]
    if not (options.task_column or options.rater_columns or table.find(*names.TASK, *names.LOOSE_TASK)):
        numbered = all(re.search(r"\d", table.names[place]) for place in raters)
        if numbered and len(raters) > 2 * len(table) and not named_like_raters(table, raters):
            by_rater, by_task = (
                option(f"{role}_column", name) if name else f"its first column the name {role}"
                for role in ("worker", "task")
            )
            raise InputError(
                f"{table.path}: has far more columns than rows, so it may be the other way round. Give "
                f"{by_rater} if it has a row for each rater, or {by_task} if for each task."
            )
    if name and not options.trust_ids:
        others = other_columns(table, {name, gold, table.find(*names.TEXT), *(table.names[one] for one in raters)})
        check_task_key(table, name, [], raters[0], others)


def _check_no_counts(table: Table, raters: list[int], context: ReadContext) -> None:
    """A table of vote counts, with a column for each class, has the shape of a wide table."""
    columns = [table.cells(place)[:ROWS_SAMPLED] for place in raters]
    if len(table) < ROWS_FOR_SUMS or context.options.rater_columns or named_like_raters(table, raters):
        return
    if not all(pc.all(pc.match_substring_regex(cells, r"^[0-9]{1,6}$")).as_py() for cells in columns):
        return
    counts = np.array([cells.cast(pa.int32()).to_numpy() for cells in columns])
    if np.ptp(counts.sum(axis=0)) == 0 and np.ptp(counts, axis=1).any():
        raise InputError(
            f"{table.path}: every row adds up to {counts[:, 0].sum():,}, so the columns look like classes with their "
            "counts of votes. Counts do not say who gave which label: export the single answers. "
            f"If the columns are raters, name them with {option('rater_columns')}."
        )


def _check_one_question(table: Table, raters: list[int], context: ReadContext) -> None:
    """Names such as ann_tone, ann_topic, bob_tone and bob_topic cross raters with questions."""
    if context.options.rater_columns:
        return
    for pattern in (r"(.+)[\s_.:-]+(.+)", r"(.+?)[\s_.:-]+(.+)"):
        matches = {place: re.fullmatch(pattern, table.names[place].lower()) for place in raters}
        halves = {place: match.groups() for place, match in matches.items() if match}
        sides = [{pair[side] for pair in halves.values()} for side in (0, 1)]
        if min(map(len, sides)) < 2 or len(sides[0]) * len(sides[1]) != len(raters):
            continue
        problem = (
            f"{table.path}: the columns {listing(table.names[place] for place in raters)} seem to hold several "
            f"questions for each rater. Name one question's columns with {option('rater_columns')}; * is any text."
        )
        for side in (0, 1):
            used = {(pair[side], label) for place, pair in halves.items() for label in label_counts(table, place)}
            if len(used) == len({label for _, label in used}):  # no class in common
                raise InputError(problem)
        context.warn(problem)


def _as_answers(
    table: Table,
    tasks: pa.Array,
    raters: list[int],
    gold: str | None,
    task_from: str,
    texts: list[str],
    others: list[str],
) -> Answers:
    """An empty cell is a task that the rater was not given, not a skipped answer."""
    source, rows, column, labels = stacked(table, raters)
    workers = worker_names(table, raters)
    worker_of = worker_columns(table)
    own = {*texts, *others} - {task_from, *(table.names[place] for place in worker_of.values())}
    if worker_of.keys() >= set(raters):
        worker = pa.concat_arrays([table.cells(worker_of[place]) for place in raters]).take(column * len(table) + rows)
        worker_from = listing(table.names[worker_of[place]] for place in raters)
    else:
        worker = pa.array(workers).take(column)
        worker_from = "the columns' names"
    return Answers(
        source,
        tasks.take(rows),
        worker,
        {UNNAMED: labels},
        named(task=task_from, worker=worker_from, label=listing(workers), gold=gold),
        gold={UNNAMED: table.cells(gold).take(rows)} if gold else {},
        text=table.cells(texts[0]).take(rows) if texts else None,
        more_texts={name: table.cells(name).take(rows) for name in texts[1:]},
        other_columns={name: cells.take(rows) for name, cells in untrimmed(table, own).items()},
    )
