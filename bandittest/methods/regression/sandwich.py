"""Bias-reduced sandwich variances, HC2 and CR2 (Bell and McCaffrey, 2002).

statsmodels has no CR2, and no degrees of freedom for either. A row that is not in a cluster is a
cluster of one. Arrays have a line for each of an experiment's estimates, and a column for each
cluster of a block or for each experiment.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.methods.least_squares import BLOCK, Fit, blocks, centred, multiply, pieces

# A leverage this near to 1 leaves no residual.
SATURATED = 1e-9


class Block(NamedTuple):
    """Clusters of one size, along the eigenvectors of each one's part of the hat matrix.

    Attributes
    ----------
    first : slice or ndarray of int
        Each cluster's first row.
    weights : ndarray
        With which the rewards enter each estimate, by estimate, axis and cluster.
    residual, stretch : ndarray
        The residuals, and the factor that undoes their shrinkage; 0 where nothing is left.
    copies : ndarray or float
        The number of equal clusters that each stands for.
    design : ndarray or None
        The orthonormal design, by column, axis and cluster, if it was asked for.
    """

    first: slice | Ints
    weights: Floats
    residual: Floats
    stretch: Floats
    copies: Floats | float
    design: Floats | None

    @property
    def scores(self) -> Floats:
        """Each cluster's part of each estimate's error."""
        return np.asarray(_along(self.weights * (self.stretch * self.residual)))


def variances(log: Log, fit: Fit, contrasts: bool) -> tuple[Floats, Floats]:
    """Return the variance of each contrast, or adjusted mean, and its degrees of freedom.

    Those are a lower bound on Satterthwaite's, exact without covariates or clusters, and 0 where
    the estimate leans on a row or a cluster that the fit matches perfectly.
    """
    sums = np.zeros((6, log.arms.sizes.max() - contrasts, log.experiments))
    for block in _blocks(log, fit, contrasts):
        square = block.weights**2
        plain, adjusted = _along(square), _along(square * block.stretch**2)
        # The scores' covariance matrix has `plain` on its diagonal, and the squares in the rest
        # of a row add up to at most `rest`.
        rest = plain * (adjusted - plain)
        terms = [block.scores**2, plain, plain**2, rest]
        if not block.stretch.all():
            terms.append(_along(square * (block.stretch == 0)))
        found, starts = np.transpose([(e, own.start) for e, own in pieces(log.rows, block.first)])
        for total, term in zip(sums, terms, strict=False):
            term = term if log.count is None else term * block.copies
            total[:, found] += np.add.reduceat(term, starts, axis=1)
        sums[5][:, found] = np.maximum(sums[5][:, found], np.maximum.reduceat(rest, starts, axis=1))
    variance, norm, own, shared, lost, largest = (_flat(log, total, contrasts) for total in sums)
    # The matrix is symmetric, so the other rows bound the largest one too.
    squares = own + np.minimum(shared, 2 * (shared - largest))
    return variance, np.divide(norm**2, squares, out=0 * norm, where=lost < SATURATED * norm)


def satterthwaite(log: Log, fit: Fit) -> Floats:
    """Return the exact degrees of freedom of one experiment's contrasts."""
    columns = len(fit.size) + len(fit.centres)
    norm, squares = np.zeros((2, len(fit.size) - 1))
    cross = np.zeros((len(norm), columns, columns))
    for block in _blocks(log, fit, contrasts=True, design=True):
        plain = _along(block.weights**2)
        assert block.design is not None
        shadow = np.einsum("eac,kac->ekc", block.weights * block.stretch, block.design)
        norm += (plain * block.copies).sum(axis=1)
        squares += ((plain**2 - (shadow**2).sum(axis=1) ** 2) * block.copies).sum(axis=1)
        cross += (shadow * block.copies) @ shadow.mT
    return np.asarray(norm**2 / (squares + (cross**2).sum(axis=(1, 2))))


def covariances(log: Log, fit: Fit) -> Floats:
    """Return each experiment's covariance matrix of its contrasts, padded with zeros."""
    size = log.arms.sizes.max() - 1
    total = np.zeros((log.experiments, size, size))
    for block in _blocks(log, fit, contrasts=True):
        scores = block.scores * np.sqrt(block.copies)
        for experiment, own in pieces(log.rows, block.first):
            total[experiment] += scores[:, own] @ scores[:, own].T
    return total * _present(log, True).T[:, :, None] * _present(log, True).T[:, None, :]


