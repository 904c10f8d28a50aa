"""Edit distances between sequences of codes."""

import numpy as np
import pyarrow as pa

from crowd.text.words import words_of
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel


def distance(a: pa.Array, b: pa.Array, i: Ints, j: Ints) -> Floats:
    """The words to replace, add or drop to turn one text into the other, as a share of the longer one."""
    both = a if b is a else pa.concat_arrays([a, b])
    rows = np.array([i, j], np.int64)
    rows[1] += len(both) - len(b)
    # Cutting texts into words takes most of the time, and only a few of them may be wanted.
    wanted = np.bincount(rows.ravel(), minlength=len(both)) > 0
    words = words_of(both.filter(wanted))
    return edit_shares(words.starts, words.word, *(np.cumsum(wanted, dtype=np.int64) - 1)[rows])


@kernel
def edit_shares(starts: Ints, codes: Ints, i: Ints, j: Ints) -> Floats:
    """Levenshtein's distance of sequences `i[k]` and `j[k]` over the longer's length. Each has an end mark."""
    shares = np.zeros(len(i))
    for pair in range(len(i)):
        left = codes[starts[i[pair]] : starts[i[pair] + 1] - 1]
        right = codes[starts[j[pair]] : starts[j[pair] + 1] - 1]
        shares[pair] = _edits(left, right) / max(len(left), len(right), 1)
    return shares


@kernel
def _edits(left: Ints, right: Ints) -> int:
    row = np.arange(len(right) + 1)
    for code in left:
        diagonal = row[0]
        row[0] += 1
        for place in range(len(right)):
            best = min(diagonal + (code != right[place]), row[place] + 1, row[place + 1] + 1)
            diagonal = row[place + 1]
            row[place + 1] = best
    return row[-1]
