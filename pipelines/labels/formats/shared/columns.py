"""For exports that are read as tables: finding columns, and comparing them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Ints
from labelvet_base.errors import InputError
from pipelines.labels.read.answers import count_filled
from pipelines.labels.read.questions import ANSWERS_SAMPLED, is_free_text
from pipelines.tables import column_names as names
from pipelines.tables.cells import Table, listing
from pipelines.tables.codes import encoded
from pipelines.tables.header import name_key

ROWS_NEVER_UNANIMOUS = 60  # in fewer, workers may well agree on every task, and each add a remark


def optional(table: Table, name: str | None) -> pa.Array | None:
    return None if name is None else table.cells(name)


def named(**columns: str | None) -> dict[str, str]:
    """For `Answers.columns`: those that the file has."""
    return {ours: theirs for ours, theirs in columns.items() if theirs}


def with_prefix(table: Table, prefix: str) -> dict[str, pa.Array]:
    """The columns whose names start so, by the rest of their names."""
    found = [name for name in table.names if name.lower().startswith(prefix.lower())]
    return {name[len(prefix) :].strip(): table.cells(name) for name in found}


def untrimmed(table: Table, columns: Iterable[str], prefix: str = "") -> dict[str, pa.Array]:
    """For `Answers.inputs`, by their names after the prefix. The offsets of spans count a text's leading spaces."""
    found = [name for name in columns if name.lower().startswith(prefix.lower())]
    return {name[len(prefix) :].strip(): table.columns[table.names.index(name)] for name in found}


def text_among(columns: Mapping[str, pa.Array]) -> pa.Array | None:
    """Of a task's inputs, the one that shows it best: by its name, or else the one that differs most between tasks."""
    by_key = {name_key(name): cells for name, cells in columns.items()}
    for key in map(name_key, names.TEXT):
        if key in by_key:
            return by_key[key]
    return max(columns.values(), key=lambda cells: pc.unique(cells).nbytes, default=None)


def group_sizes(table: Table, *columns: str | int) -> Ints:
    """The number of rows with each combination of values."""
    group = np.zeros(len(table), np.int64)  # not Arrow's group_by, which is slow to import
    for column in columns:
        codes, values = encoded(table.cells(column))
        group = pa.array(group * len(values) + codes).dictionary_encode().indices.to_numpy().astype(np.int64)
    return np.bincount(group)


def n_distinct(table: Table, *columns: str | int) -> int:
    return len(pc.unique(table.cells(columns[0])) if len(columns) == 1 else group_sizes(table, *columns))


def varying_within_tasks(table: Table, task: str, columns: Iterable[str]) -> set[str]:
    """Where an export mixes inputs and answers: only answers differ between the rows of one task."""
    n_tasks = n_distinct(table, task)
    return {name for name in columns if n_distinct(table, task, name) > n_tasks}


def are_only_remarks(table: Table, columns: Iterable[str]) -> bool:
    """Whether all are boxes for comments. The real question is then one on which all workers agree."""
    return all(
        re.search(names.REMARKS, name, re.IGNORECASE)
        and is_free_text(name, count_filled(table.cells(name)))
        and not is_typed(table, name)
        for name in columns
    )


def is_typed(table: Table, name: str) -> bool:
    """Whether the column may be the answer itself: most rows have words of their own in it, and no code or date."""
    cells = table.cells(name)[:ANSWERS_SAMPLED]
    in_words = pc.match_substring_regex(cells, r"^\PN*\pL\PN*$|\pL\s+\pL+\s+\pL|\p{Han}|\p{Hiragana}").true_count
    if re.search(names.REMARKS, name, re.IGNORECASE) and len(cells) < ROWS_NEVER_UNANIMOUS:
        return False
    return in_words > 0.8 * len(cells) and is_free_text(name, count_filled(cells))


def rater_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its endings, and with as many of its folders as it takes to tell the files apart."""
    places = [PurePath(str(path).removesuffix(".gz")) for path in paths]
    parts = [(*place.parent.parts, place.stem) for place in places]
    for depth in range(1, max(map(len, parts)) + 1):
        short = ["/".join(steps[-depth:]) for steps in parts]
        if len(set(short)) == len(paths):
            return short
    raise InputError(
        f"{listing(map(str, paths))}: each file is one rater's and is named after them, but some names are the "
        "same. Give each rater's file once."
    )
