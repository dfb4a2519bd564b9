"""What is estimated. To add a measure, subclass `Measure` and list it here."""

from bandittest.design.measures.base import Measure
from bandittest.design.measures.difference import Difference
from bandittest.design.measures.odds_ratio import OddsRatio
from bandittest.design.measures.ratio import Lift, Ratio

__all__ = ["DIFFERENCE", "MEASURES", "Measure"]

DIFFERENCE = Difference()
MEASURES: dict[str, Measure] = {m.name: m for m in (DIFFERENCE, Lift(), Ratio(), OddsRatio())}
