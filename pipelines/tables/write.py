"""CSV that is safe to open in a spreadsheet, and JSON with null for NaN.

Not pyarrow's CSV writer, which puts all text in quotes, nor that of pandas, which does not quote a semicolon.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.tables.formula_escaping import bytes_of, guard_formulas, may_hold

DECIMALS = 8
SMALL = 1e-5  # a smaller number may be written with an exponent
LARGE = 1e7  # from about here on, a float has no more than DECIMALS
ROWS_AT_ONCE = 1 << 18
# Semicolons and tabs too: some spreadsheets split there, and the next part could start a formula.
QUOTED = '",;\t\r\n'


def write_csv(table: pd.DataFrame | pa.Table, path: Path) -> None:
    """Write the columns, not the index, as UTF-8. Missing values are empty cells."""
    if isinstance(table, pd.DataFrame):
        table = pa.table([_to_arrow(column) for _, column in table.items()], names=[str(name) for name in table])
    with path.open("wb") as file:
        file.write(csv_header(table.column_names))
        for start in range(0, len(table), ROWS_AT_ONCE):
            file.write(csv_rows(table.slice(start, ROWS_AT_ONCE)))


def csv_header(names: list[str]) -> bytes:
    return (",".join(_cells(pa.array(names, pa.string())).to_pylist()) + "\n").encode()


def csv_rows(table: pa.Table) -> bytes:
    if not len(table):
        return b""
    *first, last = (column.combine_chunks() for column in table.columns)
    lines = pc.binary_join_element_wise(*map(_cells, first), _line_ends(last), _text(","))
    return bytes_of(lines)[1].tobytes()


def _to_arrow(column: pd.Series) -> pa.Array:
    return pa.array(column.astype("string") if column.dtype == object else column, from_pandas=True)


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())


def _line_ends(values: pa.Array) -> pa.Array:
    """The last column's cells, each with the end of its line."""
    if pa.types.is_dictionary(values.type):
        return _line_ends(values.dictionary).take(values.indices).fill_null("\n")
    return pc.binary_join_element_wise(_cells(values), _text(""), _text("\n"))


def _cells(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return _cells(values.dictionary).take(values.indices).fill_null("")
    if pa.types.is_floating(values.type):
        return _decimals(values.to_numpy(zero_copy_only=False).astype(float))
    text = values.cast(pa.large_string()).fill_null("")
    if pa.types.is_integer(values.type):
        return text
    text = guard_formulas(text)
    if not may_hold(text, QUOTED.encode()):
        return text
    needs_quotes = pc.match_substring_regex(text, f"[{QUOTED}]")
    doubled = pc.replace_substring(text, '"', '""') if may_hold(text, b'"') else text
    quoted = pc.binary_join_element_wise(_text('"'), doubled, _text('"'), _text(""))
    return pc.if_else(needs_quotes, quoted, text)


def _decimals(numbers: np.ndarray) -> pa.Array:
    """Most are shares, whose digits are looked up: that is six times as fast as the shortest form of any float."""
    is_share = (numbers >= SMALL) & (numbers <= 1)
    units = np.rint(np.where(is_share, numbers, 0) * 10**DECIMALS).astype(np.uint32)
    digits = np.empty(len(numbers), [("whole", "S2"), ("high", "S4"), ("low", "S4")])
    high = units // 10_000
    digits["whole"] = b"0."
    digits["whole"][high == 10_000] = b"1."
    digits["high"] = _four_digits().take(high, mode="wrap")
    digits["low"] = _four_digits().take(units - high * 10_000)
    starts = np.arange(len(numbers) + 1, dtype=np.int64) * digits.itemsize
    text = pc.ascii_rtrim(pa.LargeStringArray.from_buffers(len(numbers), *map(pa.py_buffer, (starts, digits))), "0.")
    if is_share.all():
        return text
    return pc.replace_with_mask(text, pa.array(~is_share), _any_decimals(numbers[~is_share]))


@cache
def _four_digits() -> np.ndarray:
    """From 0000 to 9999."""
    digits = np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")
    return digits.astype(np.uint8).view("S4").ravel()


def _any_decimals(numbers: np.ndarray) -> pa.Array:
    """A large number, such as a time since 1970, stays as it is: rounding would change it, and Arrow write 1.7e+12."""
    text = pa.array(np.round(numbers, DECIMALS), from_pandas=True).cast(pa.large_string()).fill_null("")
    large = np.abs(numbers) >= LARGE
    if not large.any():
        return text
    exact = [repr(number).removesuffix(".0") for number in numbers[large].tolist()]
    return pc.replace_with_mask(text, pa.array(large), pa.array(exact, pa.large_string()))


def plain(value: Any) -> Any:
    """The value in JSON's own types, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def write_json(value: Any, path: Path) -> None:
    path.write_text(json.dumps(plain(value), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
