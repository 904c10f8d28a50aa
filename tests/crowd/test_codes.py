"""Counting and replacing codes, against numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowd.core.codes import code_integers, count_codes, recode


@given(st.lists(st.integers(0, 30)), st.sampled_from([np.int16, np.int32, np.int64]))
def test_each_equals_numpy(values, dtype):
    codes = np.array(values, dtype)[::-1]
    new_codes = np.arange(31) * 7 % 31
    assert count_codes(codes, 31).tolist() == np.bincount(codes, minlength=31).tolist()
    assert recode(codes, new_codes).tolist() == new_codes[codes].tolist()
    distinct, places = np.unique(codes, return_inverse=True)
    assert [each.tolist() for each in code_integers(codes, 30)] == [places.tolist(), distinct.tolist()]


@pytest.mark.parametrize("code", [-1, 3])
@pytest.mark.parametrize(("function", "limit"), [(count_codes, 3), (recode, np.arange(3)), (code_integers, 2)])
def test_a_code_out_of_range_is_refused(function, limit, code):
    with pytest.raises(ValueError, match="from 0 to 2"):
        function(np.array([0, code], np.int32), limit)
