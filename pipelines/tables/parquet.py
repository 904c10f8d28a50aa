"""Parquet, with every column turned into the text that a CSV would have."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from pipelines.tables.cells import Table
from pipelines.tables.json_records import as_cell, text_array
from pipelines.tables.limits import MAX_ROW_BYTES, MB, check_unpacked_size
from pipelines.tables.opening import is_gzipped, packed_size, seekable

CELLS_AT_ONCE = 1 << 20
BYTES_AT_ONCE = 64 * MB
BYTES_PER_CELL = 5  # of a usual label file as text
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class RowGroups:
    """A run of a file's row groups, which can be read without the others."""

    path: Path  # for messages
    file: Path
    groups: range
    rows: range  # their numbers
    size: int  # about the bytes of their text

    def tables(self) -> Iterator[Table]:
        with _as_parquet(self.path):
            yield from self.tables_in(seekable(self.file))

    def tables_in(self, source: Path | io.BytesIO, metadata: Any = None) -> Iterator[Table]:
        import pyarrow.parquet as pq

        metadata = metadata or pq.read_metadata(source)
        names = [name.strip() for name in metadata.schema.to_arrow_schema().names]
        if not self.groups:
            yield Table(self.path, names, [pa.array([], pa.string())] * len(names), range(0))
            return
        # Read as dictionaries, a long text that every row repeats takes no room before its size is known.
        repeated = [leaf.path for leaf in _leaves(metadata) if leaf.physical_type == "BYTE_ARRAY"]
        row = self.rows.start
        unpacked = 0
        with pq.ParquetFile(
            source, metadata=metadata, read_dictionary=repeated, pre_buffer=False, buffer_size=MB
        ) as file:
            at_once = max(CELLS_AT_ONCE // max(len(names), 1), 1)
            for batch in file.iter_batches(at_once, self.groups, use_threads=False):
                sizes = sum(map(_cell_sizes, batch.columns), np.zeros(len(batch), np.int64))
                longest = int(sizes.max(initial=1))
                if longest > MAX_ROW_BYTES:
                    raise InputError(
                        f"{self.path}: has a cell or row over the limit of {MAX_ROW_BYTES // MB} MB. Drop that column."
                    )
                unpacked += int(sizes.sum())
                like_these = unpacked * max(metadata.num_rows // max(len(self.rows), 1), 1)  # if all runs are alike
                check_unpacked_size(like_these, packed_size(self.file), self.path)
                step = max(BYTES_AT_ONCE // longest, 1)
                for start in range(0, len(batch), step):
                    rows = batch.slice(start, step)
                    columns = [column_text(column) for column in rows.columns]
                    yield Table(self.path, names, columns, range(row, row + len(rows)))
                    row += len(rows)


def stream_parquet(path: Path) -> Iterator[Table]:
    import pyarrow.parquet as pq

    with _as_parquet(path):
        source = seekable(path)
        metadata = pq.read_metadata(source)
        for run in _runs(path, path, metadata):
            yield from run.tables_in(source, metadata)


def cut_parquet(path: Path) -> list[RowGroups]:
    """No runs if the file is packed, since each run would unpack it all."""
    import pyarrow.parquet as pq

    with _as_parquet(path):
        return [] if is_gzipped(path) else list(_runs(path, path.absolute(), pq.read_metadata(path)))


@contextmanager
def _as_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read as Parquet, so it is cut off or damaged ({cause})") from None


def _leaves(metadata: Any) -> list[Any]:
    return [metadata.schema.column(place) for place in range(metadata.num_columns)]


def _runs(path: Path, file: Path, metadata: Any) -> Iterator[RowGroups]:
    """First no rows, and then runs of at least CELLS_AT_ONCE cells."""
    # By row group: on a damaged file, asking pyarrow about a single column ends the process.
    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    unpacked = sum(group.total_byte_size for group in groups)
    narrowest_row = sum(max(leaf.length, 1) for leaf in _leaves(metadata))
    check_unpacked_size(max(unpacked, metadata.num_rows * narrowest_row), packed_size(file), path)
    run = RowGroups(path, file, range(0), range(1, 1), 0)
    yield run
    n_rows = 0
    for stop, group in enumerate(groups, 1):
        n_rows += group.num_rows
        n_cells = n_rows * metadata.num_columns
        if n_cells >= CELLS_AT_ONCE or stop == len(groups):
            rows = range(run.rows.stop, run.rows.stop + n_rows)
            run = RowGroups(path, file, range(run.groups.stop, stop), rows, n_cells * BYTES_PER_CELL)
            yield run
            n_rows = 0


def _cell_sizes(values: pa.Array) -> np.ndarray:
    """The bytes that each cell will take once its repeated texts are written out. A number counts as one."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        sizes = np.append(_cell_sizes(values.dictionary), 0)
        return sizes[values.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
    if pa.types.is_struct(kind):
        return sum(map(_cell_sizes, values.flatten()), np.zeros(len(values), np.int64))
    if pa.types.is_map(kind):
        return _cell_sizes(pa.ListArray.from_arrays(values.offsets, values.values))
    if pa.types.is_nested(kind):
        rows = pc.list_parent_indices(values).to_numpy()
        return np.bincount(rows, _cell_sizes(values.flatten()) + 1, len(values)).astype(np.int64)
    if kind in _TEXT_TYPES:
        return pc.binary_length(values).fill_null(0).to_numpy().astype(np.int64)
    return np.ones(len(values), np.int64)


def column_text(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        return column_text(values.dictionary_decode())
    if pa.types.is_nested(values.type):
        return text_array([as_cell(value) for value in values.to_pylist()])
    if pa.types.is_floating(values.type):
        # pandas stores whole numbers as floats once one is missing, and 1e+15 would be another ID.
        wide = values.cast(pa.float64())
        whole = pc.and_(pc.equal(wide, pc.floor(wide)), pc.less(pc.abs(wide), 2.0**63))
        digits = pc.if_else(whole, wide, None).cast(pa.int64(), safe=False).cast(pa.string())
        values = pc.coalesce(digits, pc.if_else(pc.is_nan(wide), None, values.cast(pa.string())))
    try:
        text = values.cast(pa.string())
        text.validate(full=True)
    except pa.ArrowException:  # bytes, such as an image or a UUID
        text = text_array(
            [value.hex() if isinstance(value, bytes) else str(value or "") for value in values.to_pylist()]
        )
    return text.fill_null("")
