"""Compiling the kernels ahead of time, as the extension `labelvet_kernels`: python -m labelvet_base.ahead FOLDER."""

import gc
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numba
from numba import types as numba_types

from labelvet_base.compile import Kernel
from labelvet_base.jit import dispatchers_of

LISTED = Path(__file__).with_name("kernels.txt")


def listed_calls() -> Iterator[tuple[Kernel, str]]:
    """Each kernel that is listed, with a set of argument types."""
    for line in LISTED.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            path, _, types = line.partition(": ")
            module, _, name = path.rpartition(".")
            yield getattr(import_module(module), name), types


def build(folder: str) -> None:
    from numba.pycc import CC  # needs setuptools

    extension = CC("labelvet_kernels")
    extension.output_dir = folder
    names = vars(numba_types) | {
        "bool": numba_types.boolean,
        "crowd": import_module("crowd"),
        "gaze": import_module("gaze"),
    }
    dispatchers: dict[Kernel, Any] = {}
    for kernel, types in listed_calls():
        if kernel not in dispatchers:
            dispatchers |= dispatchers_of(kernel.function.__globals__, numba.njit)
        arguments = _numba_type(eval(f"({types},)", names))
        extension.export(kernel.export_name(types), (arguments,))(_without_gil(dispatchers[kernel]))
    extension.compile()


def _numba_type(listed: Any) -> Any:
    if isinstance(listed, tuple):
        return numba_types.BaseTuple.from_types(list(map(_numba_type, listed)), type(listed))
    return listed


def _without_gil(dispatcher: Any) -> Callable[[tuple[Any, ...]], Any]:
    """An export would keep the GIL, and a Dask worker's threads would then take turns."""
    c_function: Any = numba_types.ExternalFunction
    release = c_function("PyEval_SaveThread", numba_types.voidptr())
    acquire = c_function("PyEval_RestoreThread", numba_types.void(numba_types.voidptr))

    def export(args: tuple[Any, ...]) -> Any:
        state = release()
        try:
            result = dispatcher(*args)
        except Exception:
            acquire(state)
            raise MemoryError("a kernel could not make an array")  # noqa: B904  (numba has no `from`)
        acquire(state)
        return result

    return export


if __name__ == "__main__":
    gc.disable()  # the compiler makes many lasting objects
    build(sys.argv[1])
