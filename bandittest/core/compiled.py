"""One function for both plain Python and compiled loops, with numba loaded only on demand."""

import contextlib
import functools
import threading
import types
from collections import Counter
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, cast

from bandittest.core.cache import Cache
from bandittest.core.interrupts import held_interrupts

# Plain Python gets through this many rows, of a few microseconds each, while numba would load.
WORTHWHILE_ROWS = 50_000

_rows_done: Counter[Callable[..., Any]] = Counter()
_unregistered: dict[Callable[..., Any], dict[str, bool]] = {}
_lock = threading.Lock()
_may_compile = ContextVar("may_compile", default=True)


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Mark a plain function as one that compiled code may call too."""
    _unregistered[function] = {}
    return function


def allocating_kernel[F: Callable[..., Any]](function: F) -> F:
    """Mark a `kernel` that creates arrays, so that even a lean loop may call it."""
    _unregistered[function] = {"forceinline": False, "_nrt": True}
    return function


def compiled[F: Callable[..., Any]](function: F, lean: bool = False) -> F:
    """Return `function` in machine code, cached on disk if possible. It may call any `kernel`.

    A `lean` function may not create arrays. Its kernels are inlined, and references to their
    arguments are not counted, which would take most of the time of a tight loop.
    """
    with _lock:
        return cast(F, _dispatcher(function, lean))


def when_worthwhile[F: Callable[..., Any]](function: F, rows: int, lean: bool = False) -> F:
    """Return `function` as it is until it has had enough work to pay for `compiled`.

    `rows` is the work of the coming call, which adds to that of this process's earlier ones. So
    one small log never loads numba, and many small logs are still quick. A row stands for a few
    microseconds of Python: count a dearer one as several. Both forms must give the same answers.
    """
    _rows_done[function] += rows
    worthwhile = _rows_done[function] > WORTHWHILE_ROWS and _may_compile.get()
    return compiled(function, lean) if worthwhile else function


@contextlib.contextmanager
def uncompiled() -> Iterator[None]:
    """Keep `when_worthwhile` to plain Python, for work that must not wait for the compiler."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


@functools.cache
def _dispatcher(function: types.FunctionType, lean: bool) -> Any:
    with held_interrupts():  # a half-imported numba would stay broken
        import numba
        from numba.extending import is_jitted, register_jitable

        while _unregistered:
            marked, options = _unregistered.popitem()
            register_jitable(error_model="numpy", **options)(marked)
        options = {"forceinline": True, "_nrt": False} if lean else {}
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if is_jitted(dispatcher):  # it is not under NUMBA_DISABLE_JIT
            dispatcher._cache = Cache(function, options)
            dispatcher.compile = functools.partial(_compile_interruptibly, dispatcher.compile)
    return dispatcher


def _compile_interruptibly(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Take Ctrl-C between the compiler's passes: LLVM's callbacks and finalisers would drop it."""
    from numba.core import event
    from numba.core.compiler_lock import global_compiler_lock

    # The lock comes first, so that waiting for another thread's compilation can be interrupted.
    with global_compiler_lock, held_interrupts() as deliver:

        class BetweenPasses(event.Listener):  # type: ignore[misc]
            def on_start(self, _: object) -> None:
                deliver()

            def on_end(self, _: object) -> None:
                pass

        with event.install_listener("numba:run_pass", BetweenPasses()):
            return compile_for(signature)
