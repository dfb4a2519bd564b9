"""The score of every contrast of a log, as the log stood at any of its rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import when_worthwhile
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.log import Log
from bandittest.data.stack import in_order_of_batch
from bandittest.data.units import as_units, linearised
from bandittest.design.case import Case
from bandittest.methods.least_squares import (
    common_variance,
    explained,
    least_squares,
    remark_on,
    separable,
)
from bandittest.methods.score import sums as at
from bandittest.methods.score.statistic import CENTRE, CLOCK, COMMON, FIELDS, VARIANCES, Score
from bandittest.methods.score.weights import Weighting
from bandittest.methods.skewness import TINY


class Use(NamedTuple):
    """The experiments that a weighting is used for, and the batches that it compares within."""

    weighting: Weighting
    experiments: Bools | bool = True
    batch: Floats | Ints | None = None
    emphasis: Floats | None = None


# From a case and its units to the weightings of its experiments.
type Weightings = Callable[[Case, Log], Sequence[Use]]


def score_at(case: Case, weightings: Weightings, stops: Ints) -> Score:
    """Score each contrast at each of its experiment's rising `stops`."""
    log = case.log
    interleaved = log.batch is not None and bool((log.batch[1:] < log.batch[:-1]).any())
    if log.covariates is None and log.cluster is None and not interleaved:
        units, _, size, total = case.units
        sums = _walk(weightings(case, units), units, total, size, stops)
    else:  # later rows change what earlier ones count for, so each look starts afresh
        sums = np.concatenate([_afresh(case, weightings, column) for column in stops.T], axis=2)
    return Score(sums, case.hypothesis.scale)


def _afresh(case: Case, weightings: Weightings, stops: Ints) -> Floats:
    whole = np.array_equal(stops, case.log.rows.stops)
    log = in_order_of_batch(case.log if whole else case.log.head(stops))
    if not len(log.arm):
        return np.zeros((FIELDS, log.pairs.shape[1], 1))
    units, unit, size, total = case.units if log is case.log else as_units(log)
    uses, ends = weightings(case, units), units.rows.stops[:, None]
    if log.covariates is None:
        return _walk(uses, units, total, size, ends)

    fit = least_squares(linear := linearised(log))
    if whole:
        remark_on(case, fit)
    shift = explained(linear, fit)
    if log.denominator is not None:
        shift *= (log.sums(log.denominator, log.arm, len(fit.size)) / np.maximum(fit.size, 1))[
            log.arm
        ]
    # Rewards near 1e9 would round the shift, so it is taken from their distance to the first.
    origin = log.reward.take(log.rows.starts, mode="clip") * float(log.denominator is None)
    total = log.reward - log.rows.spread(origin) - shift
    if unit is not None:
        total = log.sums(total, unit, len(units.arm))
    sums = _walk(uses, units, total, size, ends)
    sums[CENTRE] += log.contrasts.spread(origin)[:, None]
    if case.hypothesis.measure.relative:
        sums[COMMON] = common_variance(linear, fit)[:, None]
    # Each slope takes a degree of freedom from the residuals, and adds its error to the estimate.
    left = 1 - fit.rank / np.maximum(log.arms.total(fit.size) - log.arms.sizes, 1)
    sums[VARIANCES] /= log.contrasts.spread(np.maximum(left, 1e-9))[:, None] ** 2
    sums[at.SCORE : at.SCORE + 2] *= separable(log, fit)[:, None]
    return sums


def _walk(
    uses: Sequence[Use], log: Log, total: Floats | None, size: Floats | None, stops: Ints
) -> Floats:
    total = log.reward if total is None else total
    if size is None:
        centre = total.take(log.rows.starts, mode="clip").astype(np.float64)
        total = total - log.rows.spread(centre)
    else:  # about the mean, so that unequal sizes add nothing to the skewness
        centre = log.rows.total(total) / (log.rows.total(size) + TINY)
        total = total - log.rows.spread(centre) * size
    numbers = map(_column, (total, log.reward, size, log.count, log.propensity))
    shared: Any = (log.arm.astype(np.int32), *numbers)
    owner = log.contrasts.owner
    sums = np.empty((FIELDS, len(owner), stops.shape[1]))
    for weighting, experiments, batch, emphasis in uses:
        if not len(chosen := np.flatnonzero(np.broadcast_to(experiments, log.experiments)[owner])):
            continue
        own, (control, treated) = owner[chosen], log.pairs.take(chosen, axis=1)
        arms = log.arms.sizes[own].astype(np.float64)
        walks = at.Walks(
            control, treated, arms, log.rows.starts[own], np.array(stops[own], order="C")
        )
        out = sums if len(chosen) == len(owner) else np.empty((FIELDS, *walks.stops.shape))
        _run(weighting, at.Columns._make([*shared, _column(batch), _column(emphasis)]), walks, out)
        out[CLOCK], out[CENTRE] = weighting.clock(out, arms[:, None]), centre[own, None]
        out[COMMON] = 0
        if out is not sums:
            sums[:, chosen] = out
    return sums


def _run(weighting: Weighting, columns: at.Columns, walks: at.Walks, out: Floats) -> None:
    work = (walks.stops[:, -1] - walks.start).sum() + 5 * walks.stops.size
    loop = when_worthwhile(weighting.walk, int(work), lean=True)
    room: Any = np.zeros((5, at.FIELDS))
    if loop is weighting.walk:  # plain Python is quicker with its own floats
        columns, room = at.Columns(*(column.data for column in columns)), room.tolist()  # type: ignore[arg-type]
    loop(weighting.blank, weighting.where, columns, walks, room, out)


def _column(values: Floats | Ints | None) -> Floats:
    """Give every column one type, so that a walk is compiled once."""
    return np.empty(0) if values is None else np.require(values, np.float64, ["C", "W"])
