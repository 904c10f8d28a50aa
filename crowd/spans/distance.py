"""The distance between two lists of spans."""

import numpy as np
import pyarrow as pa

from crowd.marks.marks import Marks
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel


def distance(a: pa.Array, b: pa.Array, i: Ints, j: Ints) -> Floats:
    """1 − F1, where only spans of equal start, end and label match. Two empty answers are equal."""
    return 1 - _f1(*Marks.of_both(a, b), np.array(i, np.int64), np.array(j, np.int64))


@kernel
def _f1(a: Marks, b: Marks, i: Ints, j: Ints) -> Floats:
    """Walk each pair of sorted lists in step."""
    f1 = np.ones(len(i))
    for pair in range(len(i)):
        at_a, end_a = a.starts[i[pair]], a.starts[i[pair] + 1]
        at_b, end_b = b.starts[j[pair]], b.starts[j[pair] + 1]
        total = end_a - at_a + end_b - at_b
        shared = 0
        while at_a < end_a and at_b < end_b:
            span_a = a.edges[at_a, 0], a.edges[at_a, 1], a.label[at_a]
            span_b = b.edges[at_b, 0], b.edges[at_b, 1], b.label[at_b]
            shared += span_a == span_b
            at_a += span_a <= span_b
            at_b += span_b <= span_a
        if total:
            f1[pair] = 2 * shared / total
    return f1
