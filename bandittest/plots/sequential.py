"""A test's history, from a table with a row for each look and arm."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from bandittest.plots.figure import legend_below
from bandittest.plots.intervals import view
from bandittest.plots.text import plain

# With fewer looks than this, each gets a marker.
FEW = 25


def intervals(
    history: pd.DataFrame,
    null: float,
    level: str,
    title: tuple[str, str],
    time: str,
    ax: Axes,
    effect: str,
) -> None:
    """Draw each arm's estimate and interval at each look."""
    # The first looks are too wide to show whole.
    ends = view(history[["estimate", "low", "high"]].to_numpy()[len(history) // 10 :], null)
    arms = history.groupby("arm", sort=False)
    for i, (arm, looks) in enumerate(arms):
        low, high = (looks[limit].clip(*ends) for limit in ("low", "high"))
        band = f"{level} interval, valid at all looks at once" if i == 0 else None
        ax.fill_between(looks["time"], low, high, color=f"C{i}", alpha=0.2, linewidth=0, label=band)
        _line(looks, "estimate", plain(arm) if len(arms) > 1 else "estimate", f"C{i}", ax)
    ax.axhline(null, color="0.3", linestyle="--", linewidth=1, label="null")
    name = plain(history["arm"].iloc[0]) if len(arms) == 1 else "arm"
    ax.set(ylim=ends, ylabel=effect.format(arm=name, control=plain(history["control"].iloc[0])))
    _label(history, title, time, ax)


def boundaries(
    history: pd.DataFrame,
    signs: tuple[int, ...],
    symbol: str,
    title: tuple[str, str],
    time: str,
    ax: Axes,
) -> None:
    """Draw each arm's statistic between its boundaries, which lie on the sides in `signs`."""
    arms = history.groupby("arm", sort=False)
    for i, (arm, looks) in enumerate(arms):
        _line(looks, "statistic", plain(arm), f"C{i}", ax)
    # Boundaries that the eye cannot tell apart are drawn once.
    at_once = history.groupby("time")["efficacy"]
    alike = not (at_once.max() > 1.02 * at_once.min()).iloc[len(at_once) // 10 :].any()
    for i, (_, looks) in enumerate(list(arms)[: 1 if alike else None]):
        marker = "_" if len(looks) < FEW else ""
        style = {"color": "0.2" if alike else f"C{i}", "linewidth": 1, "marker": marker}
        for column, dashes in [("efficacy", "--"), ("futility", ":")]:
            bound = looks[column].where(np.isfinite(looks[column]))
            for sign in signs if bound.notna().any() else ():
                label = f"{column} boundary" if (i, sign) == (0, signs[0]) else None
                ax.plot(looks["time"], sign * bound, linestyle=dashes, label=label, **style)  # type: ignore[arg-type]
    # An early boundary can be far out.
    finite = history["efficacy"][np.isfinite(history["efficacy"])]
    reach = 1.15 * max(history["statistic"].abs().max(), min(finite.max(), 2 * finite.min()), 1)
    low = (
        -reach if len(signs) == 2 else min(signs[0] * reach, 1.15 * history["statistic"].min(), -1)
    )
    high = reach if 1 in signs else max(1.15 * history["statistic"].max(), 1)
    ax.axhline(0, color="0.8", linewidth=1, zorder=0)
    ax.set(ylim=(low, high), ylabel=f"{symbol}, against {plain(history['control'].iloc[0])}")
    _label(history, title, time, ax)
    if len(arms) > 1:
        ax.set_title(f"{ax.get_title()}\nBoundaries are for each arm on its own, before adjustment")


def _line(looks: pd.DataFrame, column: str, label: str, colour: str, ax: Axes) -> None:
    marker = "o" if len(looks) < FEW else ""
    # matplotlib leaves a label that starts with an underscore out of the legend.
    ax.plot(looks["time"], looks[column], color=colour, marker=marker, ms=4, label=f" {label}")


def _label(history: pd.DataFrame, title: tuple[str, str], time: str, ax: Axes) -> None:
    if history["time"].dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    elif (history["time"] % 1 == 0).all():
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel=plain(time), title=f"{title[0]}: {plain(title[1])}")
    legend_below(ax)
