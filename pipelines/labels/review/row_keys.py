"""A task's ID in a form that a spreadsheet leaves alone: `id:007` stays text, where `007` becomes the number 7."""

from urllib.parse import quote, unquote

import pyarrow as pa
import pyarrow.compute as pc

ROW_KEY = "row_key"
PREFIX = "id:"
MAX_CHARACTERS = 32_000  # a spreadsheet's cell holds 32,767
_ENCODED = r"[^A-Za-z0-9_.~/:-]"  # the characters that `row_key` changes


def with_row_keys(table: pa.Table) -> pa.Table:
    """Add the key of the column task, as the last column."""
    tasks = table["task"].combine_chunks().cast(pa.large_string())
    keys = pc.binary_replace_slice(tasks, 0, 0, PREFIX)
    is_odd = pc.or_(pc.match_substring_regex(tasks, _ENCODED), pc.greater(pc.binary_length(keys), MAX_CHARACTERS))
    encoded = pa.array(map(row_key, tasks.filter(is_odd).to_pylist()), pa.large_string())
    return table.append_column(ROW_KEY, pc.replace_with_mask(keys, is_odd, encoded))


def row_key(task: str) -> str:
    """Percent-encoded as in a URL, so that it also survives any encoding and separator."""
    key = PREFIX + quote(task, safe="/:")
    return key if len(key) <= MAX_CHARACTERS else ""


def task_of(key: object) -> str | None:
    """None for a cell that is no key."""
    return unquote(key.removeprefix(PREFIX)) if isinstance(key, str) and key.startswith(PREFIX) else None
