"""The odds ratio of two rates."""

from typing import Any

import numpy as np

from bandittest.design.measures.base import Measure
from bandittest.design.measures.ratio import Ratio

# Privacy noise can carry an estimated rate past 0 or 1, where it has no odds.
_INSIDE = 1e-12


class OddsRatio(Measure):
    """The treatment's odds over the control's."""

    name, label, none, least = "odds-ratio", "odds of {arm} over odds of {control}", 1.0, 0.0
    of_rates = True

    def effect(self, control: Any, treated: Any) -> Any:
        """Return the effect that two rates have."""
        control, treated = np.clip(control, 0, 1), np.clip(treated, 0, 1)
        return Ratio().effect(control * (1 - treated), treated * (1 - control))

    def treated(self, control: Any, effect: Any) -> Any:
        """Return the treatment's rate on the curve."""
        return control * effect / (1 - control + control * effect)

    def control(self, treated: Any, effect: Any) -> Any:
        """Return the control's rate on the curve."""
        return self.treated(treated, 1 / effect)

    def slope(self, control: Any, effect: Any) -> Any:
        """Return the curve's derivative."""
        return effect / (1 - control + control * effect) ** 2

    def nearest(self, control: Any, treated: Any, share: Any, effect: Any) -> Any:
        """Keep the pooled rate, as maximum likelihood does."""
        pooled = np.clip(control + share * (treated - control), _INSIDE, 1 - _INSIDE)
        a, b = (1 - share) * (effect - 1), 1 + (share - pooled) * (effect - 1)
        root = np.sqrt(np.maximum(b * b + 4 * a * pooled, 0))
        return np.where(b > 0, 2 * pooled / (b + root + 1e-300), (root - b) / (2 * a + (a == 0)))
