"""How much of an error is spent by each fraction of the information.

All work in logarithms, since an early look or a small p-value can spend less than a float holds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.types import Floats


def _obrien_fleming(t: Floats, log_total: Floats, gamma: float) -> Floats:
    """Lan and DeMets (1983): the chance that Brownian motion has crossed a level line."""
    log_two = np.log(2)
    return np.asarray(log_two + special.log_ndtr(special.ndtri_exp(log_total - log_two) / t**0.5))


def _pocock(t: Floats, log_total: Floats, gamma: float) -> Floats:
    """Lan and DeMets (1983): nearly the same critical value at equally spaced looks."""
    return np.asarray(log_total + np.log(np.log1p((np.e - 1) * t)))


def _kim_demets(t: Floats, log_total: Floats, gamma: float) -> Floats:
    """Kim and DeMets (1987): a power of the fraction."""
    return np.asarray(log_total + gamma * np.log(t))


def _hwang_shih_decani(t: Floats, log_total: Floats, gamma: float) -> Floats:
    """Hwang, Shih and DeCani (1990): a truncated exponential, which is linear at a gamma of 0."""
    return np.asarray(log_total + np.log(t * special.exprel(-gamma * t) / special.exprel(-gamma)))


_FUNCTIONS: dict[str, tuple[str, Callable[[Floats, Floats, float], Floats]]] = {
    "obrien-fleming": ("O'Brien-Fleming", _obrien_fleming),
    "pocock": ("Pocock", _pocock),
    "kim-demets": ("Kim-DeMets", _kim_demets),
    "hwang-shih-decani": ("Hwang-Shih-DeCani", _hwang_shih_decani),
}


class SpendingFunction(NamedTuple):
    """A spending function with its parameter."""

    name: str
    gamma: float | None

    def __str__(self) -> str:
        label, _ = _FUNCTIONS[self.name]
        return label if self.gamma is None else f"{label} (gamma {self.gamma:g})"

    def log_spent(self, t: Floats, log_total: Floats | float) -> Floats:
        """Return the log of the error spent by the fractions `t`, which is all of it from 1 on."""
        _, function = _FUNCTIONS[self.name]
        return function(np.minimum(t, 1), np.asarray(log_total), self.gamma or 0.0)
