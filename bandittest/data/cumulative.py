"""Running totals: noticing them, and turning them into what each period added."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Bools, Bounds, Floats, Ints
from bandittest.data.lines import Lines, everywhere

# Independent lines rise this often in a row less than once in 5,000 logs. Fewer must grow by half.
_RISES, _GROWTH = 6, 1.5
# Running totals are corrected downwards now and then: at most once in this many rises.
_RISES_PER_FALL = 20
# Lines without a time are in its order only if their steps are within this factor of each other.
_EVEN = 3


class Series(NamedTuple):
    """Each line's experiment, its arm among all experiments' arms, and its time if there is one."""

    experiment: Ints
    arm: Ints
    time: Floats | None


def look_cumulative(lines: Lines, series: Series) -> Bools:
    """Mark the lines of the experiments in which every arm's counts only grow."""
    if np.bincount(series.arm).max() < 2:
        return np.zeros(len(series.arm), bool)
    time = np.arange(len(series.arm)) if series.time is None else series.time
    counts = pd.DataFrame({"people": lines.people, "events": lines.total * lines.binary})
    counts = counts.groupby([series.arm, time]).sum(min_count=1).dropna()
    people, steps = counts["people"].groupby(level=0), counts.groupby(level=0).diff()
    first, last = people.first(), people.last()
    if series.time is None:  # the newest may come first
        steps = steps.mul(np.sign(last - first), axis=0, level=0)
        first, last = first.clip(upper=last), last.clip(lower=first)
    rises = (steps["people"] > 0).groupby(level=0).sum()
    falls = (steps < 0).any(axis=1).groupby(level=0).sum()
    grown = (last >= _GROWTH * first) & (first > 0)
    if series.time is None:
        sizes = steps["people"].groupby(level=0)
        even = np.maximum(sizes.max(), first) <= _EVEN * np.minimum(sizes.min(), first)
        grown &= (rises > 1) & even
    growing = falls * _RISES_PER_FALL <= rises
    evident = growing & ((rises >= _RISES) | grown)
    # An arm that joined late, or was closed early, need not show it by itself.
    growing, evident = growing.reindex(series.arm, fill_value=True), evident.reindex(series.arm)
    shown = np.bincount(series.experiment, evident.eq(True).to_numpy())
    most = 2 * shown > np.bincount(series.experiment)
    return everywhere(growing.to_numpy(), series.experiment) & most[series.experiment]


def earlier_lines(series: Series, kept: Bools) -> Ints:
    """Return the kept line that comes before each kept one in its arm, or else -1."""
    assert series.time is not None
    order = np.flatnonzero(kept)[np.lexsort((series.time[kept], series.arm[kept]))]
    earlier, same = np.full(len(kept), -1), np.diff(series.arm[order]) == 0
    earlier[order[1:][same]] = order[:-1][same]
    return earlier


def increments(lines: Lines, series: Series, kept: Bools) -> Lines:
    """Return what each kept line adds to the one before; the others add nothing."""
    earlier = earlier_lines(series, kept)
    before = _only(lines.take(earlier), earlier >= 0)
    return _only(lines.less(before), kept)


def consistent(lines: Lines, series: Series, kept: Bools, bounds: Bounds | None) -> Bools:
    """Keep the times from which new people alone could have led to the next kept one.

    Totals are revised, and earlier people go on converting, so not every step is possible. Going
    back from each arm's last line leaves the latest totals as they are.
    """
    assert series.time is not None
    if increments(lines, series, kept).possible(bounds).all():
        return kept
    kept, later = kept.copy(), np.full(series.arm.max() + 1, -1)
    times = pd.Series(series.time)[kept].groupby(series.experiment[kept])
    ago = times.rank(method="dense", ascending=False)
    for _, index in sorted(ago.groupby(ago).indices.items()):
        now = ago.index.to_numpy()[index]
        after = later[series.arm[now]]
        steps = lines.take(after).less(lines.take(now)).possible(bounds)
        kept[now] = everywhere(steps | (after < 0), series.experiment[now]) | (after < 0)
        later[series.arm[now[kept[now]]]] = now[kept[now]]
    return kept


def _only(lines: Lines, chosen: Bools) -> Lines:
    people, total, squares = (np.where(chosen, field, 0.0) for field in lines[:3])
    return Lines(people, total, squares, lines.binary)
