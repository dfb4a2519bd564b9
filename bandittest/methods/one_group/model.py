"""Linear and logistic models of the true answer behind one experiment's reports."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from bandittest.core.scale import Scale
from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import aggregate
from bandittest.data.log import Log
from bandittest.errors import DataError
from bandittest.methods.one_group.base import UNSEEN_TAIL, Estimates, student_limits
from bandittest.methods.skewness import Spread

type Link = Literal["identity", "logit"]
# Relative to 1, anything smaller is rounding.
NEGLIGIBLE = 1e-8


class Influence(NamedTuple):
    """By unit and term: the sum of its squared weights, their sum, and its part of the error.

    `copies` counts equal units, and a term is `lost` if it leans on a unit that is fitted exactly.
    """

    squares: Floats
    weight: Floats
    error: Floats
    copies: Floats
    lost: Bools


def estimate_model(log: Log, scale: Scale, link: Link) -> Estimates:
    """Fit the intercept and each covariate; one that the others determine gets NaN.

    A logistic model of independent yes-or-no reports has the standard errors of the expected
    information. Any other has HC2 or CR2 (Bell and McCaffrey, 2002).
    """
    from bandittest.methods.one_group import glm  # statsmodels is slow to import

    rows = len(log.arm)
    count = np.ones(rows) if log.count is None else log.count
    covariates = [log.covariates.columns(slice(None), rows)] if log.covariates else []
    basis, to_terms, known = _basis(np.vstack([np.ones(rows), *covariates]).T)
    if count.sum() <= basis.shape[1]:
        raise DataError(f"{count.sum():,.0f} rows cannot determine {len(known):,} coefficients.")
    reports = np.asarray(log.reward, np.float64)
    if link == "logit":
        fit = glm.logistic(reports, basis, count, scale)
    else:
        fit = glm.linear(scale.true_mean(reports), basis, count)
    estimate = to_terms @ fit.coefficients
    if link == "logit" and scale.binary and log.cluster is None:
        variance = np.einsum("ti,ij,tj->t", to_terms, fit.covariance, to_terms)
        spread, df = Spread.plain(np.array([0 * variance, variance])), np.full(len(known), np.inf)
    else:
        q, r = np.linalg.qr(basis * (fit.gain * np.sqrt(count))[:, None])
        influence = _influence(log, q, to_terms @ np.linalg.inv(r), fit.residual, count)
        spread, df = _spread(influence)
    stderr = np.where(spread.known & (df > 0), np.sqrt(spread.parts.sum(axis=0)), np.inf)
    t = estimate / np.sqrt(np.where(np.isfinite(stderr), spread.variance(estimate), np.inf))
    pvalue = 2 * special.stdtr(np.maximum(df, 1), -abs(t))
    estimate, stderr, pvalue = np.where(known, [estimate, stderr, pvalue], np.nan)
    return Estimates(estimate, stderr, partial(_limits, estimate, spread, df), pvalue)


def _limits(estimate: Floats, spread: Spread, df: Floats, level: float) -> tuple[Floats, Floats]:
    return student_limits(estimate, spread, df, (1 - level) / 2)


def _basis(matrix: Floats) -> tuple[Floats, Floats, Bools]:
    """Return orthogonal columns, the map from their coefficients, and which terms those fix."""
    centre = np.append(0, matrix[:, 1:].mean(axis=0))  # or a date would pass for the intercept
    length = np.linalg.norm(matrix - centre, axis=0)
    length[length <= 1e-13 * np.linalg.norm(matrix, axis=0)] = np.inf
    left, singular, right = np.linalg.svd((matrix - centre) / length, full_matrices=False)
    kept = singular > NEGLIGIBLE
    terms = np.diag(1 / length)
    terms[0] -= centre / length
    within = terms @ right[kept].T
    known = (within**2).sum(axis=1) > (1 - NEGLIGIBLE) * (terms**2).sum(axis=1)
    known[0] &= not centre[np.isinf(length)].any()
    size = len(matrix) ** 0.5
    return left[:, kept] * size, within / singular[kept] * size, known


def _influence(log: Log, q: Floats, to_terms: Floats, residual: Floats, count: Floats) -> Influence:
    if log.cluster is None:
        weight, free = q @ to_terms.T / np.sqrt(count)[:, None], 1 - (q**2).sum(axis=1) / count
        error = weight * (residual / np.sqrt(free.clip(NEGLIGIBLE)))[:, None]
        squares, copies, saturated = weight**2, count, weight[free < NEGLIGIBLE] ** 2
    else:
        order, ends = np.argsort(log.cluster, kind="stable"), np.bincount(log.cluster).cumsum()
        weight, error, squares, saturated = np.zeros((4, len(ends), len(to_terms)))
        copies, root = np.ones(len(ends)), np.sqrt(count)
        for i, own in enumerate(np.split(order, ends[:-1])):
            axes, singular, right = np.linalg.svd(q[own], full_matrices=False)
            along, free = to_terms @ right.T * singular, 1 - singular**2
            error[i] = along @ ((residual[own] * root[own]) @ axes / np.sqrt(free.clip(NEGLIGIBLE)))
            weight[i], squares[i] = along @ (root[own] @ axes), (along**2).sum(axis=1)
            saturated[i] = along**2 @ (free < NEGLIGIBLE)
    lost = saturated.sum(axis=0) > NEGLIGIBLE * (copies @ squares)
    return Influence(squares, weight, error, copies, lost)


def _spread(influence: Influence) -> tuple[Spread, Floats]:
    """Take the units that lower a coefficient, and those that raise it, as two arms."""
    spreads, dfs = [], []
    for squares, weight, error in zip(*(field.T for field in influence[:3]), strict=True):
        side, copies = (weight > 0).astype(np.intp), influence.copies * (squares > 0)
        parts, norm, cubes, fourth = (
            np.bincount(side, x * copies, 2).astype(np.float64)
            for x in (error**2, squares, squares**1.5, squares**2)
        )
        step = cubes / np.maximum(norm, 1e-300)
        residual = error * (2 * side - 1) / np.sqrt(np.maximum(squares, 1e-300))
        shape = aggregate(residual, side, 2, copies, centre=0.0)
        _, up, down = Spread.of(parts, step, shape, Scale())
        spreads.append([parts, UNSEEN_TAIL * up, UNSEEN_TAIL * down])
        own = np.maximum(norm**2 / np.maximum(fourth, 1e-300) - 1, 1)
        # Satterthwaite's, whether the two sides vary alike or as they seem to.
        dfs.append(min(x.sum() ** 2 / max((x**2 / own).sum(), 1e-300) for x in (norm, parts)))
    return Spread(*np.transpose(spreads, (1, 2, 0))), np.array(dfs) * ~influence.lost
