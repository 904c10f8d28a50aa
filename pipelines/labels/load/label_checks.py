"""Checking the labels as they are read: refuse what cannot be classes, and warn of what looks wrong."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crowd.core.kind_names import CLASS
from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import NeedsOtherRows, ReadContext
from pipelines.labels.read.questions import label_column
from pipelines.labels.read.read_summary import BLANK
from pipelines.labels.read.ticks import listed
from pipelines.tables.limits import MAX_CLASSES, MAX_LABEL_BYTES, check_class_count
from pipelines.tables.spellings import spelling_key

ROWS_SAMPLED = 20_000
SPELLINGS_PER_CLASS = 10  # bounds the work before a refusal
_ROUNDED_ID = r"^\d[.,]\d+E\+\d\d$"
_SHAPES = re.compile(r"""\[\s*(\{\s*["']|\[\s*\d)|\{.*["'](start|x|x0|xmin|bbox)["']""")  # one may have no list
_GARBLED = {
    r"Ã[\x{a0}-\x{bf}]|â€": "is garbled, as when a file mixes the encodings UTF-8 and cp1252. Save it as UTF-8.",
    r"\n.*[,;]": "spans lines. If a stray quote has joined several rows, remove it.",
    r"^\[.+,.+\]$|^\{.+:.+\}$": "is a list or an object, and each different one is read as one value. If it holds "
    "several workers' answers, give each a row of its own.",
}


def _is_set(label: str) -> bool:
    """Ticks are read as such. A list of several workers' answers sooner or later repeats a class."""
    options = listed(label)
    return options is not None and len(set(options)) == len(options)


class LabelChecker:
    def __init__(self, context: ReadContext, kind_of: Callable[[Counter[str]], str]) -> None:
        self._kind_of = kind_of
        self.context = context
        self.where = ""
        self.classes: Counter[str] = Counter()
        self.sample: list[pa.Table] = []
        self._may_be_classes = context.options.answers in (None, CLASS)
        self._refusal: InputError | None = None  # in case the labels are meant as classes after all
        self._room = ROWS_SAMPLED  # in the sample
        self._is_branch = False

    def branch(self, context: ReadContext, kind_of: Callable[[Counter[str]], str]) -> "LabelChecker":
        branch = LabelChecker(context, kind_of)
        branch._may_be_classes = self._may_be_classes and not self._refusal
        branch._room = self._room
        branch._is_branch = True
        return branch

    def can_merge(self, branch: "LabelChecker") -> bool:
        """Not where its rows bring the first refusal."""
        return bool(self._refusal) or (not branch._refusal and len(self.classes | branch.classes) <= MAX_CLASSES)

    def merge(self, branch: "LabelChecker") -> None:
        self.where = branch.where or self.where
        self.classes.update({} if self._refusal else branch.classes)
        for rows in branch.sample:
            self._add_to_sample(rows)

    def _add_to_sample(self, rows: pa.Table) -> None:
        if self._room:
            self.sample.append(rows.take(np.arange(min(self._room, len(rows)))))  # a slice would hold on to all rows
            self._room -= len(self.sample[-1])

    def add(self, chunk: Answers) -> None:
        """The chunk has one question. Labels that can be neither classes nor anything else are refused at once."""
        ((question, cells),) = chunk.answers.items()
        self.where = f"{chunk.source.path}, {label_column(chunk, question)!r}"
        self._add_to_sample(chunk.votes.select(["task", "worker", "label"]))
        if not self._may_be_classes or self._refusal:
            return
        try:
            self._count_classes(chunk, cells)
        except InputError as refusal:
            self._refusal = refusal
            if self._kind_of(Counter(chunk.votes["label"][:ROWS_SAMPLED].to_pylist())) == CLASS:
                raise

    def _count_classes(self, chunk: Answers, cells: pa.Array) -> None:
        labels = chunk.coded_labels.dictionary
        check_class_count(len(labels) // SPELLINGS_PER_CLASS, where=self.where)
        overlong = labels.filter(pc.greater(pc.binary_length(labels), MAX_LABEL_BYTES))
        if len(overlong):
            raise InputError(
                f"{chunk.source.at(pc.index(cells, overlong[0]).as_py())}: the label is longer than the limit of "
                f"{MAX_LABEL_BYTES:,} bytes for a class. If it is free text, give {option('answers', 'text')}. "
                f"Otherwise name the column that holds the classes with {option('label_column')}."
            )
        counts = np.bincount(chunk.coded_labels.indices.to_numpy())
        for label, count in zip(labels.to_pylist(), counts.tolist(), strict=True):
            self.classes[self._key(label)] += count
        if len(self.classes) > MAX_CLASSES:
            check_class_count(len(self.classes), where=self.where)
        if chunk.source.open_ended and len(cells):
            self._check_last_row(cells[-1].as_py(), chunk.is_vote()[-1], chunk.source.at(-1))

    def _check_last_row(self, label: str, is_vote: bool, where: str) -> None:
        """A file that was cut within its last cell still parses, but leaves a blank or the start of a class."""
        blanks = self.context.summary.skipped[BLANK]
        key = self._key(label)
        is_alone = is_vote and self.classes[key] == 1 and not key.isdecimal()
        if self._is_branch and (is_alone or (not label and blanks <= 1)):
            raise NeedsOtherRows
        if not label and blanks == 1:
            self.context.warn(f"{where}: the file ends on its only blank label, so it may be cut off")
        whole = [other for other in self.classes if other != key and other.startswith(key)]
        if is_alone and whole:
            self.context.warn(
                f"{where}: the file ends without a line end on the label {label!r}, which nobody else gave. "
                f"If that is the start of {whole[0]!r}, the file was cut off: export it again."
            )

    def finish(self, kind: str) -> None:
        if not self.sample:
            return
        sample = pa.concat_tables(self.sample)
        if kind == CLASS and self._refusal:
            raise self._refusal
        if kind == CLASS and self.classes:
            self._check_classes(sample)
        self._check_text("worker", pc.unique(sample["worker"]))
        self._check_ids("task", pc.unique(sample["task"]))
        self._check_ids("worker", pc.unique(sample["worker"]))

    def _check_classes(self, sample: pa.Table) -> None:
        n_labels = self.classes.total()
        once = sum(count == 1 for count in self.classes.values())
        self._check_no_shapes()
        check_class_count(len(self.classes), n_labels, self.where, once)
        if len(self.classes) > max(10, 0.7 * n_labels):
            self.context.warn(
                f"{self.where}: nearly all labels differ, so they look like free text or measurements, not classes. "
                f"If they are, give {option('answers', 'text')} or {option('answers', 'number')}."
            )
        elif len(self.classes) > 10 and len(sample) == n_labels:
            self._check_shared_options(sample)
        self._check_text("label", pc.unique(sample["label"]))
        if dotted := sorted(name for name in self.classes if name.endswith(".") and name[:-1] in self.classes):
            self.context.warn(
                f"{dotted[0]!r} and {dotted[0][:-1]!r} are different classes. If they are one, spell them alike."
            )

    def _check_no_shapes(self) -> None:
        shapes = sum(count for label, count in self.classes.items() if _SHAPES.match(label))
        if 2 * shapes > self.classes.total() - self.classes["[]"] and not self.context.options.keep_spellings:
            raise InputError(
                f"{self.where}: the labels are lists of objects, and no classes. Spans need the keys start and end, "
                "and boxes x0, y0, x1 and y1. Masks, polygons and keypoints cannot be aggregated. "
                f"If each list is a class, give {option('keep_spellings', True)}."
            )

    def _check_text(self, role: str, values: pa.Array) -> None:
        for pattern, problem in _GARBLED.items():
            matches = values.filter(pc.match_substring_regex(values, pattern)).to_pylist()
            if found := min((one for one in matches if role == "worker" or not _is_set(one)), default=""):
                self.context.warn(f"the {role} {found[:60]!r} {problem}")

    def _check_ids(self, role: str, ids: pa.Array) -> None:
        """IDs are never merged, so those that seem to be misspelled or mangled get a warning."""
        rounded = ids.filter(pc.match_substring_regex(ids, _ROUNDED_ID))
        if len(rounded):
            self.context.warn(
                f"{role} IDs such as {rounded[0].as_py()!r} were rounded by a spreadsheet, so different {role}s "
                "may have become one. Use the file as it was downloaded."
            )
        loose = pc.replace_substring_regex(pc.utf8_lower(ids) if role == "worker" else ids, r"\.0?$", "")
        counted = pc.value_counts(loose)
        twins = counted.field("values").filter(pc.greater(counted.field("counts"), 1))
        if len(twins):
            first, second, *_ = sorted(ids.filter(pc.equal(loose, pc.min(twins))).to_pylist())
            self.context.warn(f"{first!r} and {second!r} are different {role}s. If they are one, spell them alike.")

    def _check_shared_options(self, sample: pa.Table) -> None:
        tasks = sample.group_by("label", use_threads=False).aggregate([("task", "count_distinct")])
        own = pc.equal(tasks["task_count_distinct"], 1).combine_chunks().true_count
        if own > 0.7 * len(tasks) and 2 * own > len(pc.unique(sample["task"])):
            self.context.warn(
                f"{own:,} of the {len(tasks):,} classes occur in one task only, so the options seem to differ from "
                "task to task. A confusion matrix shared by all tasks then means nothing: "
                f"use {option('method', 'majority')} or one-coin."
            )

    def _key(self, label: str) -> str:
        return label if self.context.options.keep_spellings else spelling_key(label)
