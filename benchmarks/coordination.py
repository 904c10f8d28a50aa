"""What the scheduler and the client spend on a pass, with 32 Dask workers: python benchmarks/coordination.py

Each is a process of its own, on loopback. A shard is one number, so only the coordination and the tables cost anything.
What the processes spend while idle, as on heartbeats, is subtracted. It needs Linux, and about 6 GB.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from distributed import Client, wait

from cluster.dask_shards import DaskShards
from cluster.shards import load_shards
from tests.processes import dask_scheduler, dask_worker, wait_for
from tests.traffic import bytes_received

IDLE_SECONDS = 5


def spent(client: Client, scheduler: psutil.Process, work: Callable[[], object]) -> np.ndarray:
    """Seconds on the clock, the scheduler's and the client's CPU seconds, and the bytes that the client received."""

    def readings() -> np.ndarray:
        return np.array([time.monotonic(), sum(scheduler.cpu_times()[:2]), time.process_time(), bytes_received(client)])

    before = readings()
    work()
    return readings() - before


def report(name: str, client: Client, scheduler: psutil.Process, one_pass: Callable[[], object], passes: int) -> None:
    one_pass()  # opens the connections
    idle = spent(client, scheduler, lambda: time.sleep(IDLE_SECONDS))
    busy = spent(client, scheduler, lambda: all(one_pass() is not None for _ in range(passes)))
    _, of_scheduler, of_client, received = np.maximum(busy - idle * busy[0] / idle[0], 0) / passes
    print(f"| {name} | {1e3 * of_scheduler:.0f} ms | {1e3 * of_client:.0f} ms | {received / 1e3:,.0f} kB |", flush=True)


def measure_passes(client: Client, scheduler: psutil.Process, count: int, passes: int) -> None:
    shards = load_shards(client, float, [(1,)] * count)
    assert isinstance(shards, DaskShards)
    kinds: dict[str, Callable[[], object]] = {"a sum of numbers, as tasks": lambda: shards.sum(np.multiply, np.ones(1))}
    if client.direct_to_workers is not False:
        wait_for(shards.homes.is_connected, 600)
        kinds = {
            "a sum of numbers": lambda: shards.sum(np.multiply, np.ones(1)),
            "a sum of tables of 3.2 MB": lambda: shards.sum(np.multiply, np.ones((100_000, 2, 2))),
            "state that stays with the shards": lambda: wait(shards.keep(np.multiply, 2).pieces),
        }
    for name, one_pass in kinds.items():
        report(f"{name} | {count}", client, scheduler, one_pass, passes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dask-workers", type=int, default=32)
    parser.add_argument("--shards", type=int, nargs="+", default=[64, 256])
    parser.add_argument("--passes", type=int, default=10)
    flags = parser.parse_args()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        file = Path(folder, "scheduler.json")
        scheduler = psutil.Process(stack.enter_context(dask_scheduler(file)).pid)
        for _ in range(flags.dask_workers):
            stack.enter_context(dask_worker(file, "--memory-limit", "1GB"))
        print(
            "| a pass | shards | the scheduler's CPU | the client's CPU | the client receives |\n|---|---|---|---|---|"
        )
        for direct in (None, False):
            with Client(scheduler_file=str(file), direct_to_workers=direct, timeout=600) as client:
                client.wait_for_workers(flags.dask_workers, timeout=600)
                for count in flags.shards:
                    measure_passes(client, scheduler, count, flags.passes)


if __name__ == "__main__":
    main()
