"""One look, at a size that does not depend on the rewards."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats
from bandittest.design.looks import Looks
from bandittest.design.stopping.base import Operating, StoppingRule


@dataclass(frozen=True)
class Fixed(StoppingRule):
    """Compares Z with the normal law."""

    sequential: ClassVar[bool] = False

    @staticmethod
    def serves(looks: Looks | None, n: int | None) -> bool:
        """Serve a design that states no looks."""
        return looks is None

    def describe(self) -> str:
        """Return a phrase for a summary."""
        return "one look, at a fixed size"

    def ended(self, clock: Floats) -> Bools:
        """Tell that the only look is the last."""
        return np.ones(len(clock), dtype=bool)

    def boundaries(self) -> dict[str, Floats]:
        """Return the one look."""
        clock = np.ones((1, 1))
        spent = np.array([self.alpha])
        return self._table(clock[0], self.critical(clock), self.futility(clock), spent)

    def operating(self, drift: float, n: float) -> Operating:
        """Return the power of the z test."""
        means = np.array([drift, -drift][: self.sides])
        return Operating(float(special.ndtr(means - self.critical(np.ones((1, 1)))).sum()), 1.0)

    def _pvalue(self, z: Floats, clock: Floats) -> Floats:
        return np.where(clock[:, -1] > 0, np.fmin(self.sides * special.ndtr(-z), 1), 1.0)

    def _critical(self, clock: Floats, alpha: float) -> Floats:
        return np.where(clock[:, -1] > 0, -special.ndtri(alpha / self.sides), np.inf)
