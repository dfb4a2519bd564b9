"""Turning counts of successes into releases. Each reward enters one, with sensitivity 1."""

from collections.abc import Callable
from typing import Any

from bandittest.bestarm.rounds import LEAD, MEANS, SUMS, Round
from bandittest.core.compiled import kernel
from bandittest.core.types import Ints

FINE_GRID = 2**20  # a mean's noise is on a grid too fine to matter


@kernel
def release(
    current: Round,
    values: Ints,
    batch: int,
    last: bool,
    epsilon: float,
    perturb: Callable[[Any, int, float], int],
    rng: Any,
) -> None:
    """Replace a complete batch's count in `values` by its release.

    ``perturb(rng, value, epsilon)`` adds an integer z with probability proportional to
    exp(-epsilon |z|). A lead waits for the `last` of its batches, and then replaces all of them.
    """
    if current.kind == SUMS:
        values[batch] = perturb(rng, values[batch], epsilon)
    elif current.kind == MEANS:
        values[batch] = perturb(rng, values[batch] * FINE_GRID, epsilon / FINE_GRID)
    elif current.kind != LEAD:
        values[batch] = 0
    elif last:
        values[:] = perturb(rng, least_lead(values, current.hurdles), epsilon)


@kernel
def least_lead(counts: Ints, hurdles: Ints) -> int:
    """Return the least amount by which the leader clears its hurdles.

    One reward moves each difference by at most 1, and so their minimum too.
    """
    total, least = 0, 2**62
    for i in range(hurdles.size):
        total += counts[2 * i]
        least = min(least, total - counts[2 * i + 1] - hurdles[i])
    return least


@kernel
def released_mean(finished: Round, released: Ints, batch: int) -> float:
    """Return a batch's noisy mean, from a round of `MEANS`."""
    return float(released[batch] / FINE_GRID / finished.sizes[batch])
