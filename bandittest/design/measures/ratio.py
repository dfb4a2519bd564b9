"""The ratio of two means, and the lift."""

from typing import Any

import numpy as np

from bandittest.design.measures.base import Measure


class Ratio(Measure):
    """The treatment's mean over the control's; 0 over 0 counts as no effect."""

    name, label, none, least = "ratio", "{arm} over {control}", 1.0, 0.0

    def effect(self, control: Any, treated: Any) -> Any:
        """Return the effect that two means have."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(treated == control, 1.0, np.divide(treated, control)) + self.least

    def treated(self, control: Any, effect: Any) -> Any:
        """Return the treatment's mean on the curve."""
        return control * self.slope(control, effect)

    def control(self, treated: Any, effect: Any) -> Any:
        """Return the control's mean on the curve."""
        return treated / self.slope(treated, effect)

    def slope(self, control: Any, effect: Any) -> Any:
        """Return the curve's derivative."""
        return effect - self.least


class Lift(Ratio):
    """The ratio less 1."""

    name, label, none, least = "lift", "lift of {arm} over {control}", 0.0, -1.0
