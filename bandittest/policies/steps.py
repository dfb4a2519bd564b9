"""Each rule's step, written once for live trials, re-runs of a log and simulation.

`choose` and `observe` keep to the rule's own batches. A loop over batches of other sizes calls
their parts: `refresh` as each batch opens, then `pick` and `record`. So does a trial whose
reports come late: it counts its batches in picks, and records each report as it arrives.
"""

import math

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.types import Floats
from bandittest.policies.state import (
    BLOCKS,
    CHANCE,
    FIXED,
    GREEDY,
    LEFT_IN_BATCH,
    MAX_SIZES,
    PLACES,
    POSITION,
    ROWS,
    SAMPLED,
    SEEN,
    SIZES,
    STRATEGY,
    SUMS,
    THOMPSON,
    URN,
    WHOLE,
    WINS,
    Custom,
    Rule,
)
from bandittest.policies.strategy import Position, advance, wants_left
from bandittest.policies.thompson import learn, rank, sample_best


@kernel
def choose(rule: Rule, state: Floats, rng: np.random.Generator) -> int:
    """Draw the next row's arm."""
    open_batch(rule, state)
    return pick(rule, state, rng)


@kernel
def observe(rule: Rule, state: Floats, arm: int, report: float) -> None:
    """Take in one row, whether or not `choose` came before it."""
    open_batch(rule, state)
    record(rule, state, arm, report, 1.0)


@kernel
def open_batch(rule: Rule, state: Floats) -> None:
    """Start a new batch if the last one is full."""
    if state[WHOLE, LEFT_IN_BATCH] <= 0:
        refresh(rule, state)
        state[WHOLE, LEFT_IN_BATCH] = rule.batch_size


@kernel
def refresh(rule: Rule, state: Floats) -> None:
    """Work out each arm's chance from the rows recorded so far."""
    if rule.kind in (FIXED, BLOCKS):
        return
    if rule.kind == THOMPSON:
        rank(rule, state)
    elif rule.kind == GREEDY:
        _favour_leaders(rule.arms, state)
    elif rule.kind == URN:
        _count_balls(rule.arms, state)
    elif rule.kind == STRATEGY:
        state[CHANCE, rule.left] = wants_left(position(state))
        state[CHANCE, 1 - rule.left] = 1 - state[CHANCE, rule.left]
    _ask(rule.custom, state)
    if rule.uniform > 0:
        for arm in range(rule.arms):
            state[CHANCE, arm] += rule.uniform * (1 / rule.arms - state[CHANCE, arm])


@kernel
def pick(rule: Rule, state: Floats, rng: np.random.Generator) -> int:
    """Draw an arm with the chances of the last `refresh`, or deal it from the open block."""
    if rule.kind == BLOCKS:
        return _deal(rule.arms, state, rng)
    ticket = rng.random()
    if state[WHOLE, SAMPLED]:
        if ticket < rule.uniform:
            return int(ticket / rule.uniform * rule.arms)
        return sample_best(rule.arms, state, rng)
    if rule.arms == 2:
        return 1 if ticket < state[CHANCE, 1] else 0
    possible = 0  # takes a ticket that rounding leaves over
    for arm in range(rule.arms):
        if state[CHANCE, arm] > 0:
            possible = arm
            ticket -= state[CHANCE, arm]
            if ticket < 0:
                break
    return possible


@kernel
def record(rule: Rule, state: Floats, arm: int, report: float, count: float) -> None:
    """Take in `count` equal rows, leaving the chances as they are."""
    if rule.kind == THOMPSON:
        learn(rule.arms, state, arm, report, count)
    elif rule.kind == URN:
        state[WINS, arm] += count * min(max(report, 0.0), 1.0)
    elif rule.kind == STRATEGY:
        place(state, advance(rule.strategy, position(state), arm == rule.left, report))
    _tell(rule.custom, state, arm, report, count)
    state[ROWS, arm] += count
    state[SUMS, arm] += count * report
    state[WHOLE, SEEN] += count
    state[WHOLE, LEFT_IN_BATCH] -= count


@kernel
def restart(state: Floats, initial: Floats) -> None:
    """Set `state` back to `initial` for another run, without creating an array."""
    for line in range(WHOLE + 1):
        for column in range(state.shape[1]):
            state[line, column] = initial[line, column]


@kernel
def position(state: Floats) -> Position:
    """Return where the optimal strategy stands."""
    x, variation, binary = state[POSITION, 0], state[POSITION, 1], state[POSITION, 6] > 0
    left_rows, left_squares = state[POSITION, 2], state[POSITION, 3]
    right_rows, right_squares = state[POSITION, 4], state[POSITION, 5]
    return Position(x, variation, left_rows, left_squares, right_rows, right_squares, binary)


@kernel
def place(state: Floats, at: Position) -> None:
    """Store where the optimal strategy stands."""
    state[POSITION, 0], state[POSITION, 1], state[POSITION, 6] = at.x, at.variation, at.binary
    state[POSITION, 2], state[POSITION, 3] = at.left_rows, at.left_squares
    state[POSITION, 4], state[POSITION, 5] = at.right_rows, at.right_squares


@kernel
def _deal(arms: int, state: Floats, rng: np.random.Generator) -> int:
    """Take one of the open block's places at random, after opening a block if none is left."""
    left = 0.0
    for arm in range(arms):
        left += state[PLACES, arm]
    if left == 0:
        sizes = 1
        while sizes < MAX_SIZES and state[SIZES, sizes] > 0:
            sizes += 1
        left = state[SIZES, int(rng.random() * sizes)]
        for arm in range(arms):
            state[PLACES, arm] = math.floor(left * state[CHANCE, arm] + 0.5)
    arm, ticket = 0, rng.random() * left
    while ticket >= state[PLACES, arm]:
        ticket -= state[PLACES, arm]
        arm += 1
    state[PLACES, arm] -= 1
    return arm


@kernel
def _favour_leaders(arms: int, state: Floats) -> None:
    """Share the next row among the arms with the highest mean; an untried arm beats any."""
    best, leaders = -math.inf, 0
    for arm in range(arms):
        mean = state[SUMS, arm] / state[ROWS, arm] if state[ROWS, arm] > 0 else math.inf
        state[CHANCE, arm], best = mean, max(best, mean)
    tied = best * (1 - math.copysign(1e-13, best))  # so that the order of a sum breaks no tie
    for arm in range(arms):
        if state[CHANCE, arm] >= tied:
            leaders += 1
    for arm in range(arms):
        state[CHANCE, arm] = 1 / leaders if state[CHANCE, arm] >= tied else 0.0


@kernel
def _count_balls(arms: int, state: Floats) -> None:
    losses = state[WHOLE, SEEN]
    for arm in range(arms):
        losses -= state[WINS, arm]
    for arm in range(arms):
        elsewhere = losses - (state[ROWS, arm] - state[WINS, arm])
        balls = 1 + state[WINS, arm] + elsewhere / (arms - 1)
        state[CHANCE, arm] = balls / (arms + state[WHOLE, SEEN])


# numba drops a branch on an argument that is None, so it never sees these calls into Python.
@kernel
def _ask(custom: Custom | None, state: Floats) -> None:
    if custom is not None:
        custom.refresh(state)


@kernel
def _tell(custom: Custom | None, state: Floats, arm: int, report: float, count: float) -> None:
    if custom is not None:
        custom.record(int(state[WHOLE, SEEN]), arm, report, int(count))
