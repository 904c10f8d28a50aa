"""Codes for text are those that Arrow gives."""

from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.tables import codes

CELLS = st.builds(str.__add__, st.sampled_from(["", "1234567", "https://example.org/"]), st.text("a\0é", max_size=3))


def assert_as_arrow(cells, plain):
    with mock.patch.object(codes, "FEWEST_CELLS", 1):
        found, values = codes.encoded(cells)
    expected = plain.dictionary_encode()
    assert (found.tolist(), values.to_pylist()) == (expected.indices.to_pylist(), expected.dictionary.to_pylist())


@given(st.lists(CELLS, min_size=2, max_size=40), st.sampled_from([pa.string(), pa.large_string()]), st.integers(0, 3))
def test_slices_and_runs(texts, kind, start):
    cells = pa.array(np.repeat(np.array(texts, object), 2), kind)
    assert_as_arrow(cells[start:-1], cells[start:-1])
    assert_as_arrow(pc.run_end_encode(cells)[start:-1], cells[start:-1])


@pytest.mark.parametrize("form", ["{}", "images/{}.jpg"])
def test_the_table_grows(form):
    cells = pa.array(map(form.format, np.random.default_rng(0).integers(30_000, size=60_000)))
    assert_as_arrow(cells, cells)


@pytest.mark.parametrize("other", ["a long celL", "a long cell too"])
def test_cells_with_one_hash_stay_apart(monkeypatch, other):
    monkeypatch.setattr(codes, "_keys", lambda offsets, _: np.ones(len(offsets) - 1, np.uint64))
    cells = pa.array(["a long cell", other, "a long cell"])
    assert_as_arrow(cells, cells)
