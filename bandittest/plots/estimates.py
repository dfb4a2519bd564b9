"""One group's estimates side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandittest.plots.intervals import MAX_INTERVALS, view
from bandittest.plots.text import plain


def estimates(
    table: pd.DataFrame, labels: pd.DataFrame, subject: str, level: str, zero: bool, ax: Axes
) -> None:
    """Draw each row's interval under its `labels`, and perhaps a line at `zero`."""
    figures = table[["estimate", "low", "high"]].to_numpy()[:MAX_INTERVALS].T
    rows = np.arange(figures.shape[1])
    ends = view(figures, 0.0 if zero else figures[0, 0])
    ax.hlines(rows, *figures[1:].clip(*ends), linewidth=2.5)
    ax.plot(figures[0], rows, "o")
    if zero:
        ax.axvline(0, color="0.3", linestyle="--", linewidth=1)
    ax.set_yticks(rows, [", ".join(map(plain, row)) for row in labels.to_numpy(object)[rows]])
    ax.set(xlim=ends, ylim=(len(rows) - 0.5, -0.5), ylabel=", ".join(map(plain, labels)))
    ax.set_xlabel(f"{'coefficient in the ' * zero}{plain(subject)}")
    part = f", the first {len(rows)} of {len(table):,}" if len(rows) < len(table) else ""
    ax.set_title(f"{level} intervals{part}")
