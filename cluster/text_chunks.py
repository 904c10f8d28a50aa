"""A chunk of a Zarr array of text, straight from and to Arrow. Zarr would make several Python objects of each text.

The codecs are Zarr's own: vlen-utf8 (a count, and then each text after its length, as 32 bits), Blosc and CRC-32C.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numcodecs import CRC32C, Blosc, VLenUTF8
from numpy.typing import NDArray

_CHECKSUM = CRC32C(location="end")
_BLOSC = Blosc("zstd", 1, Blosc.NOSHUFFLE)


def encode_texts(texts: pa.Array, chunk_rows: int) -> bytes:
    """A short last chunk is filled up with empty texts."""
    data = texts.cast(pa.large_string()).cast(pa.large_binary())
    lengths = pc.binary_length(data).to_numpy().astype("<u4")
    prefixes = pa.Array.from_buffers(pa.binary(4), len(data), [None, pa.py_buffer(lengths)]).cast(data.type)
    items = pc.binary_join_element_wise(prefixes, data, pa.scalar(b"", data.type))
    body = items.buffers()[2][: int(lengths.sum()) + 4 * len(data)]
    plain = b"".join([chunk_rows.to_bytes(4, "little"), body, bytes(4 * (chunk_rows - len(data)))])
    return bytes(_CHECKSUM.encode(_BLOSC.encode(plain)))


def decode_texts(chunk: bytes, n_texts: int) -> pa.Array:
    """The first `n_texts`."""
    plain = _BLOSC.decode(_CHECKSUM.decode(chunk))
    n_fillers = int.from_bytes(plain[:4], "little") - n_texts
    texts = _short_texts(np.frombuffer(plain, np.uint8)[4 : len(plain) - 4 * n_fillers], n_texts)
    return pa.array(VLenUTF8().decode(plain)[:n_texts], pa.large_string()) if texts is None else texts


def _short_texts(data: NDArray[np.uint8], n_texts: int) -> pa.Array | None:
    """Where all have 1 to 255 bytes, as IDs do, three zero bytes give away each length. None for other texts."""
    zeros = np.flatnonzero(data == 0)
    if len(zeros) != 3 * n_texts:
        return None
    starts = zeros[::3] - 1
    ends = starts + 4 + data[starts]
    if not np.array_equal(np.append(0, ends), np.append(starts, len(data))) or (zeros[2::3] != starts + 3).any():
        return None
    offsets = np.append(0, np.column_stack([starts + 4, ends]))  # of each length, and then its text
    both = pa.Array.from_buffers(pa.large_binary(), 2 * n_texts, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
    return both.take(np.arange(1, len(both), 2)).cast(pa.large_string())  # the cast checks that it is UTF-8
