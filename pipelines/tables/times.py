"""Times of answers, as platforms and people spell them, in seconds since 1970.

pandas reads only the dates. Whole times take it 100 times as long, and it misreads zones such as PDT and GMT+0100.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Floats
from pipelines.tables.cells import as_mask, is_filled

MAX_DATES = 20_000  # more distinct ones are free text, which would be slow to try
HOURS_AHEAD = {
    **{"": 0, "z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3},
    **{"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cst": -6, "cdt": -5, "est": -5, "edt": -4},
}

_BEFORE_COLON = r"^(?P<date>.*?)(?:(?:^|[ T_,]+)(?P<hour>\d{1,2}):)?$"
_AFTER_COLON = (
    r"(?i)^(?:(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,4}\b)? ?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?(?P<date>.*)$"
)
_YEAR_LAST = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d\d)$"
_HAS_YEAR = r"\d{4}|\d.*[a-zA-Z]{3}.*\d"


class TimeReader:
    """Reads a time column, a batch at a time. `all_times` is called only if dates such as 01/02/2024 turn up."""

    def __init__(
        self, all_times: Callable[[], Iterable[pa.Array]], warn: Callable[[str], None], american: bool
    ) -> None:
        self._all_times = all_times
        self._warn = warn
        self._american = american
        self._warned = False

    def branch(self, all_times: Callable[[], Iterable[pa.Array]], warn: Callable[[str], None]) -> "TimeReader":
        """A copy that knows what this one has found out."""
        branch = copy(self)
        branch._all_times = all_times
        branch._warn = warn
        return branch

    def seconds(self, cells: pa.Array, where: Callable[[int], str]) -> pa.Array:
        """Null where a cell is empty or cannot be read."""
        filled = is_filled(cells)
        known = cells if filled.all() else pc.if_else(filled, cells, None)
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.float64()):
            with suppress(pa.ArrowInvalid):
                known.drop_null()[:1].cast(kind)  # a cast that fails is slow on a whole column
                times = known.cast(kind)
                if kind != pa.float64():
                    return pc.divide(times.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
                return pc.if_else(pc.is_finite(times), times, None)
        dates, time_of_day = _split(cells)
        seconds = self._midnights(dates.dictionary)[dates.indices.to_numpy()] + time_of_day
        if np.isnan(seconds).any():  # such as seconds since 1970 with a decimal comma
            is_number = _matches(cells, r"^\d+([.,]\d+)?$")
            seconds[is_number] = _numbers(cells.filter(is_number))
        unread = filled & np.isnan(seconds)
        if unread.any() and not self._warned:
            first = int(unread.argmax())
            self._warn_unused(f"{where(first)}: the time {cells[first].as_py()[:40]!r} cannot be read")
        return pa.array(seconds, mask=~filled | unread)

    def _midnights(self, dates: pa.Array) -> Floats:
        """When each distinct date starts, or NaN. A time of day without a date is on 1 January 1970."""
        seconds = np.where(is_filled(dates), np.nan, 0)
        if len(dates) > MAX_DATES:
            return seconds
        numeric = _matches(dates, _YEAR_LAST)
        if numeric.any() and self._day_first is not None:
            seconds[numeric] = _numeric_dates(dates.filter(numeric), self._day_first)
        other = ~numeric & _matches(dates, _HAS_YEAR) & _matches(dates, "^.{0,40}$")
        seconds[other] = _parse_dates(dates.filter(other), "mixed")
        return seconds

    @cached_property
    def _day_first(self) -> bool | None:
        """Whether the day comes before the month, or None if that is unknown and would change the order."""
        dates = pa.chunked_array([_split(cells)[0].dictionary for cells in self._all_times()]).unique().sort()
        numeric = dates.filter(_matches(dates, _YEAR_LAST))
        by_day = _numeric_dates(numeric, day_first=True)
        by_month = _numeric_dates(numeric, day_first=False)
        needs_day_first = (np.isnan(by_month) & ~np.isnan(by_day)).any()
        needs_month_first = (np.isnan(by_day) & ~np.isnan(by_month)).any()
        if needs_day_first and needs_month_first:
            self._warn_unused("some dates have the day first and others the month")
            return None
        if needs_day_first or needs_month_first:
            return bool(needs_day_first)
        dotted = bool(_matches(numeric, r"\.").all())
        if dotted or self._american:
            return dotted
        same_order = np.array_equal(by_day.argsort(kind="stable"), by_month.argsort(kind="stable"))
        if same_order and len(numeric) == is_filled(dates).sum():
            return False
        self._warn_unused(f"dates such as {numeric[0].as_py()!r} are ambiguous: the day or the month may come first")
        return None

    def _warn_unused(self, problem: str) -> None:
        self._warned = True
        self._warn(f"{problem}, so such times do not decide among repeated answers. Write them as 2024-12-31 23:59.")


def _split(cells: pa.Array) -> tuple[pa.DictionaryArray, Floats]:
    """Each cell's date as text, and its time of day in seconds UTC."""
    # Cut after the first colon. Either half has few distinct values, and each is matched only once.
    marked = pc.binary_join_element_wise(pc.replace_substring(cells, ":", ":\0", max_replacements=1), "\0", "")
    halves = pc.split_pattern(marked, "\0", max_splits=1)
    before, before_index = _fields(pc.list_element(halves, 0), _BEFORE_COLON)
    after, after_index = _fields(pc.list_element(halves, 1), _AFTER_COLON)
    dates = pc.binary_join_element_wise(before["date"].take(before_index), after["date"].take(after_index), " ")

    zone = pc.index_in(pc.utf8_lower(after["zone"]), pa.array(list(HOURS_AHEAD)))
    ahead = pa.array(list(HOURS_AHEAD.values()), pa.float64()).take(zone).to_numpy(zero_copy_only=False)
    offset = _numbers(after["zone_hour"]) + _numbers(after["zone_minute"]) / 60
    ahead = ahead + np.where(_matches(after["sign"], "-"), -offset, offset)
    is_pm = _matches(after["half"], "[pP]")
    rest = 3600 * (12 * is_pm - ahead) + 60 * _numbers(after["minute"]) + _numbers(after["second"])
    hour = _numbers(before["hour"])[before_index]
    hour = np.where(is_filled(after["half"])[after_index], hour % 12, hour)
    return pc.ascii_trim(dates, " ,").dictionary_encode(), 3600 * hour + rest[after_index]


