"""Compiling a kernel on first use, with numba, and caching it where possible."""

import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import locket
import numba
from numba.core import event
from numba.extending import intrinsic

from labelvet_base.compile import Intrinsic, Kernel

_dispatchers: dict[Kernel, Any] = {}
_cached_kernels: set[Any] = set()


def dispatcher(kernel: Kernel) -> Any:
    """The kernel as numba's own kind of function."""
    if kernel not in _dispatchers:
        _dispatchers.update(dispatchers_of(kernel.function.__globals__, _cached_njit))
    return _dispatchers[kernel]


def dispatchers_of(module: dict[str, Any], njit: Any) -> dict[Kernel, Any]:
    """Of the kernels that a module defines. They share a copy of its names, in which numba can call each of them."""
    names = dict(module)
    dispatchers = {}
    for name, value in module.items():
        if isinstance(value, Intrinsic):
            names[name] = intrinsic(value.function)
        elif isinstance(value, Kernel) and value.function.__globals__ is module:
            function = FunctionType(value.function.__code__, names)
            names[name] = dispatchers[value] = njit(function, nogil=True, error_model="numpy")
    return dispatchers


def _cached_njit(function: FunctionType, **options: Any) -> Any:
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, and no cache folder either
        return numba.njit(**options)(function)
    _cached_kernels.add(compiled)
    return compiled


class _CacheLock(threading.local, event.Listener):
    """Lets one process at a time save a kernel.

    Otherwise two that compile it for different types can choose the same file, and later runs load the wrong code.
    numba saves after its `compile` event ends, and before the `compiler_lock` event around that one ends.
    """

    def __init__(self) -> None:
        self.scopes: list[ExitStack] = []  # one for each open `compiler_lock` event of this thread

    def on_start(self, started: Any) -> None:
        if started.kind == "numba:compiler_lock":
            self.scopes.append(ExitStack())

    def on_end(self, ended: Any) -> None:
        if not self.scopes:  # another library's compilation began before this module was imported
            return
        if ended.kind == "numba:compiler_lock":
            self.scopes.pop().close()
        elif ended.data["dispatcher"] in _cached_kernels:
            path = Path(ended.data["dispatcher"].stats.cache_path, "kernels.lock")
            with suppress(OSError):  # a file system without locks must not stop the run
                self.scopes[-1].enter_context(locket.lock_file(path))


_cache_lock = _CacheLock()
event.register("numba:compiler_lock", _cache_lock)
event.register("numba:compile", _cache_lock)
