"""Finding, in a log, the looks that its plan had in store."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bandittest.core.types import Floats, Ints
from bandittest.data import order
from bandittest.design.case import Case
from bandittest.methods.score.standing import Course, Standing
from bandittest.methods.score.statistic import Score

# With n rows in, the last look is taken once they carry this share of the planned information.
NEARLY = 0.95
# Until then it is tried again whenever the log has grown by this factor.
RETRY = 1.05
# A log without an order is at its last look up to this share of n, and past it beyond that.
OVERSHOOT = 1.02

type Scorer = Callable[[Ints], Score]


def follow(case: Case, scorer: Scorer, stops: Ints) -> Course:
    """Look at each experiment at its `stops`; under named looks, at those up to its last stop."""
    if case.stopping.named:
        return _named(case, scorer, stops[:, -1:])
    score = scorer(stops)
    clock = _clock(case, score)
    if not case.stopping.marks():
        return Course(stops, _standing(case, score, clock[..., None]))
    n, (end, final) = case.design.n or math.nan, _last_look(case, scorer, stops[:, -1:], score)
    later = _per_contrast(case, stops) - end
    clock = np.where(later < 0, clock.clip(None, n * (1 - 1e-9)), clock.clip(n * (1 + 1e-9)))
    now = _standing(case, score, np.where(later == 0, n, clock)[..., None])
    before = _standing(case, final, np.full((len(end), 1, 1), float(n)))
    return Course(stops, now, before, (later > 0)[..., None])


def enrolled(case: Case, stops: Ints) -> Floats:
    """Count each experiment's units before its `stops`, as n does: with those that were dropped."""
    return order.units_before(case.log, stops) * _enrolment(case) * (1 + 1e-12)


def _last_look(case: Case, scorer: Scorer, latest: Ints, score: Score) -> tuple[Ints, Score]:
    """Return the stop of each contrast's last planned look, if it has come, and the score there."""
    log, n = case.log, case.design.n or math.nan
    units, never = enrolled(case, latest), len(log.arm) + 1
    if units.max() < n:
        return np.full((len(score.clock), 1), never), score[:, -1:]
    given = case.looked is not None
    if case.looked is None:
        tries = [np.array([n]), n * RETRY ** np.arange(math.log(units.max() / n, RETRY) + 1)]
    else:
        tries = [np.minimum([*case.looked, math.inf], units)]
    for wanted in tries:
        stops = np.minimum(order.stops_at(log, wanted / _enrolment(case)), latest)
        if given:  # the look that follows the listed ones is the log as it stands
            stops[:, -1:] = latest
        due = (wanted >= n) & (wanted <= units)
        # Without an order, a log cannot be cut back to an earlier look.
        unseen = ~case.ordered[:, None] & (units > (wanted + 0.5 if given else OVERSHOOT * n))
        stops = np.where(case.ordered[:, None], stops, latest)
        stops = np.where(unseen, log.rows.starts[:, None], stops)
        then = score[:, -1:] if np.array_equal(stops, latest) else scorer(stops)
        due, informed = _per_contrast(case, due), _clock(case, then) >= NEARLY * n
        taken = due & (informed | _per_contrast(case, unseen))
        if np.array_equal(taken.any(axis=1), due.any(axis=1)):
            break
    first = np.arange(len(taken))[:, None], taken.argmax(axis=1)[:, None]
    return np.where(taken[first], _per_contrast(case, stops)[first], never), then[first]


def _named(case: Case, scorer: Scorer, latest: Ints) -> Course:
    log, n, units = case.log, case.design.n or math.nan, enrolled(case, latest)
    if case.looked is None:
        wanted = np.ceil(n * np.array(case.stopping.marks()) - 1e-6)
        # A log that is nearer to a planned look than to the next is that look, taken late.
        gaps = np.diff(wanted, prepend=0)
        taken = units >= wanted + np.append(gaps[1:], gaps[-1]) / 2
    else:
        wanted = np.array(case.looked, np.float64)
        taken = units >= wanted + 0.5
    stops = np.minimum(order.stops_at(log, wanted / _enrolment(case)), latest)
    taken &= (stops < latest) | ~case.ordered[:, None]
    wanted, stops, taken = (x[..., taken.any(axis=0)] for x in (wanted, stops, taken))
    seen = taken & case.ordered[:, None]
    stops = np.hstack([np.where(seen, stops, log.rows.starts[:, None]), latest])
    score = scorer(np.maximum.accumulate(stops, axis=1))
    clock, units = _clock(case, score), _per_contrast(case, enrolled(case, stops))
    # Without an order, an earlier look is known only by its rows.
    seen, taken = _per_contrast(case, seen), _per_contrast(case, taken)
    clock[:, :-1] = np.where(seen, clock[:, :-1], wanted) * taken
    clock = np.where((units >= n) & (clock >= NEARLY * n), clock.clip(n), clock)
    # Each look gets the clocks so far, pushed to the right.
    looks = np.arange(clock.shape[1])
    earlier = looks + looks[:, None] - looks[-1]
    standing = _standing(case, score, np.where(earlier >= 0, clock[:, earlier], np.nan))
    decided, before = np.zeros(clock.shape, bool), standing[:, :-1]
    if len(looks) > 1:
        decided[:, :-1] = before.rejects | before.ended
    return Course(stops, standing, standing, decided[:, None, :] & (looks < looks[:, None]))


def _standing(case: Case, score: Score, clock: Floats) -> Standing:
    return Standing(
        case.hypothesis,
        case.stopping,
        score,
        clock,
        np.broadcast_to(case.signed[:, None], clock.shape[:2]),
    )


def _clock(case: Case, score: Score) -> Floats:
    return np.asarray(score.clock * _per_contrast(case, _enrolment(case)))


def _enrolment(case: Case) -> Floats:
    """Return the rows that were enrolled for each that is complete."""
    log = case.log
    lost = log.arms.total(log.dropped) + log.unassigned
    if log.cluster is not None or not lost.any():
        return np.ones((log.experiments, 1))
    return np.asarray(1 + lost[:, None] / order.units_before(log, log.rows.stops[:, None]))


def _per_contrast(case: Case, values: Any) -> Any:
    return values[case.log.contrasts.owner]
