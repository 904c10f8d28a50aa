"""changes.csv: the labels that differ from those of the run that was in the same folder."""

import filecmp
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.ids import buckets_of, natural_order
from labelvet_base.errors import InputError
from pipelines.tables.export import as_text_cells
from pipelines.tables.read import stream_table
from pipelines.tables.write import DECIMALS, csv_header, csv_rows

CHANGES_FILE = "changes.csv"
BYTES_AT_ONCE = 64 << 20  # of each file; a larger one is compared a share of its tasks at a time
PARQUET_PACKING = 3  # about so many bytes of CSV go into one
_ROWS = pa.schema({"task": pa.large_string(), "label": pa.large_string()})


def write_changes(before: Path | None, after: Path, rows: int) -> tuple[int, int] | None:
    """Beside `after`, which has so many rows. Either file of labels may be CSV or Parquet.

    Returns how many labels changed, and how many tasks both runs have. None if there are no earlier labels to read.
    """
    changed = shared = 0
    with after.with_name(CHANGES_FILE).open("wb") as file, suppress(InputError):  # a user may have changed `before`
        file.write(csv_header(["task", "before", "after"]))
        if before is None:
            return None
        if filecmp.cmp(before, after, shallow=False):
            return 0, rows
        turns = 1 + max(map(_size_as_csv, (before, after))) // BYTES_AT_ONCE
        for old, new in zip(*(_in_turns(path, turns, after.parent) for path in (before, after)), strict=True):
            earlier = old["label"]
            if not new["task"].equals(old["task"]):
                earlier = earlier.take(pc.index_in(new["task"], old["task"].combine_chunks()))
            new = new.append_column("before", earlier)
            changes = new.filter(pc.not_equal(earlier, new["label"])).select(["task", "before", "label"])
            file.write(csv_rows(changes.take(_largest_first(changes))))
            changed += len(changes)
            shared += len(new) - earlier.null_count
        return changed, shared
    return None


def _size_as_csv(path: Path) -> int:
    return path.stat().st_size * (PARQUET_PACKING if path.suffix == ".parquet" else 1)


def _in_turns(path: Path, turns: int, scratch: Path) -> Iterator[pa.Table]:
    """The file is read once. Each turn's tasks wait in a file without a name."""
    labels = _parquet_labels(path) if path.suffix == ".parquet" else _csv_labels(path)
    if turns == 1:
        yield pa.Table.from_batches(labels, _ROWS)
        return
    with ExitStack() as stack:
        files = [stack.enter_context(TemporaryFile(dir=scratch)) for _ in range(turns)]
        writers = [pa.ipc.new_stream(file, _ROWS) for file in files]
        for rows in labels:
            turn_of = buckets_of(rows["task"]) % turns
            for turn, writer in enumerate(writers):
                writer.write_batch(rows.filter(turn_of == turn))
        for file, writer in zip(files, writers, strict=True):
            writer.close()
            file.seek(0)
            yield pa.ipc.open_stream(file).read_all()


def _csv_labels(path: Path) -> Iterator[pa.RecordBatch]:
    for table in stream_table(path, ("task", "label", "confidence")):
        yield pa.record_batch([table.text(table.require(name)) for name in _ROWS.names], _ROWS.names).cast(_ROWS)


def _parquet_labels(path: Path) -> Iterator[pa.RecordBatch]:
    """As the CSV file would be read, so that a change of format alone changes no label."""
    import pyarrow.parquet as pq  # slow to import

    from pipelines.labels.answers.notation import as_cells

    try:
        with pq.ParquetFile(path) as file:
            has_scores = "group" in file.schema_arrow.names  # of pairs; the only labels that a CSV file rounds
            for rows in file.iter_batches(columns=_ROWS.names):
                label = pa.array(rows["label"].to_numpy().round(DECIMALS)) if has_scores else rows["label"]
                label = label.cast(pa.float64()) if pa.types.is_floating(label.type) else label
                label = as_cells(label) if pa.types.is_list(label.type) else as_text_cells(label)
                yield pa.record_batch([_as_read(as_text_cells(rows["task"])), _as_read(label)], _ROWS)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise InputError(f"{path}: is no table of labels ({error})") from None


def _as_read(cells: pa.Array) -> pa.Array:
    """From a CSV file, cells come trimmed, and with every line end as a newline."""
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(cells.fill_null(""), r"\r\r?\n|\r", "\n"))


def _largest_first(changes: pa.Table) -> np.ndarray:
    """By task. Numbers with fractions nearly all move a little, so they go by the size of the change."""
    order = natural_order(changes["task"].combine_chunks()) if len(changes) else np.zeros(0, int)
    with suppress(pa.ArrowInvalid):
        before, after = (changes[name].cast(pa.float64()).to_numpy()[order] for name in ("before", "label"))
        if (after % 1).any():
            return order[np.argsort(-np.abs(after - before), kind="stable")]
    return order
