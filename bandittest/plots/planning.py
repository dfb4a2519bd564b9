"""Power curves, and the rejections of a simulation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from bandittest.core.types import Floats
from bandittest.plots.figure import legend_below


class Curve(NamedTuple):
    """Power against size under one mechanism, and the size and power of its plan, if it has one."""

    name: str
    power: Sequence[float]
    plan: tuple[int, float] | None


def power_curves(sizes: Floats, curves: Sequence[Curve], ax: Axes) -> None:
    """Draw each curve, with a dot and its size at the plan."""
    for i, (name, power, plan) in enumerate(curves):
        (line,) = ax.plot(sizes, power, label=name)
        if plan:
            ax.plot(*plan, "o", color=line.get_color())
            offset = (6, -12 - 11 * (i % 3))  # neighbouring plans have the same power
            ax.annotate(
                f"{plan[0]:,}", plan, offset, textcoords="offset points", color=line.get_color()
            )
    ax.set(xscale="log", ylim=(0, 1.02), xlabel="rows, all arms together", ylabel="power")
    ax.set_title("Large-sample power; a dot marks a plan")
    ax.legend(frameon=False, loc="lower right", fontsize="small")  # the curves have risen by then


def rejections_by_row(stops: Floats, runs: int, n: int, ax: Axes) -> None:
    """Draw the share of runs that have rejected by each row, given the rows at which some did."""
    rows = np.linspace(0, n, 400)
    ax.plot(rows, np.searchsorted(np.sort(stops), rows, side="right") / runs)
    ax.set(xlabel="rows", ylabel="share of runs that have rejected", ylim=(0, None))


def rejections_by_level(pvalues: Floats, alpha: float, ax: Axes) -> None:
    """Draw the share of runs that reject at each level."""
    levels = np.append(np.geomspace(alpha / 50, 0.99, 400), alpha)
    shares = np.searchsorted(np.sort(pvalues), levels, side="right") / len(pvalues)
    ax.plot(levels[:-1], shares[:-1], label="simulated")
    ax.plot(levels[:-1], levels[:-1], color="0.3", linestyle="--", linewidth=1, label="exact size")
    ax.plot(alpha, shares[-1], "o", color="C0")
    ax.set(xscale="log", xlabel="level of the test", ylabel="share of runs that reject")
    legend_below(ax)
