"""Reading a table of counts or summaries: checking its lines, and splitting each in two."""

import numpy as np

from bandittest.core.types import Bounds, Floats
from bandittest.data import cumulative
from bandittest.data.codes import cross
from bandittest.data.cumulative import Series
from bandittest.data.lines import Lines, everywhere
from bandittest.data.reading import Reading
from bandittest.data.table import Table
from bandittest.errors import InputError

# A running count of people is corrected by less than this share of itself.
_CORRECTION = 0.05


def read_lines(
    table: Table, numbers: dict[str, Floats], series: Series, name: str, reading: Reading
) -> dict[str, Floats]:
    """Return each line's trials, and as its reward those of them with the higher of two values.

    `name` is the column that counts the people. For summaries, the values are "high" and "low".
    """
    bounds = reading.bounds
    if "sd" in numbers:
        stats = numbers["reward"], numbers["sd"], numbers["trials"]
        lines = Lines.of_stats(*stats, series.experiment, bounds)
        impossible = ~lines.possible(bounds) & ~np.isnan(sum(lines[:3]))
        table.refuse(
            name,
            impossible,
            f"where no rewards within bounds={bounds} have that mean and standard deviation. "
            "Give the true bounds; for a variance, write stats(mean, sqrt(variance), n).",
        )
    else:
        lines = Lines.of_counts(numbers["reward"], numbers["trials"])
    running = {}
    if reading.cumulative:
        lines, running["revised"] = _periods(table, lines, series, name, bounds)
    elif reading.cumulative is None:
        table.refuse(
            name,
            cumulative.look_cumulative(lines, series),
            "and only grows from line to line, as running totals do. If each line includes the "
            "people of earlier ones, give cumulative=True with time=. If each has only its own "
            "people, give cumulative=False.",
        )
    if "sd" not in numbers:
        return running | {"reward": lines.total, "trials": lines.people}
    return running | _two_values(table, lines, series, bounds)


def _periods(
    table: Table, lines: Lines, series: Series, name: str, bounds: Bounds | None
) -> tuple[Lines, Floats]:
    """Turn running totals into each period's own; 1 marks the experiments that were revised."""
    if (time := series.time) is None:
        raise InputError("cumulative=True needs the order of the lines. Give time=.")
    timed = ~np.isnan(time)
    earlier = cumulative.earlier_lines(series, timed)
    table.refuse(
        name,
        (earlier >= 0) & (time == time[earlier]),
        "a second line for its arm at that time. Running totals need one line for each arm and "
        "time: add such lines up, or tell them apart with by=.",
    )
    table.refuse(
        name,
        (earlier >= 0) & (lines.people < (1 - _CORRECTION) * lines.people[earlier]),
        "which is well below the line before, so these are not running totals. If each line has "
        "only its own people, give cumulative=False; if the count began again, use by=.",
    )
    moments = np.unique(time, return_inverse=True)[1]
    moment = cross(series.experiment, moments, len(moments))[0]
    complete = timed & everywhere(~np.isnan(sum(lines[:3])), moment)
    kept = cumulative.consistent(lines, series, complete, bounds)
    table.notes.append("The lines are running totals, so each period counts for what it added.")
    if not complete.all():
        table.notes.append(f"Lines passed over, as their time lacks a value: {sum(~complete):,}.")
    if revised := np.count_nonzero(complete & ~kept):
        table.notes.append(
            f"Lines joined to the next period, as earlier people's outcomes changed: {revised:,}."
        )
    added = cumulative.increments(lines, series, kept)
    unusable = everywhere(~kept, series.experiment)  # These are left to be reported as missing.
    people, total = np.where(unusable, 1, added.people), np.where(unusable, np.nan, added.total)
    steady = everywhere(kept == complete, series.experiment)
    return added._replace(people=people, total=total), np.where(steady, 0.0, 1.0)


def _two_values(
    table: Table, lines: Lines, series: Series, bounds: Bounds | None
) -> dict[str, Floats]:
    floor, ceiling = np.full(len(lines.people), (bounds or [-np.inf])[0]), np.inf
    if bounds:
        ceiling = bounds[1]
    else:
        floor[everywhere(lines.never_negative(), series.experiment)] = 0
    upper, high, low = lines.split(floor, ceiling)
    if not bounds and (~lines.binary & (low == floor) & (low < high)).any():
        table.notes.append(
            "Means are positive and standard deviations larger, so rewards are taken to be never "
            "negative, and as skewed as that requires. If they can be negative, give bounds=."
        )
    ends = bounds or (0.0, 1.0)
    return {
        "reward": np.where(lines.binary, lines.total, upper + 0 * lines.total),
        "trials": lines.people,
        "high": np.where(lines.binary, ends[1], high),
        "low": np.where(lines.binary, ends[0], low),
    }
