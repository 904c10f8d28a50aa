"""How labelvet scales, on simulated crowds: python benchmarks/scale.py SCRATCH_FOLDER [PART...].

growth   `import` and `aggregate` on 1M and on 10M labels
workers  a sweep and the sharded pairs, on one Dask worker and on two
large    100M labels from a file to a store to results, on two Dask workers (needs 10 GB of disk)
kill     after `large`: the same fit with a Dask worker killed halfway, and whether the files are the same
import   `import` of those labels, on one Dask worker and on two
many     10M labels of 5 classes from a million workers, from a file to results, on two Dask workers

In the last four, each Dask worker has 2 GB. `large`, `import` and `many` also run the release of commit 039cd4b,
which they take from the git history.
"""

import argparse
import filecmp
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from measure import LABELVET, measure, simulate

ROOT = Path(__file__).resolve().parents[1]
EARLIER = "039cd4b"
MOST_SECONDS = 900  # for one command: a release that lacks memory may try for ever
SWEEP = """
methods = ["auto", "dawid-skene", "elice2", "glad"]
expert_labels = 20
seeds = 100
[[simulated]]
name = "crowd"
tasks = 8000
workers = 20
bad_share = [0.2, 0.5, 0.8]
"""


class Run(NamedTuple):
    seconds: float
    client: int  # MB at the peak
    dask_workers: list[int]
    restarted: bool

    def __str__(self) -> str:
        peaks = f"peaks of {self.client:,} MB in the client and {max(self.dask_workers):,} MB in a Dask worker"
        return f"{self.seconds:.1f} s; {peaks}" + ("; a Dask worker was restarted" if self.restarted else "")


