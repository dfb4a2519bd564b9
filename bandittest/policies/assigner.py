"""A rule at work in one trial."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.compiled import compiled
from bandittest.core.types import Floats
from bandittest.policies import steps
from bandittest.policies.state import CHANCE, STRATEGY, Rule, blank_state
from bandittest.policies.strategy import Position, Strategy


class Assigner(NamedTuple):
    """A rule and its state.

    A live trial calls `draw` and `record`. A loop takes `rule` and a copy of `state`.
    """

    rule: Rule
    state: Floats

    def choose(self, rng: np.random.Generator) -> int:
        """Draw the next row's arm, once every earlier row has been observed."""
        return steps.choose(self.rule, self._view(), rng)

    def observe(self, arm: int, unit_report: float) -> None:
        """Take in one row."""
        steps.observe(self.rule, self._view(), arm, unit_report)

    def prepare(self, row: int) -> None:
        """Work out the chances afresh if the row with this number, from 0, opens a batch."""
        if row % self.rule.batch_size == 0:
            steps.refresh(self.rule, self._view())

    def draw(self, row: int, rng: np.random.Generator) -> int:
        """Draw a row's arm, however many of the earlier rows have been recorded."""
        self.prepare(row)
        return steps.pick(self.rule, self._view(), rng)

    def record(self, arm: int, unit_report: float, count: int = 1) -> None:
        """Take in `count` equal reports, which count from the next batch on."""
        steps.record(self.rule, self._view(), arm, unit_report, float(count))

    def chances(self) -> tuple[float, ...]:
        """Return each arm's probability in the latest draw, if the assigner is `exact`."""
        return tuple(self.state[CHANCE, : self.rule.arms].tolist())

    def _view(self) -> Any:
        return self.state.data  # indexed like the array, but yields Python's faster floats

    def copy(self) -> Assigner:
        """Return an assigner that can take a step while this one stays as it is."""
        return Assigner(self.rule, self.state.copy())

    def exact(self) -> Assigner:
        """Return a copy that works out every arm's probability from its next batch on."""
        return Assigner(self.rule._replace(exact=True), self.state.copy())

    def probabilities(self) -> Floats:
        """Return each arm's probability of the next row, if the assigner is `exact`."""
        steps.open_batch(self.rule, self.state)
        return self.state[CHANCE, : self.rule.arms].copy()

    def fastest[F: Callable[..., Any]](self, loop: F) -> F:
        """Return `loop` compiled lean, or as it is if the rule is written in Python."""
        return compiled(loop, lean=True) if self.rule.custom is None else loop


def follow(strategy: Strategy, left: int, start: float = 0.0) -> Assigner:
    """Assign two arms by the optimal strategy, with arm `left` as its left one and x = `start`."""
    state = blank_state(2)
    steps.place(state, Position(x=start))
    # Whole numbers among the constants would make numba compile every loop a second time.
    constants = Strategy(strategy.n, *map(float, strategy[1:]))
    return Assigner(Rule(STRATEGY, 2, strategy=constants, left=left), state)
