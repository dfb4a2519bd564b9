"""The figure that a picture goes on."""

from collections.abc import Callable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

SIZE = (7.5, 4.5)


def prepared(ax: Axes | None) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure, without a frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def drawn(plot: Callable[[Axes], object]) -> Figure:
    """Draw on a figure that pyplot does not know, to be saved."""
    figure = Figure(figsize=SIZE, layout="constrained", dpi=150)
    plot(figure.add_subplot())
    return figure


def legend_below(ax: Axes) -> None:
    """Put the legend under the axes, where it covers no curve."""
    columns = 2 if max(map(len, ax.get_legend_handles_labels()[1])) > 22 else 4
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=columns)
