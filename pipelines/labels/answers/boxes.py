"""Boxes: a list of {x0, y0, x1, y1, label}. A corner with a width and a height will do too."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from crowd.boxes import kind
from pipelines.labels.answers.notation import (
    NO_KEY,
    OBJECTS,
    BadAnswer,
    Cell,
    NameCode,
    Notation,
    Parser,
    field_in,
    key_among,
    name_in,
    number_in,
    objects_in,
)

NO_LABEL = "object"
_CORNERS = (
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_WITH_SIZE = (("x", "y", "width", "height"), ("left", "top", "width", "height"), ("x", "y", "w", "h"))
_SHAPE = "boxes, each with x0, y0, x1, y1 and a label"


class _Reading(NamedTuple):
    names: tuple[str, ...]
    values_of: Callable[[Any], tuple[Any, ...]]
    has_size: bool
    rotation: Any  # its key


def _parser(_: Sequence[Cell], code: NameCode) -> Parser:
    def parse(cell: Cell) -> list[tuple[float, float, float, float, int]]:
        boxes = []
        for one in objects_in(cell, _SHAPE, kind.MAX_BOXES):
            x0, y0, x1, y1 = _corners(one)
            label = field_in(one, "label", "labels", "class", "category", "name", "type")
            if x0 != x1 and y0 != y1:  # a stray click draws a box without an area
                name = NO_LABEL if label is None else name_in(label) or NO_LABEL
                boxes.append((x0, y0, x1, y1, code(name)))
        return boxes

    return parse


def _corners(one: Any) -> tuple[float, float, float, float]:
    """Low, then high. Four bare numbers are refused: tools disagree on whether the last two are a corner or a size."""
    for names, values_of, has_size, rotation in _readings(tuple(one)) if isinstance(one, OBJECTS) else ():
        values = values_of(one)
        if None in values:
            continue
        if one.get(rotation):
            raise BadAnswer("has a rotated box. Only upright boxes can be aggregated")
        x0, y0, x1, y1 = map(number_in, values, names)
        if has_size:
            x1, y1 = x0 + x1, y0 + y1
        x0, x1 = (x0, x1) if x0 <= x1 else (x1, x0)
        y0, y1 = (y0, y1) if y0 <= y1 else (y1, y0)
        if max(-x0, -y0, x1, y1) > kind.MAX_COORDINATE:
            raise BadAnswer(f"has a coordinate beyond the limit of {kind.MAX_COORDINATE:g}")
        return x0, y0, x1, y1
    raise BadAnswer(f"is no list of {_SHAPE}. Masks, polygons and keypoints cannot be aggregated")


@lru_cache(maxsize=1024)
def _readings(keys: tuple[Any, ...]) -> list[_Reading]:
    """The ways to read an object with these keys."""
    found = {names: [key_among(keys, name) for name in names] for names in (*_CORNERS, *_WITH_SIZE)}
    rotation = key_among(keys, "rotation", "angle")
    return [
        _Reading(names, itemgetter(*own), names in _WITH_SIZE, rotation)
        for names, own in found.items()
        if NO_KEY not in own
    ]


BOXES = Notation(kind.BOXES, _parser, several_rows="parts", names="label", longest=kind.MAX_BOXES, fields=_CORNERS[0])
