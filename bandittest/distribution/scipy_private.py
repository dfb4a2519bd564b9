"""All that is taken from scipy's private interface."""

from typing import Any

from scipy.stats import CensoredData
from scipy.stats._distn_infrastructure import _ShapeInfo as ShapeInfo
from scipy.stats._distn_infrastructure import rv_continuous_frozen

__all__ = ["ShapeInfo", "rv_continuous_frozen", "uncensored"]


def uncensored(data: Any) -> Any:
    """Replace each censored value by a rough plain one, as scipy does to start a fit."""
    return data._uncensor() if isinstance(data, CensoredData) else data
