"""Finding every filled-in round of review that belongs with the expert labels given, so that none is lost."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from labelvet_base.errors import InputError
from labelvet_base.options import option
from pipelines.common.ledger import read_ledger
from pipelines.labels.load.experts.files import read_gold
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.own_files import ROUND_NAME, is_round, result_names
from pipelines.tables.spellings import spelling_key

_AS_WRITTEN = re.compile(r"(?:review|tasks)(?:-\d+)?\.csv")


def other_rounds(gold: Sequence[Path], out: Path | None = None) -> list[Path]:
    """The filled-in review files that should be read with `gold`, but are not in it.

    If `gold` names a review file in a folder of results, these are that folder's other review files and those that its
    earlier runs used. So are the ones in `out`, if its results used any of them. A copy that adds no label is left out.
    """
    given = [path for path in gold if _is_round_of_results(path)]
    related = _related(given)
    if out is not None and any(is_among(path, related) for path in earlier_rounds(out)):
        related = _related([*related, *rounds_in(out)])
    candidates = [path for path in related if not is_among(path, gold)]
    read = {path: typed_labels(path) for path in given} if candidates else {}
    for path in candidates:
        labels = typed_labels(path)
        if not labels <= set().union(*read.values()):
            _check_agrees(path, labels, read)
            read[path] = labels
    return [path for path in candidates if path in read]


def rounds_in(folder: Path, without: Collection[str] = ()) -> list[Path]:
    """Filled in or not. Those with the names that labelvet gave them come first."""
    files = [path for path in folder.glob("*") if path.is_file() and path.name not in without]
    found = [path for path in files if _is_queue_by_name(path) or is_round(path)]
    return sorted(found, key=lambda path: (not _AS_WRITTEN.fullmatch(path.name), len(path.name), path.name))


def earlier_rounds(folder: Path) -> list[Path]:
    """The rounds that the folder's results rest on. They may have been moved since."""
    return [Path(os.path.normpath(folder.resolve() / path)) for path in read_ledger(folder).rounds]


def rounds_to_record(gold: Sequence[Path], out: Path) -> list[str]:
    """For the ledger in `out`. Relative, so that a project's folder can be moved as a whole."""
    rounds = [path.resolve() for path in gold if path.is_file() and is_round(path)]
    here = out.resolve()
    return [os.path.relpath(path, here) if path.anchor == here.anchor else str(path) for path in rounds]


def typed_labels(path: Path) -> set[tuple[str, str]]:
    gold = read_gold(path, ReadOptions())
    return set(zip(gold.task, map(spelling_key, gold.label), strict=True))


def is_among(path: Path, others: Sequence[Path]) -> bool:
    return path.exists() and any(other.exists() and other.samefile(path) for other in others)


def _is_round_of_results(path: Path) -> bool:
    return path.is_file() and bool(result_names(path.parent)) and is_round(path)


def _is_queue_by_name(path: Path) -> bool:
    """Such a file must be readable. A name such as tasks.csv or review.txt may well be the user's own."""
    return bool(ROUND_NAME.fullmatch(path.name) and re.fullmatch(r"review.*\.(csv|xls.?|ods)", path.name))


def _related(rounds: list[Path]) -> list[Path]:
    found = list(rounds)
    folders: set[Path] = set()
    for path in found:  # the list grows meanwhile
        if path.parent.resolve() not in folders and result_names(path.parent):
            folders.add(path.parent.resolve())
            for other in [*rounds_in(path.parent), *filter(Path.is_file, earlier_rounds(path.parent))]:
                if not is_among(other, found):
                    found.append(other)
    return found


def _check_agrees(path: Path, labels: set[tuple[str, str]], read: dict[Path, set[tuple[str, str]]]) -> None:
    """A copy with another label may be a second expert's, or an old draft. Only the user knows."""
    for other, known in read.items():
        if _AS_WRITTEN.fullmatch(path.name) and _AS_WRITTEN.fullmatch(other.name):
            continue
        if disputed := {task for task, _ in labels - known} & {task for task, _ in known - labels}:
            raise InputError(
                f"{other} and {path} give the task {min(disputed)!r} different expert labels. If one is an old copy, "
                f"move it out of its folder. If two experts disagree, give both files with {option('gold')}."
            )
