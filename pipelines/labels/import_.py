"""Import label files into a store, or add them to one."""

import dataclasses
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from cluster.client import Client
from cluster.label_store import KIND, LabelStore
from cluster.locations import is_store
from cluster.store import has_marker, open_store
from crowd.core.kind_names import CLASS
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.common.lock import Busy
from pipelines.common.progress import Listener, listening, warn
from pipelines.common.store_places import check_nothing_lost, earlier_store, store_place
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.load.files import code_files
from pipelines.labels.load.storing import Import, append_to_store, write_store
from pipelines.labels.load.task_columns import TaskColumns
from pipelines.labels.read.digests import Digests
from pipelines.labels.read.folders import label_files
from pipelines.labels.read.keywords import ReadKeywords, read_options
from pipelines.labels.read.questions import Request
from pipelines.tables.cells import listing
from pipelines.tables.header import name_key

WAIT_SECONDS = 3600  # for another import to the same store
_MERGEABLE = ({CLASS, "number"}, {CLASS, "rating"}, {"number", "rating"}, {CLASS, "tags"})


def import_labels(
    files: "str | PathLike[str] | Sequence[str | PathLike[str]]",
    out: str | Path,
    client: "Client | None" = None,
    *,
    append: bool = False,
    replace: bool = False,
    batch: str | None = None,
    on_progress: Listener | None = None,
    **reading: Unpack[ReadKeywords],
) -> list[dict[str, Any]]:
    """Write label files as a store, or add them to one.

    Parameters
    ----------
    files : path or list of paths
        Label files or folders.
    out : path
        The store: a path, or a URL such as s3://bucket/a.zarr.
    client : distributed.Client, optional
        Read large files and build the store on this client's cluster.
    append : bool
        Add the files to the store, or start it. Files that it has already are passed over.
    replace : bool
        Discard a store of other data that is at `out`.
    batch : str, optional
        The name of this batch. By default each file is a batch, unless it has a column that names them.
    on_progress : callable, optional
        A function that is called with each `Step` and `Message`.
    **reading
        How the labels are read, such as `question="colour"`. See `ReadKeywords`.

    Returns
    -------
    list of dict
        For each question, what was read, as `labelvet inspect` gives it. It is empty if nothing was added.

    Raises
    ------
    InputError
        If an input cannot be used. The message names the cause.

    Examples
    --------
    >>> for week in (1, 2):
    ...     rows = {"task": [f"{week}a", f"{week}b"], "worker": ["ann", "bo"], "label": "cat"}
    ...     pd.DataFrame(rows).to_csv(f"week{week}.csv", index=False)
    ...     _ = labelvet.import_labels(f"week{week}.csv", "weeks.zarr", append=True)
    >>> labelvet.aggregate("weeks.zarr").batches["labels"].to_dict()
    {'week1.csv': 2, 'week2.csv': 2}
    """
    options = read_options(reading)
    paths = [Path(path) for path in ([files] if isinstance(files, str | PathLike) else files)]
    if stores := list(filter(is_store, paths)):
        raise InputError(f"{stores[0]} is a store already. `import` takes label files.")
    if append and replace:
        raise InputError(f"{option('append', True)} and {option('replace', True)} exclude each other. Give one.")
    if batch is not None and not batch.strip():
        raise InputError(f"{option('batch')} is empty. Give the batch a name, or leave the option out.")
    with listening(on_progress), _turn_at(out, wait=append) as scratch:
        store = LabelStore(out) if append and has_marker(out) else None
        earlier = None if replace or append else earlier_store(out)
        digests = Digests(paths, client)
        if store is not None and not (paths := _new_files(paths, digests, store)):
            return []
        task_columns = TaskColumns()
        with code_files(
            paths, options, Request(), client=client, scratch=scratch, on_chunk=task_columns.add, batch=batch
        ) as questions:
            known = sorted(digest for path in paths for digest in digests.of(path))
            one = Import(questions, task_columns.table(), known, options, is_named=batch is not None)
            if store is not None:
                return append_to_store(dataclasses.replace(one, questions=_as_stored(questions, store)), store, client)
            if earlier is not None:
                write_store(one, scratch / "trial.zarr", client)
                content = LabelStore(out).content() if earlier.kind == KIND else earlier.arrays
                check_nothing_lost(out, content, open_store(scratch / "trial.zarr").arrays)
            return write_store(one, out, client)


@contextmanager
def _turn_at(out: str | Path, wait: bool) -> Iterator[Path]:
    """Appends to one store take turns."""
    deadline = time.monotonic() + WAIT_SECONDS
    with ExitStack() as stack:
        while True:
            try:
                scratch = stack.enter_context(store_place(out))
                break
            except Busy:
                if not wait or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        yield scratch


def _new_files(paths: Sequence[Path], digests: Digests, store: LabelStore) -> list[Path]:
    known = store.file_digests
    new = []
    for path in dict.fromkeys(paths):
        own = digests.of(path)
        if own <= known:
            warn(f"{path} is in the store already, and is not added again")
        elif own & known:  # a folder that has grown
            new += [file for file in label_files([path], warn) if not digests.of(file) <= known]
        else:
            new.append(path)
        known |= own
    return new


def _as_stored(questions: Mapping[str, CodedLabels], store: LabelStore) -> dict[str, CodedLabels]:
    """The questions under the store's names for them. They must fit what it has."""
    stored = {name_key(name): name for name in store.kinds}
    given = {coded.summary.question or "": coded for coded in questions.values()}
    if len(stored) == len(given) == 1 and "" in (*stored, *given):  # a plain table's only question has no name
        stored = dict.fromkeys(map(name_key, given), *store.kinds)
    if not any(name_key(name) in stored for name in given):
        raise InputError(
            f"{store.store.path} has the questions {listing(store.kinds)}, and these files {listing(given)}. "
            f"Read them with the options of the first import, such as {option('question')}, or start another store."
        )
    renamed = {stored.get(name_key(name), name): coded for name, coded in given.items()}
    for name, coded in renamed.items():
        coded.summary.question = name or None
        kind = store.kinds.get(name, coded.kind)
        if kind != coded.kind and {kind, coded.kind} not in _MERGEABLE:
            raise InputError(
                f"{store.store.path} holds answers of the kind {kind}, and these are {coded.kind}. "
                f"If they are the same, give {option('answers', kind)}."
            )
    return renamed
