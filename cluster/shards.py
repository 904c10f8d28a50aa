"""Loading a crowd's shards where they will be worked on: in this process, or on the Dask workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from cluster.client import Client
from cluster.tasks import bytes_of, counted, deal_tasks, send, submit
from cluster.threads import ThreadedShards, on_threads
from crowd.core.shards import LocalShards, PerShard, S, Shards

R = TypeVar("R")

SMALL_ARGUMENT_BYTES = 10_000


def load_shards(
    client: "Client | None",
    load: Callable[..., S],
    calls: Sequence[tuple[Any, ...]],
    on_step: Callable[[], None] | None = None,
) -> Shards[S]:
    """A shard for each call of `load`."""
    if client is None:
        return ThreadedShards(list(on_threads(load, calls, len(calls))), on_step)
    if len(calls) == 1:
        return OneShard(client, load(*calls[0]), on_step)
    from cluster.dask_shards import DaskShards  # asyncio is slow to import
    from cluster.homes import Homes

    homes = Homes(client, len(calls))
    shards = [submit(client, load, *call, prefer=home) for call, home in zip(calls, homes.of_shard, strict=True)]
    return DaskShards(homes, PerShard(shards), on_step)


class OneShard(LocalShards[S]):
    """Its passes cannot be shared out, so they run here and wait for no network. Only `spread` uses the cluster."""

    def __init__(self, client: Client, shard: S, on_step: Callable[[], None] | None) -> None:
        super().__init__([shard], on_step)
        self.client = client

    def spread(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        calls = iter(calls)
        first = list(islice(calls, 2))
        if len(first) < 2:  # as in every pass
            return super().spread(function, first)
        # What the first two calls share, such as the shard's scores, travels once.
        shared = {id(arg): arg for arg in first[0] if any(arg is other for other in first[1])}
        sent = {key: send(self.client, arg) for key, arg in shared.items() if bytes_of(arg) > SMALL_ARGUMENT_BYTES}
        calls = (tuple(sent.get(id(arg), arg) for arg in call) for call in chain(first, calls))
        return counted(deal_tasks(self.client, function, calls), self.on_step)

    def derive(self, function: Callable[..., S], *args: Any) -> "OneShard[S]":
        return OneShard(self.client, self.map(function, *args)[0], self.on_step)