def on_cluster(release: Path, scratch: Path, *words: object, jobs: int = 2, kill_after: float = 0) -> Run | None:
    """None if the command fails. The last word is its output, which is removed first."""
    shutil.rmtree(str(words[-1]), ignore_errors=True)
    result = scratch / "run.json"
    result.unlink(missing_ok=True)
    command = (sys.executable, ROOT / "benchmarks/on_cluster.py", result, jobs, kill_after, *words)
    with (scratch / "run.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=release,
            env=os.environ | {"PYTHONPATH": str(release), "OPENBLAS_NUM_THREADS": "1"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        process.wait(MOST_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"stopped after {MOST_SECONDS} s")
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)  # with its Dask workers
            process.wait()
    if not result.exists():
        print((scratch / "run.log").read_text()[-1000:])
        return None
    return Run(**json.loads(result.read_text()))


def to_results(release: Path, scratch: Path, data: Path, name: str) -> dict[str, Run | None]:
    store, out = data / f"{name}.zarr", data / f"{name}-out"
    imported = on_cluster(release, scratch, "import", data / "labels.csv", "--out", store)
    fitted = imported and on_cluster(release, scratch, "aggregate", store, "--gold", data / "gold.csv", "--out", out)
    return {"import": imported, "aggregate": fitted}


@cache
def releases(scratch: Path, labels: int) -> dict[str, Path]:
    """Each has run on smaller crowds, so that none is timed while it compiles."""
    earlier = scratch / EARLIER
    if not earlier.exists():
        archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        earlier.mkdir(parents=True)
        subprocess.run(["tar", "x"], cwd=earlier, input=archive, check=True)
    found = {EARLIER: earlier, "now": ROOT}
    for name, release in found.items():
        measure(sys.executable, "-m", "compileall", "-q", *(file.parent for file in release.glob("*/__init__.py")))
        for few, classes in ((labels // 10, 2), (labels // 100, 5)):
            to_results(release, scratch, simulate(scratch / f"warm-up-{few}-{classes}", few, 1000, classes), name)
    return found


def side_by_side(scratch: Path, data: Path, title: str, most_labels: int) -> Run | None:
    """Returns this release's `aggregate`."""
    seconds = []
    for name, release in releases(scratch, most_labels).items():
        runs = to_results(release, scratch, data, name)
        for step, run in runs.items():
            print(f"{title}, {name}, {step}: {run or 'failed'}", flush=True)
        seconds.append(sum(run.seconds if run else float("nan") for run in runs.values()))
    earlier, now = seconds
    print(f"{title}, from file to results: {earlier:.1f} s in {EARLIER}, {now:.1f} s now: {earlier / now:.2f}×")
    return runs["aggregate"]


def growth(scratch: Path, most_labels: int) -> None:
    seconds = []
    few, more = most_labels // 100, most_labels // 10
    for labels in (few, few, more):  # the first warms the caches
        data = simulate(scratch / f"crowd-{labels}", labels, labels // 500)
        importing = measure(*LABELVET, "import", data / "labels.csv", "--replace", "--out", data / "a.zarr")
        fitting = measure(*LABELVET, "aggregate", data / "a.zarr", "--gold", data / "gold.csv", "--out", data / "out")
        seconds.append((importing.seconds, fitting.seconds))
    for name, small, big in zip(("import", "aggregate"), *seconds[1:], strict=True):
        print(f"{name}: {small:.1f} s on {few:,} labels, {big:.1f} s on {more:,}: {big / small:.1f} times as long")


def workers(scratch: Path, _: int) -> None:
    data = scratch / "pairs"
    measure(*LABELVET, "simulate", "crowd", "--tasks", 60_000, "--out", data)
    (scratch / "sweep.toml").write_text(SWEEP)
    seconds = {}
    for jobs in (1, 2):
        pairs = ("--gold", data / "gold.csv", "--method", "elice3", "--pairs", "sharded", "--out", data / "out")
        out = scratch / f"sweep-{time.time_ns()}"
        seconds[jobs] = (
            measure(*LABELVET, "aggregate", data / "labels.csv", *pairs, "--jobs", jobs).seconds,
            measure(*LABELVET, "sweep", scratch / "sweep.toml", "--out", out, "--jobs", jobs).seconds,
        )
    for name, one, two in zip(("sharded pairs", "sweep"), seconds[1], seconds[2], strict=True):
        print(f"{name}, whole command: {one:.1f} s on one Dask worker, {two:.1f} s on two: {one / two:.2f}×")


def large_crowd(scratch: Path, labels: int) -> Path:
    return simulate(scratch / f"large-{labels}", labels, labels // 1000)


def large(scratch: Path, labels: int) -> None:
    data = large_crowd(scratch, labels)
    if run := side_by_side(scratch, data, f"{labels:,} labels", labels):
        (data / "seconds").write_text(str(run.seconds))


def kill(scratch: Path, labels: int) -> None:
    data = large_crowd(scratch, labels)
    half = float((data / "seconds").read_text()) / 2
    words = "aggregate", data / "now.zarr", "--gold", data / "gold.csv", "--out", data / "killed"
    if not (run := on_cluster(ROOT, scratch, *words, kill_after=half)):
        raise SystemExit("aggregate failed after a Dask worker was killed")
    same = all(filecmp.cmp(file, data / "killed" / file.name, shallow=False) for file in (data / "now-out").iterdir())
    print(f"aggregate: {run.seconds:.0f} s; a Dask worker was killed: {run.restarted}; every file is the same: {same}")


def importing(scratch: Path, labels: int) -> None:
    data = large_crowd(scratch, labels)
    words = "import", data / "labels.csv", "--out", data / "imported.zarr"
    for name, release in releases(scratch, labels).items():
        one, two = (on_cluster(release, scratch, *words, jobs=jobs) for jobs in (1, 2))
        print(f"import, {name}, on one Dask worker: {one or 'failed'}")
        print(f"import, {name}, on two: {two or 'failed'}")
        if one and two:
            print(f"import, {name}, two Dask workers against one: {one.seconds / two.seconds:.2f}×", flush=True)


def many(scratch: Path, most_labels: int) -> None:
    labels, people = most_labels // 10, most_labels // 100
    data = simulate(scratch / f"many-{labels}", labels, people, classes=5)
    side_by_side(scratch, data, f"{labels:,} labels from {people:,} workers", most_labels)


if __name__ == "__main__":
    parts = {"growth": growth, "workers": workers, "large": large, "kill": kill, "import": importing, "many": many}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--labels", type=int, default=100_000_000, help="in place of 100M; other crowds follow")
    flags = parser.parse_args()
    for part in flags.parts:
        parts[part](flags.scratch.resolve(), flags.labels)