def _blocks(log: Log, fit: Fit, contrasts: bool, design: bool = False) -> Iterator[Block]:
    owner, arms = log.arms.owner, log.arms.sizes.max()
    place = np.arange(len(owner)) - log.arms.starts[owner]
    tilts = np.zeros((log.experiments, arms, len(fit.tilt)))
    tilts[owner, place] = fit.tilt.T
    tilts = tilts[:, 1:] - tilts[:, :1] if contrasts else tilts
    for rows, size in _clusters(log, int(arms)):
        arm = log.arm[rows].astype(np.intp)
        own, inverse = place.take(arm), (1 / fit.size).take(arm)
        weights = (own == np.arange(arms)[:, None]) * inverse
        weights = weights[1:] - weights[0] if contrasts else weights
        basis = multiply(fit.whiten, centred(log, fit.centres, rows), log.rows, rows)
        weights -= multiply(tilts, basis, log.rows, rows)
        full = None
        if design:
            full = np.concatenate([(own == np.arange(arms)[:, None]) * np.sqrt(inverse), basis])
        copies = 1.0 if log.count is None else log.count[rows]
        if log.cluster is None:
            leverage = inverse + np.einsum("qr,qr->r", basis, basis)
            parts = [weights[:, None], fit.residual[rows][None], leverage[None]]
            first, full = rows, None if full is None else full[:, None]
        else:
            root, copies, first = np.sqrt(copies), 1.0, np.asarray(rows)[::size]
            axes, leverage = _axes(own, np.sqrt(inverse) * root, basis * root, size)
            weights, residual = (_onto(axes, x * root) for x in (weights, fit.residual[rows][None]))
            parts, full = (
                [weights, residual[0], leverage],
                full if full is None else _onto(axes, full * root),
            )
        free = 1 - parts[2]
        stretch = 1 / np.sqrt(np.where(free > SATURATED, free, np.inf))
        yield Block(first, parts[0], parts[1], stretch, copies, full)


def _clusters(log: Log, arms: int) -> Iterator[tuple[slice | Ints, int]]:
    """Yield the rows of blocks of clusters of one size, cluster by cluster, and that size."""
    if log.cluster is None:
        yield from ((rows, 1) for rows in blocks(log, arms))
        return
    sizes, order = np.bincount(log.cluster), np.argsort(log.cluster, kind="stable")
    starts, width = sizes.cumsum() - sizes, arms + (log.covariates.width if log.covariates else 0)
    by_size = np.argsort(sizes, kind="stable")
    for alike in np.split(by_size, np.flatnonzero(np.diff(sizes[by_size])) + 1):
        size = int(sizes[alike[0]])
        step = max(1, 4 * BLOCK // (size * width))
        for some in np.split(alike, range(step, len(alike), step)):
            yield order[(starts[some, None] + np.arange(size)).ravel()], size


def _axes(arm: Ints, indicator: Floats, basis: Floats, size: int) -> tuple[Floats, Floats]:
    """Return the eigenvectors, by cluster, row and axis, and the eigenvalues of hat matrices."""
    arm, indicator = arm.reshape(-1, size), indicator.reshape(-1, size, 1)
    if (arm != arm[:, :1]).any():
        # Number the arms afresh in each cluster, which may hold few of them.
        present = np.zeros((len(arm), arm.max() + 1), bool)
        np.put_along_axis(present, arm, True, axis=1)
        local = np.take_along_axis(present.cumsum(axis=1) - 1, arm, axis=1)
        indicator = (local[..., None] == np.arange(local.max() + 1)) * indicator
    design = np.concatenate([indicator, basis.T.reshape(len(arm), size, len(basis))], axis=2)
    if size == 1 or design.shape[2] == 1:  # one axis needs no decomposition
        length = np.sqrt((design**2).sum(axis=(1, 2), keepdims=True))
        return design / length if size > 1 else length / length, length[:, 0].T ** 2
    axes, singular, _ = np.linalg.svd(design, full_matrices=False)
    return axes, singular.T**2


def _onto(axes: Floats, values: Floats) -> Floats:
    """Project each line of `values`. Weights lie in the design's span, so none is lost."""
    lines = values.reshape(len(values), *axes.shape[:2])
    return np.asarray(np.einsum("cra,ecr->eac", axes, lines))


def _along(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values.sum(axis=1)


def _present(log: Log, contrasts: bool) -> Floats:
    sizes = log.arms.sizes - contrasts
    return np.asarray(np.arange(sizes.max())[:, None] < sizes)


def _flat(log: Log, padded: Floats, contrasts: bool) -> Floats:
    return np.asarray(padded.T[_present(log, contrasts).T])  # type: ignore[index]
