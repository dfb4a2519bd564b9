"""The optimal strategy of Zhao et al. (2024): one step for live trials, logs and simulation.

The left arm is the one with the higher null mean in the paper. Everything is on the unit scale.
"""

import math
from typing import NamedTuple

from bandittest.core.compiled import kernel
from bandittest.core.scale import fold


class Strategy(NamedTuple):
    """The constants of the recursion.

    An arm's variance is its running mean square, kept between that arm's floor and ceiling.
    A known variance is both. While every report has been 0 or 1, it is the ceiling.
    Reports are folded by `reach`.
    """

    n: int
    left_mean: float
    right_mean: float
    left_floor: float
    left_ceiling: float
    right_floor: float
    right_ceiling: float
    reach: float = 0.0


class Position(NamedTuple):
    """Where the recursion stands: `x` is the paper's T minus its moving threshold."""

    x: float = 0.0
    variation: float = 0.0
    left_rows: float = 0.0
    left_squares: float = 0.0
    right_rows: float = 0.0
    right_squares: float = 0.0
    binary: bool = True


START = Position()  # compiled code cannot use a NamedTuple's defaults


@kernel
def wants_left(position: Position) -> bool:
    """Choose the next arm, by the paper's Lemma 1."""
    return position.x <= 0


@kernel
def advance(strategy: Strategy, position: Position, left: bool, report: float) -> Position:
    """Take in one report, from the left arm or the right, whichever the strategy wanted."""
    x, variation, left_rows, left_squares, right_rows, right_squares, binary = position
    report = fold(report, strategy.reach)
    if left:
        excess = report - strategy.left_mean
        floor, variance = strategy.left_floor, strategy.left_ceiling
        rows, squares = left_rows, left_squares
        left_rows, left_squares = rows + 1, squares + excess * excess
    else:
        excess = strategy.right_mean - report
        floor, variance = strategy.right_floor, strategy.right_ceiling
        rows, squares = right_rows, right_squares
        right_rows, right_squares = rows + 1, squares + excess * excess
    if floor < variance and not binary:
        variance = min(max((variance + squares) / (rows + 1), floor), variance)
    step = excess * (1 / strategy.n + 1 / math.sqrt(variance * strategy.n))
    # Under the null either arm's excess has a mean of 0 or more, so it pulls x towards 0.
    pull = step + (strategy.left_mean - strategy.right_mean) / (2 * strategy.n)
    x = x + pull if wants_left(position) else x - pull
    variation += step * step
    binary = binary and (report == 0 or report == 1)
    return Position(x, variation, left_rows, left_squares, right_rows, right_squares, binary)
