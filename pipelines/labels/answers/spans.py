"""Spans: a list of {start, end, label}, in characters of the task's text, with the end excluded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from crowd.core.payload_columns import STARTS, to_columns
from crowd.spans import kind
from labelvet_base.arrays import Ints
from pipelines.labels.answers.notation import (
    LISTS,
    OBJECTS,
    BadAnswer,
    Cell,
    NameCode,
    Notation,
    Parser,
    field_in,
    name_in,
    number_in,
    objects_in,
)

MAX_OFFSET = 100_000_000
NO_LABEL = "span"


def _parser(_: Sequence[Cell], code: NameCode) -> Parser:
    def parse(cell: Cell) -> list[tuple[int, int, int]]:
        spans = map(_span, objects_in(cell, "spans, each with a start, an end and a label", kind.MAX_SPANS))
        return [(start, end, code(label)) for start, end, label in spans if start < end]  # an empty one marks nothing

    return parse


def _span(one: Any) -> tuple[int, int, str]:
    if isinstance(one, OBJECTS):
        start = field_in(one, "start", "start_offset", "begin")
        end = field_in(one, "end", "end_offset")
        label = field_in(one, "label", "labels", "type", "tag", "entity", "class", "category")
    elif isinstance(one, LISTS) and len(one) in (2, 3):
        start, end, label = (*one, None)[:3]
    else:
        raise BadAnswer("is no list of spans, each with a start, an end and a label")
    start, end = number_in(start, "a span's start"), number_in(end, "a span's end")
    if not (0 <= start <= end <= MAX_OFFSET and start.is_integer() and end.is_integer()):
        raise BadAnswer(f"has a span from {start:g} to {end:g}. Count whole characters from 0, up to {MAX_OFFSET:,}")
    return int(start), int(end), NO_LABEL if label is None else name_in(label) or NO_LABEL


def _check(answers: pa.Array, characters: Ints) -> tuple[int, str] | None:
    columns = to_columns(answers)
    row = np.repeat(np.arange(len(answers)), np.diff(columns[STARTS]))
    length = characters[row]
    beyond = np.flatnonzero((columns["end"] > length) & (length > 0))
    if not len(beyond):
        return None
    first = beyond[0]
    return int(row[first]), (
        f"has a span that ends at {columns['end'][first]:,}, but the text has {length[first]:,} characters. "
        "Count characters, not bytes or UTF-16 units, and give the text as the workers saw it"
    )


SPANS = Notation(
    kind.SPANS,
    _parser,
    several_rows="parts",
    names="label",
    longest=kind.MAX_SPANS,
    check=_check,
    fields=("start", "end"),
)
