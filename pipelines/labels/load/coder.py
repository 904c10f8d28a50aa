"""Coding one question's votes, in one pass and in bounded memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from crowd.core.ids import BUCKETS, buckets_of, natural_order, ranks_of, shard_count
from crowd.core.kind_names import CLASS
from crowd.core.parts import Part, split_into_parts
from labelvet_base.arrays import Floats, Ints
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.answers.recognise import settle_kind
from pipelines.labels.load.batches import batch_cells, in_order
from pipelines.labels.load.coded import NO_GOLD, CodedLabels, builders_of
from pipelines.labels.load.label_checks import LabelChecker
from pipelines.labels.load.origins import Origins, file_by_task
from pipelines.labels.load.reused_ids import TaskTexts, check_answers_agree
from pipelines.labels.load.spill import Spill
from pipelines.labels.load.values import sorted_classes
from pipelines.labels.load.work_times import WorkTimes
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.questions import Request
from pipelines.labels.read.spellings import merge_spellings, other_spellings
from pipelines.tables.codes import encoded

BUFFER_BYTES = 64 << 20  # of answers held before they go to disk


class _Dictionary:
    """Provisional codes for a column's values, in the order in which they are met."""

    def __init__(self) -> None:
        self.values = pa.array([], pa.large_string())

    def encode(self, column: pa.ChunkedArray) -> Ints:
        """The column is text, or has codes of its own for each chunk."""
        coded = column.combine_chunks()
        is_coded = isinstance(coded, pa.DictionaryArray)
        own, values = (coded.indices.to_numpy(), coded.dictionary) if is_coded else encoded(coded)
        if not len(self.values):
            self.values = values
            return own
        return self.codes_of(values).take(own)

    def codes_of(self, values: pa.Array) -> Ints:
        n_known = len(self.values)
        codes, self.values = encoded(pa.concat_arrays([self.values, values]))
        return codes[n_known:]


@dataclass(frozen=True)
class _FinalCodes:
    """From provisional codes to those of the sorted workers, the merged and sorted classes, and the sorted files."""

    worker: Ints
    label: Ints
    file: Ints
    file_names: list[str]  # by final code
    export_of_file: Ints  # by final code: its place in `CodedLabels.files`, where the pieces of one export are one
    trust_ids: bool
    batch: Ints | None  # by provisional code, if there are several batches

    def parts(self, rows: pa.Table, n_shards: int, first_index: int = 0) -> list[Part]:
        """`rows` has all rows of its tasks."""
        if n_shards > 1 and (len(self.file_names) > 1 or any(name.startswith("text") for name in rows.column_names)):
            # Rows are compared within each shard, whether or not they went through the disk.
            shard = buckets_of(rows["task"].combine_chunks()) // (BUCKETS // n_shards)
            return [self.parts(rows.filter(shard == index), 1, index)[0] for index in range(n_shards)]
        task, task_ids = encoded(rows["task"])
        worker = self.worker.take(rows["worker"].to_numpy())
        label = self.label.take(rows["label"].to_numpy())
        file = self.file[_codes(rows, "file")] if len(self.file_names) > 1 else None
        texts = TaskTexts(task, rows["text"]) if "text" in rows.column_names else None
        if texts and not self.trust_ids:
            texts.check_ids(task_ids, worker, file, self.file_names)
        elif file is not None and len(file) and not self.trust_ids:
            check_answers_agree(task, worker, label, file, self.file_names)
        for name in sorted(rows.column_names):
            if name.startswith("text ") and not self.trust_ids:
                TaskTexts(task, rows[name]).check_ids(task_ids, worker, file, self.file_names)
        by_task = {"task_ids": task_ids}
        if texts:
            by_task["task_text"] = texts.one_a_task()
        if file is not None and self.export_of_file.any():
            by_task["task_file"] = file_by_task(task, len(task_ids), self.export_of_file[file])
        by_row = {
            "time": _times(rows),
            "batch": None if self.batch is None else self.batch[_codes(rows, "batch")],
            "file": self.export_of_file[file] if file is not None and "task_file" in by_task else None,
        }
        sizes = len(self.worker), int(self.label.max()) + 1
        return split_into_parts(task, worker, label, by_row, by_task, *sizes, n_shards, first_index)[0]


