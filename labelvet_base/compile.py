"""The decorator for compiled kernels.

A kernel is compiled when labelvet is installed, for each set of argument types in `kernels.txt`. numba is then never
imported. Any other call is compiled on first use, by `jit.py`, with the same results.

Kernels check no bounds, so validate codes first. Those that call each other share a file, since a change is noticed
only in the kernel's own file. Nor is one in an imported constant noticed.
"""

import hashlib
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

try:
    import labelvet_kernels
except ImportError:  # installed without a C++ compiler
    labelvet_kernels = None

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile the function. It releases the GIL, so that a Dask worker stays responsive."""
    return cast(Function, Kernel(function))


def intrinsic(function: Callable[..., Any]) -> Any:
    """As `numba.extending.intrinsic`, for the kernels of the same file."""
    return Intrinsic(function)


class Intrinsic(NamedTuple):
    function: Callable[..., Any]


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._by_types: dict[str, Callable[[tuple[Any, ...]], Any]] = {}

    def __call__(self, *args: Any) -> Any:
        types = types_of(args)
        if types not in self._by_types:
            self._by_types[types] = getattr(labelvet_kernels, self.export_name(types), self._compile_and_run)
        return self._by_types[types](args)

    def __reduce__(self) -> str:
        return self.function.__qualname__  # Dask sends the name

    def export_name(self, types: str) -> str:
        """Its name in `labelvet_kernels`. An edit of its file changes that, so stale code is never run."""
        source = _source(self.function.__code__.co_filename)
        return f"{self.function.__name__}_{hashlib.sha256(source + types.encode()).hexdigest()[:16]}"

    def _compile_and_run(self, args: tuple[Any, ...]) -> Any:
        from labelvet_base.jit import dispatcher  # numba is slow to import

        return dispatcher(self)(*args)


def types_of(args: tuple[Any, ...]) -> str:
    """As Python, with numba's names. Code that was compiled ahead checks no types, so only an exact match may run."""
    return ", ".join(map(_type_of, args))


def _type_of(value: Any) -> str:
    if type(value) is np.ndarray:
        return _array_type(value.dtype, value.ndim, value.flags.c_contiguous)
    if type(value) is tuple:
        members = set(map(_type_of, value))
        return f"({members.pop()},) * {len(value)}" if len(members) == 1 else f"({types_of(value)})"
    if isinstance(value, tuple):
        return f"{type(value).__module__}.{type(value).__name__}({types_of(value)})"
    return {int: "int64", float: "float64"}.get(type(value)) or type(value).__name__


@cache
def _array_type(dtype: np.dtype, dimensions: int, is_contiguous: bool) -> str:
    return f"{dtype}[{', '.join(':' * dimensions)}{':1' * is_contiguous}]"


@cache
def _source(path: str) -> bytes:
    return Path(path).read_bytes()
