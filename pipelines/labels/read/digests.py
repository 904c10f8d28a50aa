"""The digests of label files, by which a store knows the files that it has."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from cluster.client import Client
from cluster.reach import start_on_file
from pipelines.common.ledger import digest_of
from pipelines.labels.read.each_file import is_worth_sending
from pipelines.labels.read.folders import label_files


class Digests:
    """Dask workers start at once on the large files among `paths`, while this process goes on."""

    def __init__(self, paths: Sequence[Path], client: "Client | None") -> None:
        self._files = {path: [path] if path.is_file() else label_files([path], lambda _: None) for path in paths}
        self._digests = {str(file): _start(file, client) for file in chain(*self._files.values())}

    def of(self, path: Path) -> set[str]:
        """Of the bytes of a file, or of each label file in a folder."""
        return {self._digests[str(file)]() for file in self._files.get(path, [path])}


def _start(file: Path, client: "Client | None") -> Callable[[], str]:
    if client is not None and is_worth_sending([file]):
        return cache(start_on_file(client, _digest, file.absolute()))
    digest = _digest(file)  # now: one taken after the reading could vouch for rows that were added meanwhile
    return lambda: digest


def _digest(file: Path) -> str:
    return digest_of(file)[:32]
