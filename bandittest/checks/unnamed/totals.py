"""Whether lines are running totals in a way that only the table's other columns show."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandittest.checks.unnamed.dates import is_about_time
from bandittest.checks.unnamed.view import View, Views
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.codes import cross
from bandittest.data.cumulative import Series, look_cumulative
from bandittest.data.lines import Lines, everywhere
from bandittest.data.log import Names
from bandittest.data.table import listing
from bandittest.data.times import parse_times
from bandittest.design.case import Case
from bandittest.errors import DataError


class Growth(NamedTuple):
    """`where` lines only grow over the column `clock`, within each arm and value of `keys`."""

    where: Bools
    clock: str | None
    keys: list[str]


def no_running_totals(case: Case, views: Views) -> None:
    """Refuse counts, summaries or ratios that only grow, over a date or within segments."""
    log, names = case.log, case.log.names
    if log.denominator is None and not (log.count is not None and views.source.has_unnamed):
        return  # the reading has seen all that there is to see
    others = [*views.unnamed, *filter(None, [names.batch, names.cluster])]
    if not any(growth.where.any() for growth in _growths(views.sample, others)):
        return
    for growth in _growths(views.whole, others):
        case.refuse(growth.where, _message(names, growth), DataError)


def _growths(view: View, others: list[str]) -> Iterator[Growth]:
    """Try each column that may put the lines in order, or else the order of the table."""
    log, (places, first, line) = view.log, np.unique(view.place, True, True)
    experiment, lines = log.rows.owner[first], _lines(view, line, len(places))
    clocks: dict[str | None, Floats | None] = {}
    for name in [log.names.time] if log.names.time else others:
        if (
            name == log.names.time
            or name.lower() in ("time", "t")
            or is_about_time(view.table, name)
        ):
            times = parse_times(view.table, name)[0][places]
            if not np.isnan(times).all():
                clocks[name] = times
    columns = {name: view.table.frame[name].iloc[places] for name in others if name not in clocks}
    for clock, time in (clocks or {None: None}).items():
        series, keys, alone = _series(log.arm[first], time, columns)
        # The rows of a ratio are people, whose sums by day grow whenever the traffic does.
        possible = everywhere(alone | (log.denominator is None), experiment)
        if possible.any():
            grows = possible & look_cumulative(lines, Series(experiment, series, time))
            yield Growth(np.bincount(experiment, grows, log.experiments) > 0, clock, keys)


def _lines(view: View, line: Ints, lines: int) -> Lines:
    """Put each line together again; it is `binary` if its total, too, can only grow."""
    log = view.log
    people = log.sums(log.denominator, line, lines)
    if log.denominator is None:
        total = log.sums((log.reward > log.reward.min()).astype(np.float64), line, lines)
        rising = log.names.form != "stats"
    else:
        total, rising = log.sums(log.reward, line, lines), bool(log.reward.min() >= 0)
    return Lines(people, total, np.zeros(lines), np.full(lines, rising))


def _series(
    arm: Ints, time: Floats | None, columns: dict[str, pd.Series]
) -> tuple[Ints, list[str], Bools]:
    """Split arms by the columns that tell a time's lines apart; mark the lines left alone."""
    series, keys = arm.astype(np.int64), list[str]()
    moment = np.zeros(len(arm), np.int64) if time is None else np.unique(time, False, True)[1]

    def alone(series: Ints) -> tuple[Bools, int]:
        cell, cells = cross(series, moment, int(moment.max()) + 1)
        return np.bincount(cell)[cell] == 1, len(cells)

    coded = {}
    for name, cells in columns.items():
        if cells.dtype.kind in "Ob" or time is not None:  # numbers may themselves be the order
            with suppress(TypeError, NotImplementedError):  # lists and records
                coded[name] = pd.factorize(cells)[0] + 1
    for name in sorted(coded, key=lambda name: coded[name].max()):
        finer, parts = cross(series, coded[name], int(coded[name].max()) + 1)
        if 2 * len(parts) <= len(arm) and alone(finer)[1] > alone(series)[1]:
            series, keys = finer, [*keys, name]
    return series, keys, alone(series)[0] | (time is None)


def _message(names: Names, growth: Growth) -> str:
    _, clock, keys = growth
    over = f"over column {clock!r}" if clock else "from line to line"
    within = f" for each arm and {listing(keys)}" if keys else ""
    remedy = f"give cumulative=True with time={repr(clock) if clock else ''}"
    if keys:
        remedy = f"add up the lines of each arm and time, and {remedy}"
    if names.denominator:
        parts = [x if x.isidentifier() else f"({x})" for x in (names.reward, names.denominator)]
        remedy = (
            "give ratio() a row for each person instead. Only if the lines count people, and "
            f"those of them with an event, write {' / '.join(parts)} and {remedy}"
        )
    return (
        f"The lines only grow {over}{within}, as running totals do. If each line includes the "
        f"people of earlier ones, {remedy}. If each has only its own people, give "
        "cumulative=False."
    )
