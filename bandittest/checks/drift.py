"""Whether a drifting baseline has moved the answer."""

import numpy as np
from scipy import special

from bandittest.checks.shares import by_period
from bandittest.core.limits import ALARM, FALSE_ALARMS
from bandittest.core.page import number
from bandittest.core.types import Floats
from bandittest.data.order import even_stops
from bandittest.design.case import Case

# Drift is harmless until it moves an estimate by this many standard errors.
HARMLESS = 0.5
STRETCHES = 64
# A straight line finds most drift; polynomials of this degree find humps and steps.
TREND_DEGREE = 5


def slow_drift(case: Case, evidence: Floats, bias: Floats) -> None:
    """Refuse where rewards move in step with the lag of the recent share behind the true one.

    Each contrast's `evidence` for that and its `bias` are in standard errors.
    """
    log = case.log
    clear = -special.ndtri(ALARM / 2 / log.contrasts.spread(log.contrasts.sizes))
    case.refuse(
        log.contrasts.total((evidence > clear) & (bias > HARMLESS)) > 0,
        f"Column {log.names.reward!r} and the arms' shares change together "
        f"{_along(case)}, too fast for the anytime test to cancel. Give propensity=, or name the "
        "periods of fixed shares with 'reward ~ arm | batch'."
        + ("" if log.names.time else " If the rows are not in order of arrival, give time=."),
    )


def steady_means(case: Case) -> None:
    """Refuse one experiment whose plain means drift has moved apart."""
    if finding := _finding(case):
        case.refuse(
            True,
            f"{finding} The betting test would be wrong. The default test compares arms at nearby "
            "times, so drop method=."
            + ("" if case.log.names.time else " If the rows are not in order, give time=."),
        )


def faked_effects(case: Case) -> Floats:
    """Return how far drift moves each difference of one experiment's means, if clear and harmful.

    It is harmful when it is large both beside the standard error and beside what steady shares
    would give by chance.
    """
    log, (total, mean, squares, _) = case.log, case.arms
    faked = np.zeros(len(total) - 1)
    if total.min() == 0 or squares.sum() == 0:
        return faked
    stops = even_stops(log, STRETCHES)
    rows = by_period(log, stops[None])
    weighted = log.reward if log.count is None else log.reward * log.count
    excess = np.add.reduceat(weighted, np.append(0, stops[:-1]), dtype=np.float64) - rows @ mean
    inverse_rows = 1 / total[1:] + 1 / total[0]
    stderr = np.sqrt(squares[1:] / total[1:] ** 2 + squares[0] / total[0] ** 2)
    for degree in (1, TREND_DEGREE):
        pvalue, baseline = _trend(rows, excess, case.arms.variance, degree)
        exposure = baseline @ rows / total
        shift = exposure[1:] - exposure[0]
        chance = np.sqrt(np.average(baseline**2, weights=rows.sum(1)) * inverse_rows)
        # Two things must both stand out, so the trend alone may use the whole budget.
        harmful = (pvalue < FALSE_ALARMS) & (
            abs(shift) > np.maximum(HARMLESS * stderr, 3.5 * chance)
        )
        faked = np.where(harmful & (faked == 0), shift, faked)
    return faked


def _trend(rows: Floats, excess: Floats, variance: Floats, degree: int) -> tuple[float, Floats]:
    """Fit one polynomial in time within all arms; return its p-value and its centred values."""
    size, total = rows.sum(1), rows.sum(0)
    middle = (2 * size.cumsum() - size) / size.sum() - 1
    basis = np.polynomial.legendre.legvander(middle, degree)[:, 1:]
    arm_centres = rows.T @ basis / total[:, None]

    def scatter(weight: Floats) -> Floats:
        within = (basis.T * (rows @ weight)) @ basis
        return np.asarray(within - (arm_centres.T * (total * weight)) @ arm_centres)

    slope = basis.T @ excess
    inverse = np.linalg.pinv(scatter(variance), rtol=1e-9, hermitian=True)
    pvalue = special.chdtrc(min(degree, max(len(size) - 1, 1)), slope @ inverse @ slope)
    fitted = basis @ np.linalg.pinv(scatter(np.ones_like(total)), rtol=1e-9) @ slope
    return float(pvalue), fitted - np.average(fitted, weights=size)


def _finding(case: Case) -> str | None:
    log = case.log
    if state := case.disorder[0]:
        case.note(
            True, f"The rows are {state}, so drift could not be checked; time= would allow it."
        )
        return None
    faked = faked_effects(case)
    worst = int(np.abs(faked).argmax())
    if not faked[worst]:
        return None
    return (
        f"Column {log.names.reward!r} drifts {_along(case)} while the arms' shares shift, which "
        f"moves the estimate for {log.labels[worst + 1]!r} by "
        f"{number(faked[worst] * case.hypothesis.scale.effect_unit)}."
    )


def _along(case: Case) -> str:
    return f"over {case.log.names.time!r}" if case.log.names.time else "down the rows"
