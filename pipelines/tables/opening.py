"""A file's bytes and text, whatever its packing and encoding, a block at a time."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Literal

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.tables.encodings import encoding_of
from pipelines.tables.limits import MAX_PACKING_RATIO, MB, UNPACKED_ALWAYS_ALLOWED, check_unpacked_size

BLOCK_BYTES = 8 * MB
FIRST_BLOCK_BYTES = MB // 4  # small, so that a look at the start of a file is cheap
UNPACKING_ERRORS = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)

Kind = Literal["workbook", "archive", "parquet", "json", "delimited"]

_GZIP = b"\x1f\x8b"
# JSON under a comment or a Markdown fence is not CSV, so it gets the JSON reader's message.
_JSON_START = re.compile(rb'\s*(?:(?:```|//|#)[^\n]*+\s++)?(?:\{\s*["}]|\[\s*[\[{\]])')


class EmptyFile(InputError):
    """Among several files, one that is empty need not stop the reading."""


def kind_of(path: Path) -> Kind:
    """What the file holds, by its content alone."""
    with closing(byte_blocks(path)) as blocks:
        start = next(blocks, b"")
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    if start.startswith(b"\xd0\xcf\x11\xe0"):  # xls
        return "workbook"
    if start.startswith(b"PK\x03\x04"):  # zip
        members = open_archive(path).namelist()
        return "workbook" if "[Content_Types].xml" in members or "content.xml" in members else "archive"
    with closing(utf8_blocks(path)) as blocks:
        return "json" if _JSON_START.match(next(blocks, b"")) else "delimited"


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(seekable(path))
    except (*UNPACKING_ERRORS, ValueError, OSError) as error:
        raise _damaged(path, error) from None
    archive.filename = str(path)
    members = archive.infolist()
    check_unpacked_size(sum(one.file_size for one in members), sum(one.compress_size for one in members), path)
    return archive


def seekable(path: Path) -> Path | io.BytesIO:
    """For a library that needs random access: the file itself, or its content if it is packed."""
    return path if isinstance(path, Path) and not is_gzipped(path) else io.BytesIO(b"".join(byte_blocks(path)))


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP


def packed_size(path: Path) -> int:
    """The room that the file takes on disk, also where it is a member of a zip archive."""
    if isinstance(path, zipfile.Path):
        return path.root.getinfo(path.at).compress_size
    return path.stat().st_size


def byte_blocks(path: Path) -> Generator[bytes, None, None]:
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if not path.is_file():
        problem = "is a pipe or a device; save its content to a file first" if path.exists() else "no such file"
        raise InputError(f"{path}: {problem}")
    try:
        with path.open("rb") as raw:
            packed = raw.read(2) == _GZIP
            raw.seek(0)
            file = gzip.GzipFile(fileobj=raw) if packed else raw
            on_disk = packed_size(path)
            total = 0
            probed = False
            while block := file.read(BLOCK_BYTES if total else FIRST_BLOCK_BYTES):
                total += len(block)
                check_unpacked_size(total, min(raw.tell(), on_disk), path)
                if total > MAX_PACKING_RATIO * raw.tell() and not probed:  # refuse before parsing, which is far slower
                    check_unpacked_size(file.seek(UNPACKED_ALWAYS_ALLOWED + 1), raw.tell(), path)
                    file.seek(total)
                    probed = True
                yield block
    except UNPACKING_ERRORS as error:
        raise _damaged(path, error) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def utf8_blocks(path: Path) -> Generator[bytes, None, None]:
    """The text as UTF-8 without byte-order marks, in blocks that end between characters."""
    decoder = None
    encoding = ""
    blocks = byte_blocks(path)
    for block in blocks:
        if decoder is None:
            if block.isascii() and b"\0" not in block:  # the same in all but UTF-16, so the choice can wait
                yield block
                continue
            if block[-1] >= 0x80:  # the first character beyond ASCII may go on in the next block
                block += next(blocks, b"")
            encoding = encoding_of(block) or ""
            if not encoding:
                raise _not_text(path)
            decoder = codecs.getincrementaldecoder(encoding)()
        yield _decode(decoder, block, path, encoding)
    if decoder is not None and decoder.getstate()[0]:
        raise InputError(f"{path}: ends in the middle of a character, so it was cut off. Export or copy it again.")


def _decode(decoder: codecs.IncrementalDecoder, block: bytes, path: Path, encoding: str) -> bytes:
    try:
        text = decoder.decode(block)
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end + 10].decode(encoding, "replace")
        raise InputError(
            f"{path}: the text is read in the encoding {encoding.replace('_', '-')}, but has bytes of another near "
            f"{near!r}. Save it again as UTF-8, or name its encoding with {option('encoding')}."
        ) from None
    except UnicodeError:  # as from UTF-16 without a byte-order mark
        raise _not_text(path) from None
    if "\0" in text:
        raise _not_text(path)
    return text.replace("\ufeff", "").encode()


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path}: is not text in an encoding that spreadsheets save, nor a workbook, Parquet, gzip or zip. "
        f"Export it again, save it as UTF-8 CSV, or name its encoding with {option('encoding')}."
    )


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: cannot be unpacked; it is cut off or damaged ({error}). Download or copy it again.")
