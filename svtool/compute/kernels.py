"""Inner loops, compiled by numba on first use and cached on disk."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

log = logging.getLogger(__name__)
_first_call = threading.Lock()


@cache
def _announce_once() -> None:
    log.info("Compiling inner loops for this processor. Later runs load them from disk.")


class _ContextWithoutCompiler:
    """A stand-in for numba's target context, whose `refresh` starts only numba's runtime.

    numba refreshes the context before it reads its cache. The real `refresh` imports every
    registry of the compiler, which code that is already compiled does not need.
    """

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        from numba.core.runtime import rtsys

        rtsys.initialize(self._context)


def _load_from_cache(dispatcher: Any, signature: tuple[Any, ...]) -> None:
    """Gives numba's dispatcher its cached code, if any, in half the time that numba would take.

    This uses numba's private classes. tests/compute/test_kernels.py fails if it stops working.
    """
    from numba.core.caching import FunctionCache
    from numba.core.compiler_lock import global_compiler_lock

    context = dispatcher.targetctx
    with global_compiler_lock:
        disk_cache = FunctionCache(dispatcher.py_func)
        cached = disk_cache.load_overload(signature, _ContextWithoutCompiler(context))
        if cached:
            context.insert_user_function(cached.entry_point, cached.fndesc, [cached.library])
            dispatcher.add_overload(cached)


def _load_or_compile(
    function: Callable[Parameters, Result], arguments: tuple[object, ...]
) -> Callable[Parameters, Result]:
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: event.Event) -> None:
            _announce_once()

        def on_end(self, _: event.Event) -> None:
            pass

    settings: dict[str, Any] = {
        "nogil": True,
        "fastmath": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,  # less to compile
    }
    dispatcher = numba.njit(**settings)(function)
    signature = tuple(numba.typeof(argument) for argument in arguments)
    # A right result needs neither step. There may be no folder to cache in, and another version
    # of numba may have other internals.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        dispatcher.enable_caching()
        _load_from_cache(dispatcher, signature)
    if not dispatcher.overloads:
        with event.install_listener("numba:compile", Announcer()):
            dispatcher.compile(signature)
    return dispatcher


def kernel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A decorator that compiles a function at its first call, to run without the GIL.

    A command that calls no kernel never imports numba. A kernel takes its arguments by position,
    and checks no bounds. It writes into arrays that it is given, because allocating in it would
    slow its compilation.
    """
    compiled: Callable[Parameters, Result] | None = None

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        nonlocal compiled
        if compiled is None:
            with _first_call:
                if compiled is None:  # another thread may have held the lock first
                    compiled = _load_or_compile(function, arguments)
        return compiled(*arguments, **keywords)

    return call
