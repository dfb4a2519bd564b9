"""Defaults that can be told from equal explicit values, also after `replace` or pickling.

A default is an assumption about the rewards, so a reward that contradicts it raises. An explicit
value is an instruction to clip or fill, which is followed silently.
"""

from bandittest.core.types import Bounds


class DefaultBounds(tuple[float, float]):
    """The bounds of a mechanism that was given no ``bounds=``."""


class DefaultFill(float):
    """The fill value of a curator that was given no ``fill=``."""


DEFAULT_BOUNDS: Bounds = DefaultBounds((0.0, 1.0))
