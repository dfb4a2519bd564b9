"""Consecutive groups of an array, such as the rows or the arms of each experiment."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandittest.core.types import Floats, Ints


class Spans(NamedTuple):
    """Group i runs from ``edges[i]`` up to ``edges[i + 1]``.

    Examples
    --------
    >>> spans = Spans.of(np.array([2, 0, 1]))
    >>> spans.owner, spans.total(np.array([1, 2, 4]))
    (array([0, 0, 2]), array([3., 0., 4.]))
    """

    edges: Ints

    @classmethod
    def of(cls, sizes: Ints) -> Spans:
        """Lay groups of these sizes end to end."""
        return cls(np.concatenate([[0], np.cumsum(sizes)]))

    @property
    def starts(self) -> Ints:
        """Where each group begins."""
        return self.edges[:-1]

    @property
    def stops(self) -> Ints:
        """Where each group has ended."""
        return self.edges[1:]

    @property
    def sizes(self) -> Ints:
        """Each group's number of members."""
        return self.stops - self.starts

    @property
    def owner(self) -> Ints:
        """Each member's group."""
        return np.repeat(np.arange(len(self.starts)), self.sizes)

    def at(self, group: int) -> slice:
        """Return the members of one group."""
        return slice(int(self.edges[group]), int(self.edges[group + 1]))

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each member its group's value, as a view if there is one group."""
        if len(values) == 1:
            return np.broadcast_to(values, (self.edges[-1], *values.shape[1:]))
        return np.repeat(values, self.sizes, axis=0)

    def total(self, values: NDArray[Any]) -> Floats:
        """Add up each group."""
        return self.reduce(np.add, values, 0.0)

    def reduce(self, function: np.ufunc, values: NDArray[Any], empty: float) -> Floats:
        """Reduce each group along the first axis; one without members gets `empty`."""
        result, filled = np.full((len(self.starts), *values.shape[1:]), empty), self.sizes > 0
        if values.dtype == bool and result.shape == (1,) and function is np.add:
            result[0] = np.count_nonzero(values)  # many times quicker
        else:
            result[filled] = function.reduceat(values, self.starts[filled], dtype=np.float64)
        return result

    def members(self, sizes: Ints) -> Ints:
        """List the first `sizes` members of each group."""
        heads = Spans.of(sizes)
        return np.asarray(np.arange(heads.edges[-1]) + heads.spread(self.starts - heads.starts))
