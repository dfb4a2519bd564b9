"""Laplace and Gaussian noise for real releases, from OpenDP's exact samplers."""

import math
from typing import Any

import numpy as np

from bandittest.core.scale import LAPLACE, Scale
from bandittest.core.types import Floats, Ints

BLOCK = 2**14  # values in one call, which Ctrl-C cannot interrupt
# OpenDP samples on multiples of 2**GRID, more quickly than on its default 2**-1074. Its privacy map
# charges for rounding a whole block to that grid, and rounds up; MARGIN more noise pays for both.
GRID = -70
MARGIN = 1e-14


def add_noise(scale: Scale, unit: Floats) -> Floats:
    """Return the unit reports for a vector of unit rewards."""
    noisy = np.empty_like(unit)
    for start in range(0, unit.size, BLOCK):
        block = unit[start : start + BLOCK].copy()  # OpenDP refuses read-only arrays
        noisy[start : start + BLOCK] = measurement(scale, block.size)(block)
    return noisy


def measurement(scale: Scale, size: int) -> Any:
    """Return OpenDP's measurement for `size` unit rewards, of which a person moves one by 1."""
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    if scale.noise == LAPLACE:
        make, distance = measurements.make_laplace, metrics.l1_distance
    else:
        make, distance = measurements.make_gaussian, metrics.l2_distance
    vectors = domains.vector_domain(domains.atom_domain(T=float, nan=False), size=size)
    return make(vectors, distance(T=float), scale.spread * (1 + MARGIN), k=GRID)


def add_integer_noise(sums: Ints, sensitivity: int, epsilon: float) -> Ints:
    """Add integer Laplace noise to sums that one person moves by `sensitivity` in all."""
    perturb, noisy = integer_measurement(sensitivity, epsilon), np.empty_like(sums)
    for start in range(0, sums.size, BLOCK):
        noisy[start : start + BLOCK] = perturb(sums[start : start + BLOCK].copy())
    return noisy


def integer_measurement(sensitivity: int, epsilon: float) -> Any:
    """Return OpenDP's measurement for a vector of such sums."""
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    scale = math.nextafter(sensitivity / epsilon, math.inf)  # rounding must not overspend
    vectors = domains.vector_domain(domains.atom_domain(T="i64"))
    return measurements.make_laplace(vectors, metrics.l1_distance(T="i64"), scale)
