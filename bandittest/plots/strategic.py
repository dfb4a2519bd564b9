"""The strategic statistic's path, beside its null law."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from bandittest.core.types import Floats
from bandittest.plots.figure import legend_below


def path(
    walk: Floats, n: int, null: Callable[[Floats], Floats], critical: float, alpha: float, ax: Axes
) -> None:
    """Draw a walk over `n` rows, and at its end the `null` density with the rejection region."""
    centre = walk[0]
    ax.plot(np.linspace(0, n, len(walk)), walk, linewidth=1, label="the statistic, recentred")
    ax.plot(n, walk[-1], "o", color="C0", zorder=3)

    reach = max(1.8 * critical, 1.1 * np.abs(walk - centre).max())
    t = centre + np.linspace(-reach, reach, 801)
    density = null(t)
    edge = n * (1 + 0.25 * density / density.max())
    ax.fill_betweenx(t, n, edge, color="0.8", linewidth=0, label="null density at the last row")
    outside, label = np.abs(t - centre) > critical, f"rejection region at {alpha:g}"
    ax.fill_betweenx(t, n, 1.25 * n, where=outside, color="C3", alpha=0.2, linewidth=0, label=label)
    ax.axhline(centre, color="0.3", linestyle="--", linewidth=1)
    ax.set_xticks([tick for tick in ax.get_xticks() if 0 <= tick <= n])
    ax.set(xlim=(0, 1.25 * n), ylim=(t[0], t[-1]), xlabel="rows", ylabel="T")
    legend_below(ax)
