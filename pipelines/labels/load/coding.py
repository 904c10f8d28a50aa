"""One pass that codes every question. A branch of it can go ahead to later rows, and be merged in its turn."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pipelines.labels.load.coder import Coder
from pipelines.labels.load.task_columns import TaskColumns
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.selection import Selection

OnChunk = Callable[[Answers | TaskColumns], None]  # as `TaskColumns.add`


@dataclass
class Coding:
    selection: Selection
    coders: dict[str, Coder]
    batch: str | None
    on_chunk: OnChunk | None
    task_columns: TaskColumns | None = None  # a branch's own

    @property
    def n_labels(self) -> int:
        return sum(coder.n_labels for coder in self.coders.values())

    def add(self, chunks: Iterable[Answers], on_labels: Callable[[int], None] = lambda _: None) -> None:
        for question, chunk in self.selection.select(chunks):
            self.coders[question].add(chunk, self.batch)
            if self.on_chunk:
                self.on_chunk(chunk)
            on_labels(len(chunk.votes))

    def branch(self) -> "Coding":
        """It knows what has been decided so far, and has no rows."""
        selection = self.selection.branch()
        coders = {question: coder.branch(selection.contexts[question]) for question, coder in self.coders.items()}
        columns = TaskColumns() if self.on_chunk else None
        return Coding(selection, coders, self.batch, columns.add if columns else None, columns)

    def close(self) -> None:
        """Make a branch small enough to send back."""
        for coder in self.coders.values():
            coder.spill_buffer()
        if self.task_columns:
            self.task_columns.condense()

    def merge(self, branch: "Coding") -> bool:
        """Add a closed branch that read the next rows, unless they might read otherwise here. Says whether it did."""
        coders = [(coder, branch.coders[question]) for question, coder in self.coders.items()]
        if not self.selection.agrees_with(branch.selection) or not all(one.can_merge(other) for one, other in coders):
            return False
        self.selection.merge(branch.selection)
        for one, other in coders:
            one.merge(other)
        if self.on_chunk and branch.task_columns:
            self.on_chunk(branch.task_columns)
        return True
