"""Finding the best of several real arms under global differential privacy."""

import os
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from typing import Any

from numpy.typing import ArrayLike

from bandittest.api.best_arm_result import BestArmResult
from bandittest.api.best_arm_search import BestArmSearch, check_pull
from bandittest.api.docstrings import with_options_of
from bandittest.bestarm.algorithms import AlgorithmName, Settings, check_algorithm
from bandittest.bestarm.arguments import (
    check_alpha,
    check_arm_count,
    check_epsilon,
    check_tolerance,
)
from bandittest.bestarm.keeping import InMemory, InStore
from bandittest.core import checks
from bandittest.core.limits import MAX_ARMS, MAX_ROWS
from bandittest.core.types import Label, Seed
from bandittest.errors import InputError

__all__ = ["BestArmResult", "identify_best_arm", "start_best_arm"]


def start_best_arm(
    arms: int | Iterable[Label],
    epsilon: float,
    alpha: float = 0.01,
    algorithm: AlgorithmName = "mixture",
    max_pulls: int | None = None,
    rng: Seed = None,
    *,
    tolerance: float = 0.0,
    store: str | os.PathLike[str] | None = None,
) -> BestArmSearch:
    """Start a private search for the arm with the highest mean, to be fed rewards as they come.

    Parameters
    ----------
    arms : int or iterable
        The arms' labels, or their number for the labels 0, 1, ...
    epsilon : float
        The privacy budget of the whole run; ``math.inf`` for no privacy.
    alpha : float
        The largest allowed probability of naming a wrong arm.
    algorithm : {"mixture", "adap-tt", "dp-se", "ttucb"}
        The others are published baselines, which need more pulls. "ttucb" is not private.
    max_pulls : int, optional
        Stop undecided rather than pull more often; a billion unless given. Without a tolerance,
        a tie for best lasts until then.
    rng : int or Generator, optional
        Makes the noise reproducible, and so removable. Leave it out for real data.
    tolerance : float
        Settle for any arm whose mean is within this much of the highest.
    store : path-like, optional
        A SQLite file that keeps every step, for any number of processes. If it holds a search with
        these settings, that one carries on. It holds counts without noise, so keep it secret.

    Examples
    --------
    >>> import bandittest as bt
    >>> search = bt.start_best_arm(["old", "new"], epsilon=1, tolerance=0.02, store="search.db")
    >>> search.requests()
    {'old': 17, 'new': 17}
    >>> search.observe("new", [1, 0, 1])
    >>> bt.BestArmSearch.load("search.db").requests()
    {'old': 17, 'new': 14}
    """
    labels, epsilon, alpha = _labels(arms), check_epsilon(epsilon), check_alpha(alpha)
    tolerance = check_tolerance(tolerance, len(labels))
    check_algorithm(algorithm, epsilon, tolerance)
    limit = MAX_ROWS if max_pulls is None else max_pulls
    limit = checks.whole("max_pulls", limit, len(labels), MAX_ROWS)
    settings = Settings(labels, algorithm, epsilon, alpha, tolerance, limit, rng is not None)
    seeded = None if rng is None else checks.generator(rng)
    keeper = InMemory(settings, seeded) if store is None else InStore(store, settings, seeded)
    return BestArmSearch(keeper)


@with_options_of(start_best_arm)
def identify_best_arm(
    pull: Callable[[Any, int], ArrayLike],
    arms: int | Iterable[Label],
    epsilon: float,
    alpha: float = 0.01,
    algorithm: AlgorithmName = "mixture",
    max_pulls: int | None = None,
    rng: Seed = None,
    *,
    tolerance: float = 0.0,
    store: str | os.PathLike[str] | None = None,
) -> BestArmResult:
    """Pull arms until the one with the highest mean is known, keeping each reward private.

    Parameters
    ----------
    pull : callable
        ``pull(arm, size)`` returns `size` fresh rewards in [0, 1], each from a new person. If it
        fails, its exception has the attribute ``search``, and ``search.run(pull)`` carries on.
    <arms, epsilon, alpha, algorithm, max_pulls, rng, tolerance, store>

    Examples
    --------
    >>> import numpy as np
    >>> import bandittest as bt
    >>> world, cure_rate = np.random.default_rng(1), {"old": 0.3, "new": 0.7}
    >>> def pull(arm, size):
    ...     return world.random(size) < cure_rate[arm]
    >>> bt.identify_best_arm(pull, ["old", "new"], epsilon=1, rng=2).best
    'new'
    """
    check_pull(pull)
    search = start_best_arm(
        arms, epsilon, alpha, algorithm, max_pulls, rng, tolerance=tolerance, store=store
    )
    return search.run(pull)


def _labels(arms: int | Iterable[Label]) -> tuple[Label, ...]:
    if isinstance(arms, str) or not isinstance(arms, Iterable):
        return tuple(range(checks.whole("arms, unless a list of labels,", arms, 2, MAX_ARMS)))
    labels = tuple(islice(arms, MAX_ARMS + 1))
    check_arm_count(len(labels))
    if not all(isinstance(x, Hashable) and x is not None for x in labels) or (
        len(set(labels)) < len(labels)
    ):
        raise InputError("arms must be distinct labels, such as names or numbers, and not None.")
    return labels
