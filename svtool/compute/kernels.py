"""Inner loops, compiled by numba on first use and cached on disk."""

import ctypes
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

log = logging.getLogger(__name__)
_first_call = threading.Lock()


@cache
def _announce() -> None:
    log.info("Compiling inner loops for this processor. Later runs load them from disk.")


class _AsItIs:
    """numba's target context, without the refresh that imports all of its compiler."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        from numba.core.runtime import rtsys

        rtsys.initialize(self._context)


def _load(compiled: Any, signature: tuple[Any, ...]) -> None:
    """Takes a kernel from numba's cache in half the time that numba would, start-up included."""
    from numba.core.caching import FunctionCache
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock:
        if found := FunctionCache(compiled.py_func).load_overload(
            signature, _AsItIs(compiled.targetctx)
        ):
            compiled.targetctx.insert_user_function(
                found.entry_point, found.fndesc, [found.library]
            )
            compiled.add_overload(found)


def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            _announce()

        def on_end(self, _: Any) -> None:
            pass

    settings: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    settings["no_cfunc_wrapper"] = True  # less to compile
    compiled = numba.njit(**settings)(function)
    signature = tuple(map(numba.typeof, arguments))
    # Neither is needed for a right result: there may be no folder to cache in, and the shortcut
    # rests on numba's internals.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        compiled.enable_caching()
        _load(compiled, signature)
    if not compiled.overloads:
        with event.install_listener("numba:compile", Announcer()):
            compiled.compile(signature)
    return compiled


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compiles `function` to run without the GIL. A stage that never calls it never loads numba.

    Kernels write into arrays that they are given: allocating in them slows compilation.
    """
    compiled: Any = None

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        nonlocal compiled
        if compiled is None:
            with _first_call:
                compiled = compiled or _compile(function, arguments)
        return compiled(*arguments, **keywords)

    return call


@cache
def routine(library: ModuleType, name: str, arguments: int) -> Any:
    """A routine of SciPy's cython_blas or cython_lapack, for a kernel to call without the GIL.

    It goes to the kernel as an argument, because one that uses a global pointer cannot be cached.
    """
    from numba.extending import get_cython_function_address

    address = get_cython_function_address(library.__name__, name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
