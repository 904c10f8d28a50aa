"""Several exports of a self-hosted tool: batches of one project, or each rater's own project or server."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.shared.columns import rater_names
from pipelines.labels.read.answers import Answers, constant, filled_values
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import chunks_by_file, on_each_file

_UPLOADED = r"^(?:/data/)?/?upload/(?:\d+/)?(?:[0-9a-f]{8}-)?"  # each upload gets its own folder and prefix


@dataclass
class _Export:
    workers: set[str] = field(default_factory=set)
    content: dict[str, str] = field(default_factory=dict)  # task ID -> its text or file
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)  # task ID -> all its own fields
    created: set[tuple[str, str]] = field(default_factory=set)  # task ID, and when an annotation of it was created

    def identities(self, details: list[str]) -> dict[str, str]:
        """By task ID: its content, and these further inputs."""
        return {
            task: " | ".join([text, *(self.inputs.get(task, {}).get(name, "") for name in details)])
            for task, text in self.content.items()
        }


def match_files(
    paths: Sequence[Path],
    chunks: Callable[[Path, ReadContext], Iterator[Answers]],
    context: ReadContext,
    *,
    numbered_tasks: bool = True,
    numbered_users: bool = True,
) -> Iterator[Answers]:
    """Every server counts from 1 and has the same default account. So tasks may go by content, and workers by file.

    `chunks` may be sent to a Dask worker.
    """
    exports = list(on_each_file(partial(_summarise, chunks), paths, context)) if len(paths) > 1 else []
    if all(len(one.content) <= 1 for one in exports):  # one file, or a file for each task
        yield from chain.from_iterable(chunks_by_file(chunks, paths, context))
        return
    by_content = numbered_tasks and not context.options.task_column and _ids_disagree(exports)
    named_team = not numbered_users and len(set().union(*(one.workers for one in exports))) > 1
    by_file = not (named_team or context.options.worker_column) and _share_an_account(exports, by_content)
    details = _distinguishing_inputs(exports, across_files=not by_file) if by_content else []
    if by_content:
        _check_content_tells_tasks_apart(paths, exports, details)
    if by_file:
        _warn_of_copies(paths, exports, context)
    raters = rater_names(paths) if by_file else [""] * len(paths)
    for own, rater in zip(chunks_by_file(chunks, paths, context), raters, strict=True):
        for chunk in own:
            if by_content:
                columns = chunk.columns | {"task": " | ".join(["its text or file name", *details])}
                chunk = replace(chunk, task=_identity(chunk, details), columns=columns)
            elif context.options.task_column:
                chunk = replace(chunk, task=pc.replace_substring_regex(chunk.task, _UPLOADED, ""))
            if by_file:
                columns = chunk.columns | {"worker": "the file's name"}
                chunk = replace(chunk, worker=constant(rater, len(chunk.task)), columns=columns)
            yield chunk


def _cleaned(cells: pa.Array | None, chunk: Answers) -> pa.Array:
    if cells is None:
        return constant("", len(chunk.task))
    return pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), _UPLOADED, "")


def _identity(chunk: Answers, details: list[str]) -> pa.Array:
    columns = [_cleaned(chunk.inputs.get(name), chunk) for name in details]
    return pc.binary_join_element_wise(_cleaned(chunk.text, chunk), *columns, " | ")


def _distinguishing_inputs(exports: list[_Export], across_files: bool) -> list[str]:
    """The inputs that tell apart tasks with the same text, such as the aspect that is asked about.

    Raters who each made their own project may have added fields of their own, so their files are not compared.
    """
    everywhere = set.intersection(*(set().union(*one.inputs.values()) for one in exports))
    distinguishing = set()
    first: dict[str, dict[str, str]] = {}
    for export in exports:
        first = first if across_files else {}
        for task, inputs in export.inputs.items():
            other = first.setdefault(export.content[task], inputs)
            distinguishing |= {name for name in everywhere if inputs.get(name, "") != other.get(name, "")}
    return sorted(distinguishing)


def _summarise(chunks: Callable[[Path, ReadContext], Iterator[Answers]], path: Path, context: ReadContext) -> _Export:
    export = _Export()
    for chunk in chunks(path, context):
        tasks = chunk.task.to_pylist()
        export.workers |= filled_values(chunk.worker)
        export.content |= dict(zip(tasks, _cleaned(chunk.text, chunk).to_pylist(), strict=True))
        for name, cells in chunk.inputs.items():
            for task, value in zip(tasks, _cleaned(cells, chunk).to_pylist(), strict=True):
                export.inputs.setdefault(task, {})[name] = value
        if chunk.created is not None:
            export.created |= {
                (task, time) for task, time in zip(tasks, chunk.created.to_pylist(), strict=True) if time
            }
    return export


def _ids_disagree(exports: list[_Export]) -> bool:
    """Whether an ID stands for different content in different files, or most of a file is in another under new IDs."""
    details = _distinguishing_inputs(exports, across_files=False)
    content_of: dict[str, str] = {}
    seen: set[str] = set()
    for content in sorted((export.identities(details) for export in exports), key=len, reverse=True):
        clashes = sum(content_of.get(task, text) != text for task, text in content.items())
        renumbered = {text for task, text in content.items() if text in seen and task not in content_of} - {""}
        if clashes or len(renumbered) > 0.05 * len(content):
            return True
        content_of |= content
        seen.update(content.values())
    return False


def _share_an_account(exports: list[_Export], by_content: bool) -> bool:
    """Whether every file has one user, and the same user has a task in several files."""
    if any(len(one.workers) > 1 for one in exports):
        return False
    done = [
        (min(one.workers, default=""), task)
        for one in exports
        for task in set(one.content.values() if by_content else one.content)
    ]
    return len(set(done)) < len(done)


def _check_content_tells_tasks_apart(paths: Sequence[Path], exports: list[_Export], details: list[str]) -> None:
    for path, export in zip(paths, exports, strict=True):
        if len(set(export.identities(details).values()) - {""}) < 0.9 * len(export.content):
            raise InputError(
                f"{path}: the files number their tasks differently, and it is not clear which input identifies a "
                f"task. Name it with {option('task_column')}, or give {option('task_column', 'id')} if the numbers do."
            )


def _warn_of_copies(paths: Sequence[Path], exports: list[_Export], context: ReadContext) -> None:
    first_seen: dict[tuple[str, str], Path] = {}
    for path, export in zip(paths, exports, strict=True):
        originals = [first_seen[created] for created in sorted(export.created) if created in first_seen]
        if originals:
            context.warn(
                f"{path} and {originals[0]} share {len(originals):,} annotations, created at the very same moment. "
                "One seems to be an edited copy of the other, not an independent rater."
            )
        first_seen = dict.fromkeys(export.created, path) | first_seen
