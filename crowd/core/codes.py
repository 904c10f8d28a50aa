"""Counting and replacing integer codes. numpy would spend most of its time on copying them to 64 bits."""

import numpy as np

from labelvet_base.arrays import Ints
from labelvet_base.compile import kernel


def count_codes(codes: Ints, n_codes: int) -> Ints:
    """As `np.bincount`, for codes from 0 to `n_codes` - 1."""
    counts = np.zeros((n_codes, 4), np.int64)
    _check(_count(np.ascontiguousarray(codes), counts), n_codes)
    return np.einsum("ij->i", counts)


def recode(codes: Ints, new_codes: Ints) -> Ints:
    """`new_codes[codes]`, in 32 bits."""
    recoded = np.empty(len(codes), np.int32)
    _check(_look_up(np.ascontiguousarray(codes), np.ascontiguousarray(new_codes, np.int32), recoded), len(new_codes))
    return recoded


def code_integers(numbers: Ints, largest: int) -> tuple[Ints, Ints]:
    """Each number's place among the distinct ones, and those in rising order. All are from 0 to `largest`."""
    used = np.zeros(largest + 1, bool)
    _check(_mark(np.ascontiguousarray(numbers), used), largest + 1)
    return recode(numbers, np.cumsum(used, dtype=np.int32) - 1), np.flatnonzero(used)


def _check(in_range: bool, n_codes: int) -> None:
    if not in_range:
        raise ValueError(f"expected codes from 0 to {n_codes - 1}")


@kernel
def _count(codes: Ints, counts: Ints) -> bool:
    """Rows take turns among four counters, so that one addition need not wait for the last."""
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        if code >= np.uint64(len(counts)):
            return False
        counts[code, row & 3] += 1
    return True


@kernel
def _look_up(codes: Ints, new_codes: Ints, recoded: Ints) -> bool:
    for row in range(len(codes)):
        code = np.uint64(codes[row])
        if code >= np.uint64(len(new_codes)):
            return False
        recoded[row] = new_codes[code]
    return True


@kernel
def _mark(numbers: Ints, used: Ints) -> bool:
    for row in range(len(numbers)):
        number = np.uint64(numbers[row])
        if number >= np.uint64(len(used)):
            return False
        used[number] = True
    return True
