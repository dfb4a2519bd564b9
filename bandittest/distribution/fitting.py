"""Maximum likelihood from many starts, as the likelihood has several local maxima."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
from scipy import optimize
from scipy.stats import CensoredData

from bandittest.core.types import Floats
from bandittest.distribution.arrays import PPF, evaluate
from bandittest.distribution.scipy_private import uncensored
from bandittest.errors import DataError

_ALPHAS = (-10.0, -4.0, -2.0, -1.0, -0.4, 0.4, 1.0, 2.0, 4.0, 15.0)
_OFFSETS = (-1.5, -1.0, -0.5, -0.15, 0.0, 0.15, 0.5, 1.0, 1.5)
_LEVELS = np.linspace(0.05, 0.95, 10)
_SKETCH = 500  # Starts are compared on this many order statistics.
_CLIMBS_PER_KIND = 2

type Nnlf = Callable[[tuple[float, ...], Any], Any]


def search(nnlf: Nnlf, data: Any, held: dict[str, float]) -> tuple[float, ...]:
    """Return the likeliest alpha, beta, c, loc and scale found, given those that are held.

    `nnlf` takes those five and the data, which may be censored, to the negative log likelihood.
    """
    full = rough = _Likelihood(nnlf, data, held)
    values = full.values
    if not values.size or not np.isfinite(values).all():
        raise DataError("The data to fit must be finite numbers. Drop any missing values first.")
    if np.ptp(values) == 0 and "scale" not in held:
        raise DataError("The data to fit are all equal, so they have no scale. Pass fscale=.")
    if values.size > _SKETCH and not isinstance(data, CensoredData):
        rough = _Likelihood(nnlf, np.quantile(values, (np.arange(_SKETCH) + 0.5) / _SKETCH), held)
    starts = sorted(rough.starts(), key=rough.loss)
    # A spike and a pair of modes are separate hills, so the best starts of each kind are climbed.
    kinds = [[s for s in starts if (s[0] > 0) == positive] for positive in (False, True)]
    tops = [rough.climb(start) for kind in kinds for start in kind[:_CLIMBS_PER_KIND]]
    for top in map(full.climb, sorted(tops, key=full.loss)):
        if not full.collapsed(top):
            return full.parameters(top)
    raise DataError(
        "The likelihood has no maximum: the spike shrinks onto a single value, as it can when "
        "the data are few or tied. Pass falpha=."
    )


class _Likelihood:
    """The fit in terms of alpha, the places of beta and c among the data, and the log scale."""

    def __init__(self, nnlf: Nnlf, data: Any, held: dict[str, float]) -> None:
        self.nnlf, self.held = nnlf, held
        self.values = np.asarray(uncensored(data), dtype=float).ravel()
        self.data = data if isinstance(data, CensoredData) else self.values

    def parameters(self, theta: Floats) -> tuple[float, ...]:
        held = self.held
        alpha, beta_at, c_at, log_scale = theta.tolist()
        scale = held.get("scale", math.exp(min(max(log_scale, -700), 700)))
        loc = 0.0
        if "c" in held:
            loc = c_at - scale * held["c"]
        elif "beta" in held:
            loc = beta_at - scale * held["beta"]
        loc = held.get("loc", loc)
        beta, c = held.get("beta", (beta_at - loc) / scale), held.get("c", (c_at - loc) / scale)
        return held.get("alpha", alpha), beta, c, loc, scale

    def loss(self, theta: Floats) -> float:
        return float(self.nnlf(self.parameters(theta), self.data)) / self.values.size

    def collapsed(self, theta: Floats) -> bool:
        """Return whether a spike holds one value alone, so that narrowing it gains without end."""
        alpha, _, c, loc, scale = self.parameters(theta)
        inside = self.values[np.abs(self.values - loc - scale * c) * -alpha < 2 * scale]
        return "alpha" not in self.held and alpha < -10 and np.unique(inside).size == 1

    def starts(self) -> Iterator[Floats]:
        """Yield a grid of shapes, each moved and stretched to match the data's quantiles."""
        observed = np.quantile(self.values, _LEVELS)
        spread = float(observed.std()) or float(np.ptp(self.values))
        alphas = [self.held["alpha"]] if "alpha" in self.held else _ALPHAS
        for alpha, offset in product(alphas, _OFFSETS):
            # The shape changes over a distance of 1 / alpha for two modes, and -alpha for a spike.
            beta = offset * (2 / (1 + 2 * alpha) if alpha > 0 else 1 - alpha / 1.5)
            expected = evaluate(PPF, _LEVELS, alpha, beta, 0.0)
            scale = self.held.get("scale", spread / expected.std())
            c_at = observed.mean() - scale * expected.mean()
            yield np.array([alpha, c_at + scale * beta, c_at, math.log(scale)])

    def climb(self, start: Floats) -> Floats:
        """Run Nelder and Mead's method, which the density's corner at c does not trouble."""
        scale = self.parameters(start)[-1]
        units = np.array([1 + abs(start[0]), scale, scale, 1])

        def loss(step: Floats) -> float:
            return self.loss(start + units * step)

        simplex = 0.2 * np.eye(5, 4, -1)
        step = optimize.fmin(
            loss, simplex[0], initial_simplex=simplex, ftol=1e-8, maxfun=1500, disp=False
        )
        top: Floats = start + units * step
        return top
