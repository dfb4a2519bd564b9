"""One report at a time, for compiled simulations."""

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.scale import GAUSSIAN, LAPLACE, NO_NOISE, Scale


@kernel
def draw_report(scale: Scale, u: float, rng: np.random.Generator) -> float:
    """Return the unit report for the unit reward `u`, which a mechanism needs in [0, 1]."""
    if scale.noise == NO_NOISE:
        return u
    if scale.noise == LAPLACE:
        size = rng.standard_exponential()  # a far digit of it is a fair coin, and spares a draw
        return u + scale.spread * size * (1 - 2 * (int(size * 2**36) & 1))
    if scale.noise == GAUSSIAN:
        return u + scale.spread * rng.standard_normal()
    draw = rng.random()
    if scale.levels == 2:
        return 1.0 if draw < scale.intercept + scale.slope * u else 0.0
    # On either side of the slope the draw is still uniform, so it serves a second time.
    steps = scale.levels - 1
    if draw < scale.slope:
        level = u * steps + draw / scale.slope
    else:
        level = scale.levels * (draw - scale.slope) / (1 - scale.slope)
    return min(int(level), steps) / steps
