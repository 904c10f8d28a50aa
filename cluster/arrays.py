"""Zarr arrays and groups. An array is written with checksums, and read back only if whole."""

import hashlib
from pathlib import Path
from typing import Any, TypeAlias

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import zarr
from numpy.typing import NDArray
from zarr.buffer.cpu import Buffer
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import MemoryStore

from cluster.locations import is_url
from cluster.text_chunks import decode_texts, encode_texts

Values: TypeAlias = NDArray[Any] | pa.Array  # numbers as numpy, text as Arrow strings

CHUNK_ROWS = 1 << 20


def write_array(location: str, values: Values) -> str:
    """Write the array at this path or URL, and return the digest of its content."""
    is_text = not isinstance(values, np.ndarray)
    shape = values.shape if isinstance(values, np.ndarray) else (len(values),)
    rows = min(max(len(values), 1), CHUNK_ROWS)
    array = zarr.create_array(
        _zarr_location(location),
        shape=shape,
        chunks=(rows, *(max(size, 1) for size in shape[1:])),
        dtype=str if is_text else values.dtype,
        compressors=(BloscCodec(cname="zstd", clevel=1, shuffle="noshuffle" if is_text else "shuffle"), Crc32cCodec()),
        config={"write_empty_chunks": True},  # else a lost chunk looks like one of zeros
        overwrite=True,  # Dask may run a task twice
        zarr_format=3,
    )
    if is_text:
        for number, first in enumerate(range(0, len(values), rows)):
            _write_chunk(location, number, encode_texts(values[first : first + rows], rows))
    elif array.size:
        array[...] = values
    return content_digest(values)


def read_array(source: str | dict[str, bytes], digest: str) -> Values:
    """Read the array from its location or its files, raising ValueError unless it is exactly what was written."""
    store = (
        _zarr_location(source)
        if isinstance(source, str)
        else MemoryStore({name: Buffer.from_bytes(content) for name, content in source.items()})
    )
    array = zarr.open_array(store, mode="r", zarr_format=3)
    if array.dtype.kind in "TO":
        values = _read_texts(source, array.size, array.chunks[0])
    elif array.size and array.nchunks_initialized < array.nchunks:
        raise ValueError("a chunk is missing")
    else:
        values = np.asarray(array[...])
    if content_digest(values) != digest:
        raise ValueError("its content is not what was written")
    return values


def _read_texts(source: str | dict[str, bytes], size: int, rows: int) -> pa.Array:
    firsts = enumerate(range(0, size, rows))
    chunks = [decode_texts(_read_chunk(source, number), min(rows, size - first)) for number, first in firsts]
    return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, pa.large_string()).combine_chunks()


def _write_chunk(location: str, number: int, content: bytes) -> None:
    if is_url(location):
        files, root = fsspec.url_to_fs(location)
        files.pipe_file(f"{root}/c/{number}", content)
    else:
        Path(location, "c").mkdir(exist_ok=True)
        Path(location, "c", str(number)).write_bytes(content)


def _read_chunk(source: str | dict[str, bytes], number: int) -> bytes:
    if isinstance(source, dict):
        return source[f"c/{number}"]
    if is_url(source):
        files, root = fsspec.url_to_fs(source)
        return bytes(files.cat_file(f"{root}/c/{number}"))
    return Path(source, "c", str(number)).read_bytes()


def write_group(location: str, attributes: dict[str, Any]) -> None:
    """Create or update the group in one write. Its members stay, and no parent group is created."""
    group = zarr.open_group(_zarr_location(location), mode="a", attributes=attributes, zarr_format=3)
    if group.attrs.asdict() != attributes:
        group.update_attributes(attributes)


def _zarr_location(location: str) -> str | Path:
    """Zarr would take the text of a path with "::" in it for a chain of URLs."""
    return location if is_url(location) else Path(location)


def content_digest(values: Values) -> str:
    if isinstance(values, np.ndarray):
        digest = hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())
        digest.update(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()
    text = values.cast(pa.large_string())
    digest = hashlib.sha256(pc.binary_length(text).to_numpy().tobytes())
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(text)], text), pa.scalar("", pa.large_string()))
    digest.update(whole[0].as_buffer())
    return digest.hexdigest()
