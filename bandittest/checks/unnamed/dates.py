"""Whether the arms' shares and the baseline change together over a column of dates."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import special

from bandittest.checks.drift import HARMLESS
from bandittest.checks.groups import HINT, Groups, plain_stderr
from bandittest.checks.unnamed.view import SUSPICION, Views, without, words
from bandittest.core.limits import ALARM
from bandittest.core.page import number
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data import order
from bandittest.data.codes import cross
from bandittest.data.log import Log
from bandittest.data.spans import Spans
from bandittest.data.table import Table
from bandittest.data.times import parse_times
from bandittest.data.units import linearised
from bandittest.design.case import Case

PERIODS = 16
# A date that more than this share of the rows lack is that of something that may not happen.
ABSENT = 0.05
# Numbers above this count seconds, or parts of them, since 1970.
EPOCH = 1e9
# The middle half of steady arrivals covers half their range, and of linearly growing ones 0.37.
FILLED = 1 / 3
_TINY = 1e-100
_CLOCK = re.compile(
    r"(day|week|month|period|wave|batch|round)( id| index| no| number)?"
    r"|(.* )?(date|datetime|timestamp|ts|at|arrival)|(event|arrival|unix|epoch|start) time"
)
_DATE = re.compile(
    r"\s*(\d{4}-\d\d|\d{1,4}[./-]\d+[./-]\d|\d+[ -][a-z]{3,9}[ -]\d\d|[a-z]{3,9}\.? \d+,? \d{4})",
    re.IGNORECASE,
)
_LATER = re.compile(
    r"\b(last|latest|end|updat|modif|conver|purchas|paid|churn|cancel|clos|complet|finish|exit"
    r"|death|died|discharg|return|renew|expir|ship|deliver|follow|outcome)"
)


def is_about_time(table: Table, name: str) -> bool:
    """Tell by its type, its first cells or its name whether a column holds times."""
    cells = table.frame[name]
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        return True
    if _CLOCK.fullmatch(" ".join(words(name))):
        return True
    if cells.dtype.kind != "O":
        return False
    top = cells.array[:10].dropna().tolist()
    spelled = [isinstance(cell, str) and bool(_DATE.match(cell)) for cell in top]
    return bool(top) and (all(spelled) or infer_dtype(top) in ("date", "datetime"))


def no_hidden_drift(case: Case, views: Views) -> None:
    """Refuse where comparing the arms at nearby dates would give another answer."""
    design, names, sample = case.design, case.log.names, views.sample
    if names.propensity or (design.rule and not design.is_randomized):
        return  # the probabilities account for the shares
    found = {
        name: arrivals(sample.table, name, sample.place, sample.log.rows) for name in views.unnamed
    }
    columns = {name: times for name, times in found.items() if times is not None}
    if names.cluster and case.stopping.sequential and case.stopping.marks():
        for name, times in columns.items():  # rows that clusters add later would renew a look
            case.refuse(
                ~_rises(sample.log.rows, times),
                f"The rows are not in order of {name!r}, so the looks that were planned cannot be "
                f"found among them. Give time={name!r} or, if it is not when each row arrived, "
                "time=False.",
            )
    exposed = np.ones(case.log.experiments, bool)
    if not (design.is_randomized or names.batch):
        in_turn = case.ordered | (design.total is not None)  # the method takes rows as they come
        for times in columns.values():
            exposed &= ~(in_turn & _rises(sample.log.rows, times))
    for name, times in columns.items():
        if not exposed.any():
            return
        # A change too slight for a sample to show can matter if the other one is large.
        trends = Trends.of(sample.log, times)
        suspect = np.minimum(trends.shares, trends.baseline) < SUSPICION / 2
        if not ((exposed & suspect).any() or sample.log is case.log):
            continue
        if (
            whole := arrivals(views.whole.table, name, views.whole.place, case.log.rows)
        ) is not None:
            _judge(case, name, whole, exposed)


def arrivals(
    table: Table, name: str, place: Ints | slice, rows: Spans | None = None
) -> Floats | None:
    """Return each row's time, if the column can be that at which it was assigned."""
    title = " ".join(words(name))
    bare = title in ("time", "t")
    if _LATER.search(title) or not (bare or is_about_time(table, name)):
        return None
    times, _, dated = parse_times(table, name)
    times = times[place]
    if (absent := np.isnan(times)).mean() > ABSENT:
        return None
    if absent.any():
        times = np.asarray(pd.Series(times).ffill().bfill())
    rows = Spans.of(np.array([len(times)])) if rows is None else rows
    return None if bare and not dated and _are_durations(rows, times) else times


def _are_durations(rows: Spans, times: Floats) -> bool:
    """Tell durations, which have a peak and a tail, from arrivals, which fill their range."""
    if times.min() > EPOCH:
        return False
    since = times - rows.spread(rows.reduce(np.minimum, times, np.inf))
    part = since / rows.spread(rows.reduce(np.maximum, since, 0.0) + _TINY)
    lower, upper = np.quantile(part, [0.25, 0.75])
    return bool(part.mean() < 0.4 or (upper - lower < FILLED and not _rises(rows, times).all()))


