"""Text that a spreadsheet would run as a formula gets an apostrophe in front, which our readers take off again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Leading apostrophes count, so that text which looks escaped already also comes back unchanged.
_RISKY = r"^'*(?:[\t\r]|\s*[=+\-@])"
_RISKY_FIRST = b"'\t\n\f\r =+-@"
_NUMBER = r"^'*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def _needs_guard(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _RISKY)
    return pc.and_not(risky, pc.match_substring_regex(text, _NUMBER)) if risky.true_count else risky


def bytes_of(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts in the joined bytes of all, then where the last ends; and those bytes."""
    text = text.cast(pa.large_string())
    _, offsets, data = text.buffers()
    starts = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset) if len(text) else np.zeros(1, np.int64)
    return starts - starts[0], np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]


def may_hold(text: pa.Array, marks: bytes) -> bool:
    """False if no cell has any of the marks. One search of all the bytes is far faster than a pattern on each cell."""
    data = bytes_of(text)[1].tobytes()
    return any(mark in data for mark in marks)


def guard_formulas(text: pa.Array) -> pa.Array:
    starts, data = bytes_of(text)
    # A look at the first bytes is far faster than a pattern on each cell.
    first = data.take(starts[:-1], mode="clip").tobytes() if len(data) else b""
    if not any(mark in first for mark in _RISKY_FIRST):
        return text
    guarded = _needs_guard(text)
    return pc.if_else(guarded, pc.utf8_replace_slice(text, 0, 0, "'"), text) if guarded.true_count else text


def unguard_formulas(text: pa.Array) -> pa.Array:
    apostrophe = pc.starts_with(text, "'")
    if not apostrophe.true_count:
        return text
    return pc.if_else(pc.and_(apostrophe, _needs_guard(text)), pc.utf8_slice_codeunits(text, 1), text)