class Coder:
    """Gives provisional codes while the rows go by, and final ones once all workers and classes are known."""

    def __init__(self, context: ReadContext, request: Request, spill: Spill, buffer_bytes: int, where: str) -> None:
        self.n_labels = 0
        self._options = context.options
        self._summary = context.summary
        self._accepts = request.accepts
        self._checker = LabelChecker(context, self._kind_of)
        self._checker.where = where
        self._stated_kinds: set[str] = set()
        self._buffer_limit = buffer_bytes
        self._spill = spill
        self._workers = _Dictionary()
        self._spellings = _Dictionary()
        self._spelling_counts = np.zeros(0, np.int64)
        self._origins = Origins()
        self._batches: dict[str | int, int] = {}  # provisional codes, by a batch's name or else its file's code
        self._work_times = WorkTimes(context.options, context.summary)
        self._buffer: list[pa.Table] = []
        self._buffer_bytes = 0
        self._gold = [NO_GOLD]

    def add(self, chunk: Answers, batch: str | None = None) -> None:
        """`batch` goes before any that the chunk names."""
        self._stated_kinds |= {chunk.kinds[question] for question in chunk.answers.keys() & chunk.kinds.keys()}
        self._checker.add(chunk)
        for gold in chunk.expert_labels():
            self.add_gold(gold)
        votes = chunk.votes
        if not len(votes):
            return
        self._work_times.add_chunk(chunk)
        votes = votes.set_column(votes.column_names.index("label"), "label", chunk.coded_labels)
        batches = batch_cells(chunk) if batch is None else pa.repeat(batch, len(votes))
        self.add_votes(str(chunk.source.path), votes if batches is None else votes.append_column("batch", batches))

    def add_gold(self, gold: pa.Table) -> None:
        self._gold.append(_distinct(gold.cast(NO_GOLD.schema)))

    def add_votes(self, file_name: str, votes: pa.Table) -> None:
        """As `Answers.votes`, perhaps with a column batch."""
        if self._buffer_bytes > self._buffer_limit:
            self.spill_buffer()
        if file := self._origins.encode(file_name, votes):  # the first file's rows need no column
            votes = votes.append_column("file", pa.array(np.full(len(votes), file, np.int32)))
        batch = self._batch_codes(votes, file)
        votes = votes.select([name for name in votes.column_names if name != "batch"])
        if batch.any():  # nor do the first batch's
            votes = votes.append_column("batch", pa.array(batch))
        self._buffer.append(votes)
        self._buffer_bytes += votes.nbytes
        self.n_labels += len(votes)

    def spill_buffer(self) -> None:
        if self._buffer:
            self._spill.add(self._drain())
            self._work_times.condense()

    def branch(self, context: ReadContext) -> "Coder":
        """For later rows, which are read elsewhere. It gives codes of its own."""
        branch = Coder(context, Request(), Spill(self._spill.folder), self._buffer_limit, "")
        branch._checker = self._checker.branch(context, branch._kind_of)
        branch._work_times = self._work_times.branch(context.options, context.summary)
        return branch

    def can_merge(self, branch: "Coder") -> bool:
        return self._checker.can_merge(branch._checker)

    def merge(self, branch: "Coder") -> None:
        """As if its rows had been added here. They must all be on disk."""
        self._stated_kinds |= branch._stated_kinds
        self._checker.merge(branch._checker)
        self._work_times.merge(branch._work_times)
        self._gold += branch._gold
        if not branch.n_labels:
            return
        self.spill_buffer()
        file = self._origins.merge(branch._origins)
        batches = (key if isinstance(key, str) else int(file[key]) for key in branch._batches)
        new_codes = {
            "worker": self._workers.codes_of(branch._workers.values),
            "label": self._spellings.codes_of(branch._spellings.values),
            "file": file,
            "batch": np.array([self._batches.setdefault(key, len(self._batches)) for key in batches], np.int32),
        }
        self._count_spellings(np.bincount(new_codes["label"], branch._spelling_counts).astype(np.int64))
        self._spill.merge(branch._spill, new_codes)
        self.n_labels += branch.n_labels

    def _count_spellings(self, counts: Ints) -> None:
        """`counts` is by provisional code."""
        total = np.zeros(len(self._spellings.values), np.int64)
        for some in (self._spelling_counts, counts):
            total[: len(some)] += some
        self._spelling_counts = total

    def _batch_codes(self, votes: pa.Table, file: int) -> Ints:
        if "batch" not in votes.column_names:
            return np.full(len(votes), self._batches.setdefault(file, len(self._batches)), np.int32)
        coded = votes["batch"].combine_chunks().dictionary_encode(null_encoding="encode")
        keys = (file if name is None else name for name in coded.dictionary.to_pylist())
        codes = np.array([self._batches.setdefault(key, len(self._batches)) for key in keys], np.int32)
        return np.asarray(codes[coded.indices.to_numpy()])

    def _final_batches(self) -> tuple[list[str], Ints | None]:
        """Their names, and if there are several, the place of each provisional code."""
        exports, export_of_file = self._origins.exports()
        export = export_of_file[self._origins.files()[1]]
        names = [key if isinstance(key, str) else exports[export[key]] for key in self._batches]
        batches, place = in_order(names, range(len(names)))
        return batches, place if len(batches) > 1 else None

    def finish(self) -> CodedLabels:
        if self._spill:
            self.spill_buffer()
        in_memory = [] if self._spill else [self._drain()]
        counts = dict(zip(self._spellings.values.to_pylist(), self._spelling_counts.tolist(), strict=True))
        kind = self._kind_of(counts)
        self._checker.finish(kind)
        coded = self._classes(in_memory, counts) if kind == CLASS else self._answers(in_memory, list(counts), kind)
        gold = _distinct(pa.concat_tables(self._gold)).sort_by([("task", "ascending"), ("label", "ascending")])
        coded.work_times = self._work_times.summary()
        named = any(isinstance(key, str) for key in self._batches)
        batches = self._final_batches()[0]
        return replace(
            coded, gold=gold, files=self._origins.exports()[0], batches=batches, has_batch_names=named and bool(batches)
        )

    def _kind_of(self, counts: Mapping[str, int]) -> str:
        # One batch may have had a single tick in every answer, and another several.
        stated = self._stated_kinds - {CLASS} or self._stated_kinds
        if len(stated) > 1 and not self._options.answers:
            raise InputError(
                f"{self._checker.where}: the files disagree on the kind of answer: {' or '.join(sorted(stated))}. "
                f"Read them apart, or choose with {option('answers')}."
            )
        return settle_kind(counts, min(stated, default=None), self._options, self._accepts, self._checker.where)

    def _answers(self, in_memory: list[pa.Table], cells: list[str], kind: str) -> CodedLabels:
        """Unlike classes, these are coded in memory."""
        from pipelines.labels.load.answers import AnswerRows, code_answers

        rows = _concat(in_memory or self._spill.tables())
        files, file_codes = self._origins.files()
        file = file_codes[_codes(rows, "file")] if len(files) > 1 else None
        batch = self._final_batches()[1]
        export_of_file = self._origins.exports()[1]
        by_row = {
            "time": _times(rows),
            "batch": None if batch is None else batch[_codes(rows, "batch")],
            "file": export_of_file[file] if file is not None and export_of_file.any() else None,
        }
        answer_rows = AnswerRows(
            *encoded(rows["task"]),
            rows["worker"].to_numpy(),
            self._workers.values,
            rows["label"].to_numpy(),
            cells,
            by_row,
            {name: rows[name] for name in sorted(rows.column_names) if name.startswith("text")},
            file,
            files,
        )
        return code_answers(answer_rows, kind, self._summary, self._options, self._checker.where)

    def _classes(self, in_memory: list[pa.Table], counts: dict[str, int]) -> CodedLabels:
        options = self._options
        summary = self._summary
        class_of = merge_spellings(counts, options.keep_spellings)
        summary.merged = other_spellings(class_of)
        classes = sorted_classes(class_of.values())
        code_of = {name: code for code, name in enumerate(classes)}
        label_codes = np.array([code_of[class_of[spelling]] for spelling in counts], np.int32)
        worker_order = natural_order(self._workers.values)
        files, file_codes = self._origins.files()
        _, export_of_file = self._origins.exports()
        final = _FinalCodes(
            ranks_of(worker_order),
            label_codes,
            file_codes,
            files,
            export_of_file,
            options.trust_ids,
            self._final_batches()[1],
        )
        n_shards = shard_count(self.n_labels)
        if self._spill:
            builders = [partial(_build, self._spill.readers(one, n_shards), final, one) for one in range(n_shards)]
        return CodedLabels(
            builders if self._spill else builders_of(final.parts(in_memory[0], n_shards)),
            self._workers.values.take(worker_order),
            classes,
            summary,
            spill=self._spill.folder if self._spill else None,
        )

    def _drain(self) -> pa.Table:
        """Empty the buffer, and return its rows with provisional codes for workers and labels."""
        rows = _concat(self._buffer)
        self._buffer = []
        self._buffer_bytes = 0
        worker = self._workers.encode(rows["worker"])
        label = self._spellings.encode(rows["label"])
        self._count_spellings(np.bincount(label))
        rows = rows.drop_columns(["worker", "label"])
        return rows.append_column("worker", pa.array(worker)).append_column("label", pa.array(label))


def _build(readers: list[Callable[[], pa.Table]], final: _FinalCodes, index: int) -> Part:
    return final.parts(_concat([read() for read in readers]), 1, index)[0]


def _codes(rows: pa.Table, name: str) -> Ints:
    """Rows with the code 0 may lack the column."""
    return np.asarray(rows[name].fill_null(0)) if name in rows.column_names else np.zeros(len(rows), np.int32)


def _times(rows: pa.Table) -> Floats | None:
    return rows["time"].to_numpy().astype(float) if "time" in rows.column_names else None


def _concat(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")  # only some files may have times or texts


def _distinct(gold: pa.Table) -> pa.Table:
    return gold.group_by(["task", "label"], use_threads=False).aggregate([]) if len(gold) else gold
