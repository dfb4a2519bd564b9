"""Mechanisms that add noise to the reward."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bandittest.core import checks
from bandittest.core.scale import GAUSSIAN, LAPLACE, Scale
from bandittest.core.types import Bounds, Floats
from bandittest.errors import DesignError
from bandittest.privacy.calibration import analytic_spread
from bandittest.privacy.defaults import DEFAULT_BOUNDS
from bandittest.privacy.mechanism import Mechanism
from bandittest.privacy.secure import add_noise


class _Additive(Mechanism):
    def _report(self, unit: Floats, rng: np.random.Generator | None) -> Floats:
        if rng is None:
            noisy = add_noise(self.scale, unit)
        else:
            draw = rng.laplace if self.scale.noise == LAPLACE else rng.normal
            noisy = unit + draw(0, self.scale.spread, unit.size)
        return self.scale.true_mean(noisy)

    def _unit_variance(self, unit: Floats) -> Floats:
        return np.full_like(unit, self.scale._replace(reach=0.0).noise_variance)


@dataclass(frozen=True)
class Laplace(_Additive):
    """Add Laplace noise of scale ``(high - low) / epsilon`` to each reward.

    Parameters
    ----------
    epsilon : float
        The privacy budget of one report.
    bounds : (float, float)
        The least and the greatest true reward, chosen without looking at the data. `privatize`
        clips to explicit bounds; under the default, (0, 1), a reward outside them raises.
    fold : bool
        Whether tests and plans first move each report that lies outside the bounds to one scale
        of the noise outside them. That is unbiased, and needs up to half the rows. It changes
        neither the reports nor their privacy, nor `debias` and `variance`.

    Examples
    --------
    >>> import bandittest as bt
    >>> mechanism = bt.Laplace(epsilon=2, bounds=(0, 100))
    >>> print(mechanism)
    Laplace, epsilon = 2, rewards in [0, 100]
    >>> mechanism.privatize([20, 75], rng=1).round(1)
    array([ 21.2, 190.6])
    """

    epsilon: float
    bounds: Bounds = DEFAULT_BOUNDS
    fold: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("fold", bool(checks.one_of("fold", self.fold, (True, False))))

    def _describe(self) -> str:
        return f"Laplace, epsilon = {self.epsilon:g}"

    def _with_noise(self, scale: Scale) -> Scale:
        return scale._replace(
            noise=LAPLACE, spread=1 / self.epsilon, reach=self.fold / self.epsilon
        )


@dataclass(frozen=True)
class Gaussian(_Additive):
    """Add normal noise to each reward, for (epsilon, delta) privacy.

    Parameters
    ----------
    epsilon, delta : float
        The privacy budget of one report.
    bounds : (float, float)
        The least and the greatest true reward, chosen without looking at the data. `privatize`
        clips to explicit bounds; under the default, (0, 1), a reward outside them raises.
    calibration : {"analytic", "classical"}
        The least noise that meets the budget (Balle and Wang, 2018), or the textbook variance
        ``2 * log(1.25 / delta) / epsilon**2``, for logs that were made with it. `privatize`
        refuses the latter at an epsilon so large that it misses the budget.

    Examples
    --------
    >>> import bandittest as bt
    >>> round(bt.Gaussian(1, 0.02).variance(0), 2)
    2.72
    >>> round(bt.Gaussian(1, 0.02, calibration="classical").variance(0), 2)
    8.27
    """

    epsilon: float
    delta: float
    bounds: Bounds = DEFAULT_BOUNDS
    calibration: Literal["analytic", "classical"] = "analytic"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("delta", checks.real("delta", self.delta, 0, 1))
        checks.one_of("calibration", self.calibration, ("analytic", "classical"))

    def _describe(self) -> str:
        return f"Gaussian ({self.calibration}), epsilon = {self.epsilon:g}, delta = {self.delta:g}"

    def _with_noise(self, scale: Scale) -> Scale:
        if self.calibration == "analytic":
            spread = analytic_spread(self.epsilon, self.delta)
        else:
            spread = math.sqrt(2 * (math.log(1.25) - math.log(self.delta))) / self.epsilon
        return scale._replace(noise=GAUSSIAN, spread=spread)

    def check_guarantee(self) -> None:
        """Refuse the classical calibration where it misses the budget."""
        if self.scale.spread < analytic_spread(self.epsilon, self.delta):
            raise DesignError(
                f"The classical calibration adds too little noise for epsilon={self.epsilon:g}"
                f" and delta={self.delta:g}. Use calibration='analytic'."
            )
