"""What the results of testing one experiment share, for two arms or many."""

from typing import TYPE_CHECKING, Any, ClassVar

from bandittest.results import pictures
from bandittest.results.base import Result
from bandittest.results.findings import Findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Tested(Result):
    """The result of a test."""

    findings: Findings
    # As on a Scorecard without segments. A type checker cannot tell which a formula gives.
    interaction: ClassVar[Any] = None

    def plot(self, ax: Axes | None = None, kind: pictures.Kind | None = None) -> Axes:
        """Draw the result on `ax`, or on a new figure, and return the axes.

        The `kind` is "intervals" as they stand, the "history" of the intervals, or the statistic
        between its "boundaries". By default it is the one that suits the design.
        """
        from bandittest.plots.figure import prepared

        pictures.draw(self.findings, self.tidy(), ax := prepared(ax), kind)
        return ax

    def _draw(self, ax: Axes) -> None:
        self.plot(ax)
