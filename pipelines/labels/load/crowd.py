"""Opening a crowd, from files, a frame or a store, as shards that a method can fit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
import pyarrow as pa

from cluster.client import Client
from cluster.shards import load_shards
from crowd.core.answer_shard import AnswerShard
from crowd.core.ids import natural_order
from crowd.core.kind_names import CLASS
from crowd.core.parts import REPEATS, Part
from crowd.core.shard import Shard
from crowd.core.shards import PerShard, Shards
from labelvet_base.arrays import Ints, Mask
from labelvet_base.errors import InputError
from pipelines.labels.load.coded import CodedLabels
from pipelines.labels.load.coding import OnChunk
from pipelines.labels.load.experts.labels import Gold
from pipelines.labels.load.experts.matching import ExpertLists, ExpertTasks, GivenExperts, match_experts
from pipelines.labels.load.experts.sources import read_experts
from pipelines.labels.load.sources import open_labels
from pipelines.labels.load.values import typed_ids
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import ONE_QUESTION_OF_CLASSES, Request

Labels: TypeAlias = "str | PathLike[str] | Sequence[str | PathLike[str]] | pd.DataFrame"


@dataclass
class Crowd:
    """Shards, and what their codes stand for. Task IDs stay with the parts until someone asks for them all."""

    kind: str  # of answer
    shards: Shards[Any]  # of `Shard` for classes, and else of `AnswerShard`
    parts: PerShard[Part]  # pass to `shards.map`, to get at each shard's task IDs and texts
    workers: pd.Index  # by code
    classes: pd.Index  # by code, with any that only an expert used; for other kinds, the tags, labels or items
    read_summary: dict[str, Any]
    warnings: list[str]
    expert_ids: list[str]  # the tasks with an expert label, in the order of `shards.expert_tasks`
    from_review: Mask  # (expert tasks,): the label came back in a review queue, so the task is no random draw
    expert_lists: ExpertLists
    frame_tasks: pd.Index | None  # in shard order, if the labels came from a frame
    files: list[str]  # the input files' names, by `Part.task_file`
    batches: list[str]  # their names, by `Part.batch`
    batch_order: list[str]  # those that the user named, as they were appended
    repeats: str
    work_times: pa.Table | None  # see work_times.py
    unchecked_experts: GivenExperts | None = None  # if models may label tasks that the crowd did not

    @cached_property
    def task_ids(self) -> pa.Array:
        """All task IDs as text, in shard order."""
        return pa.concat_arrays(self.shards.map(_task_ids, self.parts))

    @cached_property
    def tasks(self) -> pd.Index:
        """All task IDs in shard order, in a frame's own type, or as integers if a file's all are."""
        if self.frame_tasks is not None:
            return pd.Index(self.frame_tasks, name="task")
        return typed_ids(pd.Index(self.task_ids.to_pandas(), name="task"))

    @cached_property
    def task_order(self) -> Ints:
        """The permutation from shard order to the order in which users see tasks."""
        return natural_order(self.task_ids)


@contextmanager
def open_crowd(
    labels: Labels,
    gold: Gold = None,
    *,
    options: ReadOptions | None = None,
    repeats: str = "latest",
    client: "Client | None" = None,
    scratch: Path | None = None,
    on_step: Callable[[], None] | None = None,
) -> Iterator[Crowd]:
    """One question of classes. With a client, files and frames go through a temporary store under `scratch`.

    That store ends with the block. Without a client, the crowd stays usable afterwards.
    """
    options = options or ReadOptions()
    with open_questions(labels, options, ONE_QUESTION_OF_CLASSES, client, scratch) as questions:
        (coded,) = questions.values()
        if coded.kind != CLASS:
            raise InputError(f"this job works on classes, and the answers are {coded.kind}. Aggregate them instead.")
        yield crowd_of(coded, gold, options, repeats, client, on_step)


@contextmanager
def open_questions(
    labels: Labels,
    options: ReadOptions,
    request: Request,
    client: "Client | None",
    scratch: Path | None,
    on_chunk: OnChunk | None = None,
) -> Iterator[dict[str, CodedLabels]]:
    source = labels if isinstance(labels, pd.DataFrame) else label_paths(labels)
    with ExitStack() as cleanup:
        yield open_labels(source, options, request, client, scratch, cleanup, on_chunk)


def crowd_of(
    coded: CodedLabels,
    gold: Gold,
    options: ReadOptions,
    repeats: str,
    client: "Client | None",
    on_step: Callable[[], None] | None = None,
    has_predictions: bool = False,
) -> Crowd:
    """One question's labels, with the expert labels for it."""
    if repeats not in REPEATS:
        raise InputError(f"repeats must be {' or '.join(REPEATS)}, got {repeats!r}")
    options = replace(options, question=coded.read_summary["question"] or options.question)
    with_experts = _classes_with_experts if coded.kind == CLASS else _answers_with_experts
    load, calls, classes, tasks, warnings, unchecked = with_experts(coded, gold, options, client)
    if unchecked and not has_predictions:
        warnings = unchecked.check() + warnings
        unchecked = None
    values = coded.frame_values
    return Crowd(
        kind=coded.kind,
        shards=load_shards(
            client, load, [(part, repeats, *call) for part, call in zip(coded.parts(), calls, strict=True)], on_step
        ),
        parts=PerShard(coded.parts()),
        workers=pd.Index(values.workers if values else coded.workers.to_pandas(), name="worker"),
        classes=classes.rename("label"),
        read_summary=coded.read_summary,
        warnings=_reading_warnings(coded.read_summary, repeats) + warnings,
        expert_ids=tasks.ids,
        from_review=tasks.from_review,
        expert_lists=tasks.lists,
        frame_tasks=values.tasks if values else None,
        files=coded.files,
        batches=coded.batches or ["all"],
        batch_order=coded.batch_order,
        repeats=repeats,
        work_times=coded.work_times,
        unchecked_experts=unchecked,
    )


