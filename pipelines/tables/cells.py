"""Rows of a table, every cell as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from pipelines.tables.formula_escaping import unguard_formulas
from pipelines.tables.header import name_key
from pipelines.tables.numbers import NumberError, parse_numbers

NAMES_LISTED = 30


@dataclass(eq=False)
class Table:
    path: Path
    names: list[str]  # as in the file, trimmed; they may repeat or be empty
    columns: list[pa.Array]  # untrimmed, never null
    rows: np.ndarray | range  # each row's number, as a spreadsheet shows it
    separator: str = ""  # of a text file
    above: Sequence[Sequence[str]] = ()  # the rows above the header
    open_ended: bool = False  # the file ends with this table's last row, and without a line end
    unit: str = "row"  # what the numbers in `rows` count
    bare_na: bool = False  # text is in quotes and NA is not, as R writes a missing value
    _trimmed: dict[int, pa.Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def keys(self) -> list[str]:
        return [name_key(name) for name in self.names]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """The columns' positions, by name key."""
        places: dict[str, list[int]] = {}
        for place, key in enumerate(self.keys):
            places.setdefault(key, []).append(place)
        return places

    def find(self, *aliases: str) -> str | None:
        """The name of the first of these columns that is there, ignoring case, spaces and underscores."""
        for alias in aliases:
            found = [self.names[place] for place in self._places.get(name_key(alias), ())]
            if found:
                return alias if alias in found else found[0]
        return None

    def require(self, *aliases: str) -> str:
        name = self.find(*aliases)
        if name is None:
            raise InputError(
                f"{self.path}: has no column {aliases[0]!r}. Its columns are {listing(self.names)}. "
                "Add or rename the column."
            )
        return name

    def cells(self, column: str | int) -> pa.Array:
        """A column by name or place, trimmed, and otherwise just as the file has it."""
        place = self._place(column) if isinstance(column, str) else column
        if place not in self._trimmed:
            self._trimmed[place] = _trimmed(self.columns[place])
        return self._trimmed[place]

    def text(self, name: str) -> pa.Array:
        """A column, trimmed, "" where empty, and without the apostrophes that our own outputs put before formulas."""
        return unguard_formulas(self.cells(name))

    def numbers(self, name: str) -> np.ndarray:
        """A column as float64, NaN where empty."""
        try:
            return parse_numbers(self.cells(name), self.separator, map(self.cells, range(len(self.names))))
        except NumberError as error:
            value = self.cells(name)[error.place].as_py()
            raise InputError(f"{self.at(error.place)}: {value[:60]!r} in column {name!r} {error.problem}") from None

    def row_number(self, place: int) -> int:
        return int(self.rows[place])

    def at(self, place: int) -> str:
        return f"{self.path}, {self.unit} {self.row_number(place)}"

    def filter(self, keep: np.ndarray) -> "Table":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def take(self, places: np.ndarray) -> "Table":
        rows = self.rows.start + places if isinstance(self.rows, range) else self.rows[places]
        return replace(self, columns=[column.take(places) for column in self.columns], rows=rows)

    def _place(self, name: str) -> int:
        name = self.require(name)
        first, *others = (place for place in self._places[name_key(name)] if self.names[place] == name)
        if not all(self.cells(other).equals(self.cells(first)) for other in others):
            raise InputError(f"{self.path}: {len(others) + 1} columns are named {name!r}. Rename all but one.")
        return first


def _trimmed(cells: pa.Array) -> pa.Array:
    """Most columns are printable ASCII without a space, which is far quicker to see than to trim."""
    return cells if _lowest_byte(cells) > ord(" ") else pc.utf8_trim_whitespace(cells)


def _lowest_byte(cells: pa.Array) -> int:
    """Negative beyond ASCII, and where it is not known. A slice counts with the whole column."""
    if not isinstance(cells, pa.StringArray):
        return -1
    return int(np.frombuffer(cells.buffers()[2] or b"", np.int8).min(initial=127))


def listing(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names if name]
    more = f" and {len(shown) - NAMES_LISTED:,} more" if len(shown) > NAMES_LISTED else ""
    return ", ".join(shown[:NAMES_LISTED]) + more


def is_filled(cells: pa.Array) -> np.ndarray:
    if isinstance(cells, pa.StringArray) and len(cells) and not cells.null_count:
        offsets = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
        return offsets[1:] > offsets[:-1]
    return pc.binary_length(cells).to_numpy(zero_copy_only=False) > 0


def without_mark(cells: pa.Array, mark: str) -> pa.Array:
    """The cells, empty where they hold a program's mark for a missing value."""
    return pc.if_else(pc.equal(cells, mark), "", cells)


def is_one_of(cells: pa.Array, *words: str) -> np.ndarray:
    """Which cells hold one of these lower-case words, in any case."""
    return as_mask(pc.is_in(pc.ascii_lower(cells), pa.array(words)))


def is_true(cells: pa.Array) -> np.ndarray:
    """Spreadsheets save true in capitals, and in their own language."""
    return is_one_of(cells, "true", "1", "1.0", "1,0", "yes", "valid", "wahr", "vrai", "verdadero")


def as_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)


def is_ascii(cells: pa.Array) -> bool:
    return _lowest_byte(cells) >= 0 or not pc.string_is_ascii(cells).false_count
