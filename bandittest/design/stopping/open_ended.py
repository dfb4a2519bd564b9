"""Any looks, with no planned size."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bandittest.core.types import Bools, Floats
from bandittest.design.looks import Looks
from bandittest.design.stopping.base import Operating, StoppingRule
from bandittest.design.stopping.passage import OVERSHOOT, ends, first_passage
from bandittest.design.stopping.roots import threshold

# The mixture over effects is worth this many rows.
_PRIOR_ROWS = 100
_TABLE_ROWS = (30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000)
_STEPS = 48


@dataclass(frozen=True)
class OpenEnded(StoppingRule):
    """Rejects when a normal mixture of likelihood ratios is large (Robbins, 1970)."""

    looks: Looks

    @staticmethod
    def serves(looks: Looks | None, n: int | None) -> bool:
        """Serve any looks without a size."""
        return looks is not None and looks.at == "any" and n is None and not looks.futility

    def describe(self) -> str:
        """Return a phrase for a summary."""
        return "any looks, open-ended"

    def ended(self, clock: Floats) -> Bools:
        """Tell that no look is the last."""
        return np.zeros(len(clock), dtype=bool)

    def boundaries(self) -> dict[str, Floats]:
        """Return the boundary at a few sizes. With no plan, `information` is NaN."""
        rows = np.array(_TABLE_ROWS)
        clock, unplanned = rows[:, None], np.full(len(rows), np.nan)
        spent = np.array([self.operating(0, n).power for n in _TABLE_ROWS])
        table = self._table(unplanned, self.critical(clock), self.futility(clock), spent)
        return {"information": unplanned, "rows": rows} | table

    def operating(self, drift: float, n: float) -> Operating:
        """Return the power and the mean size of a trial that is cut off at row `n`."""
        c = threshold(_tail, self.alpha, self.sides)
        # The boundary bends evenly on this scale.
        rows = _PRIOR_ROWS * np.expm1(np.linspace(0, np.log1p(n / _PRIOR_ROWS), _STEPS + 1))
        chords = ends(_boundary(rows, c))
        # A chord lies below its arc by two thirds of the gap at its middle, on average.
        chords += 2 / 3 * (_boundary(ends(rows).mean(axis=0), c) - chords.mean(axis=0))
        return first_passage(rows / n, (chords + OVERSHOOT) / n**0.5, self.sides, drift).operating()

    def _pvalue(self, z: Floats, clock: Floats) -> Floats:
        m, z = np.fmax(clock[:, -1], 0), np.minimum(np.fmax(z, 0), 1e100)
        squared = z * z * (m / (m + _PRIOR_ROWS)) - np.log1p(m / _PRIOR_ROWS)
        return _tail(np.sqrt(np.maximum(squared, 0)), self.sides)

    def _critical(self, clock: Floats, alpha: float) -> Floats:
        m = np.fmax(clock[:, -1], 0)
        with np.errstate(divide="ignore"):
            return np.asarray(_boundary(m, threshold(_tail, alpha, self.sides)) / np.sqrt(m))


def _boundary(m: Floats, c: float) -> Floats:
    """Return the Z sqrt(m) at which the mixture reaches exp(c**2 / 2)."""
    return np.asarray(np.sqrt((m + _PRIOR_ROWS) * (c * c + np.log1p(m / _PRIOR_ROWS))))


def _tail(c: Floats, sides: int) -> Floats:
    """Bound the chance that the mixture ever reaches exp(c**2 / 2), by Ville's inequality."""
    both = np.exp(-c * c / 2)
    # Half would be too little, since a path can cross below and later above. On the upper
    # boundary, the mixture over positive effects is at least 2 ndtr(c) times the whole.
    return np.asarray(both if sides == 2 else both / (2 * special.ndtr(c)))
