"""Refusing a task ID that stands for different tasks: by their texts, or else by their answers."""

import html
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Ints
from labelvet_base.errors import InputError
from labelvet_base.options import option

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_REPEATS = 20
MIN_SHARE_OF_REPEATS = 0.2
MAX_KAPPA = 0.25  # of workers with their own earlier answers
MIN_KAPPA = 0.2  # of the workers within a file, for their answers to say anything about its tasks
MIN_SHARED_TASKS = 20
FILES_COMPARED = 20  # the largest
TASKS_COMPARED = 20_000  # in each shard, of those whose texts are not exactly alike
MAX_TYPOS = 3
SHORTEST_CUT = 30  # a text this long that starts another was cut off, and a shorter one may be whole

_NO_TEXT = {"", "na", "nan", "null", "none"}
# The host of a file, or the folder and prefix that Label Studio gives an upload.
_PLACE = re.compile(r"^(?:[a-z0-9]+://[^/]*(?=/[^?]*\.\w)|/data/upload/\d+/[0-9a-f]{8}-)")
_LINK = re.compile(r"[a-z0-9]+://\S+")
_SIGNATURE = re.compile(r"[?&](?:x-amz-[\w-]+|x-goog-[\w-]+|awsaccesskeyid|expires|signature|sig|token|s[eptvr])=[^&]*")
_MARKUP = re.compile(r"</?[a-z][a-z0-9]*\s*/?>|\\[nrt]|_x000d_")


class _TextRow(NamedTuple):
    text: str
    worker: int
    file: int


class TaskTexts:
    """The texts of some rows. All rows of their tasks must be among them."""

    def __init__(self, task: Ints, text: pa.ChunkedArray | pa.Array) -> None:
        self.task = task
        self.text = pc.if_else(pc.equal(text, ""), None, text).cast(pa.large_string())
        rows = pa.table({"task": task, "text": self.text})
        wanted = [("text", "min"), ("text", "max"), ("text", "count")]
        self.by_task = rows.group_by("task", use_threads=False).aggregate(wanted).sort_by("task")

    def one_a_task(self) -> pa.Array:
        """Where a task's rows differ, the last text in sorted order, so that the row order does not matter."""
        return self.by_task["text_max"].fill_null("").combine_chunks()

    def check_ids(self, ids: pa.Array, worker: Ints, file: Ints | None = None, files: Sequence[str] = ()) -> None:
        """Refuse an ID that has different texts. `file` gives each row's place in `files`."""
        unequal = pc.not_equal(self.by_task["text_min"], self.by_task["text_max"]).fill_null(False).to_numpy()
        if not unequal.any():
            return
        file = np.zeros(len(worker), int) if file is None else file
        suspects = np.flatnonzero(unequal)
        suspects = suspects[pc.sort_indices(ids.take(suspects)).to_numpy()]
        some = suspects[:: math.ceil(len(suspects) / TASKS_COMPARED)]
        rows = self._rows_of(some, worker, file)
        clashes = {task: rows[task] for task in some.tolist() if _different_pair(rows[task])}
        comparable = int((self.by_task["text_count"].to_numpy() > 1).sum())
        most_clash = 2 * len(clashes) / len(some) * len(suspects) > comparable
        if clashes and not (most_clash and _written_by_workers(list(clashes.values()))):
            task = next(iter(clashes))
            raise _reused(ids[task].as_py(), _different_pair(clashes[task]), files)

    def _rows_of(self, tasks: Ints, worker: Ints, file: Ints) -> dict[int, list[_TextRow]]:
        places = np.flatnonzero(np.isin(self.task, tasks))
        rows: dict[int, set[_TextRow]] = defaultdict(set)
        columns = self.text.take(places).to_pylist(), worker[places].tolist(), file[places].tolist()
        for task, row in zip(self.task[places].tolist(), map(_TextRow, *columns), strict=True):
            if row.text:
                rows[task].add(row)
        return {task: sorted(own) for task, own in rows.items()}


def _different_pair(rows: list[_TextRow]) -> tuple[_TextRow, ...]:
    """One batch may show a task by its text and another by its link, and those cannot be compared."""
    for links in (False, True):
        by_text = {row.text: row for row in rows if bool(_LINK.fullmatch(row.text)) == links}
        by_key = {key: row for text, row in by_text.items() if (key := _text_key(text)) not in _NO_TEXT}
        longest = max(by_key, key=len, default="")
        for key, row in by_key.items():
            if not _is_same_text(key, longest):
                return by_key[longest], row
    return ()


def _text_key(text: str) -> str:
    """Without what saving, uploading and tidying change: case, spaces, punctuation, escapes, a link's signature."""
    with suppress(UnicodeError):  # UTF-8 that was once opened as cp1252
        text = text.encode("cp1252").decode()
    text = unicodedata.normalize("NFKC", html.unescape(text)).casefold().strip()
    if " " not in text:
        text = _SIGNATURE.sub("", _PLACE.sub("", text, count=1))
    return " ".join(re.findall(r"\w+", _MARKUP.sub(" ", text))) or text


