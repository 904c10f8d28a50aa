"""From what the user gave to a list of files: folders and zip archives are opened."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import cast

from labelvet_base.errors import InputError
from pipelines.labels.formats.registry import export_folder, owner_of
from pipelines.labels.read.own_files import TABLE_ENDINGS, without_results
from pipelines.tables.cells import listing
from pipelines.tables.opening import kind_of, open_archive

# A platform's storage may name a file by its annotation's number alone.
_TABLE = re.compile(rf"(?!readme|licen[cs]e).*{TABLE_ENDINGS}|[0-9]+")
_CLUTTER = (".", "~$", "__MACOSX", "_SUCCESS", "Thumbs.db", "desktop.ini")


def label_files(paths: Sequence[Path], warn: Callable[[str], None]) -> list[Path]:
    files: dict[str, Path] = {}
    for path in paths:
        for file in _files_of(path, warn):
            if files.setdefault(os.path.realpath(str(file)), file) is not file:
                warn(f"{file} was given twice, and is read once")
    return list(files.values())


def _files_of(path: Path, warn: Callable[[str], None]) -> list[Path]:
    if path.is_dir():
        inside = _walk(path)
    elif kind_of(path) == "archive":
        inside = _members(path)
    elif folder := export_folder(path):
        inside = _walk(folder)
    else:
        return [path]
    files = without_results(sorted(inside, key=str))
    if owned := list(filter(owner_of, files)):
        return owned
    tables = [file for file in files if _TABLE.fullmatch(file.name.lower())]
    if not tables:
        raise InputError(f"{path}: has no label file in it (CSV, TSV, JSON, JSON Lines, xlsx or Parquet)")
    if others := {file.name for file in files} - {file.name for file in tables}:
        warn(f"{path}: these are no tables, and were not read: {listing(sorted(others))}")
    return tables


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(_CLUTTER) and not _is_store(Path(parent, name))]
        yield from (Path(parent, name) for name in files if not name.startswith(_CLUTTER))


def _is_store(folder: Path) -> bool:
    return folder.suffix == ".zarr" or (folder / "zarr.json").exists()


def _raise(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def _members(path: Path) -> Iterator[Path]:
    """Members are read in place, never unpacked to disk. They have all that the readers use of a Path."""
    archive = open_archive(path)
    root = zipfile.Path(archive)
    for member in archive.infolist():
        if not member.is_dir() and not any(part.startswith(_CLUTTER) for part in PurePath(member.filename).parts):
            yield cast(Path, root / member.filename)
