"""Tables travel without their zeros, so a shard sends only the workers that it has. Every bit comes back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelvet_base.arrays import Ints

SMALLEST_CELLS = 1024  # a smaller table fits in a few packets anyway


@dataclass(frozen=True)
class _Sparse:
    shape: tuple[int, ...]
    cells: Ints  # the flat places of those that are not zero
    values: np.ndarray


def without_zeros(answer: Any) -> Any:
    """For an array, or a tuple of arrays and anything else. An array stays as it is unless that saves bytes."""
    if isinstance(answer, tuple):
        return _same_tuple(answer, [without_zeros(field) for field in answer])
    if not _is_large_table(answer):
        return answer
    flat = answer.reshape(-1)
    bits = flat.view(f"u{flat.itemsize}")  # -0.0 is not left out
    place = np.min_scalar_type(flat.size)
    if np.count_nonzero(bits) * (place.itemsize + flat.itemsize) >= flat.nbytes:
        return answer
    cells = np.flatnonzero(bits).astype(place)
    return _Sparse(answer.shape, cells, flat[cells])


def with_zeros(answer: Any) -> Any:
    if isinstance(answer, tuple):
        return _same_tuple(answer, [with_zeros(field) for field in answer])
    if not isinstance(answer, _Sparse):
        return answer
    table = np.zeros(answer.shape, answer.values.dtype)
    table.reshape(-1)[answer.cells] = answer.values
    return table


def _is_large_table(answer: Any) -> bool:
    """Another order in memory would not come back, and numpy's sums round by that order."""
    if type(answer) is not np.ndarray:
        return False
    return answer.size >= SMALLEST_CELLS and answer.dtype.kind in "fiu" and answer.flags.c_contiguous


def _same_tuple(original: tuple[Any, ...], fields: list[Any]) -> tuple[Any, ...]:
    return type(original)(*fields) if hasattr(original, "_fields") else tuple(fields)
