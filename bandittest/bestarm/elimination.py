"""DP-SE, the private successive elimination of Sajed and Sheffet (2019)."""

import math
from typing import NamedTuple

import numpy as np

from bandittest.bestarm.releases import released_mean
from bandittest.bestarm.rounds import MEANS, Round, Search, batches, end, room
from bandittest.core.compiled import kernel
from bandittest.core.types import Ints


class Elimination(NamedTuple):
    """The number of the epoch, in an array of one. The round holds the arms that are left."""

    epoch: Ints


@kernel
def start_dp_se(search: Search) -> tuple[Elimination, Round]:
    """Return the state and the first round."""
    return Elimination(np.ones(1, np.int64)), _next_epoch(search, np.arange(search.pulls.size), 1)


@kernel
def step_dp_se(search: Search, state: Elimination, last: Round, released: Ints) -> Round:
    """Drop the arms that are far behind, and return the next round."""
    means, active, size = search.means, last.arms, last.sizes[0]
    for batch, arm in enumerate(active):
        means[arm] = released_mean(last, released, batch)
    sampling, noise = _nats(search, active.size, state.epoch[0])
    margin = 2 * (math.sqrt(sampling / (2 * size)) + noise / size)
    active = active[means[active] >= means[active].max() - margin]
    state.epoch[0] += 1
    return _next_epoch(search, active, state.epoch[0]) if active.size > 1 else end(active[0])


@kernel
def _next_epoch(search: Search, active: Ints, epoch: int) -> Round:
    sampling, noise = _nats(search, active.size, epoch)
    size = math.ceil(1 + max(32 * sampling * 4.0**epoch, 8 * noise * 2.0**epoch))
    if size * active.size > room(search):
        return end(-1)
    sizes = np.zeros(search.pulls.size, np.int64)
    sizes[active] = size
    return batches(MEANS, sizes, -1)


@kernel
def _nats(search: Search, arms: int, epoch: int) -> tuple[float, float]:
    """Return an epoch's allowances for sampling error and for noise."""
    sampling = math.log(8 * arms * epoch**2 / search.alpha)
    return sampling, math.log(4 * arms * epoch**2 / search.alpha) / search.epsilon
