"""The built-in assignment rules, for any number of arms. Arm 0 is the control."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.errors import DesignError, InputError
from bandittest.policies.assigner import Assigner
from bandittest.policies.base import BuiltIn
from bandittest.policies.state import CHANCE, FIXED, GREEDY, THOMPSON, URN, Rule, blank_state


@dataclass(frozen=True)
class Uniform(BuiltIn):
    """Give each row an arm at random, with probabilities that never change.

    Parameters
    ----------
    shares : sequence of float, optional
        Each arm's share, control first, in any unit. Equal by default.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.Uniform(shares=[1, 2])
    Uniform(shares=(1.0, 2.0))
    """

    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.shares is None:
            return
        listed = np.asarray(self.shares, dtype=object)
        if listed.ndim != 1 or len(listed) < 2:
            raise InputError(f"shares must list a number for each arm, not {self.shares!r}.")
        object.__setattr__(self, "shares", tuple(checks.real("Each share", s, 0) for s in listed))

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        shares = np.ones(arms) if self.shares is None else np.array(self.shares)
        if len(shares) != arms:
            raise DesignError(f"shares lists {len(shares)} arms, but there are {arms}.")
        state = blank_state(arms)
        state[CHANCE, :arms] = shares / shares.sum()
        return Assigner(Rule(FIXED, arms), state)


@dataclass(frozen=True)
class EpsilonGreedy(BuiltIn):
    """Take the arm with the highest mean so far, except for a share of rows drawn uniformly.

    An arm with no rows counts as the highest, and ties are broken at random.

    Parameters
    ----------
    explore : float
        The share of rows that are drawn uniformly from all arms, the leader included.
    batch_size : int
        The number of rows between updates.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.EpsilonGreedy(explore=0.2)
    EpsilonGreedy(explore=0.2, batch_size=1)
    """

    explore: float = 0.1
    batch_size: int = 1

    def __post_init__(self) -> None:
        _settle(self, "explore")

    @property
    def adapts_by_lot(self) -> bool:
        """Whether the rule is known to learn and yet leave every arm a chance."""
        return self.explore > 0

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        return Assigner(Rule(GREEDY, arms, self.batch_size, self.explore), blank_state(arms))


@dataclass(frozen=True)
class Thompson(BuiltIn):
    """Give each arm a row with the posterior probability that it is the best.

    While every report is 0 or 1, an arm's posterior is Beta(1 + successes, 1 + failures).
    Otherwise an arm whose n reports add up to S has the normal posterior with mean
    (S + m) / (n + 1) and variance v / (n + 1), where m and v are the mean and variance of all
    reports so far.

    Parameters
    ----------
    uniform : float
        The share of rows that are drawn uniformly from all arms.
    batch_size : int
        The number of rows between updates of the posteriors.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.Thompson(uniform=0.1, batch_size=100)
    Thompson(uniform=0.1, batch_size=100)
    """

    uniform: float = 0.0
    batch_size: int = 1

    def __post_init__(self) -> None:
        _settle(self, "uniform")

    @property
    def adapts_by_lot(self) -> bool:
        """Whether the rule is known to learn and yet leave every arm a chance."""
        return True

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        return Assigner(Rule(THOMPSON, arms, self.batch_size, self.uniform), blank_state(arms))


@dataclass(frozen=True)
class PlayTheWinner(BuiltIn):
    """Draw each arm from an urn, as the Michigan ECMO trial did.

    The urn starts with one ball for each arm. A success adds a ball for its arm, and a failure
    shares one among the others. A report between the bounds counts as part of each, and a noisy
    report outside them counts as the nearer bound.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.PlayTheWinner()
    PlayTheWinner()
    """

    @property
    def adapts_by_lot(self) -> bool:
        """Whether the rule is known to learn and yet leave every arm a chance."""
        return True

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        if not scale.bounded:
            raise DesignError(
                "PlayTheWinner counts successes and failures, so it needs the rewards' bounds. "
                "Give bounds=, such as bounds=(0, 1)."
            )
        return Assigner(Rule(URN, arms), blank_state(arms))


def _settle(rule: BuiltIn, share: str) -> None:
    """Check a frozen rule's uniform share and batch size, and store them in their plain types."""
    object.__setattr__(rule, share, checks.real(share, getattr(rule, share), 0, 1, "[]"))
    object.__setattr__(rule, "batch_size", checks.whole("batch_size", rule.batch_size, 1, MAX_ROWS))
