"""Compiled kernels, from one process to the next."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, sys, time
from pathlib import Path
import numba
import numpy as np
from labelvet_base.compile import kernel
from labelvet_base.jit import dispatcher

mode, *kinds = sys.argv[1:]
replace = os.replace

def pause_before_the_index(source, target):
    '''The data file's name is chosen by now. Wait for the other process to choose too, if it can.'''
    if target.endswith(".nbi"):
        if mode == "killed":
            os._exit(9)
        wait_for_both("chosen", 60 if mode == "unguarded" else 1)
    replace(source, target)

def wait_for_both(step, seconds):
    Path(f"{step}-{os.getpid()}").touch()
    end = time.monotonic() + seconds
    while len(list(Path().glob(f"{step}-*"))) < 2 and time.monotonic() < end:
        time.sleep(0.01)

@(numba.njit(cache=True) if mode == "unguarded" else kernel)
def half(values):
    return values[0] / 2

compiled = half if mode == "unguarded" else dispatcher(half)
if mode != "alone":
    os.replace = pause_before_the_index
if mode in ("guarded", "unguarded"):
    numba.njit(lambda values: values[0] / 2)(np.ones(1))  # the slow first compilation
    wait_for_both("ready", 60)
print([half(np.ones(1, kind)) for kind in kinds], "loaded", sum(compiled.stats.cache_hits.values()))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)

    def start(*words, **variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "script.py", *words]
        return subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)

    return start


def output(process):
    return process.communicate(timeout=120)[0].strip()


@pytest.mark.parametrize(("mode", "files"), [("guarded", 2), ("unguarded", 1)])
@pytest.mark.slow
def test_two_processes_that_compile_different_types_take_a_file_each(start, tmp_path, mode, files):
    """The unguarded case shows that the script does provoke the race."""
    processes = [start(mode, "float64"), start(mode, "int32")]
    assert [output(process) for process in processes] == ["[0.5] loaded 0"] * 2
    assert len(list(tmp_path.glob("cache/*/*.nbc"))) == files
    if mode == "guarded":
        assert output(start("alone", "float64", "int32")) == "[0.5, 0.5] loaded 2"


@pytest.mark.slow
def test_a_process_that_dies_while_saving_blocks_nobody(start, tmp_path):
    killed = start("killed", "float64")
    assert output(killed) == ""
    assert killed.returncode == 9
    assert list(tmp_path.glob("cache/*/kernels.lock"))
    assert output(start("alone", "float64")) == "[0.5] loaded 0"


@pytest.mark.slow
def test_a_kernel_runs_where_no_cache_can_be_written(start, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # a file in the folder's place stops root too
    process = start("alone", "float64", NUMBA_CACHE_DIR="", HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert output(process) == "[0.5] loaded 0"
    assert not list(tmp_path.rglob("*.nbi"))
