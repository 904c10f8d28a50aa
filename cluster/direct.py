"""A pass over the shards as one request to each Dask worker, which costs one round trip and no task.

A request reads only what finished tasks have left on the Dask worker, and leaves nothing behind. So when one fails,
for whatever reason, the pass can simply be run again as tasks. It travels by Dask's own handlers and connections.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any, TypeAlias

from cluster.client import Client
from cluster.sparse import with_zeros, without_zeros
from crowd.core.shards import FAN_IN, add_all, add_statistics, top_branches

if TYPE_CHECKING:
    from distributed import Worker

MOST_TERMS = 2 * FAN_IN


@dataclass(frozen=True)
class Held:
    """Stands for the result of a finished task."""

    key: Any


@dataclass(frozen=True)
class Leaf:
    """One shard's answer."""

    home: str  # the address of the Dask worker that computes it
    args: tuple[Any, ...]


@dataclass(frozen=True)
class Branch:
    """The sum of its children. Its first shard's Dask worker adds them, and asks for those that live elsewhere."""

    children: tuple["Node", ...]

    @property
    def home(self) -> str:
        return self.children[0].home


Node: TypeAlias = Leaf | Branch


@dataclass(frozen=True)
class _Request:
    function: Callable[..., Any]
    nodes: Sequence[Node]


@dataclass(frozen=True)
class _Reply:
    answers: list[Any] | None  # None: the request failed


class Unanswered(Exception):
    """A Dask worker is out of reach or lacks an input, or the function raised an error."""


async def connect(client: Client, addresses: Sequence[str]) -> None:
    """Make these Dask workers ready for requests. Raises unless this client reaches each under its address."""
    ids = await client.run(_serve, workers=list(addresses))
    found = await asyncio.gather(*(client.rpc(address).identity() for address in ids))
    if [worker["id"] for worker in found] != list(ids.values()):
        raise Unanswered


async def answers(client: Client, function: Callable[..., Any], leaves: list[Leaf]) -> list[Any]:
    return list(map(with_zeros, await _ask(client, function, leaves)))


async def total(client: Client, function: Callable[..., Any], leaves: list[Leaf]) -> Any:
    """The sum in the tree of `Shards.sum`. The client adds its top, and receives at most MOST_TERMS answers."""
    nodes: Iterator[Node] = iter(leaves)
    tops = list(top_branches(nodes, len(leaves), lambda children: Branch(tuple(children))))
    terms = list(map(_terms, tops))
    if sum(map(len, terms)) > MOST_TERMS:
        terms = [[top] for top in tops]
    found = deque(await _ask(client, function, list(chain(*terms))))
    return add_all(add_all(with_zeros(found.popleft()) for _ in own) for own in terms)


def _terms(top: Node) -> Sequence[Node]:
    """It saves a round trip if the client adds up a branch that spans Dask workers.

    Sums go from left to right, so only the first children can be added beforehand with the same bits.
    """
    if isinstance(top, Leaf):
        return [top]
    first = tuple(takewhile(lambda child: child.home == top.home, top.children))
    return [Branch(first), *top.children[len(first) :]]


async def _ask(asker: "Client | Worker", function: Callable[..., Any], nodes: Sequence[Node]) -> list[Any]:
    """The value of each node, without its zeros, from one request to each of their homes."""
    from distributed.protocol import to_serialize

    by_home: dict[str, list[Node]] = defaultdict(list)
    for node in nodes:
        by_home[node.home].append(node)
    requests = (
        asker.rpc(home).labelvet(request=to_serialize(_Request(function, own))) for home, own in by_home.items()
    )
    found = {}
    for home, reply in zip(by_home, await asyncio.gather(*requests, return_exceptions=True), strict=True):
        if not isinstance(reply, dict) or reply["result"].answers is None:  # None comes where no handler is
            raise Unanswered
        found[home] = deque(reply["result"].answers)
    return [found[node.home].popleft() for node in nodes]


def _serve(dask_worker: "Worker") -> str:
    async def labelvet(request: _Request) -> dict[str, Any]:
        return await _reply(dask_worker, request)

    dask_worker.handlers["labelvet"] = labelvet
    return dask_worker.id


async def _reply(worker: "Worker", request: _Request) -> dict[str, Any]:
    from distributed.protocol import to_serialize

    evaluation = _Evaluation(worker, request.function)

    async def answer(node: Node) -> Any:
        return without_zeros(await evaluation.value(node))

    try:
        async with asyncio.TaskGroup() as group:
            running = [group.create_task(answer(node)) for node in request.nodes]
    except ExceptionGroup:  # the tasks that take over will report it
        return {"result": to_serialize(_Reply(None))}
    return {"result": to_serialize(_Reply([task.result() for task in running]))}


class _Evaluation:
    """On a Dask worker. It takes only as many shards at once as it has threads, so Dask may spill the others."""

    def __init__(self, worker: "Worker", function: Callable[..., Any]) -> None:
        self._worker = worker
        self._function = function
        self._threads = asyncio.Semaphore(worker.state.nthreads)

    async def value(self, node: Node) -> Any:
        if node.home != self._worker.address:
            [answer] = await _ask(self._worker, self._function, [node])
            return with_zeros(answer)
        if isinstance(node, Branch):
            return await self._sum(node.children)
        async with self._threads:
            args = [self._worker.data[arg.key] if isinstance(arg, Held) else arg for arg in node.args]
            return await asyncio.get_running_loop().run_in_executor(self._worker.executor, self._function, *args)

    async def _sum(self, nodes: Sequence[Node]) -> Any:
        """In order, as in-process. Each answer is dropped as soon as it is added."""
        async with asyncio.TaskGroup() as group:
            running = deque(group.create_task(self.value(node)) for node in nodes)
            so_far = await running.popleft()
            while running:
                so_far = add_statistics(so_far, await running.popleft())
        return so_far
