"""The methods that every result has."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bandittest.core.files import write_whole
from bandittest.core.page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Result(ABC):
    """A result: subclasses are frozen dataclasses that give `tidy`, `_page` and `_draw`."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """Return the result as a table with stable column names."""

    @abstractmethod
    def _page(self) -> Page: ...

    @abstractmethod
    def _draw(self, ax: Axes) -> None: ...

    def summary(self) -> str:
        """Return the result in words; this is also its `str`."""
        return self._page().text()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result on `ax`, or on a new figure, and return the axes."""
        from bandittest.plots.figure import prepared  # matplotlib is slow to load

        self._draw(ax := prepared(ax))
        return ax

    def report(self, path: str | PathLike[str], call: str = "") -> None:
        """Write the summary, the plot and the tidy table as one HTML page, with any `call` text."""
        from bandittest.results.report import document

        page = document(self._page(), self.plot, self.tidy(), call)
        write_whole(Path(path).expanduser(), page)

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._page().html()
