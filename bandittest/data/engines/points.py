"""A few weighted points that have the same moments, up to the third, as all of a cell's rows.

Each of a symmetric set of directions gets an equal share of the rows, on two points with a mean of
0 and one variance, whose skewness is chosen to suit. With one variable that is Gauss's quadrature,
whose points lie within the range of the rows. Arrays have the cells along their first axis.
"""

import itertools
from typing import NamedTuple

import numpy as np

from bandittest.core.types import Floats

# Less than this share of a variable's mean square is rounding.
_ROUNDING = 1e-13


class Points(NamedTuple):
    """Values by cell, point and variable, and weights by cell and point."""

    values: Floats
    weights: Floats


def matching(first: Floats, second: Floats, third: Floats) -> Points:
    """Return points with these mean powers, whose weights add up to 1 in each cell."""
    square = first[:, :, None] * first[:, None, :]
    covariance = second - square
    lean = first[:, :, None, None] * (covariance + square / 3)[:, None]
    third = third - lean - lean.swapaxes(1, 2) - lean.swapaxes(1, 3)
    root, whiten = _cholesky(covariance, _ROUNDING * second.diagonal(axis1=1, axis2=2))
    for _ in range(3):
        third = np.einsum("cijk,cli->cjkl", third, whiten)
    directions, cubes = _directions(third)
    variance = len(directions) / (directions[:, 0] ** 2).sum()
    # The two points are the roots of t**2 - 2 * half * t - variance.
    half = cubes * len(directions) / variance / 2
    far = half + np.copysign(np.sqrt(half**2 + variance), half)
    steps = np.stack([far, -variance / far], axis=2)
    weights = abs(steps[..., ::-1]) / abs(steps).sum(axis=2, keepdims=True) / len(directions)
    values = first[:, None, None] + steps[..., None] * (directions @ root.mT)[:, :, None]
    points = 2 * len(directions)
    return Points(values.reshape(-1, points, first.shape[1]), weights.reshape(-1, points))


def _cholesky(covariance: Floats, negligible: Floats) -> tuple[Floats, Floats]:
    """Factor matrices that may be singular; also return the inverses of the factors.

    A triangular factor keeps the skewness of the last variable, the outcome, out of the others.
    """
    root, size = np.zeros_like(covariance), covariance.shape[1]
    for j in range(size):
        rest = covariance[:, j:, j] - np.einsum("cik,ck->ci", root[:, j:], root[:, j])
        pivot = np.where(rest[:, 0] > negligible[:, j], rest[:, 0], np.inf)
        root[:, j:, j] = rest / np.sqrt(pivot)[:, None]
    idle = (root.diagonal(axis1=1, axis2=2) == 0)[:, :, None]
    return root, np.linalg.inv(root + np.eye(size) * idle) * ~idle


def _directions(third: Floats) -> tuple[Floats, Floats]:
    """Write symmetric tensors as sums of cubes of directions; return those and their factors."""
    axes, found = np.eye(third.shape[1]), []
    for i, axis in enumerate(axes):
        found.append((axis, 2 * third[:, i, i, i] - np.trace(third[:, i], axis1=1, axis2=2)))
    for (i, j), s in itertools.product(itertools.combinations(range(len(axes)), 2), (1, -1)):
        found.append((axes[i] + s * axes[j], (s * third[:, i, i, j] + third[:, i, j, j]) / 2))
    for i, j, k in itertools.combinations(range(len(axes)), 3):
        for s, t in itertools.product((1, -1), repeat=2):
            found.append((axes[i] + s * axes[j] + t * axes[k], s * t * third[:, i, j, k] / 4))
    directions, cubes = zip(*found, strict=True)
    return np.array(directions), np.transpose(cubes)


def shifted(points: Points, centres: Floats) -> Points:
    """Add a centre to each variable without losing digits.

    Near 1e9 a float is good to 1e-7 only. A little of each point's weight therefore goes to a
    neighbour a few floats away, which puts their mean where the point belongs.
    """
    values, far = points.values + centres, np.flatnonzero(centres)
    errors = points.values - (values - centres)
    places, weights = [values], [points.weights]
    for i in far:
        step = np.copysign(len(far) * np.spacing(abs(values[..., i])), errors[..., i])
        places.append(values + step[..., None] * np.eye(len(centres))[i])
        weights.append(points.weights * (errors[..., i] / step).clip(0, 0.5 / len(far)))
        weights[0] = weights[0] - weights[-1]
    return Points(np.concatenate(places, axis=1), np.concatenate(weights, axis=1))


def as_counts(weights: Floats, rows: Floats, total: float) -> Floats:
    """Share out each cell's rows, so that no sum of the shares up to `total` is ever rounded."""
    grain = 2 * np.spacing(total)
    counts = np.rint(weights * rows[:, None] / grain) * grain
    counts[np.arange(len(rows)), counts.argmax(axis=1)] += rows - counts.sum(axis=1)
    return np.asarray(counts)
