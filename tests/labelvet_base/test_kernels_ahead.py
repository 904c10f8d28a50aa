"""Kernels that were compiled at install: that they cover the usual jobs, and equal those compiled on first use."""

import copy
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import labelvet
from crowd.classes.kernels import confusion, confusion_llvm
from crowd.core.registry import KINDS, METHODS, find_kind
from crowd.core.shard import shard_from_codes
from labelvet.cli import main
from labelvet_base import compile as compiling
from labelvet_base.ahead import listed_calls
from labelvet_base.compile import Kernel, types_of
from labelvet_base.jit import dispatcher


class Window(NamedTuple):
    before: int
    after: int


@pytest.fixture(scope="module")
def extension():
    built = compiling.labelvet_kernels
    if not all(hasattr(built, kernel.export_name(types)) for kernel, types in listed_calls()):
        problem = "the kernels were not compiled at install, or have changed since: install again"
        pytest.fail(problem) if os.environ.get("CI") else pytest.skip(problem)
    return built


def run(*words):
    assert main(list(map(str, words))) == 0


def usual_jobs(folder):
    for kind, classes in [("class", 2), ("class", 5), ("class", 100), *((kind, None) for kind in KINDS)]:
        data = folder / f"{kind}-{classes}"
        size = ("--tasks", 120, "--good", 14, "--random", 3, "--malicious", 5, "--votes", 5)
        run("simulate", "crowd", "--answers", kind, *size, *(("--classes", classes) if classes else ()), "--out", data)
        labels = (next(data.glob("labels.*")), "--answers", kind)
        gold = ("--gold", next(data.glob("gold.*")))
        run("aggregate", *labels, "--out", data / "blind")
        for method in METHODS if classes == 2 else find_kind(kind).methods if kind in KINDS else ["auto"]:
            run("aggregate", *labels, *gold, "--method", method, "--out", data / method)
        run("import", *labels, "--out", data / "store.zarr")
        run("aggregate", data / "store.zarr", *gold, "--out", data / "stored")
        run("agreement", *labels)
    frame = pd.read_csv(folder / "class-2/labels.csv")
    for labels in (frame, frame.astype(str), frame.assign(worker=pd.factorize(frame["worker"])[0] + 1)):
        labelvet.aggregate(labels[::-1], out=folder / "frame")
    for left, right in ((1, 2), ("a", "b")):
        labelvet.BradleyTerry().fit(pd.DataFrame({"left": left, "right": right, "label": [left, right] * 3}))
    for classes in range(1, confusion_llvm.MAX_CLASSES + 1):
        shard = shard_from_codes(np.zeros(2, int), np.arange(2), np.zeros(2, int), 2, classes)
        confusion.posterior(shard, np.full((2, classes, classes), 1 / classes), np.full(classes, 1 / classes))
    run("simulate", "crowd", "--tasks", 60_000, "--good", 30, "--votes", 5, "--out", folder / "large")
    run("aggregate", folder / "large/labels.csv", "--gold", folder / "large/gold.csv", "--out", folder / "shards")
    run("simulate", "gaze", "--documents", 2, "--predicates", 4, "--out", folder / "study")
    run("gaze", "map", folder / "study", "--px-per-degree", 35, "--out", folder / "mapped.csv")
    time = np.arange(2000.0)
    place = time // 400 * 200 + np.random.default_rng(0).normal(0, 15, 2000)  # so noisy that it is smoothed
    for detector in ("idt", "ivt"):
        labelvet.detect_fixations(time, place, place, detector=detector, px_per_degree=35)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """The arguments of the first call of each kernel with each set of types."""
    seen = {}
    call = Kernel.__call__

    def record(kernel, *args):
        if (kernel, types_of(args)) not in seen:
            seen[kernel, types_of(args)] = copy.deepcopy(args)
        return call(kernel, *args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", record)
        usual_jobs(tmp_path_factory.mktemp("jobs"))
    return seen


@pytest.mark.slow
def test_the_usual_jobs_make_only_listed_calls(calls):
    missing = sorted(f"{one.__module__}.{one.__name__}: {types}" for one, types in set(calls) - set(listed_calls()))
    assert not missing, "\n".join(["Add to labelvet_base/kernels.txt:", *missing])


@pytest.mark.slow
def test_both_ways_of_compiling_give_the_same_bits(extension, calls):
    """A cluster may have both. Of each kernel, this takes the first set of types."""
    for kernel, args in {kernel: args for (kernel, _), args in reversed(calls.items())}.items():
        ahead, on_first_use = copy.deepcopy(args), copy.deepcopy(args)
        answers = getattr(extension, kernel.export_name(types_of(args)))(ahead), dispatcher(kernel)(*on_first_use)
        np.testing.assert_equal((answers[0], ahead), (answers[1], on_first_use), kernel.__name__)


@pytest.mark.slow
def test_a_first_run_imports_no_slow_module(extension, crowd, tmp_path):
    script = "import sys; from labelvet.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    words = ["aggregate", crowd / "labels.csv", "--gold", crowd / "gold.csv", "--out", tmp_path / "out"]
    imported = subprocess.check_output([sys.executable, "-c", script, *words], text=True).splitlines()[-1].split()
    assert "pandas" in imported
    assert not {"numba", "scipy.special", "scipy.sparse", "matplotlib", "zarr", "dask", "sklearn"} & set(imported)


def test_types_that_numba_tells_apart_have_different_names():
    values = np.zeros((4, 4), np.int32)
    arrays = [values, values.T, values[0], values[:, 0], values.astype(">i4"), values.astype(np.uint32)]
    others = [1, 1.0, True, np.int32(1), None, (1,), (1, 1), (1, 1.0), (1.0, 1), Window(1, 1)]
    assert len({types_of((value,)) for value in arrays + others}) == len(arrays + others)
    assert types_of((values, values[:, 0], (1.0, 2.0))) == "int32[:, ::1], int32[:], (float64,) * 2"


def test_an_edited_file_is_not_served_by_the_old_code(tmp_path):
    names = set()
    for number, body in enumerate(["return 1", "return 2"]):
        path = tmp_path / f"{number}.py"
        path.write_text(f"def one():\n    {body}\n")
        module = {}
        exec(compile(path.read_text(), path, "exec"), module)
        names.add(Kernel(module["one"]).export_name(""))
    assert len(names) == 2
