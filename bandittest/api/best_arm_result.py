"""The outcome of a search for the best arm."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from bandittest.bestarm.algorithms import AlgorithmName
from bandittest.core.page import Page
from bandittest.core.types import Label
from bandittest.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class BestArmResult(Result):
    """The outcome of a search. Every field follows from the private releases alone.

    Attributes
    ----------
    best : label or None
        The best arm, or one within the tolerance of it; None if the search is undecided.
    arms : tuple
        The arms' labels.
    arm_pulls : tuple of int
        The rewards drawn from each arm.
    estimates : tuple of float
        Each arm's noisy mean, or NaN if it was never pulled. Stopping on the data biases them.
    algorithm, epsilon, alpha, tolerance, max_pulls
        The settings.
    seeded : bool
        Whether the noise came from ``rng=``.
    done : bool
        Whether the search has ended. Until then the fields count only its finished rounds.
    """

    best: Label | None
    arms: tuple[Label, ...]
    arm_pulls: tuple[int, ...]
    estimates: tuple[float, ...]
    algorithm: AlgorithmName
    epsilon: float
    alpha: float
    max_pulls: int
    seeded: bool
    tolerance: float
    done: bool

    @property
    def pulls(self) -> int:
        """The rewards drawn from all arms together."""
        return sum(self.arm_pulls)

    @property
    def decided(self) -> bool:
        """Whether an arm was named before the pulls ran out."""
        return self.best is not None

    def tidy(self) -> pd.DataFrame:
        """Return one row for each arm."""
        return pd.DataFrame(
            {
                "arm": self.arms,
                "pulls": self.arm_pulls,
                "estimate": self.estimates,
                "best": [arm == self.best for arm in self.arms],
            }
        )

    def _draw(self, ax: Axes) -> None:
        from bandittest.plots import bestarm, text

        verdict = f"Best arm: {text.plain(self.best)}" if self.decided else "Undecided"
        bestarm.by_arm(self.tidy().assign(arm=pd.Series(self.arms, dtype=object)), verdict, ax)

    def _page(self) -> Page:
        found, wrong = "best arm", "A wrong arm"
        if self.tolerance:
            found = f"within {self.tolerance:g} of the best"
            wrong = f"An arm more than {self.tolerance:g} below the best"
        if self.decided:
            verdict = f"{found}: {self.best}, after {self.pulls:,} pulls"
        else:
            reason = f"max_pulls={self.max_pulls} allows no more" if self.done else "still running"
            verdict = f"undecided after {self.pulls:,} pulls: {reason}"
        privacy = f"The whole run is differentially private with epsilon = {self.epsilon:g}"
        privacy += ", but only while its seed is secret." if self.seeded else "."
        return Page(
            f"Best-arm identification ({self.algorithm})",
            [
                [verdict],
                self.tidy().drop(columns="best").sort_values("estimate", ascending=False),
                [
                    f"{wrong} is named with probability at most {self.alpha:g}, if each arm's "
                    "rewards are independent with a constant mean.",
                    privacy if math.isfinite(self.epsilon) else "The run is not private.",
                ],
            ],
        )