def _rises(rows: Spans, times: Floats) -> Bools:
    """Tell where the rows are in order of time, but for swaps too short to matter."""
    moved = abs(_sorting(rows, times) - np.arange(len(times)))
    return rows.total(moved > rows.spread(rows.sizes) / 100) <= ABSENT * rows.sizes


def _sorting(rows: Spans, times: Floats) -> Ints:
    return np.lexsort([times, rows.owner] if len(rows.sizes) > 1 else [times])


def _periods(log: Log, times: Floats) -> Ints:
    """Cut each experiment into periods of about equal rows, which part no equal times."""
    rising = np.argsort(times) if log.experiments == 1 else _sorting(log.rows, times)
    opened = np.maximum.accumulate(np.arange(len(times)) * order.changes(times[rising], log.rows))
    periods = np.empty(len(times), np.int64)
    before = opened - log.rows.spread(log.rows.starts)
    periods[rising] = before * PERIODS // log.rows.spread(log.rows.sizes)
    return periods


class Trends(NamedTuple):
    """How a log changes over periods, within any batches that the call named.

    `shares` and `baseline` are each experiment's p-values for no change. Comparing within periods
    moves each contrast by `shift`, with that `pvalue` under steady shares, and leaves it the part
    `overlap` of its information.
    """

    shares: Floats
    baseline: Floats
    shift: Floats
    pvalue: Floats
    overlap: Floats

    @classmethod
    def of(cls, log: Log, times: Floats) -> Trends:
        """Apply Pearson's test to the shares, and an analysis of variance to the rewards."""
        batch = np.zeros(len(times), np.int64) if log.batch is None else log.batch
        coarse = Groups.of(log, batch)
        fine = Groups.of(log, cross(batch, _periods(log, times), PERIODS)[0])
        rows, own, parent = coarse.sums(None), fine.sums(None), np.empty(len(fine.arm), np.int64)
        parent[fine.cell] = coarse.cell
        batch, size, period = coarse.group[parent], coarse.by_group(rows), fine.by_group(own)
        expected = period[fine.group] * rows[parent] / size[batch]
        pearson = coarse.by_experiment(
            (np.bincount(batch, own**2 / expected) - size) * (1 - 1 / size)
        )
        further = np.bincount(batch, np.diff(fine.group, prepend=-1) > 0) - 1
        df = coarse.by_experiment(further * (np.bincount(coarse.group) - 1))

        residual = log.reward - (coarse.sums(log.reward) / rows)[coarse.cell]
        between = fine.by_experiment(fine.by_group(fine.sums(residual)) ** 2 / period)
        squares, people = (
            coarse.by_experiment(coarse.by_group(coarse.sums(residual**2))),
            order.people(log),
        )
        (plain, weight), (nearby, overlap) = coarse.differences(), fine.differences()
        z_squared = (plain - nearby) ** 2 * weight / log.contrasts.spread(between / people + _TINY)
        return cls(
            special.chdtrc(np.maximum(df, 1), pearson.clip(0)),
            special.chdtrc(
                coarse.by_experiment(further).clip(1), people * between / (squares + _TINY)
            ),
            abs(plain - nearby),
            special.chdtrc(1, z_squared),
            (overlap + _TINY) / (weight + _TINY),
        )


def _judge(case: Case, name: str, times: Floats, exposed: Bools) -> None:
    log, contrasts = linearised(case.log), case.log.contrasts
    if (of_rows := case.units.of_rows) is None:
        trends = Trends.of(log, times)
    else:
        trends = Trends.of(case.units.log, times[np.unique(of_rows, return_index=True)[1]])
        if case.splits_clusters:  # such a cluster meets its commonest arm first, so rows must agree
            rows = Trends.of(log, times)
            trends = rows._replace(
                shares=np.maximum(trends.shares, rows.shares),
                pvalue=np.maximum(trends.pvalue, rows.pvalue),
            )
    changed = contrasts.spread(trends.shares < ALARM)
    clear = changed | (trends.pvalue < HINT / contrasts.spread(contrasts.sizes))
    moved = contrasts.total(clear & (trends.shift > HARMLESS * plain_stderr(case))) > 0
    # Arms that seldom ran side by side have no difference at nearby dates to vouch for the other.
    apart = contrasts.total(changed & (trends.overlap < 0.5)) > 0

    def message(i: int) -> str:
        shift = number(trends.shift[contrasts.at(i)].max() * case.hypothesis.scale.effect_unit)
        harm = "so they seldom ran together" if apart[i] else f"which moves a difference by {shift}"
        return (
            f"The arms' shares change over column {name!r}, {harm}. If it is when each row got "
            f"its arm, give time={name!r}{without(case, batch=True, assignment=True, total=False)}"
            ", to compare the arms at nearby times. If it is a duration, or anything else that "
            "the arm can change, give time=False."
        )

    case.refuse(exposed & (moved | apart), message)