def _is_same_text(text: str, longer: str) -> bool:
    """Cut off by a cell's limit, or with a few typos mended."""
    if text.replace(" ", "") == longer.replace(" ", "") or (len(text) >= SHORTEST_CUT and longer.startswith(text)):
        return True
    words = text.split()
    others = longer.split()
    if len(words) != len(others):
        return False
    differing = [(one, other) for one, other in zip(words, others, strict=True) if one != other]
    return len(differing) <= min(MAX_TYPOS, len(words) // 3) and all(_is_typo(*pair) for pair in differing)


def _is_typo(one: str, other: str) -> bool:
    from difflib import SequenceMatcher

    if not re.fullmatch(r"[a-zà-ž]{6,60}", one + other):
        return False
    return sorted(one) == sorted(other) or SequenceMatcher(None, one, other).ratio() >= 0.8


def _written_by_workers(clashes: list[list[_TextRow]]) -> bool:
    """A column named text may hold each worker's own remark, and one named file_name each worker's own file."""
    writers = Counter(text for text, _ in {(row.text, row.worker) for rows in clashes for row in rows})
    if len(clashes) < 2 or 2 * sum(count > 1 for count in writers.values()) > len(writers):
        return False
    if 2 * len(writers) <= sum(map(len, clashes)) and max(writers.values()) == 1:  # the same from task to task
        return True
    one_each = [len({row.worker for row in rows}) == len(rows) == len({row.text for row in rows}) for rows in clashes]
    one_file = all(len({row.file for row in rows}) == 1 for rows in clashes)
    return one_file and 2 * sum(one_each) > len(clashes)


def _reused(task: str, pair: tuple[_TextRow, ...], files: Sequence[str]) -> InputError:
    first, second = (f"{row.text[:80]!r}" + (f" in {files[row.file]}" if files else "") for row in pair)
    return InputError(
        f"the task ID {task!r} stands for different texts: {first}, and {second}. Name a column that tells the tasks "
        f"apart with {option('task_column')}, such as the text's, or make the IDs unique. If rows with one ID are one "
        f"task whatever their text, give {option('trust_ids', True)}."
    )


def check_answers_agree(task: Ints, worker: Ints, label: Ints, file: Ints, files: Sequence[str]) -> None:
    """Under a reused ID, the answers in one file agree with those in another only by chance."""
    key = task.astype(np.int64) * (int(worker.max()) + 1) + worker
    order = np.lexsort((label, file, key))
    is_repeat = np.diff(key[order]) == 0
    same_file = np.diff(file[order]) == 0
    again = np.flatnonzero(is_repeat & ~same_file)
    if len(again) >= max(MIN_REPEATS, MIN_SHARE_OF_REPEATS * len(task)):
        _check_repeats_agree(order[again], order[again + 1], label, file, files)
    once = order[np.append(True, ~(is_repeat & same_file))]
    _check_files_agree(task[once], label[once], file[once], files)


def _check_repeats_agree(first: Ints, second: Ints, label: Ints, file: Ints, files: Sequence[str]) -> None:
    """A worker who sees a task again mostly says the same. `first` and `second` are the rows of such pairs."""
    shares = [np.bincount(label[rows], minlength=label.max() + 1) / len(rows) for rows in (first, second)]
    by_chance = shares[0] @ shares[1]
    agreement = np.mean(label[first] == label[second])
    # A file of corrections agrees with the earlier one far less than by chance.
    if by_chance / 3 < agreement < by_chance + MAX_KAPPA * (1 - by_chance):
        one, other = min(zip(file[first], file[second], strict=True))
        raise InputError(
            f"{files[one]} and {files[other]} have the same task IDs, but workers agree with their own answers only by "
            "chance, so the IDs seem to stand for different tasks. Make the IDs unique. If rows with one ID are one "
            f"task, give {option('trust_ids', True)}."
        )


def _check_files_agree(task: Ints, label: Ints, file: Ints, files: Sequence[str]) -> None:
    """Workers who see the same task agree across two files about as well as within each."""
    from scipy.sparse import csr_array  # slow to import

    votes = {}
    for one in np.sort(np.argsort(-np.bincount(file), kind="stable")[:FILES_COMPARED]):
        rows = np.flatnonzero(file == one)
        votes[files[one]] = csr_array(
            (np.ones(len(rows)), (task[rows], label[rows])), (task.max() + 1, label.max() + 1)
        )
    has_several = {name: counts.sum(axis=1) > 1 for name, counts in votes.items()}
    for one, other in combinations(votes, 2):
        shared = np.flatnonzero(has_several[one] & has_several[other])
        if len(shared) < MIN_SHARED_TASKS:
            continue
        first, second = votes[one][shared], votes[other][shared]
        within = min(_kappa(first, first), _kappa(second, second))
        across = _kappa(first, second)
        noise = 2 / math.sqrt(len(shared))  # about two standard errors of a kappa
        # A file with swapped buttons agrees with the other far less than by chance.
        if within > MIN_KAPPA and abs(across) < within / 2 and within - across > noise:
            raise InputError(
                f"{one} and {other} have the same task IDs, but their workers agree far more within each file than "
                "across the two, so the IDs seem to stand for different tasks. Make the IDs unique. If rows with one "
                f"ID are one task, give {option('trust_ids', True)}."
            )


def _kappa(first: "csr_array", second: "csr_array") -> float:
    """From two counts of votes, (tasks, classes). Given the same one twice, no vote is paired with itself."""
    own = first.sum() if first is second else 0
    agreement = ((first * second).sum() - own) / (first.sum(axis=1) @ second.sum(axis=1) - own)
    by_chance = first.sum(axis=0) @ second.sum(axis=0) / (first.sum() * second.sum())
    return float((agreement - by_chance) / (1 - by_chance)) if by_chance < 1 else 0.0
