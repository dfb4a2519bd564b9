"""Intervals side by side."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandittest.core.page import number
from bandittest.core.types import Floats
from bandittest.plots.figure import legend_below
from bandittest.plots.text import plain

MAX_INTERVALS = 40


def forest(
    table: pd.DataFrame, null: float, level: str, reward: str, effect: object, ax: Axes
) -> None:
    """Draw each row's interval; of very many, those with the least p-values."""
    shown = table.nsmallest(MAX_INTERVALS, "pvalue").sort_index()
    estimate, low, high = shown[["estimate", "low", "high"]].to_numpy().T
    together = "_adjusted" if "low_adjusted" in shown else ""
    outer = shown[[f"low{together}", f"high{together}"]].to_numpy().T
    ends, rows = view(np.array([estimate, *outer]), null), np.arange(len(shown))
    ax.hlines(rows, low.clip(*ends), high.clip(*ends), linewidth=2.5, label="each on its own")
    if not np.array_equal(outer, (low, high)):
        ax.hlines(rows, *np.clip(outer, *ends), linewidth=1, label="all of an experiment's at once")
        legend_below(ax)
    ax.plot(estimate, rows, "o", markersize=6 if len(rows) < 20 else 3)
    for limits, end, arrow in zip((low, high), ends, "<>", strict=True):
        unbounded = rows[np.isinf(limits)]
        if unbounded.size:  # an empty, unclipped line would squeeze the layout to nothing
            ax.plot(np.full(len(unbounded), end), unbounded, arrow, color="C0", clip_on=False)
    ax.axvline(null, color="0.3", linestyle="--", linewidth=1)

    ax.set_yticks(rows, _names(shown))
    ax.tick_params(axis="y", labelsize="medium" if len(rows) < 20 else 6)
    xlabel = f"{plain(reward)}: {plain(effect)}"
    ax.set(xlim=ends, ylim=(len(rows) - 0.5, -0.5), xlabel=xlabel)
    ax.set_title(_title(level, shown, table))


def scorecard(
    table: pd.DataFrame,
    scale: pd.Series[str] | None,
    null: float,
    level: str,
    effect: str,
    ax: Axes,
) -> None:
    """Draw each row's adjusted interval beside its figures; each `scale` has its own units."""
    shown = table.nsmallest(MAX_INTERVALS, "pvalue").sort_index()
    figures = shown[["estimate", "low_adjusted", "high_adjusted"]]
    drawn = figures
    if scale is not None:
        reach = (
            (figures - null).abs().replace(np.inf, 0).max(axis=1).groupby(scale).transform("max")
        )
        drawn, null = (figures - null).div(reach.replace(0, 1), axis=0), 0
        ax.set_xticks([0], ["null"])
    (estimate, low, high), rows = drawn.to_numpy().T, np.arange(len(shown))
    ends, rejected = view(drawn.to_numpy(), null), (shown["decision"] == "reject").to_numpy()
    for own, colour, label in [(rejected, "C0", "rejected"), (~rejected, "0.6", "not rejected")]:
        if own.any():
            limits = np.clip([low[own], high[own]], *ends)
            ax.hlines(rows[own], *limits, linewidth=2.5, color=colour, label=label)
            ax.plot(estimate[own], rows[own], "o", color=colour, markersize=5)
    ax.axvline(null, color="0.3", linestyle="--", linewidth=1)
    ax.set_yticks(rows, _names(shown, shown["arm"].nunique() > 1))
    side = ax.secondary_yaxis("right")
    side.set_yticks(rows, ["{} ({} to {})".format(*map(number, row)) for row in figures.to_numpy()])
    side.spines["right"].set_visible(False)
    for axes in (ax, side):
        axes.tick_params(axis="y", length=0, labelsize="small" if len(rows) < 20 else 6)
    xlabel = plain(effect) + ("" if scale is None else ", each outcome on its own scale")
    ax.set(xlim=ends, ylim=(len(rows) - 0.5, -0.5), xlabel=xlabel)
    ax.set_title(_title(level, shown, table))
    legend_below(ax)


def _names(table: pd.DataFrame, arm: bool = True) -> list[str]:
    """Name each row by the columns in front of its arm."""
    keys = list(table.loc[:, :"arm"].columns[: None if arm else -1])
    prefix = {key: "" if key in ("arm", "outcome") else f"{plain(key)} " for key in keys}
    rows = table[keys].to_dict("records")
    return [", ".join(prefix[key] + plain(row[key]) for key in keys) for row in rows]


def _title(level: str, shown: pd.DataFrame, table: pd.DataFrame) -> str:
    part = f", the {len(shown)} least p-values of {len(table):,}" * (len(shown) < len(table))
    return f"{level} intervals{part}"


def view(values: Floats, null: float) -> tuple[float, float]:
    """Return limits that show the finite values and the null; an infinite one runs off them."""
    finite = np.append(values[np.isfinite(values)], null)
    room = 0.1 * np.ptp(finite) or 1.0
    return finite.min() - room, finite.max() + room
