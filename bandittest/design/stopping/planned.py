"""Any looks, with a planned size that may be overrun."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.design.looks import Looks
from bandittest.design.stopping.base import Operating, StoppingRule
from bandittest.design.stopping.integration import ROOT_TWO_PI
from bandittest.design.stopping.passage import OVERSHOOT, Passage, ends, first_passage
from bandittest.design.stopping.roots import threshold

# To reject in an overrun, the mixture must reach this multiple of its critical value at n.
_OVERRUN = 40
_STEPS = 20


@dataclass(frozen=True)
class Planned(StoppingRule):
    """A straight boundary before n, a final look at n, and a mixture boundary after it.

    With t = m/n, the final look is at exactly t = 1, where the critical value is the constant c.
    """

    looks: Looks

    @staticmethod
    def serves(looks: Looks | None, n: int | None) -> bool:
        """Serve any looks with a size, which futility needs and a plan may still have to find."""
        return looks is not None and looks.at == "any" and (n is not None or bool(looks.futility))

    def describe(self) -> str:
        """Return a phrase for a summary."""
        futility = " and non-binding futility" if self.looks.futility else ""
        return f"any looks with a planned size of {self._size:,}{futility}"

    def marks(self) -> tuple[float, ...]:
        """Return the final look, the only one that is due."""
        return (1.0,)

    def futility(self, clock: Floats) -> Floats:
        """Return the futility line before n. With two sides it is a wedge, which opens halfway."""
        if not self.looks.futility:
            return super().futility(clock)
        t, opens = self._fraction(clock), 0.5 if self.sides == 2 else 0
        with np.errstate(divide="ignore"):
            return np.where((opens < t) & (t < 1), self._c * _futility_line(t) / t**0.5, -np.inf)

    def boundaries(self) -> dict[str, Floats]:
        """Return the boundaries at each tenth of n. The alpha left at n pays for an overrun."""
        times = np.arange(11) / 10
        null = self._passage(times, 0.0, OVERSHOOT / self._size**0.5)
        spent = null.rejected.cumsum()
        spent[-1] += null.final
        clock = times[1:, None] * self._size
        return self._table(times[1:], self.critical(clock), self.futility(clock), spent)

    def operating(self, drift: float, n: float) -> Operating:
        """Return the power and the mean size of a trial planned for `n` rows, with no overrun."""
        shift = OVERSHOOT / n**0.5
        times = np.linspace(0, 1, _STEPS + 1) ** 2  # a large drift stops early
        if not self.looks.futility:
            return self._passage(times, drift, shift).operating()
        opens = 0.5 + shift / self._c if self.sides == 2 else 0.0
        if 0 < opens < 0.99:  # many paths stop just as the wedge opens
            half = times[::2]
            times = np.append(opens * half, opens + (1 - opens) * half[1:])
        line = self._c * _futility_line(ends(times)) - shift
        return self._passage(
            times, drift, shift, np.where(times[:-1] >= opens, line, np.nan)
        ).operating()

    def _passage(
        self, times: Floats, drift: float, shift: float, futility: Floats | None = None
    ) -> Passage:
        efficacy = self._c * _efficacy_line(ends(times)) + shift
        return first_passage(times, efficacy, self.sides, drift, futility, final=self._c)

    def _pvalue(self, z: Floats, clock: Floats) -> Floats:
        t, z = self._fraction(clock), np.minimum(np.fmax(z, 0), 1e100)
        c = np.where(t < 1, z * np.sqrt(t) / _efficacy_line(t), z)
        if (late := t > 1).any():
            c[late] = np.sqrt(np.maximum(z[late] ** 2 - _overrun_cost(t[late]), 0))
        return np.minimum(_tail(c, self.sides), 1)

    def _critical(self, clock: Floats, alpha: float) -> Floats:
        t, c = self._fraction(clock), threshold(_tail, alpha, self.sides)
        with np.errstate(divide="ignore"):
            z = np.where(t < 1, c * _efficacy_line(t) / np.sqrt(t), c)
        if (late := t > 1).any():
            z[late] = np.sqrt(c * c + _overrun_cost(t[late]))
        return z

    def _fraction(self, clock: Floats) -> Floats:
        return np.fmax(clock[:, -1], 0) / self._size

    @property
    def _c(self) -> float:
        return threshold(_tail, self.alpha, self.sides)


def _efficacy_line(t: Floats) -> Floats:
    """Return the Z sqrt(t) that rejects before n, in units of c."""
    return 0.75 + 0.5 * t


def _futility_line(t: Floats) -> Floats:
    """Return the Z sqrt(t) that gives up before n, in units of c."""
    return t - 0.5


def _overrun_cost(t: Floats) -> Floats:
    """Return what an overrun adds to the squared critical value (Robbins and Siegmund, 1970)."""
    return np.log(_OVERRUN**2 * t)


def _tail(c: Floats, sides: int) -> Floats:
    """Bound the chance of ever crossing the boundaries that have the constant `c`."""
    final = special.ndtr(-c)
    early = np.exp(-0.75 * c * c) * special.ndtr(-0.5 * c)  # by reflection in the line
    overrun = c * np.exp(-0.5 * c * c) / (ROOT_TWO_PI * _OVERRUN)
    return np.asarray(sides * (final + early + overrun))
