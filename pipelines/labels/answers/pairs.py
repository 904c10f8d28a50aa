"""Pairwise choices: {left, right, label}, where the label names the winner, or its side, or a tie."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.comparisons import kind
from crowd.core.payload_columns import to_columns
from crowd.core.payloads import LEFT_WINS, RIGHT_WINS, TIE
from labelvet_base.arrays import Ints
from pipelines.labels.answers.notation import (
    OBJECTS,
    BadAnswer,
    Cell,
    NameCode,
    Notation,
    Parser,
    name_in,
    structure_in,
)
from pipelines.labels.answers.winners import TIE_NAME
from pipelines.tables.spellings import spelling_key

_KEYS = {"left", "right", "label"}
_VERSUS = " vs "
_OUTCOMES = {
    **dict.fromkeys(("left", "modela"), LEFT_WINS),
    **dict.fromkeys(("right", "modelb"), RIGHT_WINS),
    **dict.fromkeys((TIE_NAME, "tiebothbad", "draw", "equal", "same", "both", "neither", "bothbad"), TIE),
}


def _parser(_: Sequence[Cell], code: NameCode) -> Parser:
    def parse(cell: Cell) -> tuple[int, int, int]:
        choice = structure_in(cell)
        if not isinstance(choice, OBJECTS) or not choice.keys() >= _KEYS:
            raise BadAnswer("is no choice of one of two items. Give the columns worker, left, right and label")
        left, right, winner = name_in(choice["left"]), name_in(choice["right"]), name_in(choice["label"])
        if not left or not right:
            raise BadAnswer("lacks one of its two items")
        return code(left), code(right), _outcome(left, right, winner)

    return parse


def _outcome(left: str, right: str, winner: str) -> int:
    for spelled in (str, spelling_key):
        if spelled(winner) in (spelled(left), spelled(right)):
            return LEFT_WINS if spelled(winner) == spelled(left) else RIGHT_WINS
    outcome = _OUTCOMES.get(re.sub(r"[\W_]", "", winner.lower())) if winner else TIE
    if outcome is None:
        raise BadAnswer(f"has the winner {winner[:60]!r}, which is neither of its items, nor left, right or {TIE_NAME}")
    return outcome


def compares_two(answers: pa.Array) -> np.ndarray:
    """An item against itself, as some platforms use to check attention, says nothing about any score."""
    columns = to_columns(answers)
    return np.asarray(columns["left"] != columns["right"])


def pair_id(first: str, second: str) -> str:
    return first + _VERSUS + second


def _pair_ids(answers: pa.Array, items: pa.Array) -> pa.Array:
    """Such as "a vs b", whichever of them was on the left."""
    columns = to_columns(answers)
    first, second = np.sort([columns["left"], columns["right"]], axis=0)
    return pc.binary_join_element_wise(items.take(first), items.take(second), pa.scalar(_VERSUS, items.type))


def tasks_by_pair(task: Ints, task_ids: pa.Array, answers: pa.Array, items: pa.Array) -> pa.Array:
    """By row: an ID that stands for one pair of items. A task keeps its own if all its answers are about one pair."""
    pair = _pair_ids(answers, items)
    if task_ids[:2].to_pylist() == [""]:
        return pair
    code = pair.dictionary_encode().indices.to_numpy()
    one_pair = np.empty(len(task_ids), code.dtype)
    one_pair[task] = code
    several = np.bincount(task, one_pair[task] != code)[task] > 0
    own = task_ids.take(task)
    return pc.if_else(several, pc.binary_join_element_wise(own, pair, pa.scalar(" | ", pair.type)), own)


PAIRS = Notation(kind.PAIRS, _parser, names="item", fields=("left", "right"))
