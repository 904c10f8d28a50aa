"""Label files of any format, as chunks of answers to one question each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Mask
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.registry import PLAIN_READERS, PLATFORMS, READERS, by_format, platform_named
from pipelines.labels.read import missing_codes
from pipelines.labels.read.answers import UNNAMED, Answers, constant
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.folders import label_files
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request, choose_questions, find_question, label_column, no_such_question
from pipelines.labels.read.read_summary import BLANK, ReadSummary
from pipelines.labels.read.spellings import composed
from pipelines.labels.read.ticks import NONE_APPLIES
from pipelines.tables.cells import as_mask, is_filled
from pipelines.tables.times import TimeReader

BY_EXPERT = "expert's answer (taken as gold)"


class Reading:
    """One pass over label files, in bounded memory, for all the questions that the job wants.

    `contexts` has each question's options and read summary, which is complete once the last chunk has been taken.
    `amended` gives some questions other options.
    """

    def __init__(
        self, paths: Sequence[Path], options: ReadOptions, request: Request, amended: Mapping[str, ReadOptions]
    ) -> None:
        self._shared = ReadContext(options, ReadSummary())  # the readers know of no single question
        self._groups = by_format(label_files(paths, self._shared.warn), self._shared)
        self.where = str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
        if options.questions and not request.several_questions:
            raise InputError(f"this job works on one question at a time. Give {option('question')} once.")
        questions = self._known_questions() or choose_questions(self._chunks(), self._shared, request, self.where)
        self.contexts = {
            question: ReadContext(amended.get(question, options), ReadSummary(", ".join(self._groups)))
            for question in questions
        }

    def __iter__(self) -> Iterator[tuple[str, Answers]]:
        american_dates = any(platform_named(name).american_dates for name in self._groups if name in PLATFORMS)
        time_reader = TimeReader(
            lambda: (chunk.time for chunk in self._chunks() if chunk.time is not None),
            self._shared.warn,
            american_dates,
        )
        selectors = {question: _Selector(question, context, time_reader) for question, context in self.contexts.items()}
        for chunk in self._chunks():
            for question, selector in selectors.items():
                if (selected := selector.select(chunk)) is not None:
                    yield question, selected
        for question, selector in selectors.items():
            if not selector.found and any(len(chunk.task) for chunk in self._chunks()):
                raise no_such_question(question, self._chunks(), self.where)
            self.contexts[question].summary.warnings[:0] = self._shared.summary.warnings

    def _chunks(self) -> Iterator[Answers]:
        return chain.from_iterable(READERS[name](files, self._shared) for name, files in self._groups.items())

    def _known_questions(self) -> Sequence[str]:
        """Those that are known without a pass over the files. Plain ones may be far too large to read twice."""
        options = self._shared.options
        if options.questions:
            return sorted(options.questions)
        if options.question or not self._groups.keys() <= PLAIN_READERS.keys():
            return list(filter(None, [options.wanted_question]))
        starts = (next(READERS[name]([file], self._shared)) for name, files in self._groups.items() for file in files)
        return [UNNAMED] if all(set(start.answers) == {UNNAMED} for start in starts) else []


class _Selector:
    """Narrows answers to one question, and accounts for every row that is no vote."""

    def __init__(self, wanted: str, context: ReadContext, time_reader: TimeReader) -> None:
        self.found = False
        self._wanted = wanted
        self._context = context
        self._time_reader = time_reader
        self._text_column: str | None = None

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
