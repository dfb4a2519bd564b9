"""Random walks for planning a test whose large-sample limit has no closed form."""

import functools

import numpy as np

from bandittest.core.types import Floats

PATHS, STEPS = 10_000, 500
# A simulated trial that may stop at any row is looked at whenever it has grown by this factor.
LOOK_GROWTH = 1.01


@functools.cache
def fixed_noise() -> Floats:
    """Return fixed noise, in mirrored pairs, so that power is a smooth function of the design."""
    half = np.random.default_rng(0).standard_normal((STEPS, PATHS // 2))
    return np.hstack([half, -half])
