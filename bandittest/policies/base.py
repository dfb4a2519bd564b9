"""The base class of assignment rules, and what a user's own rule sees."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.core.types import Floats
from bandittest.errors import InputError
from bandittest.policies.assigner import Assigner
from bandittest.policies.state import CHANCE, CUSTOM, ROWS, SEEN, SUMS, WHOLE, Rule, blank_state


@dataclass(frozen=True, eq=False)
class History:
    """The rows so far. Arms are numbered from 0, the control, and reports are on the unit scale.

    Attributes
    ----------
    rows, sums : ndarray
        Each arm's number of rows, and the sum of their reports.
    arms, reports : sequence
        Every row's arm and report, oldest first. Do not change them.
    scale : Scale
        ``scale.true_mean(x)`` takes a mean of reports back to the scale of the true rewards.
    """

    rows: Floats
    sums: Floats
    arms: Sequence[int]
    reports: Sequence[float]
    scale: Scale

    @property
    def means(self) -> Floats:
        """Each arm's mean report; 0 for an arm with no rows."""
        return self.sums / np.maximum(self.rows, 1)


class Policy(ABC):
    """An assignment rule. To write your own, subclass this and give `probabilities`.

    Attributes
    ----------
    batch_size : int
        How many rows in a row are assigned with the same probabilities; 1 unless you set it.

    Examples
    --------
    >>> import numpy as np
    >>> import bandittest as bt
    >>> class Softmax(bt.Policy):
    ...     def probabilities(self, history):
    ...         weights = np.exp(4 * history.means)
    ...         return weights / weights.sum()
    >>> test = bt.SequentialTwoArmTest(assignment=Softmax())
    >>> test.assignment
    Softmax()
    """

    batch_size: int = 1

    @property
    def adapts_by_lot(self) -> bool:
        """Whether the rule is known to learn and yet leave every arm a chance."""
        return False

    @abstractmethod
    def probabilities(self, history: History) -> ArrayLike:
        """Return each arm's probability of getting the next row.

        The answer must follow from `history` alone, because one rule serves many runs. It has
        each arm's ``rows``, ``sums`` and ``means``, and every row's ``arms`` and ``reports``.
        """

    def start(self, arms: int, scale: Scale) -> Assigner:
        """Set the rule to work on a new trial."""
        batch_size = checks.whole("batch_size", self.batch_size, 1, MAX_ROWS)
        rule = Rule(CUSTOM, arms, batch_size, custom=_Bridge(self, arms, scale))
        return Assigner(rule, blank_state(arms))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class BuiltIn(Policy):
    """A rule whose steps are kernels, so that loops over it can be compiled."""

    @abstractmethod
    def _assigner(self, arms: int, scale: Scale) -> Assigner: ...

    def probabilities(self, history: History) -> Floats:
        """Return each arm's probability of getting the next row, by replaying `history`."""
        assigner = self._assigner(len(history.rows), history.scale)
        settled = len(history.arms) // self.batch_size * self.batch_size
        for arm, report in zip(history.arms[:settled], history.reports[:settled], strict=True):
            assigner.observe(arm, report)
        return assigner.exact().probabilities()

    def start(self, arms: int, scale: Scale) -> Assigner:
        """Set the rule to work on a new trial."""
        if type(self).probabilities is not BuiltIn.probabilities:  # a user's subclass
            return super().start(arms, scale)
        return self._assigner(arms, scale)


@dataclass
class _Bridge:
    """Shows a user's rule its history, and checks what it answers."""

    policy: Policy
    width: int
    scale: Scale
    arms: list[int] = field(default_factory=list)
    reports: list[float] = field(default_factory=list)

    def record(self, seen: int, arm: int, report: float, count: int) -> None:
        self.arms[seen:] = [int(arm)] * count
        self.reports[seen:] = [float(report)] * count

    def refresh(self, state: Floats) -> None:
        state = np.asarray(state)
        seen = int(state[WHOLE, SEEN])
        del self.arms[seen:], self.reports[seen:]  # left by an earlier run
        rows, sums = state[ROWS, : self.width].copy(), state[SUMS, : self.width].copy()
        answer = self.policy.probabilities(History(rows, sums, self.arms, self.reports, self.scale))
        try:
            chances = np.asarray(answer, dtype=np.float64)
        except TypeError, ValueError:
            chances = np.empty(0)
        if chances.shape != rows.shape or not (
            chances.min() >= 0 and abs(chances.sum() - 1) < 1e-6
        ):
            raise InputError(
                f"{type(self.policy).__name__}.probabilities must return {self.width} numbers "
                f"from 0 up that add up to 1, but after {seen:,} rows it returned {answer!r}."
            )
        state[CHANCE, : self.width] = chances / chances.sum()