def _fields(texts: pa.Array, pattern: str) -> tuple[dict[str, pa.Array], np.ndarray]:
    """The pattern's groups for each distinct text, and each text's index among those."""
    coded = texts.dictionary_encode()
    fields = pc.extract_regex(pc.replace_substring_regex(coded.dictionary, r"[\s\x00\x{a0}\x{202f}]+", " "), pattern)
    return {group.name: fields.field(group.name) for group in fields.type}, coded.indices.to_numpy()


def _numeric_dates(dates: pa.Array, day_first: bool) -> Floats:
    year_first = pc.replace_substring_regex(dates, _YEAR_LAST, r"\3-\2-\1" if day_first else r"\3-\1-\2")
    return _parse_dates(pc.replace_substring_regex(year_first, r"^(\d\d)-", r"20\1-"), "%Y-%m-%d")


def _parse_dates(dates: pa.Array, form: str) -> Floats:
    import pandas as pd

    parsed = pd.to_datetime(dates.to_pylist(), format=form, errors="coerce", utc=True)
    return np.asarray((parsed - pd.Timestamp(0, unit="s", tz="UTC")).total_seconds())


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(texts, pattern))


def _numbers(texts: pa.Array) -> Floats:
    """Zero where empty."""
    return np.asarray(pc.utf8_lpad(pc.replace_substring(texts, ",", "."), 1, "0").cast(pa.float64()))
