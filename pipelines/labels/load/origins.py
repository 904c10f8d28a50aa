"""Which input file each answer came from."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.arrays import Ints


class Origins:
    """Provisional codes for the files, in the order in which they are met.

    A file with one worker or one task is a piece of a larger export. All such pieces count as one file.
    """

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._only: list[dict[str, str]] = []  # by code: the file's one worker and one task, while it has no other

    def encode(self, file: str, votes: pa.Table) -> int:
        code = self._codes.setdefault(file, len(self._codes))
        if code == len(self._only):
            first = {role: votes[role][0].as_py() for role in ("task", "worker")}
            self._only.append({role: name for role, name in first.items() if name})  # pairs may have no task
        for role, name in list(self._only[code].items()):
            if not pc.all(pc.equal(votes[role], name)).as_py():
                del self._only[code][role]
        return code

    def merge(self, branch: "Origins") -> Ints:
        """Returns the code here of each of its codes."""
        for file, only in zip(branch._codes, branch._only, strict=True):
            code = self._codes.setdefault(file, len(self._codes))
            if code == len(self._only):
                self._only.append(only)
            self._only[code] = dict(self._only[code].items() & only.items())
        return np.array([self._codes[file] for file in branch._codes], np.int32)

    def files(self) -> tuple[list[str], Ints]:
        """The files' names, sorted, and each provisional code's place among them."""
        return _sorted_with_places(_short_names(list(self._codes)))

    def exports(self) -> tuple[list[str], Ints]:
        """The same with all pieces under one name, and the place of each of the sorted files."""
        files, places = self.files()
        pieces = {files[place] for place, only in zip(places, self._only, strict=True) if only}
        export = f"{min(pieces)} and {len(pieces) - 1:,} more" if len(pieces) > 1 else ""
        return _sorted_with_places([export if export and name in pieces else name for name in files])


def file_by_task(task: Ints, n_tasks: int, file: Ints) -> Ints:
    """(tasks,): the first of its rows' files. Files that mostly share their tasks count as the first of them."""
    first = np.full(n_tasks, file.max(initial=0))
    np.minimum.at(first, task, file)
    is_shared = np.zeros(n_tasks, bool)
    is_shared[task[file != first[task]]] = True
    is_piece = np.bincount(file, is_shared[task], minlength=1) > np.bincount(file, minlength=1) / 2
    return np.where(is_piece[first], is_piece.argmax(), first).astype(first.dtype)


def _sorted_with_places(names: list[str]) -> tuple[list[str], Ints]:
    distinct, places = np.unique(names, return_inverse=True)
    return distinct.tolist(), places.astype(np.int32)


def _short_names(files: Sequence[str]) -> list[str]:
    """Without the folders that all share, so that a name does not depend on where the command was run."""
    paths = [Path(file).absolute() for file in files]
    shared = os.path.commonpath([path.parent for path in paths])
    return [os.path.relpath(path, shared) for path in paths]
