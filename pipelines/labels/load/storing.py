"""Writing coded labels as a store, a part at a time, and reading them back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any

import pyarrow as pa

from cluster.client import Client
from cluster.label_store import (
    FORMAT_VERSION,
    KIND,
    LabelStore,
    StoredQuestion,
    import_group,
    question_group,
    write_part,
    write_question,
    write_tasks,
    write_work_times,
)
from cluster.locations import is_url
from cluster.reach import run_on_files
from cluster.store import Draft, extended_store, new_store
from crowd.core.parts import Part
from pipelines.common.progress import Progress
from pipelines.labels.load.coded import CodedLabels, PartCounts, builders_of, count_part
from pipelines.labels.read.options import ReadOptions


@dataclass(frozen=True)
class Import:
    """What one `import` writes."""

    questions: Mapping[str, CodedLabels]
    tasks: pa.Table | None = None  # their own columns
    file_digests: Sequence[str] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    is_named: bool = False  # the user gave the batch its name


def write_store(one: Import, path: str | Path, client: "Client | None") -> list[dict[str, Any]]:
    """Returns each question's read summary."""
    with new_store(path, KIND, FORMAT_VERSION) as draft:
        written = _write_import(one, draft, import_group(0), client, set())
        draft.meta["imports"] = [written]
    return [question["read_summary"] for question in written["questions"]]


def append_to_store(one: Import, store: LabelStore, client: "Client | None") -> list[dict[str, Any]]:
    """Nothing that the store has is read or written again, except its header."""
    group = import_group(len(store.imports), min(one.file_digests)[:8])
    with extended_store(store.store, FORMAT_VERSION, group) as draft:
        written = _write_import(one, draft, group, client, store.file_names)
        draft.meta = {"imports": [*store.imports, written]}
    return [question["read_summary"] for question in written["questions"]]


def _write_import(one: Import, draft: Draft, group: str, client: "Client | None", taken: set[str]) -> dict[str, Any]:
    """Returns its entry in the header. `taken` has the names of the store's files."""
    questions = []
    with Progress("shards", sum(len(coded.builders) for coded in one.questions.values())) as progress:
        for number, (name, coded) in enumerate(one.questions.items()):
            own = question_group(group, number)
            counts = []
            calls = [(build, draft.location, own, coded.gold_tasks) for build in coded.builders]
            for digests, part_counts in _write_parts(calls, coded.spill, draft, client):
                draft.arrays |= digests
                counts.append(part_counts)
                progress.advance()
            write_question(draft, own, coded.workers, coded.classes, coded.gold)
            write_work_times(draft, own, coded.work_times)
            questions.append(
                {
                    "name": coded.summary.question or name,
                    "kind": coded.kind,
                    "group": own,
                    "shards": len(calls),
                    "files": [_unused_name(file, taken) for file in coded.files],
                    "batches": coded.batches,
                    "has_batch_names": coded.has_batch_names,
                    "is_named": one.is_named,
                    "keep_spellings": one.options.keep_spellings,
                    "trust_ids": one.options.trust_ids,
                    "read_summary": coded.summarise(counts),
                }
            )
    task_columns = write_tasks(draft, group, one.tasks)
    return {
        "group": group,
        "questions": questions,
        "task_columns": task_columns,
        "file_digests": list(one.file_digests),
    }


def _unused_name(file: str, taken: set[str]) -> str:
    """This week's export may have the name of last week's."""
    return next(name for name in chain([file], (f"{file} ({number})" for number in count(2))) if name not in taken)


def as_coded(stored: StoredQuestion) -> CodedLabels:
    return CodedLabels(
        builders_of(stored.parts),
        stored.workers,
        stored.classes,
        gold=stored.gold,
        files=stored.files,
        kind=stored.kind,
        batches=stored.batches,
        work_times=stored.work_times,
        stored_summary=stored.read_summary,
    )


def _write_parts(
    calls: list[tuple[Any, ...]], spill: Path | None, draft: Draft, client: "Client | None"
) -> Iterator[tuple[dict[str, str], PartCounts]]:
    """Dask workers build the parts only if they see both the spilled rows and the store."""
    if spill is None:
        return (_write_part(*call) for call in calls)
    places = [spill]
    if not is_url(draft.location):
        places.append(Path(draft.location))
        places[-1].mkdir(parents=True, exist_ok=True)  # or the first task to write would change what the others see
    return run_on_files(client, _write_part, calls, [places] * len(calls))


def _write_part(
    build: Callable[[], Part], location: str, group: str, gold_tasks: pa.Array
) -> tuple[dict[str, str], PartCounts]:
    part = build()
    return write_part(location, group, part), count_part(part, gold_tasks)
