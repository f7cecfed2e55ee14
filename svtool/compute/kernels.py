"""Inner loops, compiled by numba on first use and cached on disk."""

import logging
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

log = logging.getLogger(__name__)
_first_call = threading.Lock()


@cache
def _announce() -> None:
    log.info("Compiling inner loops for this processor. Later runs load them from disk.")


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
    try:
        compiled.enable_caching()
    except RuntimeError:
        log.debug("No folder can hold compiled code; NUMBA_CACHE_DIR can name one.")
    with event.install_listener("numba:compile", Announcer()):
        compiled.compile(tuple(map(numba.typeof, arguments)))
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
