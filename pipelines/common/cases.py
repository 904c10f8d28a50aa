"""Words for each of many rows, written once for each different case."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa


def worded(words: Callable[..., str], *facts: np.ndarray) -> pa.DictionaryArray:
    """`words(*row)` for each row. The facts are columns of whole numbers from 0 up, or of truth values."""
    case = np.zeros(len(facts[0]), np.int64)
    cases = 1
    for fact in facts:
        values = int(fact.max(initial=0)) + 1
        if cases * values >= 1 << 63:
            case, cases = pd.factorize(case)[0], len(case)
        case, cases = case * values + fact, cases * values
    case, distinct = pd.factorize(case)
    example = np.empty(len(distinct), np.int64)
    example[case] = np.arange(len(case))
    texts = [words(*row) for row in zip(*(fact[example].tolist() for fact in facts), strict=True)]
    return pa.array(texts, pa.large_string()).dictionary_encode().take(case)
