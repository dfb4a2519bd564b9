"""Least squares on the arm and the covariates, for many experiments at once.

Slopes are fitted within arms, which spares a column for each arm, and the model matrix is built
a block of rows at a time, so that dummies take no memory.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.aggregates import by_arm
from bandittest.data.codes import cross
from bandittest.data.covariates import Covariates
from bandittest.data.log import Log
from bandittest.data.spans import Spans
from bandittest.design.case import Case

# The cells of a block of the model matrix, unless it is too wide to multiply quickly then.
BLOCK, LEAST_ROWS = 2**16, 2**11
# What is left of a column's squared length when other columns account for it.
COLLINEAR = 1e-11
# An arm's covariates count as off the average beyond this many standard deviations.
ALIASED = 1e-4


class Fit(NamedTuple):
    """The fit of each experiment of a log, in which a row may stand for many people.

    Attributes
    ----------
    size, plain_mean, mean : ndarray
        Each arm's people, its mean, and its mean at the experiment's average covariates.
    centres : ndarray
        The covariates' means, with a column for each arm.
    whiten : ndarray
        For each experiment, the matrix that makes the centred covariates orthonormal.
    tilt, aliased : ndarray
        How far each arm's covariates lie from the average: whitened, and along the directions
        in which the log cannot estimate a slope. An arm has a column.
    rank, redundant : ndarray of int
        Each experiment's slopes, and its columns that others determine.
    residual : ndarray
        Each row's.
    """

    size: Floats
    plain_mean: Floats
    mean: Floats
    centres: Floats
    whiten: Floats
    tilt: Floats
    aliased: Floats
    rank: Ints
    redundant: Ints
    residual: Floats


def least_squares(log: Log) -> Fit:
    """Fit a mean for each arm and a slope for each covariate."""
    (size, mean, squares, _), owner = by_arm(log), log.arms.owner
    centres = _centres(log, size)
    residual = log.reward - mean.take(log.arm.astype(np.intp))
    gram = np.zeros((log.experiments, len(centres), len(centres)))
    moment = np.zeros(gram.shape[:2])
    for rows in blocks(log):
        x = centred(log, centres, rows)
        weighted = x if log.count is None else x * log.count[rows]
        for experiment, own in pieces(log.rows, rows):
            gram[experiment] += weighted[:, own] @ x[:, own].T
            moment[experiment] += weighted[:, own] @ residual[rows][own]

    people = log.arms.total(size)
    average = log.arms.total((centres * size).T) / np.maximum(people, 1)[:, None]
    imbalance = centres.T - average[owner]
    length = gram.diagonal(axis1=1, axis2=2) + log.arms.total(imbalance**2 * size[:, None])
    # Rounding leaves a trace of a column that is constant.
    varies = length > 1e-22 * people[:, None] * average**2
    unit = np.where(varies, length, np.inf) ** -0.5
    values, vectors = np.linalg.eigh(gram * unit[:, :, None] * unit[:, None, :])
    axes, kept = (vectors * unit[:, :, None]).mT, values > COLLINEAR
    whiten = axes * np.where(kept, values, np.inf)[:, :, None] ** -0.5
    along = np.einsum("ekq,eq->ek", whiten, moment)
    slopes = np.einsum("ek,ekq->eq", along, whiten)

    for rows in blocks(log):
        residual[rows] -= multiply(slopes[:, None], centred(log, centres, rows), log.rows, rows)[0]
    perfect = (along**2).sum(axis=1) > (1 - COLLINEAR) * log.arms.total(squares)
    if perfect.any():
        residual *= ~log.rows.spread(perfect)
    arms, rank = slice(0, len(size)), kept.sum(axis=1)
    lost = axes * ~kept[:, :, None] * np.sqrt(people)[:, None, None]
    tilt, aliased = (multiply(matrix, imbalance.T, log.arms, arms) for matrix in (whiten, lost))
    adjusted, redundant = mean - (slopes[owner] * imbalance).sum(axis=1), varies.sum(1) - rank
    return Fit(size, mean, adjusted, centres, whiten, tilt, aliased, rank, redundant, residual)


def explained(log: Log, fit: Fit) -> Floats:
    """Return how far each row's covariates put it from its experiment's average."""
    return log.reward - fit.mean.take(log.arm.astype(np.intp)) - fit.residual


def common_variance(log: Log, fit: Fit) -> Floats:
    """Return, for each contrast, the variance of an error that both its adjusted means share.

    It cancels in their difference, but not in their ratio. It comes from the covariates' average,
    and from clusters that span arms.
    """
    people, shift = log.arms.total(fit.size), explained(log, fit)
    if log.cluster is None:
        squares = log.arms.total(log.sums(shift**2, log.arm, len(fit.size)))
        return log.contrasts.spread(squares / np.maximum(people, 1) ** 2)

    def squares_by(cell: Ints, values: Floats) -> Floats:
        return log.rows.total(log.sums(values, cell, int(cell.max()) + 1)[cell] * values * count)

    count, parts = (
        1 if log.count is None else log.count,
        cross(log.cluster, log.arm, len(fit.size))[0],
    )
    spanning = squares_by(log.cluster, fit.residual) - squares_by(parts, fit.residual)
    spanning = spanning.clip(0) / np.maximum(people**2 - log.arms.total(fit.size**2), 1)
    return log.contrasts.spread(
        squares_by(log.cluster, shift) / np.maximum(people, 1) ** 2 + spanning
    )


def separable(log: Log, fit: Fit) -> Bools:
    """Tell which contrasts can be told from the covariates."""
    gap = fit.aliased[:, log.pairs[1]] - fit.aliased[:, log.pairs[0]]
    return np.asarray((abs(gap) < ALIASED).all(axis=0))


def remark_on(case: Case, fit: Fit) -> None:
    """Refuse a log whose covariates determine every arm, and say what was left out."""
    log, names = case.log, case.log.names
    case.refuse(
        log.contrasts.total(separable(log, fit)) == 0,
        f"The covariates ({', '.join(names.covariates)}) determine {names.arm!r}, so its effect "
        "cannot be told from theirs. Leave out the covariate that does; if whole groups were "
        "assigned together, name it in cluster= instead.",
    )
    case.note(
        fit.redundant > 0,
        lambda i: (
            f"Covariate columns left out because others determine them: {fit.redundant[i]:,}."
        ),
    )


def blocks(log: Log, width: int = 1) -> Iterator[slice]:
    """Cut the rows into blocks, for arrays with the covariates' columns and `width` more."""
    step = max(BLOCK // (width + _terms(log).width), LEAST_ROWS)
    return (slice(row, min(row + step, len(log.arm))) for row in range(0, len(log.arm), step))


def pieces(spans: Spans, members: slice | Ints) -> Iterator[tuple[int, slice]]:
    """Yield each group among these rising `members`, and where its own lie among them."""
    if isinstance(members, slice):
        edges = spans.edges.clip(members.start, members.stop) - members.start
    else:
        edges = np.searchsorted(members, spans.edges)
    for group in np.flatnonzero(edges[1:] > edges[:-1]).tolist():
        yield group, slice(edges[group], edges[group + 1])


def multiply(matrices: Floats, columns: Floats, spans: Spans, members: slice | Ints) -> Floats:
    """Multiply the column of each of `members` by its own group's matrix."""
    product = np.empty((matrices.shape[1], columns.shape[1]))
    for group, own in pieces(spans, members):
        # A product of matrices with one column is many times slower than this.
        operation = np.multiply if len(columns) == 1 else np.matmul
        operation(matrices[group], columns[:, own], out=product[:, own])
    return product


def centred(log: Log, centres: Floats, rows: slice | Ints) -> Floats:
    """Return the covariates of these rows less their arms' means, with a column for each row."""
    arm = log.arm[rows]
    x = _terms(log).columns(rows, len(arm))
    x -= centres.take(arm.astype(np.intp), axis=1)
    return x


def _terms(log: Log) -> Covariates:
    return log.covariates or Covariates(())


def _centres(log: Log, size: Floats) -> Floats:
    arms, sums = len(size), [np.zeros((0, len(size)))]
    for value, level, width in _terms(log).terms:
        cell = log.arm if level is None else (level + 1) * arms + log.arm
        cells = arms * (width + (level is not None))
        sums.append(log.sums(value, cell, cells).reshape(-1, arms)[cells // arms - width :])
    return np.asarray(np.concatenate(sums) / np.maximum(size, 1))
