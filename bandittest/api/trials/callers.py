"""Which thread or task was given which row of a live trial."""

import asyncio
import threading
import weakref

from bandittest.errors import TrialError

Caller = weakref.ref[object]


class Callers:
    """The row that each caller was last given, until a report answers it.

    The trial's lock guards every call.
    """

    def __init__(self) -> None:
        self._given: dict[Caller, int] = {}

    def give(self, row: int) -> None:
        """Note that the caller has been told this row's arm."""
        self._given[_caller()] = row

    def reporter(self, row: int) -> Caller:
        """Return whom the caller reports for, or refuse if the caller's row is not `row`."""
        caller = _caller()
        given = self._given.get(caller)
        if given is None:  # a server may ask for the arm in one thread and report in another
            holders = [holder for holder, held in self._given.items() if held == row]
            return holders[0] if len(holders) == 1 else caller
        if given != row:
            raise TrialError(
                f"This report is for row {given + 1:,}, which already has one, so it was not "
                "filed. A trial has one person waiting at a time: if threads or tasks share it, "
                "hold one lock from next_arm() to observe()."
            )
        return caller

    def release(self, reporter: Caller) -> None:
        """Note that this one's report has been filed."""
        self._given.pop(reporter, None)
        if self._given:  # those that have ended can report no more
            self._given = {who: row for who, row in self._given.items() if who() is not None}


def _caller() -> Caller:
    # Unlike `get_running_loop`, this does not raise outside a loop, which would slow every step.
    loop = asyncio._get_running_loop()
    return weakref.ref((loop and asyncio.current_task(loop)) or threading.current_thread())
