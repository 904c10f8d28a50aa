"""A frame's column of lists as codes."""

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pipelines.labels.load.frames.columns import cells_of

NAMES = st.sampled_from(["cat", "dog", "1", "", "a\0b", "a\0c"])


@given(st.lists(st.none() | st.lists(NAMES, max_size=2) | st.lists(st.sampled_from([1, 1.0, True]), max_size=1)))
def test_every_row_keeps_its_own_value_and_type(rows):
    codes, cells = cells_of(pd.Series(rows, dtype=object))
    assert repr([None if code < 0 else cells[code] for code in codes]) == repr(rows)


def test_equal_lists_of_names_are_one_cell():
    codes, cells = cells_of(pd.Series([["cat", "dog"], None, [], ["cat", "dog"], ["dog"], []]))
    assert (codes.tolist(), cells.tolist()) == ([0, -1, 1, 0, 2, 1], [["cat", "dog"], [], ["dog"]])
