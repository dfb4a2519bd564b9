"""Pulls to find the best arm: against the privacy budget, by arm, or by run."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandittest.core.types import Floats, Ints
from bandittest.plots.figure import legend_below
from bandittest.plots.text import plain

MAX_BARS = 20


def bounds(budgets: Floats, samples: Floats, classic: Floats, switch: float, ax: Axes) -> None:
    """Draw the two lower bounds against the budget, and where the classic one's regimes meet."""
    ax.plot(budgets, samples, color="black", label="lower bound")
    ax.plot(budgets, classic, "--", color="0.4", label="classic bound")
    ax.axvline(switch, color="0.4", linestyle=":", label="its regimes meet")
    # From an alpha of 1/3 the bounds are 0, which a log scale cannot show.
    ax.set(xscale="log", yscale="log" if samples.all() else "linear")
    ax.set(xlabel="privacy budget ε", ylabel="mean pulls")
    legend_below(ax)


def simulated(name: str, colour: str, pulls: dict[float, Ints], ax: Axes) -> None:
    """Draw an algorithm's mean pulls at each budget, with a bar over the middle 80% of its runs."""
    if math.inf in pulls:
        ax.axhline(pulls[math.inf].mean(), color=colour, label=f"{name}, no privacy")
        return
    ax.plot(list(pulls), [x.mean() for x in pulls.values()], "o-", ms=4, color=colour, label=name)
    low, high = np.transpose([np.quantile(x, [0.1, 0.9]) for x in pulls.values()])
    ax.vlines(list(pulls), low, high, color=colour, alpha=0.5)


def by_run(pulls: Ints, ax: Axes) -> None:
    """Draw the share of runs that have ended after so many pulls."""
    ax.ecdf(pulls)
    ax.set(xlim=(0, None), xlabel="pulls", ylabel="share of runs that have ended")


def by_arm(arms: pd.DataFrame, verdict: str, ax: Axes) -> None:
    """Draw each arm's pulls beside its noisy mean; of very many arms, the most pulled."""
    shown = arms.sort_values(["best", "pulls"], ascending=False).head(MAX_BARS)
    rows = np.arange(len(shown))
    bars = ax.barh(rows, shown["pulls"], color=["C0" if best else "0.7" for best in shown["best"]])
    means = ["" if math.isnan(mean) else f"noisy mean {mean:.3f}" for mean in shown["estimate"]]
    ax.bar_label(bars, means, padding=4)
    ax.set_yticks(rows, list(map(plain, shown["arm"])))
    ax.set(xlim=(0, 1.3 * max(*arms["pulls"], 1)), ylim=(len(rows) - 0.5, -0.5), xlabel="pulls")
    part = f"; {len(rows)} of {len(arms):,} arms" if len(rows) < len(arms) else ""
    ax.set_title(f"{verdict}, after {arms['pulls'].sum():,} pulls{part}")
