"""labels.csv or labels.parquet, a shard at a time. The rows are made where the shard is."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from cluster.writing import file_parts
from crowd.core.parts import Part
from pipelines.labels.load.crowd import Crowd
from pipelines.labels.load.values import typed_ids
from pipelines.labels.results.table_formats import typed_cells
from pipelines.tables.write import csv_header, csv_rows


class Ask(NamedTuple):
    """`function(shard, part, *args)` for each shard."""

    function: Callable[..., Any]
    args: tuple[Any, ...]


class Written(NamedTuple):
    rows: int
    queued: list[Any]  # by shard


def write_labels(crowd: Crowd, path: Path, labels: Ask, queued: Ask, last: pa.Table | None = None) -> Written:
    """`labels` gives a shard's table, and `last` follows those.

    The shard's rows of the review queue are asked for in the same pass, since they need its task IDs too.
    """
    id_type = None if path.suffix == ".csv" else _id_type(crowd, last)
    written = Written(0 if last is None else len(last), [])
    asks = labels.function, queued.function, len(labels.args), *labels.args, *queued.args
    with file_parts(crowd.shards, path, _part, crowd.parts, id_type, *asks) as parts:

        def contents() -> Iterable[bytes]:
            for content, own in parts:
                written.queued.append(own)
                yield content
            if last is not None:
                yield _encoded(last, id_type, is_first=False)

        (_join_csv if id_type is None else _join_parquet)(contents(), path)
    return written._replace(rows=written.rows + crowd.shards.size.tasks)


def _part(
    shard: Any,
    part: Part,
    id_type: pa.DataType | None,
    labels: Callable[..., pa.Table],
    queued: Callable[..., Any],
    label_args: int,
    *args: Any,
) -> tuple[bytes, Any]:
    arrays: Any = part.arrays
    part = replace(part, arrays=ChainMap({"task_ids": part.task_ids()}, arrays))  # a store would read them twice
    rows = labels(shard, part, *args[:label_args])
    return _encoded(rows, id_type, is_first=shard.index == 0), queued(shard, part, *args[label_args:])


def _encoded(rows: pa.Table, id_type: pa.DataType | None, is_first: bool) -> bytes:
    """As CSV if the IDs have no type. Only one writer can make a Parquet file, so its parts are in Arrow's format."""
    if id_type is None:
        return csv_header(rows.column_names) + csv_rows(rows) if is_first else csv_rows(rows)
    rows = rows.set_column(0, "task", rows["task"].cast(id_type))
    content = pa.BufferOutputStream()
    with pa.ipc.new_stream(content, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(content.getvalue())


def _join_csv(parts: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(parts)


def _join_parquet(parts: Iterable[bytes], path: Path) -> None:
    import pyarrow.parquet as pq  # slow to import

    tables = (pa.ipc.open_stream(part).read_all() for part in parts)
    first = next(tables)
    schema = pa.schema({field.name: _decoded(field.type) for field in first.schema})
    repeating = [field.name for field in schema if field.name != "task" and not pa.types.is_floating(field.type)]
    # Opened here, so that a full disk gives the usual error.
    with path.open("wb") as file, pq.ParquetWriter(file, schema, use_dictionary=repeating) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table.cast(schema))


def _decoded(kind: pa.DataType) -> pa.DataType:
    """Otherwise pandas would read the column as categories."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _id_type(crowd: Crowd, last: pa.Table | None) -> pa.DataType:
    """Whole numbers where `Result.labels` has such, and else text."""
    if crowd.frame_tasks is not None and not pa.types.is_integer(typed_cells(crowd.frame_tasks).type):
        return pa.large_string()
    types = set.intersection(*crowd.shards.map(_types_of_part, crowd.parts))
    if last is not None:
        types &= _whole_types(last["task"].combine_chunks())
    return next((whole for whole in (pa.int64(), pa.uint64()) if whole in types), pa.large_string())


def _types_of_part(_: Any, part: Part) -> set[pa.DataType]:
    return _whole_types(part.task_ids())


def _whole_types(ids: pa.Array) -> set[pa.DataType]:
    """The types of whole number that hold all the IDs, and give the same text back."""
    numbers = typed_ids(pd.Index(ids.to_pandas()))
    if numbers.dtype.kind == "i":
        return {pa.int64()} if (numbers < 0).any() else {pa.int64(), pa.uint64()}
    return {pa.uint64()} if numbers.dtype.kind == "u" else set()
