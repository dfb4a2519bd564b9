"""What an algorithm knows and asks for. It sees releases, and never rewards.

An algorithm is a `start` that returns its state and first round, and a `step` that learns from a
round's releases and returns the next. So it can pause between rounds for as long as rewards take.
A step may change the arrays that it is given. A store keeps the fields of the search, the state and
the round by name, so a change to them needs a new format version.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats, Ints

# A round releases each batch's sum, each batch's mean, one lead, or nothing. Stores keep the codes.
SUMS, MEANS, LEAD, UNREAD, END = range(5)


class Search(NamedTuple):
    """The settings, each arm's pulls in finished rounds, and its private estimate."""

    epsilon: float
    alpha: float
    tolerance: float
    max_pulls: int
    pulls: Ints
    means: Floats


class Round(NamedTuple):
    """Batches of fresh rewards, which may be drawn in any order.

    Attributes
    ----------
    leader : int
        The arm that leads, or -1. At the `END` it is the answer, if the pulls sufficed.
    arms, sizes : ndarray
        The batches. In a `LEAD`, a part of the leader's rewards comes before each rival's.
    hurdles : ndarray
        In a `LEAD`, the amount by which the leader's parts so far have to exceed each rival.
    """

    kind: int
    leader: int
    arms: Ints
    sizes: Ints
    hurdles: Ints


type Start = Callable[[Search], tuple[Any, Round]]
type Step = Callable[[Search, Any, Round, Ints], Round]


@kernel
def new_search(count: int, epsilon: float, alpha: float, tolerance: float, limit: int) -> Search:
    """Return a search among `count` arms that has made no pull."""
    return Search(epsilon, alpha, tolerance, limit, np.zeros(count, np.int64), np.zeros(count))


@kernel
def room(search: Search) -> int:
    """Return the number of pulls that may still be made."""
    return search.max_pulls - int(search.pulls.sum())


@kernel
def count_pulls(search: Search, finished: Round) -> None:
    """Add a round's pulls to the search, before the algorithm's step."""
    for batch in range(finished.arms.size):
        search.pulls[finished.arms[batch]] += finished.sizes[batch]


@kernel
def batches(kind: int, sizes: Ints, leader: int) -> Round:
    """Return a round with one batch for each arm whose size is not 0."""
    arms = np.flatnonzero(sizes)
    return Round(kind, leader, arms, sizes[arms], arms[:0])


@kernel
def end(answer: int) -> Round:
    """Return the round that ends a search."""
    return batches(END, np.zeros(0, np.int64), answer)


@kernel
def lead_round(leader: int, rivals: Ints, plan: Ints) -> Round:
    """Return a `LEAD`, from rows of the leader's sizes, the rivals' sizes and the hurdles."""
    arms, sizes = np.full(2 * rivals.size, leader), np.zeros(2 * rivals.size, np.int64)
    order, drawn = np.argsort(plan[0]), 0
    for place, i in enumerate(order):
        arms[2 * place + 1], sizes[2 * place + 1] = rivals[i], plan[1, i]
        sizes[2 * place], drawn = plan[0, i] - drawn, plan[0, i]
    return Round(LEAD, leader, arms, sizes, plan[2][order])
