"""Holding Ctrl-C back from code that would swallow it or be left broken."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType


@contextlib.contextmanager
def held_interrupts() -> Iterator[Callable[[], None]]:
    """Delay Ctrl-C until the block ends, or until it calls the function that is yielded."""
    handler, main = signal.getsignal(signal.SIGINT), threading.main_thread()
    # Python runs handlers in the main thread alone, and the system's own need no help.
    if threading.current_thread() is not main or not callable(handler):
        yield lambda: None
        return
    held: list[FrameType | None] = []

    def deliver() -> None:
        if held and threading.current_thread() is main:
            frame = held.pop()
            held.clear()
            handler(signal.SIGINT, frame)

    signal.signal(signal.SIGINT, lambda _, frame: held.append(frame))
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()
