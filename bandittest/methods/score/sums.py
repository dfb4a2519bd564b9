"""The running sums of a contrast's score, written once for logs, simulations and live trials.

A unit is a row or a cluster, whose rewards add up to y over d people, or over a denominator d.
Under the null effect t its residual is y - (mean + t * lever) * d, where the lever is its arm, 0
or 1, less the arm's share. So the score is a line in t and its variances are parabolas, whose
coefficients are kept.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints

# Where the arms are compared: over the whole log, or within each batch. There an arm's weight is
# the other's share, or that scaled so that a batch's variance is its rows whatever its shares.
ACROSS, WITHIN, STABILISED = range(3)

# Where the settled sums begin. Each arm has these, the control first,
ROBUST, SQUARED_WEIGHTS, CUBED_WEIGHTS, POWERS, WEIGHT, WEIGHTED, PER_ARM = 0, 3, 4, 5, 9, 10, 11
# and then come those of the pair.
SCORE, MODEL, LEAD, SEEN, LATEST, VARIED, FIELDS = 22, 24, 27, 30, 31, 32, 33

# Until this many rewards differ from the commonest, a log cannot show how much they vary.
START_UP = 20

# From its memory, whether the unit is treated, its propensity, the units so far and the number of
# arms, to a new memory, the weight w, its expected square v, and a forecast l of w.
type Weigh = Callable[[Any, float, float, float, float], tuple[Any, float, float, float]]


class Side(NamedTuple):
    """Sums over one arm's units in the open batch; a name spells the product that is summed."""

    units: float
    d: float
    y: float
    yy: float
    yyy: float
    wd: float
    wy: float
    ww: float
    www: float
    wwdd: float
    wwdy: float
    wwyy: float
    vdd: float
    vdy: float
    vyy: float
    ld: float
    ly: float
    ll: float


NOBODY = Side(*[0.0] * len(Side._fields))


class Ties(NamedTuple):
    """Boyer and Moore's majority vote: `varied` pairs of unequal rewards have cancelled out."""

    leader: float
    lead: float
    varied: float


NO_TIES = Ties(0.0, 0.0, 0.0)


class Columns(NamedTuple):
    """What a walk reads of each unit; a column that does not apply is empty.

    `total` is the adjusted rewards' sum about a typical one, and `raw` the mean as reported.
    `copies` says how many equal units a line stands for, and `emphasis` scales its batch's weights.
    """

    arm: Ints
    total: Floats
    raw: Floats
    size: Floats
    copies: Floats
    propensity: Floats
    batch: Floats
    emphasis: Floats


class Walks(NamedTuple):
    """A walk for each contrast: its two arms among `arms`, its first unit, and its looks."""

    control: Ints
    treated: Ints
    arms: Floats
    start: Ints
    stops: Ints


@kernel
def add(s: Side, count: float, d: float, y: float, w: float, v: float, lead: float) -> Side:
    """Take in `count` equal units."""
    cd, cy, ww = count * d, count * y, w * w
    dd, dy, yy = cd * d, cd * y, cy * y
    return Side(
        s.units + count,
        s.d + cd,
        s.y + cy,
        s.yy + yy,
        s.yyy + yy * y,
        s.wd + w * cd,
        s.wy + w * cy,
        s.ww + ww * count,
        s.www + ww * abs(w) * count,
        s.wwdd + ww * dd,
        s.wwdy + ww * dy,
        s.wwyy + ww * yy,
        s.vdd + v * dd,
        s.vdy + v * dy,
        s.vyy + v * yy,
        s.ld + lead * cd,
        s.ly + lead * cy,
        s.ll + lead * lead * count,
    )


@kernel
def vary(ties: Ties, reward: float, count: float) -> Ties:
    """Take in `count` equal rewards; `varied` is at most those that differ from the commonest."""
    leader, lead, varied = ties
    if reward == leader:
        return Ties(leader, lead + count, varied)
    return Ties(leader if lead > count else reward, abs(lead - count), varied + min(lead, count))


@kernel
def settle(
    control: Side, treated: Side, where: int, seen: float, emphasis: float, sums: Any
) -> None:
    """Add a batch to the `sums`, after `seen` units of all arms. It needs both arms to count."""
    if control.d == 0 or treated.d == 0:
        return
    units, people = control.units + treated.units, control.d + treated.d
    mean, lever = (control.y + treated.y) / people, control.d / people
    low, high, v = 1.0, 1.0, 1.0
    if where == ACROSS and people != units and control.wd * treated.wd < 0:
        # The arm may change a unit's size, so the two arms' people are made to weigh the same.
        high = math.sqrt(-control.wd / treated.wd)
        low = 1 / high
    elif where != ACROSS:
        v = (control.units * (1 - lever) ** 2 + treated.units * lever**2) / units
        # A batch makes up for those since the last that counted, so no rule can slow the clock.
        gain = (seen - sums[LATEST]) / (units * v) if where == STABILISED else 1.0
        root = math.sqrt(gain) * emphasis
        low, high, v = (lever - 1) * root, lever * root, v * root * root
    _settle_arm(control, 0, mean, lever - 1, low, v, units / (units - 1), sums)
    _settle_arm(treated, PER_ARM, mean, lever, high, v, units / (units - 1), sums)
    sums[LATEST] = seen


