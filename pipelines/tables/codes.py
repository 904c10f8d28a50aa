"""Integer codes for a column of text. On long columns this is faster than Arrow's `dictionary_encode`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Ints
from labelvet_base.compile import kernel

FEWEST_CELLS = 50_000  # for the kernel, which may have to be compiled first
CELLS_SAMPLED = 1_000

_ONE, _TWO = np.uint64(1), np.uint64(2)  # unsigned indices spare numba its test for negative ones
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED = np.uint64(1 << 63)  # the bit that marks a key as a hash


def encoded(cells: pa.Array | pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each cell's code, and the distinct cells in the order met. The cells have no nulls, and may be in runs."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if len(cells) >= FEWEST_CELLS and _has_long_runs(cells):
        cells = pc.run_end_encode(cells)
    if isinstance(cells, pa.RunEndEncodedArray):
        first, count = cells.find_physical_offset(), cells.find_physical_length()
        ends = np.minimum(cells.run_ends.to_numpy()[first : first + count] - cells.offset, len(cells))
        codes, values = encoded(cells.values[first : first + count])
        return np.repeat(codes, np.diff(ends, prepend=0)), values
    if len(cells) >= FEWEST_CELLS:
        offsets, words = _as_words(cells)
        codes, firsts = _encode(_keys(offsets, words))
        if _are_same(offsets, words, codes, firsts):  # or else two cells have one hash
            return codes, cells.take(firsts).cast(pa.large_string())
    coded = cells.dictionary_encode()
    return coded.indices.to_numpy(), coded.dictionary.cast(pa.large_string())


def _has_long_runs(cells: pa.Array) -> bool:
    """A task's rows mostly follow one another, and comparing neighbours is quicker than looking each one up."""
    if isinstance(cells, pa.RunEndEncodedArray):
        return False
    start = cells[:CELLS_SAMPLED]
    are_tiny = start.nbytes < 8 * len(start)  # with their offsets
    return not are_tiny and bool(2 * pc.equal(start[1:], start[:-1]).true_count > len(start))


def _as_words(cells: pa.Array) -> tuple[Ints, Ints]:
    """The cells' offsets in their joined bytes, and those bytes in eights, with room to read past the last."""
    width = np.dtype(np.int64 if cells.type == pa.large_string() else np.int32)
    offsets = np.frombuffer(cells.buffers()[1], width, len(cells) + 1, width.itemsize * cells.offset).astype(np.int64)
    words = np.zeros(offsets[-1] // 8 + 2, np.uint64)
    words.view(np.uint8)[: offsets[-1]] = np.frombuffer(cells.buffers()[2] or b"", np.uint8, offsets[-1])
    return offsets, words


@kernel
def _encode(keys: Ints) -> tuple[Ints, Ints]:
    """Each key's code, and the first place of each code.

    A hash table with linear probing. A slot is a key and then its code plus one, which is 0 while the slot is free.
    """
    codes = np.empty(len(keys), np.int32)
    firsts = np.empty(len(keys), np.int32)
    bits = 12
    row = count = 0
    while row < len(keys):
        slots = np.zeros(2 << bits, np.uint64)
        last = np.uint64(len(slots) - 2)
        for code in range(count):
            slot = _home(keys[firsts[code]], bits)
            while slots[slot + _ONE]:
                slot = (slot + _TWO) & last
            slots[slot] = keys[firsts[code]]
            slots[slot + _ONE] = code + 1
        while row < len(keys) and count < (1 << bits) // 3:
            key = keys[np.uint64(row)]
            slot = _home(key, bits)
            while slots[slot + _ONE] and slots[slot] != key:
                slot = (slot + _TWO) & last
            if not slots[slot + _ONE]:
                firsts[count] = row
                count += 1
                slots[slot] = key
                slots[slot + _ONE] = count
            codes[np.uint64(row)] = slots[slot + _ONE] - _ONE
            row += 1
        bits += 2 if bits < 20 else 1
    return codes, firsts[:count]


@kernel
def _keys(offsets: Ints, words: Ints) -> Ints:
    """A cell of under eight bytes is its own key, with its length. A longer one has a hash."""
    keys = np.empty(len(offsets) - 1, np.uint64)
    for row in range(np.uint64(len(keys))):
        start = offsets[row]
        length = offsets[row + _ONE] - start
        if length < 8:
            place = np.uint64(start >> 3)
            keys[row] = _word(words[place], words[place + _ONE], start, length) | np.uint64(length << 56)
            continue
        key = np.uint64(length)
        for done in range(0, length, 8):
            place = np.uint64((start + done) >> 3)
            key = (key ^ _word(words[place], words[place + _ONE], start, length - done)) * _MIXER
            key ^= key >> np.uint64(29)
        keys[row] = key | _HASHED
    return keys


@kernel
def _are_same(offsets: Ints, words: Ints, codes: Ints, firsts: Ints) -> bool:
    """Whether each cell that has a hash is the first cell of its code."""
    differences = np.uint64(0)
    for row in range(np.uint64(len(codes))):
        start = offsets[row]
        length = offsets[row + _ONE] - start
        if length < 8:
            continue
        first = np.uint64(firsts[np.uint64(codes[row])])
        other = offsets[first]
        if offsets[first + _ONE] - other != length:
            return False
        for done in range(0, length, 8):
            one, two = np.uint64((start + done) >> 3), np.uint64((other + done) >> 3)
            word = _word(words[one], words[one + _ONE], start, length - done)
            differences |= word ^ _word(words[two], words[two + _ONE], other, length - done)
    return not differences


@kernel
def _word(low: np.uint64, high: np.uint64, start: int, length: int) -> np.uint64:
    """The first eight of `length` bytes, which begin at `start` modulo 8 in two words."""
    shift = np.uint64((start & 7) * 8)
    word = (low >> shift) | (high << _ONE << (np.uint64(63) - shift))
    return word if length >= 8 else word & ((_ONE << np.uint64(8 * length)) - _ONE)


@kernel
def _home(key: np.uint64, bits: int) -> np.uint64:
    return ((key ^ (key >> np.uint64(32))) * _MIXER) >> np.uint64(64 - bits) << _ONE
