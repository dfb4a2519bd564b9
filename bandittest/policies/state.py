"""A rule and its memory as plain numbers, which is all that a cached compiled loop can take."""

from typing import NamedTuple, Protocol

import numpy as np

from bandittest.core.types import Floats
from bandittest.policies.strategy import Strategy

FIXED, GREEDY, THOMPSON, URN, STRATEGY, CUSTOM, BLOCKS = range(7)

# The state is one array, whose lines are these. The first six have a column for each arm.
ROWS = 0
SUMS = 1
CHANCE = 2  # of getting the next row
WINS = 3  # the sum of reports clipped to [0, 1], for the urn
FIRST, SECOND = 4, 5  # the parameters of Thompson's posterior
POSITION = 6  # the fields of the strategy's Position
WHOLE = 7  # figures for all arms together, in the columns below
SCRATCH, LINES = 8, 17  # the rest is room for the quadrature
# Permuted blocks use two of those lines: each arm's places in the open block, and the sizes.
PLACES, SIZES, MAX_SIZES = FIRST, SECOND, 10

SEEN = 0
LEFT_IN_BATCH = 1
MEAN, SQUARES = 2, 3  # the mean report, and the sum of squares about it
GRADED = 4  # whether any report has been neither 0 nor 1
NORMAL = 5  # whether the posteriors are normal
SAMPLED = 6  # whether to sample them, as CHANCE is not filled
LEAD, OVERLAP, DEPTH = 7, 8, 9  # the recurrence for two binary arms; LEAD is NaN if it is off


class Custom(Protocol):
    """The Python side of a user's own rule."""

    def record(self, seen: int, arm: int, report: float, count: int) -> None:
        """Take in `count` equal rows that follow the first `seen`."""

    def refresh(self, state: Floats) -> None:
        """Write each arm's chance into the state."""


class Rule(NamedTuple):
    """The constants of a rule.

    Attributes
    ----------
    kind : int
        FIXED, GREEDY, THOMPSON, URN, STRATEGY, CUSTOM or BLOCKS.
    uniform : float
        The share of rows that get an arm uniformly at random.
    exact : bool
        Whether the line CHANCE must be filled, even where sampling a posterior is cheaper.
    strategy, left : Strategy, int
        The optimal strategy's constants, and the arm that is its left one.
    custom : Custom or None
        Loops run uncompiled unless this is None.
    """

    kind: int
    arms: int
    batch_size: int = 1
    uniform: float = 0.0
    exact: bool = False
    strategy: Strategy = Strategy(1, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0)
    left: int = 1
    custom: Custom | None = None


def blank_state(arms: int) -> Floats:
    """Return the state before the first row."""
    state = np.zeros((LINES, max(arms, DEPTH + 1, MAX_SIZES)))
    state[WHOLE, LEAD], state[WHOLE, OVERLAP] = 1 / 2, 1 / 6  # of two flat priors
    return state
