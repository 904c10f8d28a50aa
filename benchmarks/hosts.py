"""Jobs on three Dask workers without a shared disk: python benchmarks/hosts.py SCRATCH_FOLDER [PART...].

delay    each job with no delay, and with a round trip of 20 ms between any two hosts
loss     each job at 20 ms, with 1% of the packets lost on the way between any two hosts
far      each job with no delay and at 20 ms, from a client that does not connect to the Dask workers
dealing  at 20 ms, sums over shards that sleep, with labelvet's dealing of shards and with Dask's own placement

The hosts are network namespaces, as in tests/hosts.py. It needs root, and Debian's vde-switch and vde-wirefilter.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measure import LABELVET, measure, simulate

from cluster.client import KEEP_FREED_MEMORY
from tests.hosts import Hosts, several_hosts

ROUND_TRIP_MS = 20
LOSS_PERCENT = 1
SWEEP = """
methods = ["auto", "dawid-skene", "elice2", "glad"]
expert_labels = 20
seeds = {seeds}
[[simulated]]
name = "crowd"
tasks = 8000
workers = 20
bad_share = [0.2, 0.5, 0.8]
"""
JOBS = {
    "auto, 100,000 labels": "aggregate('small/labels.csv', out='small/out', client=client)",
    "auto, 5M labels to files": "aggregate('large/labels.zarr', out='large/out', client=client, gather=False)",
    "auto, 5M labels to files and frames": "aggregate('large/labels.zarr', out='large/out', client=client)",
    "auto, 20M labels to files": "aggregate('larger/labels.zarr', out='larger/out', client=client, gather=False)",
    "sharded pairs": "aggregate('pairs/labels.csv', 'pairs/gold.csv', 'elice3', pairs='sharded', client=client)",
    "sweep of 720 cells": "sweep('sweep-60.toml', f'sweep-{start}', client=client)",
}
TIMED = """
import time
from labelvet import aggregate, sweep
{setup}
start = time.perf_counter()
{job}
print(f"{{time.perf_counter() - start:.2f}}")
"""
# Three Dask workers on a machine with fewer cores gain nothing from an even load. Shards that sleep do.
SLEEPING = """
import numpy as np
from distributed import wait
from cluster.dask_shards import DaskShards
from cluster.homes import Homes
from cluster.shards import load_shards
from crowd.core.shards import PerShard
def nap(*args):
    time.sleep(0.03)
    return args[-1]
def dealt():
    return load_shards(client, nap, [(0,)] * 16)
def placed():
    futures = [client.submit(nap, 0, pure=False) for _ in range(16)]
    wait(futures)
    homes, holders = Homes(client, 16), client.who_has(futures)
    homes.of_shard = [holders[future.key][0] for future in futures]
    return DaskShards(homes, PerShard(futures))
def iterate(shards, cells):
    for _ in range(20):
        shards.sum(nap, np.ones(cells))
"""


@contextmanager
def cluster(scratch: Path, round_trip_ms: int, loss_percent: float = 0) -> Iterator[Hosts]:
    """Packets pass through the same filters with no delay, so that only the delay differs."""
    with (
        TemporaryDirectory(dir=scratch) as folder,
        several_hosts(Path(folder), round_trip_ms, KEEP_FREED_MEMORY, loss_percent / 2) as hosts,  # two links a way
    ):
        for _ in range(3):
            hosts.start_worker()
        hosts.with_client("client.wait_for_workers(3, timeout=120)")
        for name in ("small", "large", "larger", "pairs"):
            hosts.client.run("cp", "-r", scratch / name, hosts.disk)
        for seeds in (1, 60):
            (hosts.disk / f"sweep-{seeds}.toml").write_text(SWEEP.format(seeds=seeds))
        yield hosts


def timed(hosts: Hosts, job: str, setup: str = "") -> float:
    return float(hosts.with_client(TIMED.format(job=job, setup=setup)))


def time_jobs(title: str, fast: Hosts, slow: Hosts, runs: int, setup: str = "") -> None:
    """The two clusters take turns. Each run has a new client, and the first is not counted: it fills caches."""
    print(f"\n| {title} | no delay | {ROUND_TRIP_MS} ms | ratio |\n|---|---|---|---|")
    for name, job in JOBS.items():
        for hosts in (fast, slow):
            timed(hosts, job.replace("sweep-60", "sweep-1"), setup)
        turns = [[timed(hosts, job, setup) for hosts in (fast, slow)] for _ in range(runs)]
        without, delayed = map(median, zip(*turns, strict=True))
        print(f"| {name} | {without:.2f} s | {delayed:.2f} s | {delayed / without:.2f} |", flush=True)


def time_dealing(hosts: Hosts, runs: int) -> None:
    timed(hosts, "dealt().map(nap)", SLEEPING)
    for cells in (1, 100_000):
        for way in ("dealt", "placed"):
            seconds = [timed(hosts, f"iterate({way}(), {cells})", SLEEPING) for _ in range(runs)]
            print(f"20 sums of {8 * cells:,} bytes over 16 shards, {way}: {seconds} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("parts", nargs="*", default=["delay", "loss", "far", "dealing"])
    parser.add_argument("--runs", type=int, default=3)
    flags = parser.parse_args()
    scratch = flags.scratch.resolve()
    scratch.mkdir(exist_ok=True)
    simulate(scratch / "small", 100_000, 200)
    simulate(scratch / "pairs", 100_000, 20)
    for name, labels in (("large", 5_000_000), ("larger", 20_000_000)):
        crowd = simulate(scratch / name, labels, 2_000)
        if not (crowd / "labels.zarr").exists():
            measure(*LABELVET, "import", crowd / "labels.csv", "--out", crowd / "labels.zarr")
    with cluster(scratch, 0) as fast:
        with cluster(scratch, ROUND_TRIP_MS) as slow:
            if "delay" in flags.parts:
                time_jobs("delay", fast, slow, flags.runs)
            if "far" in flags.parts:
                time_jobs("far", fast, slow, flags.runs, "client.direct_to_workers = False")
            if "dealing" in flags.parts:
                time_dealing(slow, flags.runs)
        if "loss" in flags.parts:
            with cluster(scratch, ROUND_TRIP_MS, LOSS_PERCENT) as lossy:
                time_jobs("loss", fast, lossy, flags.runs)


if __name__ == "__main__":
    main()
