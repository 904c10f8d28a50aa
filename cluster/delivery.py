"""Getting a label store's parts to the Dask workers, whether or not they see the store."""

from dataclasses import dataclass, field, replace
from functools import cached_property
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
        sender = _Sender(client, store)
        store.prepare_part = lambda part: _SentPart(**vars(part), sender=sender)


class _Sender:
    """Sends each part to the Dask worker on which its shard will be loaded."""

    def __init__(self, client: Client, store: LabelStore) -> None:
        self._client = client
        self._shards = {about["group"]: about["shards"] for one in store.imports for about in one["questions"]}

    @cached_property
    def _threads(self) -> dict[str, int]:
        allow_preferences(self._client)
        return self._client.nthreads()

    def send(self, part: Part) -> Any:
        assert isinstance(part.arrays, StoredArrays)
        group = part.arrays.group
        count = self._shards[max(filter(group.startswith, self._shards), key=len)]
        home = deal([None] * count, self._threads)[part.index] if count > 1 else None
        copy = Part(StoredArrays(part.arrays.store.in_memory(), group), part.n_workers, part.n_classes, part.index)
        return submit(self._client, itself, copy, prefer=home)


@dataclass(frozen=True, eq=False)
class _SentPart(Part, SentOnce):
    """Reads from the store in this process. Tasks get a copy that holds the store's files, still compressed."""

    sender: _Sender
    sent: list[Any] = field(default_factory=list)

    def future(self) -> Any:
        if not self.sent:
            self.sent.append(self.sender.send(self))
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
