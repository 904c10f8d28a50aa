"""From a reader's chunks to chunks of answers to one question each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Mask
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.read import missing_codes
from pipelines.labels.read.answers import Answers, constant
from pipelines.labels.read.context import NeedsOtherRows, ReadContext
from pipelines.labels.read.questions import find_question, label_column
from pipelines.labels.read.read_summary import BLANK
from pipelines.labels.read.spellings import composed
from pipelines.labels.read.ticks import NONE_APPLIES
from pipelines.tables.cells import as_mask, is_filled
from pipelines.tables.times import TimeReader

BY_EXPERT = "expert's answer (taken as gold)"


class Selection:
    """`contexts` has each question's options and read summary. The readers get `shared`, and know of no question."""

    def __init__(self, shared: ReadContext, contexts: dict[str, ReadContext], time_reader: TimeReader) -> None:
        self.shared = shared
        self.contexts = contexts
        self._time_reader = time_reader
        self._selectors = {name: _Selector(name, context, time_reader) for name, context in contexts.items()}

    def select(self, chunks: Iterable[Answers]) -> Iterator[tuple[str, Answers]]:
        for chunk in chunks:
            for question, selector in self._selectors.items():
                if (selected := selector.select(chunk)) is not None:
                    yield question, selected

    def has_found(self, question: str) -> bool:
        return self._selectors[question].found

    def branch(self) -> "Selection":
        """For later rows, which are read elsewhere. It has the choices made so far, and no counts or warnings."""
        branch = copy(self)
        branch.shared = _branch_of(self.shared)
        branch.contexts = {question: _branch_of(context) for question, context in self.contexts.items()}
        branch._time_reader = self._time_reader.branch(_all_times, branch.shared.warn)
        branch._selectors = {
            question: selector.branch(branch.contexts[question], branch._time_reader)
            for question, selector in self._selectors.items()
        }
        return branch

    def agrees_with(self, branch: "Selection") -> bool:
        """Whether it ended with the choices that are made here, and has no new warning."""
        contexts = zip([self.shared, *self.contexts.values()], [branch.shared, *branch.contexts.values()], strict=True)
        is_known = all(warning in one.summary.warnings for one, other in contexts for warning in other.summary.warnings)
        return is_known and all(one.choices == branch._selectors[name].choices for name, one in self._selectors.items())

    def merge(self, branch: "Selection") -> None:
        for question, context in self.contexts.items():
            context.summary.skipped.update(branch.contexts[question].summary.skipped)


def _branch_of(context: ReadContext) -> ReadContext:
    summary = replace(context.summary, columns=dict(context.summary.columns), skipped=Counter(), warnings=[])
    return ReadContext(context.options, summary)


def _all_times() -> NoReturn:
    raise NeedsOtherRows


class _Selector:
    """Narrows answers to one question, and accounts for every row that is no vote."""

    def __init__(self, wanted: str, context: ReadContext, time_reader: TimeReader) -> None:
        self.found = False
        self._wanted = wanted
        self._context = context
        self._time_reader = time_reader
        self._text_column: str | None = None

    @property
    def choices(self) -> tuple[object, ...]:
        """What the first rows decide for all later ones."""
        summary = self._context.summary
        return self.found, self._text_column, summary.question, summary.columns

    def branch(self, context: ReadContext, time_reader: TimeReader) -> "_Selector":
        branch = _Selector(self._wanted, context, time_reader)
        branch.found = self.found
        branch._text_column = self._text_column
        return branch

    def select(self, chunk: Answers) -> Answers | None:
        summary = self._context.summary
        found = find_question(chunk, self._wanted)
        if found is None and not chunk.all_asked:
            return None
        question, label = found or (self._wanted, constant("", len(chunk.task)))
        if found and not self.found:
            self.found = True
            summary.question = question or None
            summary.columns = chunk.columns | {"label": label_column(chunk, question)}
        label = composed(label)
        if found and self._context.options.blank_is_a_vote:
            unticked = is_filled(chunk.worker) & ~is_filled(label)
            label = pc.if_else(unticked, constant(NONE_APPLIES, len(label)), label)
        chunk = replace(
            chunk,
            task=composed(chunk.task),
            worker=composed(chunk.worker),
            answers={question: label},
            text=self._text(chunk),
            left_out=dict(sorted(chunk.left_out.items())) | self._unanswered(chunk, label),
        )
        summary.leave_out(chunk.left_out | ({} if chunk.by_expert is None else {BY_EXPERT: chunk.by_expert}))
        if chunk.columns["task"]:  # pairwise choices need none
            _check_ids(chunk, "task", chunk.is_kept())
        _check_ids(chunk, "worker", chunk.is_vote())
        seconds = None if chunk.time is None else self._time_reader.seconds(chunk.time, chunk.source.at)
        return replace(chunk, time=seconds, gold=self._gold(chunk, question))

    def _text(self, chunk: Answers) -> pa.Array | None:
        """A reader may choose another of the inputs for each chunk. Texts are compared, so the first choice stands."""
        table = chunk.source
        if chunk.text is None or chunk.text.equals(chunk.task) or len(table) != len(chunk.text):
            return chunk.text
        chosen = next((name for place, name in enumerate(table.names) if table.cells(place).equals(chunk.text)), None)
        self._text_column = self._text_column or chosen
        if chosen and self._text_column in table.names:
            return table.cells(table.names.index(self._text_column))
        return chunk.text

    def _unanswered(self, chunk: Answers, label: pa.Array) -> dict[str, Mask]:
        declared = self._context.options.missing
        codes = missing_codes.rows_with(declared, label)
        if chunk.source.bare_na and "" not in declared and (is_na := as_mask(pc.equal(label, "NA"))).any():
            self._context.warn(missing_codes.left_out_warning("NA"))
            codes.setdefault("NA", is_na)
        return {BLANK: ~is_filled(label)} | {missing_codes.reason(code): rows for code, rows in codes.items()}

    def _gold(self, chunk: Answers, question: str) -> dict[str, pa.Array]:
        if chunk.source.names and (name := self._context.column(chunk.source, "gold")):
            self._context.summary.columns["gold"] = name
            return {question: chunk.source.cells(name)}
        return {question: chunk.gold[question]} if question in chunk.gold else {}


def _check_ids(chunk: Answers, role: str, needed: Mask) -> None:
    missing = needed & ~is_filled(getattr(chunk, role))
    if missing.any():
        raise InputError(
            f"{chunk.source.at(int(missing.argmax()))}: has a label but no {role} (in {chunk.columns[role]!r}). "
            f"Fill it in, delete the row, or name another column with {option(f'{role}_column')}."
        )
