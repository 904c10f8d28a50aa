"""Answers as text: the one form in which labels pass from a format's reader to the coder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Mask
from pipelines.labels.read.ticks import as_label
from pipelines.tables.cells import Table, is_filled
from pipelines.tables.codes import encoded
from pipelines.tables.header import name_key
from pipelines.tables.json_records import text_array

UNNAMED = ""  # the question of a file that has only one, and no name for it
BYTES_KEPT = 64 << 20  # of rows that are gone through more than once

# Why a question is not read, to follow "its answers are".
SHAPES = "masks, polygons, keypoints or other structures, and neither plain spans nor plain boxes"
REGIONS = "each about one region, such as a box, a mask or a span, and not about the whole task"

Answer = str | list[str]  # a list where several options can be ticked; the empty one says that none applies


@dataclass
class Answers:
    """A chunk of rows. Every array is (rows,), and an empty cell is "".

    A reader gives all of a file's questions. `Reading` narrows them to one, which `votes` and `expert_labels` need.
    """

    source: Table  # for the file and the row in messages, and for columns that options name
    task: pa.Array
    worker: pa.Array
    answers: dict[str, pa.Array]  # by question
    columns: dict[str, str]  # our name -> the file's; in "label", {} stands for the question
    gold: dict[str, pa.Array] = field(default_factory=dict)  # the platform's expert labels, by question
    time: pa.Array | None = None  # text from a reader; `Reading` makes it seconds, null where unknown
    text: pa.Array | None = None  # the task's text or link
    more_texts: dict[str, pa.Array] = field(default_factory=dict)  # by column; only to tell tasks apart
    other_columns: dict[str, pa.Array] = field(default_factory=dict)  # of a plain table: perhaps the task's own
    timing: dict[str, pa.Array] = field(default_factory=dict)  # columns of work time, where `source` has no cells
    left_out: dict[str, Mask] = field(default_factory=dict)  # reason -> rows
    by_expert: Mask | None = None  # rows whose answers are expert labels, not votes
    # What a reader knows about the questions:
    kinds: dict[str, str] = field(default_factory=dict)  # question -> its kind of answer, where the export says
    all_asked: bool = True  # if not, a question that these rows lack is no blank answer
    on_request: dict[str, pa.Array] = field(default_factory=dict)  # questions that are read only when named
    aliases: dict[str, str] = field(default_factory=dict)  # another name of a question -> its own
    unread: dict[str, str] = field(default_factory=dict)  # question -> why it is not read
    one_choice: set[str] = field(default_factory=set)  # questions that are known to be radio buttons
    separator: str = ""  # what the platform puts between the ticks of one answer
    omits_unticked: bool = False  # the platform leaves a question blank when nothing is ticked
    # For comparing the exports of several projects:
    created: pa.Array | None = None  # when each row was first created, which gives away copied files
    inputs: dict[str, pa.Array] = field(default_factory=dict)  # the tasks' own fields, untrimmed

    def is_kept(self) -> Mask:
        kept = np.ones(len(self.task), bool)
        for rows in self.left_out.values():
            kept &= ~rows
        return kept

    def is_submitted(self) -> Mask:
        """The rows that someone handed in. An export may also have a row for a task that nobody did."""
        return self.is_kept() & is_filled(self.worker) & is_filled(self.task)

    def is_vote(self) -> Mask:
        return self.is_kept() if self.by_expert is None else self.is_kept() & ~self.by_expert

    @cached_property
    def votes(self) -> pa.Table:
        """The columns task, worker and label, and any time and texts. The name of each text starts with "text"."""
        (label,) = self.answers.values()
        columns = {"task": self.task, "worker": self.worker, "label": label, "time": self.time, "text": self.text}
        columns |= {f"text {name_key(name)}": cells for name, cells in self.more_texts.items()}
        rows = pa.table({name: cells for name, cells in columns.items() if cells is not None})
        is_vote = self.is_vote()
        return rows if is_vote.all() else rows.filter(is_vote)

    @cached_property
    def coded_labels(self) -> pa.DictionaryArray:
        """Of the votes."""
        return pa.DictionaryArray.from_arrays(*encoded(self.votes["label"]), safe=False)

    def expert_labels(self) -> list[pa.Table]:
        """Tables with the columns task and label."""
        (label,) = self.answers.values()
        sources = [(known, is_filled(known) & is_filled(self.task)) for known in self.gold.values()]
        if self.by_expert is not None:
            sources.append((label, self.by_expert & self.is_kept()))
        return [pa.table({"task": self.task, "label": cells}).filter(rows) for cells, rows in sources if rows.any()]


Chunks = Callable[[], Iterator[Answers]]  # each call starts from the first row


def replayable(chunks: Chunks) -> Chunks:
    """For several passes. Small files are parsed once and kept; large ones are read again."""
    kept = []
    size = 0
    for chunk in chunks():
        kept.append(chunk)
        columns = [*chunk.source.columns, *chunk.answers.values(), *chunk.inputs.values(), chunk.task, chunk.text]
        size += sum(column.nbytes for column in columns if column is not None)
        if size > BYTES_KEPT:
            return chunks
    return lambda: iter(kept)


def column_of(cells: Iterable[Answer]) -> pa.Array:
    return text_array(list(map(_as_cell, cells)))


def _as_cell(answer: Answer) -> str:
    if isinstance(answer, str):
        return answer.strip()
    return answer[0].strip() if len(answer) == 1 else as_label(answer)


def recoded(cells: pa.Array, change: Callable[[str], Answer]) -> pa.Array:
    """The change is worked out once for each distinct cell."""
    coded = cells.dictionary_encode()
    return column_of(map(change, coded.dictionary.to_pylist())).take(coded.indices)


def constant(text: str, length: int) -> pa.Array:
    return pa.repeat(text_array([text])[0], length)


def filled_values(cells: pa.Array) -> set[str]:
    return set(pc.unique(cells).to_pylist()) - {""}


def count_filled(cells: pa.Array) -> Counter[str]:
    counted = pc.value_counts(cells).to_pylist()
    return Counter({one["values"]: one["counts"] for one in counted if one["values"]})
