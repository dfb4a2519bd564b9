"""What every stopping rule offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bandittest.core.checks import one_of, real
from bandittest.core.types import Bools, Floats
from bandittest.design.looks import Looks
from bandittest.errors import DesignError

# A p-value this near alpha, in relative terms, is checked against the critical value.
_CLOSE_CALL = 1e-5


class Operating(NamedTuple):
    """The chance of rejecting, on either side, and the mean size as a share of the largest."""

    power: float
    expected: float


@dataclass(frozen=True)
class StoppingRule(ABC):
    """A boundary for a score Z that behaves as B(m)/sqrt(m), for a Brownian motion B.

    In every method `z` has shape (tests,) and is oriented: abs(Z) with two sides, and else
    positive towards the alternative. `clock` has shape (tests, looks) and holds the information m,
    in rows, at each look so far. The current look comes last, and NaN pads on the left.
    """

    looks: Looks | None
    n: int | None
    alpha: float
    sides: int

    sequential: ClassVar[bool] = True
    # Whether only the looks that were planned may be taken.
    named: ClassVar[bool] = False

    def __post_init__(self) -> None:
        real("alpha", self.alpha, 0, 1)
        one_of("sides", self.sides, (1, 2))
        if self.n is not None:
            real("n", self.n, 0)

    @staticmethod
    @abstractmethod
    def serves(looks: Looks | None, n: int | None) -> bool:
        """Tell whether this is the rule for these looks and this planned size."""

    @abstractmethod
    def describe(self) -> str:
        """Return a phrase for a summary."""

    def pvalue(self, z: Floats, clock: Floats) -> Floats:
        """Return the p-value that is valid over all looks."""
        p = self._pvalue(z, clock)
        close = abs(p - self.alpha) < _CLOSE_CALL * self.alpha
        if close.any():  # rounding must not set the p-value against the boundary
            p[close] = np.where(
                z[close] >= self.critical(clock[close]),
                np.minimum(p[close], self.alpha),
                np.maximum(p[close], np.nextafter(self.alpha, 1)),
            )
        return p

    def critical(self, clock: Floats, alpha: float | None = None) -> Floats:
        """Return the least z that rejects, at the rule's level or at `alpha`."""
        return self._critical(clock, self.alpha if alpha is None else alpha)

    def last_critical(self, n: float) -> float:
        """Return roughly the critical value at the last row of a trial of `n` rows."""
        return float(self.critical(np.array([[self.n or n]]))[0])

    def futility(self, clock: Floats) -> Floats:
        """Return the z below which the trial may give up, or -inf."""
        return np.full(len(clock), -np.inf)

    def ended(self, clock: Floats) -> Bools:
        """Tell where the plan's last look is reached."""
        return clock[:, -1] >= self._size

    def marks(self) -> tuple[float, ...]:
        """Return the fractions of n at which a look is due."""
        return ()

    @abstractmethod
    def boundaries(self) -> dict[str, Floats]:
        """Return the columns of a table of the boundaries."""

    @abstractmethod
    def operating(self, drift: float, n: float) -> Operating:
        """Return what a trial of at most `n` rows does, if Z has the mean `drift` at row `n`.

        The trial obeys its futility boundary, and takes every look that the rule allows.
        """

    @abstractmethod
    def _pvalue(self, z: Floats, clock: Floats) -> Floats: ...

    @abstractmethod
    def _critical(self, clock: Floats, alpha: float) -> Floats: ...

    @property
    def _size(self) -> int:
        if self.n is None:
            raise DesignError("Named looks and futility need a planned size. Give it as n=.")
        return self.n

    def _table(
        self, information: Floats, efficacy: Floats, futility: Floats, spent: Floats
    ) -> dict[str, Floats]:
        table = {"information": information}
        if self.n is not None:
            # The first row at or past each fraction; 0.55 * 100 is a shade over 55.
            table["rows"] = np.ceil(np.round(information * self.n, 6)).astype(np.int64)
        return table | {
            "z_efficacy": efficacy.copy(),
            "z_futility": np.where(np.isfinite(futility), futility, np.nan),
            "alpha_spent": spent,
        }
