"""Characteristic times: the pulls that each nat of evidence about the best arm costs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bandittest.bestarm.arguments import check_epsilon, check_means
from bandittest.bestarm.solver import Pair, Problem, least_pulls
from bandittest.core import checks
from bandittest.core.compiled import compiled
from bandittest.core.types import Floats


class Allocation(NamedTuple):
    """A characteristic time, and each arm's share of the pulls that attains it."""

    time: float
    weights: Floats


def t_star_kl(means: ArrayLike, *, sigma: float | None = None, beta: float | None = None) -> float:
    r"""Return the characteristic time of best-arm identification without privacy.

    .. math:: 1/T^* = \max_w \min_{a \ne 1} \min_x w_1 d(\mu_1, x) + w_a d(\mu_a, x)

    Arm 1 is the best, and d is the Kullback-Leibler divergence.

    Parameters
    ----------
    means : array_like
        Each arm's mean, in any order. One must be the highest.
    sigma : float, optional
        The standard deviation of Gaussian arms. Without it the arms are Bernoulli.
    beta : float, optional
        Fixes the best arm's share of the pulls, as top-two algorithms do.

    Examples
    --------
    >>> import bandittest as bt
    >>> round(bt.t_star_kl([0.6, 0.4]), 4)
    49.6635
    >>> round(bt.t_star_kl([0.6, 0.4], sigma=1, beta=0.2), 4)
    312.5
    """
    sigma = None if sigma is None else checks.real("sigma", sigma, 0)
    beta = None if beta is None else checks.real("beta", beta, 1e-9, 1, "[)")
    return allocate(check_means(means, sigma), sigma=sigma, beta=beta).time


def t_star_tv(means: ArrayLike) -> float:
    r"""Return the characteristic time of Bernoulli arms under total variation.

    .. math:: T^*_{TV} = 1/\Delta_{\min} + \sum_{a \ne 1} 1/\Delta_a

    It is the limit of ``epsilon * t_star_epsilon(means, epsilon)`` as epsilon falls to 0.

    Parameters
    ----------
    means : array_like
        Each arm's success probability, in any order. One must be the highest.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.t_star_tv([0.75, 0.5, 0.25])
    10.0
    """
    values = check_means(means)
    gaps = values.max() - np.delete(values, values.argmax())
    return float(1 / gaps.min() + np.sum(1 / gaps))


def t_star_epsilon(means: ArrayLike, epsilon: float) -> float:
    r"""Return the characteristic time of Bernoulli arms under global differential privacy.

    It is `t_star_kl` with the divergence of Jourdan and Azize (2025),

    .. math:: d(p, x) = \min_z \epsilon |p - z| + \mathrm{kl}(z, x).

    Parameters
    ----------
    means : array_like
        Each arm's success probability, in any order. One must be the highest.
    epsilon : float
        The privacy budget.

    Examples
    --------
    >>> import bandittest as bt
    >>> round(bt.t_star_epsilon([0.6, 0.4], epsilon=0.1), 4)
    114.2789
    """
    return allocate(check_means(means), check_epsilon(epsilon)).time


def allocate(
    means: Floats, epsilon: float = math.inf, sigma: float | None = None, beta: float | None = None
) -> Allocation:
    """Solve for the time and the weights, given checked arguments."""
    if sigma is not None:
        means = (means - means.max()) / sigma
    is_best = means == means.max()
    rivals = means[~is_best]
    closest = Pair(means.max(), rivals.max(), epsilon, sigma is not None)
    pulls = np.empty_like(means)
    pulls[is_best], pulls[~is_best] = compiled(least_pulls)(Problem(closest, rivals, beta or 0.0))
    time = float(pulls.sum())
    return Allocation(time, pulls / time)
