"""Coded labels, by question, from whichever source was given: files, a frame or a store."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from cluster.client import Client
from cluster.locations import is_store
from labelvet_base.errors import InputError
from pipelines.labels.load.coded import CodedLabels, builders_of
from pipelines.labels.load.coding import OnChunk
from pipelines.labels.load.files import code_files
from pipelines.labels.load.frames.code import code_frame
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request


def open_labels(
    source: "pd.DataFrame | list[str]",
    options: ReadOptions,
    request: Request,
    client: "Client | None",
    scratch: Path | None,
    cleanup: ExitStack,
    on_chunk: OnChunk | None = None,
) -> dict[str, CodedLabels]:
    """The parts are in memory or in a store. Dask workers get a temporary store, which `cleanup` removes."""

    def new_folder() -> Path:
        return Path(cleanup.enter_context(TemporaryDirectory(prefix=".labelvet-", dir=scratch)))

    coding: AbstractContextManager[dict[str, CodedLabels]]
    if isinstance(source, pd.DataFrame):
        coding = nullcontext(code_frame(source, options, request))
    elif not any(map(is_store, source)):
        coding = code_files(source, options, request, client=client, scratch=scratch, on_chunk=on_chunk)
    elif len(source) > 1:
        raise InputError("a store cannot be combined with other inputs. Import all the files into one store.")
    else:
        from pipelines.labels.load.stored import stored_questions  # Zarr is slow to import

        stored, is_recoded = stored_questions(source[0], options, request, client, new_folder)
        if not is_recoded:
            return stored
        coding = nullcontext(stored)
    with coding as questions:
        if client is None:
            return {
                name: replace(one, builders=builders_of(one.parts()), spill=None) for name, one in questions.items()
            }
        return _through_store(questions, new_folder() / "labels.zarr", client)


def _through_store(questions: dict[str, CodedLabels], path: Path, client: Client) -> dict[str, CodedLabels]:
    from pipelines.labels.load.stored import open_label_store
    from pipelines.labels.load.storing import Import, as_coded, write_store

    write_store(Import(questions), path, client)
    store = open_label_store(path, client)
    stored = (as_coded(store.question(name)[0]) for name in store.kinds)
    return {
        name: replace(own, frame_values=coded.frame_values, batch_order=coded.batch_order)
        for (name, coded), own in zip(questions.items(), stored, strict=True)
    }
