"""The difference of two means."""

from typing import Any

from bandittest.design.measures.base import Measure


class Difference(Measure):
    """The treatment's mean less the control's."""

    name, label, none = "difference", "{arm} minus {control}", 0.0
    relative = False

    def effect(self, control: Any, treated: Any) -> Any:
        """Return the effect that two means have."""
        return treated - control

    def treated(self, control: Any, effect: Any) -> Any:
        """Return the treatment's mean on the curve."""
        return control + effect

    def control(self, treated: Any, effect: Any) -> Any:
        """Return the control's mean on the curve."""
        return treated - effect

    def slope(self, control: Any, effect: Any) -> Any:
        """Return the curve's derivative."""
        return 1.0
