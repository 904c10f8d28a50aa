"""Files of expert labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from pipelines.labels.load.experts.desk_log import is_desk_log, logged_labels, standing_rows
from pipelines.labels.load.experts.labels import ExpertLabels
from pipelines.labels.read.answers import filled_values
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.own_files import is_for_expert
from pipelines.labels.read.spellings import composed
from pipelines.labels.review.row_keys import PREFIX, ROW_KEY, task_of
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, is_filled, listing
from pipelines.tables.header import name_key
from pipelines.tables.read import read_table
from pipelines.tables.spellings import spelling_key
from pipelines.tables.spreadsheet_rewrites import contradicts

QUESTION = "question"  # in a run over several, the column that says which a row is about
QUEUE_COLUMNS = ("expert_label", "confidence")  # together they mark a review queue; `plan` writes only the first
_TWO_MEANINGS = ("expert", "gold", "golden")  # such a column may hold the label, or say who gave it, or mark the row
_MARKS = {"true", "false", "yes", "no", "x", "0", "1"}


def read_gold(path: "str | PathLike[str]", options: ReadOptions, fields: Sequence[str] = ()) -> ExpertLabels:
    """Where there is a column expert_label, only that is read. With the columns `fields`, each row is one object."""
    table = of_question(open_gold(Path(path), options), options.question)
    if is_desk_log(table):
        return _of_desk(standing_rows(table))
    if fields and all(map(table.find, fields)) and not table.find(names.EXPERT_LABEL):
        return _objects(table, fields, options)
    task_column, label_column = _columns(table, options)
    filled = table.filter(is_filled(table.cells(label_column)))
    tasks = [
        cell if keyed is None else task_by_key(cell, keyed, filled.at(row))
        for row, (cell, keyed) in enumerate(_cells_and_keys(filled, task_column))
    ]
    if "" in tasks:
        raise InputError(f"{filled.at(tasks.index(''))}: has an expert label but no task. Fill it in.")
    return ExpertLabels(
        str(path),
        tasks,
        _text(filled, label_column),
        from_review=all(map(table.find, QUEUE_COLUMNS)),
        from_file=True,
        is_ours=is_for_expert(table),
        unkeyed=_unkeyed(table, task_column),
    )


def task_by_key(cell: str, keyed: str, where: str) -> str:
    """The task that a row's key names. Its task cell may be a spreadsheet's rewriting of that, but no other task."""
    if task_of(cell) is None and contradicts(cell, keyed):
        raise InputError(
            f"{where}: the task is {cell[:60]!r}, but its {ROW_KEY} names {keyed[:60]!r}. If only some columns were "
            f"sorted, undo that. If the task is right, empty the row's {ROW_KEY}."
        )
    return keyed


def of_question(table: Table, question: str | None) -> Table:
    """A column of that name may instead hold each task's own wording."""
    if not question or not table.find(QUESTION):
        return table
    own = np.array([name_key(name) == name_key(question) for name in table.text(QUESTION).to_pylist()], bool)
    return table.filter(own) if own.any() or is_for_expert(table) else table


def _of_desk(log: Table) -> ExpertLabels:
    tasks = [
        cell if keyed is None else task_by_key(cell, keyed, log.at(row))
        for row, (cell, keyed) in enumerate(_cells_and_keys(log, log.require("task")))
    ]
    labels, asked = (_text(log, log.require(name)) for name in (names.EXPERT_LABEL, "asked"))
    return logged_labels(str(log.path), list(zip(tasks, labels, asked, strict=True)))


def _objects(table: Table, fields: Sequence[str], options: ReadOptions) -> ExpertLabels:
    """A row with empty fields says that the task has no span or box."""
    task = table.find(*filter(None, [options.task_column]), *names.TASK, *names.LOOSE_TASK)
    label = table.find(*names.GOLD, *names.TRUTH, *names.LABEL, "winner")
    columns = {field: field for field in fields} | ({"label": label} if label else {})
    rows = pa.table({key: _text(table, name) for key, name in columns.items()}).to_pylist()
    tasks = _text(table, task) if task else [""] * len(table)
    return objects_as_labels(str(table.path), tasks, rows, fields)


