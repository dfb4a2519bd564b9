"""Lower bounds on the pulls that any algorithm needs to name the best arm."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bandittest.bestarm.arguments import MIN_EPSILON, check_alpha, check_epsilon, check_means
from bandittest.bestarm.times import allocate, t_star_tv
from bandittest.core.page import Page, number
from bandittest.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class ClassicBound:
    """The bound of Azize, Jourdan, Al Marjani and Basu (2023).

    Attributes
    ----------
    samples : float
        max(T*_KL, T*_TV / (6 epsilon)) log(1 / (3 alpha)).
    regime : {"low privacy", "high privacy"}
        Whether the first or the second term is the larger.
    switch_epsilon : float
        The epsilon at which they meet.
    """

    samples: float
    regime: Literal["low privacy", "high privacy"]
    switch_epsilon: float


@dataclass(frozen=True)
class BestArmBound(Result):
    """Lower bounds on the expected pulls of an algorithm that errs at most `alpha` of the time.

    Attributes
    ----------
    means, epsilon, alpha
        The problem.
    samples : float
        The tightest bound under global privacy, T*_epsilon log(1 / (3 alpha)).
    weights : tuple of float
        Each arm's share of the pulls that attains T*_epsilon.
    t_kl, t_tv, t_epsilon : float
        The characteristic times.
    classic : ClassicBound
        The earlier bound with two regimes.
    nonprivate_samples : float
        The bound without privacy, T*_KL kl(alpha, 1 - alpha). It holds under privacy too.
    local_samples : float
        The bound when each reward is privatised before the algorithm sees it.
    """

    means: tuple[float, ...]
    epsilon: float
    alpha: float
    samples: float
    weights: tuple[float, ...]
    t_kl: float
    t_tv: float
    t_epsilon: float
    classic: ClassicBound
    nonprivate_samples: float
    local_samples: float

    @property
    def privacy_cost(self) -> float:
        """The factor by which privacy multiplies the characteristic time."""
        return self.t_epsilon / self.t_kl

    def tidy(self) -> pd.DataFrame:
        """Return one row with every bound and time."""
        row = {
            "arms": len(self.means),
            "epsilon": self.epsilon,
            "alpha": self.alpha,
            "samples": self.samples,
            "classic_samples": self.classic.samples,
            "nonprivate_samples": self.nonprivate_samples,
            "local_samples": self.local_samples,
            "regime": self.classic.regime,
            "switch_epsilon": self.classic.switch_epsilon,
            "privacy_cost": self.privacy_cost,
            "t_kl": self.t_kl,
            "t_tv": self.t_tv,
            "t_epsilon": self.t_epsilon,
        }
        return pd.DataFrame([row])

    def _draw(self, ax: Axes) -> None:
        draw_bounds(self, [self.epsilon], ax)
        if math.isfinite(self.epsilon):
            ax.plot(self.epsilon, self.samples, "o", color="black")

    def _page(self) -> Page:
        return Page(
            "Lower bounds on the pulls to find the best arm",
            [
                *self._blocks(),
                [
                    "A lower bound is not a sample size: real algorithms need several times more.",
                    "For a number to plan for, simulate: simulate_best_arm, or --simulate.",
                ],
            ],
        )

    def _blocks(self) -> list[list[str] | pd.DataFrame]:
        classic = self.classic
        return [
            [f"{len(self.means):,} arms, epsilon = {self.epsilon:g}, alpha = {self.alpha:g}"],
            pd.DataFrame(
                {"arm": range(len(self.means)), "mean": self.means, "best share": self.weights}
            ),
            [
                f"global privacy: at least {number(self.samples)} pulls on average",
                f"classic bound: {number(classic.samples)} ({classic.regime}; the regimes meet at "
                f"epsilon = {number(classic.switch_epsilon)})",
                f"no privacy: {number(self.nonprivate_samples)} (it holds under privacy too)",
                f"local privacy: {number(self.local_samples)}",
                f"cost of privacy: a factor of {number(self.privacy_cost)} (T*_epsilon = "
                f"{number(self.t_epsilon)}, T*_KL = {number(self.t_kl)}, "
                f"T*_TV = {number(self.t_tv)})",
            ],
        ]


def draw_bounds(bound: BestArmBound, budgets: list[float], ax: Axes) -> None:
    """Draw the bounds for the same arms, over a range that holds these `budgets`."""
    from bandittest.plots import bestarm

    switch = bound.classic.switch_epsilon
    marks = [mark for mark in (switch / 10, switch * 10, *budgets) if math.isfinite(mark)]
    grid = np.union1d(np.geomspace(min(marks) / 1.5, max(marks) * 1.5, 60), [*marks, switch])
    grid = np.unique(grid.clip(MIN_EPSILON))
    curve = [best_arm_bound(bound.means, budget, bound.alpha) for budget in grid]
    samples, classic = np.transpose([(b.samples, b.classic.samples) for b in curve])
    bestarm.bounds(grid, samples, classic, switch, ax)
    ax.set_title(f"Finding the best of {len(bound.means):,} arms, alpha = {bound.alpha:g}")


def best_arm_bound(means: ArrayLike, epsilon: float, alpha: float = 0.01) -> BestArmBound:
    """Bound from below the pulls that any private algorithm needs to name the best arm.

    Parameters
    ----------
    means : array_like
        Each arm's success probability, in any order. One must be the highest.
    epsilon : float
        The privacy budget; ``math.inf`` for no privacy.
    alpha : float
        The largest allowed probability of naming a wrong arm.

    Examples
    --------
    >>> import bandittest as bt
    >>> bound = bt.best_arm_bound([0.95, 0.9, 0.9, 0.9, 0.5], epsilon=0.1)
    >>> round(bound.samples), round(bound.privacy_cost, 2), bound.classic.regime
    (3265, 2.35, 'low privacy')
    """
    values, epsilon, alpha = check_means(means), check_epsilon(epsilon), check_alpha(alpha)
    t_kl, t_tv = allocate(values).time, t_star_tv(values)
    t_epsilon, weights = allocate(values, epsilon)
    with np.errstate(over="ignore"):
        contraction = min(4, np.exp(2 * epsilon)) * np.expm1(epsilon) ** 2
    t_local = max(t_kl, float(allocate(values, sigma=1).time / 2 / contraction))
    nats = max(-math.log(3 * alpha), 0)
    switch = t_tv / (6 * t_kl)
    return BestArmBound(
        means=tuple(values.tolist()),
        epsilon=epsilon,
        alpha=alpha,
        samples=t_epsilon * nats,
        weights=tuple(weights.tolist()),
        t_kl=t_kl,
        t_tv=t_tv,
        t_epsilon=t_epsilon,
        classic=ClassicBound(
            samples=max(t_kl, t_tv / (6 * epsilon)) * nats,
            regime="high privacy" if epsilon < switch else "low privacy",
            switch_epsilon=switch,
        ),
        nonprivate_samples=t_kl * (1 - 2 * alpha) * math.log(1 / alpha - 1),
        local_samples=t_local * max(-math.log(2.4 * alpha), 0),
    )
