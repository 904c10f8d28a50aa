"""From label files to coded labels, by question."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cluster.client import Client
from labelvet_base.errors import InputError
from pipelines.common.progress import Progress
from pipelines.labels.formats.registry import PLAIN_FORMATS, READERS
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.load.coder import BUFFER_BYTES, Coder
from pipelines.labels.load.coding import Coding, OnChunk
from pipelines.labels.load.experts.column import checked_gold
from pipelines.labels.load.missing import without_missing_codes
from pipelines.labels.load.spill import Spill
from pipelines.labels.load.whole_numbers import check_not_numbers
from pipelines.labels.read.files import Reading
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request
from pipelines.tables.encodings import text_encoding

MOST_BUFFERS = 8  # so many questions share the coder's room; with more, the files on disk would be too small


@contextmanager
def code_files(
    paths: Sequence[str | Path],
    options: ReadOptions,
    request: Request,
    *,
    client: "Client | None" = None,
    scratch: Path | None = None,
    on_chunk: OnChunk | None = None,
    batch: str | None = None,
) -> Iterator[dict[str, CodedLabels]]:
    """Read and code label files, by question. A large input waits under `scratch` until the block ends."""
    with _scratch_folder(scratch) as folder, text_encoding(options.encoding):

        def code(amended: Mapping[str, ReadOptions]) -> dict[str, CodedLabels]:
            for earlier in folder.iterdir():  # of a first reading
                shutil.rmtree(earlier)
            reading = Reading([Path(path) for path in paths], options, request, amended, client)
            return _code_reading(reading, request, folder, on_chunk, batch)

        questions = without_missing_codes(code, options, client)
        for coded in questions.values():
            coded.gold = checked_gold(coded, options)
            check_not_numbers(coded, options, request.accepts, client)
        yield questions


@contextmanager
def _scratch_folder(parent: Path | None) -> Iterator[Path]:
    """It is moved before it is removed, since after an error some tasks may still be writing to it."""
    with TemporaryDirectory(prefix=".labelvet-", dir=parent) as outer:
        folder = Path(outer, "rows").absolute()
        folder.mkdir()
        try:
            yield folder
        finally:
            with suppress(OSError):
                folder.rename(folder.with_name("unused"))


def _code_reading(
    reading: Reading, request: Request, folder: Path, on_chunk: OnChunk | None, batch: str | None
) -> dict[str, CodedLabels]:
    buffer_bytes = BUFFER_BYTES // min(len(reading.contexts), MOST_BUFFERS)
    coders = {
        question: Coder(context, request, Spill(folder / str(number)), buffer_bytes, reading.where)
        for number, (question, context) in enumerate(reading.contexts.items())
    }
    coding = Coding(reading.selection, coders, batch, on_chunk)
    shared = reading.selection.shared
    with Progress("labels read") as progress:
        for name, files in reading.groups.items():
            if shared.client is not None and name in PLAIN_FORMATS:
                from pipelines.labels.load.spread import code_on_cluster

                code_on_cluster(PLAIN_FORMATS[name](files, shared), coding, shared.client, folder, progress.advance)
            else:
                coding.add(READERS[name](files, shared), progress.advance)
        reading.finish()
    coded = {}
    for question, coder in coders.items():
        if not coder.n_labels:
            skipped = reading.contexts[question].summary.skipped
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
            whose = f" for {question!r}" if len(coders) > 1 else ""
            left = f" left (skipped: {reasons})" if reasons else ""
            raise InputError(f"{reading.where}: there are no labels{whose}{left}")
        coded[question] = coder.finish()
    return coded
