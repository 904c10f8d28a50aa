"""What each kind of answer declares about its cells. Its mathematics is declared in `crowd/core/kind.py`."""

import ast
import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from pkgutil import resolve_name
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.answer_parts import SeveralRows
from crowd.core.kind import Kind
from crowd.core.payloads import TEXT, list_starts
from labelvet_base.arrays import Ints
from pipelines.labels.read.missing_codes import MissingCodes, may_be_code
from pipelines.tables.header import name_key

NOTATIONS = {
    "number": "pipelines.labels.answers.numbers:NUMBER",
    "rating": "pipelines.labels.answers.numbers:RATING",
    "tags": "pipelines.labels.answers.tags:TAGS",
    "spans": "pipelines.labels.answers.spans:SPANS",
    "boxes": "pipelines.labels.answers.boxes:BOXES",
    "text": "pipelines.labels.answers.text:TEXT",
    "pairs": "pipelines.labels.answers.pairs:PAIRS",
}
BOX_DIGITS = 7
LISTS = (list, tuple, np.ndarray)
NO_KEY = object()
OBJECTS = (dict, Mapping)  # the first is much quicker to check

Cell: TypeAlias = Any  # text from a file; from a frame also a number, a list or a dict
NameCode: TypeAlias = Callable[[str], int]  # gives a tag, a label or an item its code
Parser: TypeAlias = Callable[[Cell], Any]  # to a value of the kind's payload


class BadAnswer(ValueError):
    """Its message follows the cell in a sentence, as in "is no number"."""


def codes_in_words(cells: Sequence[str]) -> MissingCodes:
    return MissingCodes(sorted(filter(may_be_code, cells)), [])


@dataclass(frozen=True)
class Notation:
    kind: Kind
    # Given all the cells, since only together do they show a separator or a decimal mark.
    parser: Callable[[Sequence[Cell], NameCode], Parser]
    missing_codes: Callable[[Sequence[str]], MissingCodes] = codes_in_words  # which short cells mean no answer
    several_rows: SeveralRows = "repeats"
    names: str = ""  # what the names in its answers are: "tag", "label" or "item"
    longest: int = 0  # the limit on an answer that is joined from parts
    # Given the length of each answer's text: the first answer that does not fit it, and why.
    check: Callable[[pa.Array, Ints], tuple[int, str] | None] | None = None
    fields: tuple[str, ...] = ()  # with these columns, each row of a table of experts' answers is one object
    # Given the cells and their answers: whether several rows are parts after all.
    are_parts: Callable[[Sequence[Cell], pa.Array], bool] | None = None

    def rows_are(self, cells: Sequence[Cell], answers: pa.Array) -> SeveralRows:
        return "parts" if self.are_parts and self.are_parts(cells, answers) else self.several_rows


def find_notation(kind: str) -> Notation:
    notation: Notation = resolve_name(NOTATIONS[kind])
    return notation


def structure_in(cell: Cell) -> Any:
    """The list or object that a cell spells, in JSON or as pandas saves it."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(cell)
    return cell


def objects_in(cell: Cell, what: str, limit: int) -> list[dict[str, Any]]:
    """A list of objects, or a lone one, with their keys in lower case."""
    objects = structure_in(cell)
    objects = [objects] if isinstance(objects, Mapping) else objects
    if not isinstance(objects, LISTS):
        raise BadAnswer(f"is no list of {what}")
    if len(objects) > limit:
        raise BadAnswer(f"has over {limit:,} {what}, which is the limit for one answer")
    return list(objects)


def field_in(one: Mapping[str, Any], *spellings: str) -> Any:
    """None if the object has no such key, in any letter case."""
    return one.get(spellings[0] if spellings[0] in one else key_among(tuple(one), *spellings))


@lru_cache(maxsize=1024)  # the objects of a file have the same few keys
def key_among(keys: tuple[Any, ...], *spellings: str) -> Any:
    """The key that has the first of these spellings, in any letter case. Without one, something that is no key."""
    if spellings[0] in keys:
        return spellings[0]
    by_key = {name_key(str(name)): name for name in keys}
    return next((by_key[key] for key in map(name_key, spellings) if key in by_key), NO_KEY)


def name_in(value: Any) -> str:
    """A tag, a label or an item as text. 1.0 is "1", as a file would spell it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, LISTS) and len(value) == 1:
        return name_in(value[0])
    if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
        raise BadAnswer(f"has {value!r} in place of a name")
    return str(int(value) if isinstance(value, float | np.floating) and value.is_integer() else value)


def number_in(value: Any, what: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(value, bool) or not math.isfinite(number):
        raise BadAnswer(f"has no number for {what}")
    return number


def as_cells(answers: pa.Array) -> pa.Array:
    """Answers with their names, as a file has them: lists are JSON."""
    if not pa.types.is_list(answers.type):
        return answers.cast(pa.large_string())
    return _as_json(answers)


def _as_json(values: pa.Array) -> pa.Array:
    """Lists and objects are joined a column at a time, and each different name or number is spelled once."""
    if pa.types.is_list(values.type):
        items = pa.LargeListArray.from_arrays(pa.array(list_starts(values), pa.int64()), _as_json(values.flatten()))
        return _joined("[", pc.binary_join(items, pa.scalar(", ", TEXT)), "]")
    if pa.types.is_struct(values.type):
        fields = (
            _joined(f'"{key.name}": ', _as_json(each)) for key, each in zip(values.type, values.flatten(), strict=True)
        )
        return _joined("{", _joined(*fields, separator=", "), "}")
    coded = pc.dictionary_encode(values)
    distinct = coded.dictionary.to_pylist()
    if pa.types.is_floating(values.type):
        spelled = [repr(float(f"{number:.{BOX_DIGITS}g}")) for number in distinct]
    else:
        spelled = [json.dumps(value, ensure_ascii=False) for value in distinct]
    return pa.array(spelled, TEXT).take(coded.indices)


def _joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*(pc.cast(part, TEXT) for part in (*parts, separator)))
