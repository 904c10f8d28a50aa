"""Running a command and taking its time and peak memory."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LABELVET = (sys.executable, "-m", "labelvet")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(*command: object, one_core: bool = False, env: dict[str, str] | None = None) -> Cost:
    """A child's peak memory starts from this process's own, so it says nothing about a smaller command."""
    pin = one_core and hasattr(os, "sched_setaffinity")
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | (ONE_THREAD if one_core else {}) | (env or {}),
        stdout=subprocess.DEVNULL,
        preexec_fn=(lambda: os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})) if pin else None,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def simulate(folder: Path, labels: int, workers: int, classes: int = 2, kind: str = "class") -> Path:
    """Five votes a task, from 70% good, 20% random and 10% malicious workers."""
    if not folder.exists():
        mix = ("--good", workers * 7 // 10, "--random", workers // 5, "--malicious", workers // 10)
        size = ("--tasks", labels // 5, "--votes", 5, "--classes", classes, "--answers", kind)
        measure(*LABELVET, "simulate", "crowd", *size, *mix, "--out", folder)
    return folder
