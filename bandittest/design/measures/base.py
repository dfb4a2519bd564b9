"""What every measure of an effect offers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True)
class Measure(ABC):
    """For each effect, the rising curve of the pairs of true means that have it.

    Means and effects are floats or arrays.

    Attributes
    ----------
    name, label : str
        The value of ``measure=``, and a phrase with the fields ``arm`` and ``control``.
    none, least : float
        The value that means no effect, and the least one that means which are not negative allow.
    relative : bool
        Whether it is free of the rewards' units, and so depends on where their 0 is.
    of_rates : bool
        Whether the means must lie between 0 and 1.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    none: ClassVar[float]
    least: ClassVar[float] = -math.inf
    relative: ClassVar[bool] = True
    of_rates: ClassVar[bool] = False

    @abstractmethod
    def effect(self, control: Any, treated: Any) -> Any:
        """Return the effect that two means have."""

    @abstractmethod
    def treated(self, control: Any, effect: Any) -> Any:
        """Return the treatment's mean on the curve."""

    @abstractmethod
    def control(self, treated: Any, effect: Any) -> Any:
        """Return the control's mean on the curve."""

    @abstractmethod
    def slope(self, control: Any, effect: Any) -> Any:
        """Return the curve's derivative."""

    def nearest(self, control: Any, treated: Any, share: Any, effect: Any) -> Any:
        """Return the control's mean where a straight curve is nearest to two estimates.

        The treatment's estimate has this `share` of their precision.
        """
        slope, gap = self.slope(control, effect), treated - self.treated(control, effect)
        return control + gap * slope * share / (1 - share + slope * slope * share)
