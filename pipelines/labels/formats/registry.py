"""Every format, and telling which of them a file has."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.plain import long, wide
from pipelines.labels.formats.platform import Platform, Reader
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import on_each_start
from pipelines.tables.cells import Table, listing
from pipelines.tables.column_names import WORKER
from pipelines.tables.header import name_key
from pipelines.tables.opening import EmptyFile

# Each platform's module, and a pattern for the `name_key` of a column that all its tables have, unless they are JSON.
# The module is imported only for a file that may be its own. The first that recognises a file reads it.
PLATFORMS = {
    "argilla": ("argilla", r"^responses$|\.responses\.users$|suggestionmetadata$"),
    "potato": ("potato", r"^(label|span)annotations$|^instanceid"),
    "mturk": ("mturk", r"^answer\."),
    "toloka": ("toloka", r"^output:"),
    "appen": ("appen", r"^unitid$"),
    "zooniverse": ("zooniverse", r"^classificationid$"),
    "labelstudio": ("labelstudio.reader", r"^annotationid$"),
    "prodigy": ("prodigy.reader", r"^(input|task)hash$"),
    "sagemaker": ("sagemaker", r"^sourceref$"),
    "doccano": ("doccano", r"^comments$"),
}
PLAIN_FORMATS = {"long": long.readers, "wide": wide.readers, "per-rater": long.readers_per_rater}
MAX_FILES_WITH_COMPANIONS = 100  # more come from a storage, with a file for each answer
_OWNED_ENDINGS = (".json", ".jsonl", ".manifest")  # of the files that a platform knows by their paths


def platform_named(name: str) -> Platform:
    platform: Platform = import_module(f"{__package__}.{PLATFORMS[name][0]}").PLATFORM
    return platform


def _reader_of(name: str) -> Reader:
    def read(paths: Sequence[Path], context: ReadContext) -> Iterator[Answers]:
        from pipelines.labels.formats.shared.question_kinds import with_kinds_settled

        platform = platform_named(name)
        return with_kinds_settled(lambda: platform.read(paths, context), context, platform.utf16)

    return read


def _plain_reader(name: str) -> Reader:
    return lambda paths, context: (
        chunk for one in PLAIN_FORMATS[name](paths, context) for chunk in one.chunks(context)
    )


READERS = {name: _reader_of(name) for name in PLATFORMS}
READERS |= {name: _plain_reader(name) for name in PLAIN_FORMATS}


def owner_of(file: Path) -> Platform | None:
    return next((platform for platform in _may_own(file) if platform.owns_file(file)), None)


def export_folder(file: Path) -> Path | None:
    """The folder that a single file stands for."""
    return next(filter(None, (platform.export_folder(file) for platform in _may_own(file))), None)


def _may_own(file: Path) -> Iterator[Platform]:
    return map(platform_named, PLATFORMS if file.name.endswith(_OWNED_ENDINGS) else ())


def _may_recognise(table: Table) -> Iterator[Platform]:
    for name, (_, column) in PLATFORMS.items():
        if table.unit == "line" or any(re.search(column, key) for key in table.keys):
            yield platform_named(name)


def by_format(files: Sequence[Path], context: ReadContext) -> dict[str, list[Path]]:
    if given := context.options.format:
        name = next((name for name in READERS if name_key(name) == name_key(given)), None)
        if name is None:
            raise InputError(f"there is no format {given!r}. Choose one of {', '.join(READERS)}.")
        return {name: list(files)}
    files = _without_companions(files, context)
    for platform in map(platform_named, PLATFORMS if len(files) > 1 else ()):
        if platform.recognises_together(files, context):
            return {platform.name: list(files)}
    groups: dict[str, list[Path]] = {}
    for file, name in zip(files, on_each_start(partial(_format_if_any, len(files)), files, context), strict=True):
        if name or (not groups and file is files[-1]):
            groups.setdefault(name or _format_of(file, context, len(files)), []).append(file)
        else:  # a tool may write an empty file for each member who did nothing
            context.warn(f"{file} has no rows, and is left out")
    if "per-rater" in groups and len(groups) > 1:
        raise InputError(
            f"{groups['per-rater'][0]}: has no worker column, unlike the other files. If it holds expert labels, give "
            f"it with {option('gold')} instead, and name the label files one by one."
        )
    return dict(sorted(groups.items()))


def _without_companions(files: Sequence[Path], context: ReadContext) -> Sequence[Path]:
    """A platform's other downloads often lie beside the one that has the answers."""
    if not 1 < len(files) <= MAX_FILES_WITH_COMPANIONS or any(map(owner_of, files)):
        return files
    headers = {}
    for file in files:
        with suppress(EmptyFile):
            headers[str(file)] = context.first_table(file).take(np.arange(0))
    companions = set()
    for platform in map(platform_named, PLATFORMS):
        found = {name for name, header in headers.items() if platform.is_companion(header)}
        others = (header for name, header in headers.items() if name not in found and header.unit != "line")
        if found and any(map(platform.recognises, others)):
            companions |= found
    for name in sorted(companions):
        context.warn(f"{name} has no workers' answers, and is left out")
    return [file for file in files if str(file) not in companions]


def _format_if_any(n_files: int, file: Path, context: ReadContext) -> str | None:
    with suppress(EmptyFile):
        return _format_of(file, context, n_files)
    return None


def _format_of(file: Path, context: ReadContext, n_files: int) -> str:
    if owner := owner_of(file):
        return owner.name
    table = context.first_table(file)
    if not len(table):
        raise EmptyFile(f"{file}: there are no labels: it has a header but no rows. It reads {listing(table.names)}.")
    if context.options.rater_columns:
        return "wide"
    for platform in _may_recognise(table):
        if platform.recognises(table):
            return platform.name
    if long.has_typed_columns(table, context):
        return "long" if n_files == 1 or context.column(table, "worker", *WORKER) else "per-rater"
    if long.has_workers(table, context) and not wide.numbers_its_raters(table, context):
        return "long"
    if wide.recognises(table, context):
        return "wide"
    return "per-rater" if n_files > 1 else "long"
