"""Timing and tables for the benchmarks."""

import time
import tracemalloc

from tests.folders import LOCAL_DATA as LOCAL_DATA
from tests.folders import ROOT as ROOT


def best_times(*calls, repeat=5):
    """Return each call's least time in seconds, once warm. Turns alternate, to share any noise."""
    times = [[] for _ in calls]
    for _ in range(repeat + 1):
        for call, taken in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    return [min(taken[1:]) for taken in times]


def peak_memory(call):
    """Return the most bytes that Python and numpy held at once for a call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def duration(seconds):
    for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)]:
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def table(header, rows):
    """Return a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value).replace("|", r"\|")