@kernel
def _settle_arm(
    s: Side, at: int, mean: float, lever: float, w: float, v: float, bessel: float, sums: Any
) -> None:
    sums[SCORE] += w * (s.wy - mean * s.wd)
    sums[SCORE + 1] += w * lever * s.wd
    sums[LEAD] += s.ly - mean * s.ld
    sums[LEAD + 1] += lever * s.ld
    sums[LEAD + 2] += s.ll
    _add_parabola(s.wwyy, s.wwdy, s.wwdd, mean, lever, w * w * bessel, at + ROBUST, sums)
    _add_parabola(s.vyy, s.vdy, s.vdd, mean, lever, v * bessel, MODEL, sums)
    sums[at + SQUARED_WEIGHTS] += w * w * s.ww * bessel
    sums[at + CUBED_WEIGHTS] += w * w * abs(w) * s.www * bessel
    centre = mean * s.d / s.units
    first = s.y - s.units * centre
    second = s.yy - centre * (s.y + first)
    sums[at + POWERS] += s.units
    sums[at + POWERS + 1] += first
    sums[at + POWERS + 2] += second
    sums[at + POWERS + 3] += s.yyy - centre * (3 * second + centre * (2 * first + s.y))
    sums[at + WEIGHT] += w * s.wd
    sums[at + WEIGHTED] += w * s.wy


@kernel
def _add_parabola(
    yy: float, dy: float, dd: float, mean: float, lever: float, factor: float, at: int, sums: Any
) -> None:
    sums[at] += factor * (yy - mean * (2 * dy - mean * dd))
    sums[at + 1] += factor * lever * (dy - mean * dd)
    sums[at + 2] += factor * lever * lever * dd


@kernel
def _load(s: Any) -> Side:
    head = s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8]
    return Side(*(head + (s[9], s[10], s[11], s[12], s[13], s[14], s[15], s[16], s[17])))  # noqa: RUF005


@kernel
def _store(side: Side, s: Any) -> None:
    s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8] = side[:9]
    s[9], s[10], s[11], s[12], s[13], s[14], s[15], s[16], s[17] = side[9:]


@kernel
def _copy(sums: Any, to: Any) -> None:
    for field in range(FIELDS):
        to[field] = sums[field]


@kernel
def walk(
    weigh: Weigh, blank: Any, where: int, units: Columns, walks: Walks, room: Floats, out: Floats
) -> None:
    """Fill ``out[field, contrast, look]``.

    `room` has five lines: for the two sides, the closed batches' sums, those at a look, and zeros.
    Choosing a side by its line takes no branch, which a random arm would make dear.
    """
    control, treated, closed, sums, zeros = room[0], room[1], room[2], room[3], room[4]
    for contrast in range(len(walks.start)):
        zero, one = int(walks.control[contrast]), int(walks.treated[contrast])
        start, arms = walks.start[contrast], float(walks.arms[contrast])
        memory, ties, seen, latest, batch, emphasis = blank, NO_TIES, 0.0, 0.0, math.nan, 1.0
        for line in range(3):
            _copy(zeros, room[line])
        for look in range(walks.stops.shape[1]):
            stop = walks.stops[contrast, look]
            for i in range(start, stop):
                if where != ACROSS and len(units.batch) and units.batch[i] != batch:
                    settle(_load(control), _load(treated), where, seen, emphasis, closed)
                    _store(NOBODY, control)
                    _store(NOBODY, treated)
                    batch = units.batch[i]
                    emphasis = units.emphasis[i] if len(units.emphasis) else 1.0
                arm, count = units.arm[i], units.copies[i] if len(units.copies) else 1.0
                seen += count
                if (arm - zero) * (arm - one):
                    continue
                side, latest = int(arm == one), seen
                chance = units.propensity[i] if len(units.propensity) else 0.5
                memory, w, v, lead = weigh(memory, float(side), chance, seen, arms)
                size = units.size[i] if len(units.size) else 1.0
                _store(add(_load(room[side]), count, size, units.total[i], w, v, lead), room[side])
                if ties.varied < START_UP:
                    ties = vary(ties, units.raw[i], count)
            start, last = max(start, stop), latest if where == ACROSS else seen
            _copy(closed, sums)
            settle(_load(control), _load(treated), where, last, emphasis, sums)
            sums[SEEN], sums[VARIED] = seen, ties.varied
            _copy(sums, out[:, contrast, look])
