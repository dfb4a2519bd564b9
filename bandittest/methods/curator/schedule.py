"""When a curator releases: the same batches for a plan, a simulation and a live trial."""

import math

import numpy as np

from bandittest.core.types import Ints
from bandittest.design.options import Design
from bandittest.design.stopping import StoppingRule
from bandittest.privacy.curator import NoisySums

MOST_BATCHES = 20
# An open-ended trial's first batch gives each arm this many rows over epsilon, and a later one
# adds at least this share to the rows so far.
FIRST_ROWS, LEAST_GROWTH = 60, 0.04


def affordable_batches(curator: NoisySums, n: float, most: int = MOST_BATCHES) -> int:
    """Return how many batches of `n` rows best trade the noise of each against stopping early."""
    return round(min(max(math.sqrt(n / 8 / max(curator.noise_variance, 1e-9)), 1), most))


def next_release(design: Design, stopping: StoppingRule, arms: int, rows: int, step: int) -> int:
    """Return the rows at the release that follows one at `rows`, which is 0 at the start.

    A rule that is updated every `step` rows, if that is more than 1, sets the batches. Every named
    look has a release, and so has the end.
    """
    curator, n = design.mechanism, design.n
    assert isinstance(curator, NoisySums)
    marks = stopping.marks()
    if step > 1:
        due = (rows // step + 1) * step
    elif n is None:
        each = rows / arms
        growth = max(min(each, 3 * math.sqrt(curator.noise_variance * each)), each * LEAST_GROWTH)
        due = rows + arms * math.ceil(growth or FIRST_ROWS / min(curator.epsilon, 2))
    else:
        due = n
        if stopping.sequential and not stopping.named:
            batches = affordable_batches(curator, 2 * n / arms)
            marks = tuple(batch / batches for batch in range(1, batches + 1))
    looks = [math.ceil(round(mark * n, 6)) for mark in (*marks, 1)] if n else []
    return min([due, *(look for look in looks if look > rows)])


def batch_sizes(design: Design, stopping: StoppingRule, arms: int, n: int, step: int = 1) -> Ints:
    """Return the rows of each batch of a trial that ends at `n` rows."""
    ends = [0]
    while ends[-1] < n:
        ends.append(min(next_release(design, stopping, arms, ends[-1], step), n))
    return np.diff(ends)
