"""The CSV writer's shortcuts, against the plain way to each cell."""

import csv
import io
import re

import numpy as np
import pyarrow as pa
from hypothesis import example, given
from hypothesis import strategies as st

from pipelines.common.cases import worded
from pipelines.labels.review.row_keys import ROW_KEY, row_key, with_row_keys
from pipelines.tables.write import csv_rows

TEXTS = st.lists(st.text("a1é'=+-@ \t\r\n\f\",;.:/%", max_size=4), min_size=1)


@given(st.lists(st.floats(-2, 2) | st.floats(0, 2e-5) | st.floats(1 - 1e-8, 1), min_size=1))
@example([0.0, 1.0, 0.5, 1e-5, 0.1, 0.999999995, 0.100000004, 10.0, float("nan")])
def test_numbers_are_written_in_their_shortest_form_after_rounding(numbers):
    plain = pa.array(np.round(numbers, 8), from_pandas=True).cast(pa.string()).fill_null("")
    assert csv_rows(pa.table({"a": numbers})).decode().splitlines() == plain.to_pylist()


@given(TEXTS, st.booleans())
def test_text_comes_back_and_no_formula_goes_unguarded(texts, as_dictionary):
    column = pa.array(["=,", *texts]).slice(1)
    column = column.dictionary_encode() if as_dictionary else column
    rows = csv.reader(io.StringIO(csv_rows(pa.table({"a": column, "b": column})).decode(), newline=""))
    for text, row in zip(texts, rows, strict=True):
        is_risky = re.match(r"'*([\t\r]|\s*[=+@-])", text) and not re.fullmatch(r"'*[+-](\d+\.?\d*|\.\d+)", text)
        assert row == [f"'{text}" if is_risky else text] * 2


@given(TEXTS)
@example(["a" * 31_997, "a" * 31_998, "A_b-c.d~e/f:g"])
def test_a_tables_row_keys_are_those_of_its_tasks(tasks):
    assert with_row_keys(pa.table({"task": tasks}))[ROW_KEY].to_pylist() == list(map(row_key, tasks))


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**40 - 1])] * 3, st.booleans())))
def test_each_row_has_the_words_of_its_own_case(rows):
    columns = [np.array([row[place] for row in rows], int) for place in range(4)]
    assert worded(lambda *row: repr(row), *columns).to_pylist() == [repr(tuple(map(int, row))) for row in rows]
