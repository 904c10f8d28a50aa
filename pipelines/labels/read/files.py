"""Label files of any format, as chunks of answers to one question each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa

from cluster.client import Client
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.formats.registry import PLAIN_FORMATS, PLATFORMS, READERS, by_format, platform_named
from pipelines.labels.read.answers import UNNAMED, Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.each_file import on_each_start
from pipelines.labels.read.folders import label_files
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.questions import Request, choose_questions, no_such_question
from pipelines.labels.read.read_summary import ReadSummary
from pipelines.labels.read.selection import Selection
from pipelines.tables.times import TimeReader


class Reading:
    """One pass over label files, in bounded memory, for all the questions that the job wants.

    `contexts` has each question's options and read summary, which is complete once the last chunk has been taken.
    `amended` gives some questions other options.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: ReadOptions,
        request: Request,
        amended: Mapping[str, ReadOptions],
        client: "Client | None" = None,
    ) -> None:
        self._shared = ReadContext(options, ReadSummary(), client)
        self.groups = by_format(label_files(paths, self._shared.warn), self._shared)
        self.where = str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
        if options.questions and not request.several_questions:
            raise InputError(f"this job works on one question at a time. Give {option('question')} once.")
        questions = self._known_questions() or choose_questions(self._chunks(), self._shared, request, self.where)
        self.contexts = {
            question: ReadContext(amended.get(question, options), ReadSummary(", ".join(self.groups)))
            for question in questions
        }
        american_dates = any(platform_named(name).american_dates for name in self.groups if name in PLATFORMS)
        self.selection = Selection(
            self._shared, self.contexts, TimeReader(self._times, self._shared.warn, american_dates)
        )

    def __iter__(self) -> Iterator[tuple[str, Answers]]:
        yield from self.selection.select(self._chunks())
        self.finish()

    def finish(self) -> None:
        """Once `selection` has had all the chunks."""
        for question, context in self.contexts.items():
            if not self.selection.has_found(question) and any(len(chunk.task) for chunk in self._chunks()):
                raise no_such_question(question, self._chunks(), self.where)
            context.summary.warnings[:0] = self._shared.summary.warnings

    def _chunks(self) -> Iterator[Answers]:
        return chain.from_iterable(READERS[name](files, self._shared) for name, files in self.groups.items())

    def _times(self) -> Iterator[pa.Array]:
        return (chunk.time for chunk in self._chunks() if chunk.time is not None)

    def _known_questions(self) -> Sequence[str]:
        """Those that are known without a pass over the files. Plain ones may be far too large to read twice."""
        options = self._shared.options
        if options.questions:
            return sorted(options.questions)
        if options.question or not self.groups.keys() <= PLAIN_FORMATS.keys():
            return list(filter(None, [options.wanted_question]))
        unnamed = (on_each_start(partial(_is_unnamed, name), own, self._shared) for name, own in self.groups.items())
        return [UNNAMED] if all(chain.from_iterable(unnamed)) else []


def _is_unnamed(format_name: str, file: Path, context: ReadContext) -> bool:
    return set(next(READERS[format_name]([file], context)).answers) == {UNNAMED}