class _WithExperts(NamedTuple):
    load: Callable[..., Any]  # makes a shard from a part, `repeats` and the part's call
    calls: list[tuple[Any, ...]]
    classes: pd.Index
    tasks: ExpertTasks
    warnings: list[str]
    unchecked: GivenExperts | None = None


def _classes_with_experts(
    coded: CodedLabels, gold: Gold, options: ReadOptions, client: "Client | None"
) -> _WithExperts:
    experts = match_experts(read_experts(gold, coded.gold, options), coded, options, client)
    calls = [(experts.new_class_codes, len(experts.classes), *codes) for codes in experts.codes_by_shard]
    return _WithExperts(_load_shard, calls, experts.classes, experts.tasks, experts.warnings, experts.given)


def _answers_with_experts(
    coded: CodedLabels, gold: Gold, options: ReadOptions, client: "Client | None"
) -> _WithExperts:
    from pipelines.labels.answers.notation import find_notation
    from pipelines.labels.load.experts.answers import match_answers

    sources = read_experts(gold, coded.gold, options, find_notation(coded.kind).fields)
    experts = match_answers(sources, coded, options, client)
    calls = [(len(experts.names), *own, None if index else experts.other) for index, own in enumerate(experts.by_shard)]
    names = coded.frame_values.classes if coded.frame_values and coded.kind == "pairs" else pd.Index(experts.names)
    return _WithExperts(_load_answers, calls, names, experts.tasks, experts.warnings)


def label_paths(labels: Labels) -> list[str]:
    if isinstance(labels, pd.DataFrame):
        return []
    paths = labels if isinstance(labels, list | tuple) else [labels]
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        raise InputError(f"labels must be a path, several paths or a frame, not {type(labels).__name__}")
    return [str(path) for path in paths]


def _reading_warnings(read_summary: dict[str, Any], repeats: str) -> list[str]:
    warnings = list(read_summary["warnings"])
    if repeats == "latest" and (conflicts := read_summary["conflicting_repeats"]):
        warnings.append(
            f"{conflicts:,} repeated answers conflict with the same worker's other answer to the task, "
            "and no time says which is the latest: all are kept"
        )
    return warnings


def _load_shard(
    part: Part, repeats: str, new_class_codes: Ints | None, n_classes: int, gold_task: Ints, gold_label: Ints
) -> Shard:
    shard = part.labels(repeats)
    if new_class_codes is not None:
        shard = replace(shard, label=new_class_codes[shard.label], n_classes=n_classes)
    return shard.with_gold(gold_task, gold_label)


def _load_answers(
    part: Part, repeats: str, n_names: int, gold_task: Ints, gold_answer: pa.Array, other_gold: pa.Array | None
) -> AnswerShard:
    other_gold = other_gold if other_gold is not None and len(other_gold) else None
    return replace(part.answers(repeats), n_classes=n_names, other_gold=other_gold).with_gold(gold_task, gold_answer)


def _task_ids(_: Shard, part: Part) -> pa.Array:
    return part.task_ids()
