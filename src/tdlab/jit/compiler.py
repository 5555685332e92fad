"""The decorators and Numba options with which tdlab's functions, and users' functions, are compiled."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import config, njit

from tdlab.jit import calls
from tdlab.jit.cache import DiskCache
from tdlab.jit.fast_pipeline import Calling, Inlining

if config.DISABLE_JIT:
    raise ValueError("tdlab runs only as compiled code, which NUMBA_DISABLE_JIT turns off; unset it")

Function = TypeVar("Function", bound=Callable[..., Any])

# Counting references to the arrays in nested parts makes the loop 20 times slower. Parts never
# allocate, so they go without Numba's runtime. The flag is private: a test reads the loop's IR.
BARE = {"error_model": "numpy", "_nrt": False}
INLINED = {**BARE, "forceinline": True, "pipeline_class": Inlining}
CALLED = {"error_model": "numpy", "_nrt": True, "pipeline_class": Inlining}


def inlined(function: Function) -> Function:
    """A helper that compiled code inlines, and that Python can call as it is."""
    calls.register(function, function, INLINED)
    return function


def allocating(function: Function) -> Function:
    """A helper that makes arrays. Compiled code calls it, and Python calls it as it is."""
    calls.register(function, function, CALLED)
    return function


def compiled(function: Function) -> Function:
    """A function on arrays. It may allocate; when Python calls it, it releases the GIL and is cached."""
    entry = dispatcher(function, error_model="numpy", nogil=True)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return entry(*arguments)

    calls.register(call, function, CALLED)
    return cast(Function, call)


def dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    """`njit` with tdlab's own disk cache."""
    result = njit(no_cfunc_wrapper=True, pipeline_class=Calling, **options)(function)
    result._cache = DiskCache(function)
    return result
