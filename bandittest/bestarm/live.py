"""A search on real arms: rewards rounded to bits, and noise that is secure unless seeded."""

import functools
import math
import os
from typing import Any, NamedTuple

import numpy as np

from bandittest.bestarm.algorithms import ALGORITHMS, Settings
from bandittest.bestarm.releases import release
from bandittest.bestarm.rounds import Round, Search, count_pulls, new_search
from bandittest.core.compiled import kernel
from bandittest.core.types import Bools, Floats, Ints


class Progress(NamedTuple):
    """Where a search stands. It is never changed in place, so a step is taken whole or not at all.

    Attributes
    ----------
    search, state, round
        The algorithm's side, which follows from the releases alone.
    waiting : ndarray
        The rewards that each of the round's batches still lacks.
    values : ndarray
        Each batch's exact count of ones, which is **not private**, until its release replaces it.
    """

    search: Search
    state: Any
    round: Round
    waiting: Ints
    values: Ints


def begin(settings: Settings) -> Progress:
    """Return a search that waits for its first round."""
    search = new_search(
        len(settings.arms), settings.epsilon, settings.alpha, settings.tolerance, settings.max_pulls
    )
    return _waiting_for(search, *ALGORITHMS[settings.algorithm].start(search))


def record(
    settings: Settings,
    progress: Progress,
    batches: Ints,
    rewards: Floats,
    rng: np.random.Generator | None,
) -> Progress:
    """Add rewards to some of one arm's batches, which have room, and make any release now due."""
    search, state, current, waiting, values = progress
    waiting, values = waiting.copy(), values.copy()
    for batch, bits in _deal(batches, waiting[batches], _round_to_bits(rewards, rng), rng):
        waiting[batch] -= bits.size
        values[batch] += np.count_nonzero(bits)
        if not waiting[batch]:
            last = not np.count_nonzero(waiting)
            release(current, values, batch, last, settings.epsilon, perturb, rng)
    if np.count_nonzero(waiting):
        return Progress(search, state, current, waiting, values)
    search, state = _copy(search), _copy(state)
    count_pulls(search, current)
    step = ALGORITHMS[settings.algorithm].step
    return _waiting_for(search, state, step(search, state, _copy(current), values))


def perturb(rng: np.random.Generator | None, value: int, epsilon: float) -> int:
    """Add integer Laplace noise."""
    if epsilon == math.inf:
        return value
    if rng is None:
        return int(laplace_measurement(epsilon)(int(value)))
    return value + seeded_noise(rng, epsilon)


@kernel
def seeded_noise(rng: np.random.Generator, epsilon: float) -> int:
    """Draw integer Laplace noise, as the difference of two geometric variables."""
    if epsilon == math.inf:
        return 0
    return int(rng.standard_exponential() / epsilon) - int(rng.standard_exponential() / epsilon)


@functools.lru_cache(maxsize=16)
def laplace_measurement(epsilon: float) -> Any:
    """Return OpenDP's exact integer Laplace mechanism for a sensitivity of 1."""
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    scale = math.nextafter(1 / epsilon, math.inf)  # rounding must not spend more than epsilon
    integers = domains.atom_domain(T="i64")
    return measurements.make_laplace(integers, metrics.absolute_distance(T="i64"), scale)


def _round_to_bits(rewards: Floats, rng: np.random.Generator | None) -> Bools:
    """Count each reward r as 1 with probability r."""
    if rng is None:
        return (np.frombuffer(os.urandom(8 * rewards.size), np.uint64) >> 11) * 2.0**-53 < rewards
    return rng.random(rewards.size) < rewards


def _deal(
    batches: Ints, places: Ints, bits: Bools, rng: np.random.Generator | None
) -> list[tuple[int, Bools]]:
    """Give bits free places at random. In order of arrival, quick successes would bias a lead."""
    if batches.size == 1:
        return [(batches[0], bits)]
    rng = np.random.default_rng(rng)
    shares = rng.multivariate_hypergeometric(places, bits.size)
    hands = np.split(rng.permutation(bits), shares.cumsum()[:-1])
    return [(batch, hand) for batch, hand in zip(batches, hands, strict=True) if hand.size]


def _waiting_for(search: Search, state: Any, current: Round) -> Progress:
    return Progress(search, state, current, current.sizes, np.zeros(current.sizes.size, np.int64))


def _copy[T: tuple[Any, ...]](fields: T) -> T:
    return tuple.__new__(type(fields), [x.copy() if type(x) is np.ndarray else x for x in fields])
