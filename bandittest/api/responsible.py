"""The responsible bandit: Algorithm 1 of Zhao et al. (2024)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.errors import DataError, DesignError, InputError
from bandittest.policies.assigner import Assigner, follow
from bandittest.policies.base import BuiltIn
from bandittest.policies.strategy import Strategy

if TYPE_CHECKING:
    from bandittest.distribution.family import BanditDistribution


@dataclass(frozen=True)
class ResponsibleBandit(BuiltIn):
    r"""Steer two arms so that the utility T lands as near to a target as it can.

    With Z a debiased report and mu the mean of its arm, the utility of n rows is

    .. math:: T = \frac{1}{n} \sum Z_i + \frac{1}{\sqrt{n}} \sum \frac{Z_i - \mu_i}{\sigma}

    The rule takes the arm with the higher mean whenever T is at or below a threshold that moves
    towards the target c. As n grows, that maximises P(|T - c| <= a) for every a. T is in the
    units of the true rewards, which the paper takes to lie in [0, 1].

    Parameters
    ----------
    means : (float, float)
        The true means of the control and the treatment.
    sigma : float
        The standard deviation of a debiased report, privacy noise included.
    n : int
        The number of rows.
    target : float, optional
        The target c; by default, halfway between the means.

    Examples
    --------
    >>> import bandittest as bt
    >>> rule = bt.ResponsibleBandit(means=(0.2, 0.8), sigma=(0.16 + 2) ** 0.5, n=1000)
    >>> round(rule.reliability(1), 3)
    0.747
    """

    means: Sequence[float]
    sigma: float
    n: int
    target: float | None = None

    def __post_init__(self) -> None:
        listed = np.asarray(self.means, dtype=object)
        if listed.shape != (2,):
            raise InputError(f"means must be a pair (control, treatment), not {self.means!r}.")
        object.__setattr__(self, "means", tuple(checks.real("Each mean", m) for m in listed))
        object.__setattr__(self, "sigma", checks.real("sigma", self.sigma, 0))
        object.__setattr__(self, "n", checks.whole("n", self.n, 1, MAX_ROWS))
        if self.target is not None:
            object.__setattr__(self, "target", checks.real("target", self.target))

    @property
    def _middle(self) -> float:
        return sum(self.means) / 2

    @property
    def _target(self) -> float:
        return self._middle if self.target is None else self.target

    @property
    def _spread(self) -> float:
        """The root of T's summed squared steps, which tends to 1."""
        return 1 + self.sigma / math.sqrt(self.n)

    def limit_law(self) -> BanditDistribution:
        """Return the law that T tends to as n grows."""
        return self._law(1.0)

    def law(self) -> BanditDistribution:
        """Return a close approximation to the law of T at this n."""
        return self._law(self._spread)

    def _law(self, spread: float) -> BanditDistribution:
        from bandittest.distribution.family import BanditDistribution  # loads scipy.stats

        pull = abs(self.means[1] - self.means[0]) / 2
        start = self._middle - self._target
        return BanditDistribution(-pull / spread, start / spread, loc=self._target, scale=spread)

    def reliability(self, within: float) -> float:
        """Return P(|T - c| <= `within`) at this n."""
        within, law = checks.real("within", within, 0, math.inf, "[]"), self.law()
        return float(law.cdf(self._target + within) - law.cdf(self._target - within))

    def utility(self, arms: ArrayLike, rewards: ArrayLike) -> float:
        """Return T for a log of n rows, whichever rule made it.

        Parameters
        ----------
        arms : array_like
            0 for each row of the control and 1 for the treatment, or False and True.
        rewards : array_like
            The debiased reports, as ``mechanism.debias`` gives them.
        """
        arm = np.asarray(arms)
        if arm.shape != (self.n,) or np.shape(rewards) != (self.n,):
            raise DataError(f"arms and rewards must each list the rule's n={self.n:,} rows.")
        if not np.all((arm == 0) | (arm == 1)):
            raise DataError("arms must be 0 for the control and 1 for the treatment.")
        reward = np.asarray(rewards)
        if reward.dtype.kind not in "biuf" or not np.isfinite(reward).all():
            raise DataError("rewards must be finite numbers, with none missing.")
        surprise = np.sum(reward - np.where(arm == 1, self.means[1], self.means[0]))
        return float(reward.mean() + surprise / (self.sigma * math.sqrt(self.n)))

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        if arms != 2:
            raise DesignError(f"ResponsibleBandit steers two arms, not {arms}.")
        left = int(self.means[1] >= self.means[0])
        # The recursion's x is T less the threshold, in units of `effect_unit`. That unit cancels
        # in the second sum of T, so it is sigma on the true scale that makes the two agree.
        variances = [self.sigma**2] * 4
        unit_means = scale.unit_mean(self.means[left]), scale.unit_mean(self.means[1 - left])
        start = (self._middle - self._target) / scale.effect_unit
        return follow(Strategy(self.n, *unit_means, *variances), left, start)
