"""The distance between two lists of boxes."""

import numpy as np
import pyarrow as pa

from crowd.marks.marks import Marks
from crowd.marks.matching import matched_iou
from labelvet_base.arrays import Floats, Ints


def distance(a: pa.Array, b: pa.Array, i: Ints, j: Ints) -> Floats:
    """1 − the mean IoU of boxes paired one to one within their label. An unpaired box counts 0."""
    return 1 - matched_iou(*Marks.of_both(a, b), np.array(i, np.int64), np.array(j, np.int64))