def objects_as_labels(name: str, tasks: list[str], rows: list[dict[str, Any]], fields: Sequence[str]) -> ExpertLabels:
    if "left" not in fields:
        labels = [[row] if any(row[field] != "" for field in fields) else [] for row in rows]
        return ExpertLabels(name, tasks, labels)
    return ExpertLabels(name, tasks, rows).only([row.get("label") != "" for row in rows])


def open_gold(path: Path, options: ReadOptions) -> Table:
    table = read_table(path, (*names.ALL, *options.column_names))
    if table.unit == "line" and len(table) == 1 and not table.find(*names.ALL):  # {"task 1": "label", ...}
        columns = [pa.array(table.names), pa.concat_arrays(table.columns)]
        table = Table(path, ["task", "label"], columns, np.repeat(table.rows, len(table.names)), unit="line")
    if len(table.names) == 2 and not table.names[0] and not table.find(*names.TASK, *names.LOOSE_TASK):
        table = replace(table, names=["task", table.names[1]])  # a pandas Series, with the tasks as its index
    return table


def _cells_and_keys(table: Table, task_column: str) -> Iterator[tuple[str, str | None]]:
    """Each row's task cell, and the task that its row key names, if it has one."""
    keys = table.cells(ROW_KEY).to_pylist() if table.find(ROW_KEY) else [None] * len(table)
    return zip(_text(table, task_column), map(task_of, keys), strict=True)


def _unkeyed(table: Table, task_column: str) -> list[str]:
    if table.find(ROW_KEY):
        table = table.filter(~np.asarray(pc.starts_with(table.cells(ROW_KEY), PREFIX)))
    return list(filter(None, _text(table, task_column)))


def _text(table: Table, name: str) -> list[str]:
    """The apostrophe before a formula is taken off only in a file that labelvet wrote."""
    is_ours = is_for_expert(table) or all(map(table.find, ("confidence", "votes", "flag")))
    return composed(table.text(name) if is_ours else table.cells(name)).to_pylist()


def _columns(table: Table, options: ReadOptions) -> tuple[str, str]:
    """The options that name the crowd's columns apply here too, if the file has such columns."""
    keys = [ROW_KEY] if is_for_expert(table) else []
    task = table.find(*filter(None, [options.task_column]), *names.TASK, *keys, *names.LOOSE_TASK)
    likeliest = [names.EXPERT_LABEL, options.gold_column, *names.GOLD, *names.TRUTH]
    label = table.find(*filter(None, [*likeliest, options.question, options.label_column, *names.LABEL]))
    if table.find("confidence") and table.find("reason") and not table.find(names.EXPERT_LABEL):
        raise InputError(
            f"{table.path}: looks like a review queue without its column 'expert_label', and its 'label' is only the "
            "model's guess. Put the expert's labels in a column named expert_label."
        )
    plain = table.find(*names.LABEL)
    if label and plain and name_key(label) in _TWO_MEANINGS and label != table.find(options.gold_column or ""):
        label = _label_beside(table, task, label, plain)
    label = label or table.find(*names.LOOSE_LABEL)
    others = [name for name in table.names if name and name not in (task, label)]
    if len(others) == 1 and (task or label):
        task = task or others[0]
        label = label or others[0]
    if not task or not label:
        raise InputError(
            f"{table.path}: expert labels need a header with the columns task and label, "
            f"but it has no column {'task' if not task else 'label'!r}. Its columns are {listing(table.names)}."
        )
    return task, label


def _label_beside(table: Table, task: str | None, doubtful: str, plain: str) -> str:
    """Which of two columns, such as expert and label, holds the expert's label."""
    own, usual = ({*map(spelling_key, filled_values(table.cells(name)))} - {""} for name in (doubtful, plain))
    if not own:
        return doubtful
    if name_key(doubtful) != "expert":
        if own & usual or not own <= _MARKS:
            return doubtful
    elif (is_filled(table.cells(plain)) & ~is_filled(table.cells(doubtful))).any():  # filled in for some tasks
        return doubtful
    elif not own & usual or (task and len(pc.unique(table.cells(task))) < len(table)):  # the experts' names
        return plain
    raise InputError(
        f"{table.path}: it is not clear whether {doubtful!r} or {plain!r} holds the expert's labels. "
        "Name that column expert_label, and leave it empty where there is none."
    )
