"""A crowd's labels as codes, whether they came from files, a frame or a store."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cluster.client import Client
from cluster.reach import run_on_files
from crowd.core.codes import count_codes
from crowd.core.kind_names import CLASS
from crowd.core.parts import Part, count_repeats
from crowd.core.payload_columns import names_used
from crowd.core.shard import Shard
from labelvet_base.arrays import Ints
from pipelines.labels.read.read_summary import ReadSummary

NO_GOLD = pa.table({name: pa.array([], pa.large_string()) for name in ("task", "label")})


class FrameValues(NamedTuple):
    """A frame's IDs and classes in their own types, by code."""

    tasks: pd.Index  # in shard order
    workers: pd.Index
    classes: pd.Index


class PartCounts(NamedTuple):
    """What the read summary needs from one part."""

    tasks: int
    gold: int
    repeats: int
    conflicts: int  # repeats that `latest` keeps, because no time orders them
    labels: int
    uses: Ints  # (classes,)


@dataclass
class CodedLabels:
    builders: Sequence[Callable[[], Part]]  # each gives one part, so that they need not all be in memory at once
    workers: pa.Array  # their IDs, by code
    classes: list[str]  # by code; for the other kinds of answer, the names in them: tags, labels or items
    summary: ReadSummary = field(default_factory=ReadSummary)
    gold: pa.Table = field(default_factory=lambda: NO_GOLD)  # task, label: the expert labels in the export itself
    files: list[str] = field(default_factory=lambda: ["the frame"])  # sorted; `Part.task_file` indexes them
    spill: Path | None = None  # where the builders find their rows, if not in memory
    frame_values: FrameValues | None = None
    kind: str = CLASS
    is_joined: bool = False  # tags are written as in cat|dog, so that an answer without any can only be blank
    batches: list[str] = field(default_factory=list)  # their names, by `Part.batch`; none if all rows count as one
    has_batch_names: bool = False  # a column or the user gave them, and not the files
    batch_order: list[str] = field(default_factory=list)  # those that the user named, as they were appended
    work_times: pa.Table | None = None  # see work_times.py
    stored_summary: dict[str, Any] | None = None  # a store's read summary, which was counted when it was written

    @property
    def gold_tasks(self) -> pa.Array:
        return self.gold["task"].combine_chunks()

    def parts(self) -> list[Part]:
        return [build() for build in self.builders]

    def add_up(self, count: Callable[[Part], Any], client: "Client | None") -> Any:
        """Over the parts. Those that wait on disk are built by the Dask workers."""
        calls = [(count, build) for build in self.builders]
        places = [[self.spill] if self.spill else []] * len(calls)
        return sum(run_on_files(client if self.spill else None, _count_built, calls, places))

    @cached_property
    def read_summary(self) -> dict[str, Any]:
        return self.stored_summary or self.summarise(count_part(build(), self.gold_tasks) for build in self.builders)

    def summarise(self, counts: Iterable[PartCounts]) -> dict[str, Any]:
        total = PartCounts._make(map(sum, zip(*counts, strict=True)))
        uses = dict(zip(self.classes, total.uses.tolist(), strict=True))
        return {
            "format": self.summary.format,
            "question": self.summary.question,
            "answers": self.kind,
            "tasks": total.tasks,
            "workers": len(self.workers),
            "labels": total.labels,
            **({"classes": {}, "items": len(uses)} if self.kind == "pairs" else {"classes": uses}),
            "gold": total.gold,
            "repeats": total.repeats,
            "conflicting_repeats": 0 if self.kind == "pairs" and not self.summary.columns["task"] else total.conflicts,
            "skipped": dict(sorted(self.summary.skipped.items())),
            "columns": dict(self.summary.columns),
            "merged": self.summary.merged,
            "warnings": list(self.summary.warnings),
        }


def _count_built(count: Callable[[Part], Any], build: Callable[[], Part]) -> Any:
    return count(build())


def count_part(part: Part, gold_tasks: pa.Array) -> PartCounts:
    shard = part.answers("keep") if "answer" in part.arrays else part.labels("keep")
    codes = shard.label if isinstance(shard, Shard) else names_used(shard.answer)
    gold = pc.is_in(part.task_ids(), gold_tasks).true_count if len(gold_tasks) else 0
    repeats = count_repeats(shard)
    conflicts = repeats - len(part.arrays["superseded"])
    uses = count_codes(codes, shard.n_classes)
    return PartCounts(shard.n_tasks, gold, repeats, conflicts, shard.n_labels, uses)


def builders_of(parts: Iterable[Part]) -> list[Callable[[], Part]]:
    """For parts that are already built."""
    return [lambda part=part: part for part in parts]  # type: ignore[misc]
