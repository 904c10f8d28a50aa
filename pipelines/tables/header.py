"""Finding the header among the first rows of a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache

ROWS_SEARCHED = 200
TITLE_ROWS = 6

Rows = Sequence[Sequence[str]]


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def known_names(row: Sequence[str], expected: Collection[str]) -> int:
    """How many of the expected name keys the row has."""
    return len({key for cell in row if len(cell) < 200 and (key := name_key(cell)) in expected})


def find_header(rows: Rows, expected: Collection[str]) -> int | None:
    """The header's place among the rows, or None if all are empty. `expected` holds name keys."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    if not any(filled):
        return None
    by_shape = _first_full_row(filled)  # one candidate; the other is the row with most known names
    known = [known_names(row, expected) for row in rows]
    for place in range(by_shape + 1, len(rows)):
        if known[place] > known[by_shape]:
            known[place] = known_names(_unique_cells(rows, place), expected)
    by_name = known.index(max(known))
    if known[by_name] > max(known[by_shape], 1):
        return by_name
    if known[by_name] and not known[by_shape] and filled[by_name : by_name + 2] == [{1}, {0, 1}]:
        return by_name  # a pandas Series, whose index has no name
    if not known[by_name] or len(filled[by_name]) < 2:
        return by_shape
    # One name may be chance, so the shape has to agree: a header that leaves columns unnamed, or one under a title.
    if by_name < by_shape:
        return by_name if 2 * len(filled[by_name]) > len(filled[by_shape]) else by_shape
    set_apart = not filled[by_name - 1] or all(len(cells) < len(filled[by_name]) for cells in filled[:by_name])
    return by_name if set_apart and by_name - by_shape < TITLE_ROWS else by_shape


def _unique_cells(rows: Rows, place: int) -> list[str]:
    """The row's cells that no other row has in that column. A class may be called "answer", but it repeats."""
    others = {cell for row in rows if row != rows[place] for cell in enumerate(row)}
    return [cell for column, cell in enumerate(rows[place]) if (column, cell) not in others]


def _first_full_row(filled: list[set[int]]) -> int:
    """Titles and notes fill a cell or two. The header names every column in regular use, but perhaps the first."""
    used = [cells for cells in filled if cells]
    usage = Counter(place for cells in used for place in cells)
    regular = sorted(place for place, count in usage.items() if 2 * count > len(used))
    usual = sorted(map(len, used))[len(used) // 2]
    needed = set(regular[1:])
    for row, cells in enumerate(filled):
        if len(cells) >= min(usual, 2) and needed <= cells:
            return row
    return filled.index(max(filled, key=len))
