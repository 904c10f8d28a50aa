"""Getting a label store's parts to the Dask workers, whether or not they see the store."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from cluster.arrays import Values
from cluster.client import Client
from cluster.homes import deal
from cluster.label_store import LabelStore, StoredArrays
from cluster.reach import workers_that_see
from cluster.store import Store
from cluster.tasks import SentOnce, allow_preferences, itself, submit
from crowd.core.parts import Part
from labelvet_base.errors import InputError


def deliver(store: LabelStore, client: Client) -> None:
    """From now on, the store's parts can be arguments of this client's tasks."""
    if all(workers_that_see(client, store.store).values()):
        store.prepare_part = _shared
    else:
        allow_preferences(client)
        threads = cache(client.nthreads)
        counts = {question["group"]: question["shards"] for one in store.imports for question in one["questions"]}

        def home(part: Part) -> str | None:
            """Where its shard will be loaded."""
            assert isinstance(part.arrays, StoredArrays)
            question = max((group for group in counts if part.arrays.group.startswith(group)), key=len)
            return deal([None] * counts[question], threads())[part.index]

        store.prepare_part = lambda part: _SentPart(**vars(part), client=client, home=home)


@dataclass(frozen=True, eq=False)
class _SentPart(Part, SentOnce):
    """Reads from the store in this process. Tasks get a copy that holds the store's files, still compressed."""

    client: Client
    home: Callable[[Part], str | None]
    sent: list[Any] = field(default_factory=list)

    def future(self) -> Any:
        if not self.sent:
            assert isinstance(self.arrays, StoredArrays)
            arrays = StoredArrays(self.arrays.store.in_memory(), self.arrays.group)
            part = Part(arrays, self.n_workers, self.n_classes, self.index)
            self.sent.append(submit(self.client, itself, part, prefer=self.home(self)))
        return self.sent[0]


def _shared(part: Part) -> Part:
    assert isinstance(part.arrays, StoredArrays)
    return replace(part, arrays=StoredArrays(_SharedStore(**vars(part.arrays.store)), part.arrays.group))


class _SharedStore(Store):
    """All Dask workers saw it at the start. One that joins later and does not, reads through one that does."""

    def read(self, name: str) -> Any:
        try:
            return super().read(name)
        except InputError:
            if not _is_dask_worker():
                raise
        return self._read_elsewhere(name)

    def _read_elsewhere(self, name: str) -> Values:
        from distributed import get_client

        client = get_client()
        store = Store(**vars(self))
        for address in (address for address, sees in workers_that_see(client, store).items() if sees):
            answer = client.run(store.read, name, workers=[address], on_error="return").get(address)
            if isinstance(answer, InputError):  # the store is damaged
                raise answer
            if answer is not None and not isinstance(answer, Exception):
                return answer
        raise InputError(f"no Dask worker reaches the store {self.path} any more. Run this again.")


def _is_dask_worker() -> bool:
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True
