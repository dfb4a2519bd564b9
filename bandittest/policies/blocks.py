"""Permuted blocks (Matts and Lachin, 1988). Their draw is in `steps`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.errors import DesignError, InputError
from bandittest.policies.assigner import Assigner
from bandittest.policies.base import BuiltIn
from bandittest.policies.rules import Uniform
from bandittest.policies.state import BLOCKS, CHANCE, MAX_SIZES, SIZES


@dataclass(frozen=True)
class Blocks(BuiltIn):
    """Deal the arms in shuffled blocks, each of which holds them in exactly their shares.

    A live trial keeps a separate run of blocks for each ``stratum=`` given to `Trial.assign`. The
    log is analysed as a randomized trial, by ``"reward ~ arm | stratum"`` if it has strata. An
    arm's probability is its share, as it was before the block was shuffled.

    Parameters
    ----------
    size : int or sequence of int
        The rows in a block. From up to 10 sizes each block takes one at random, which makes the
        next arm harder to guess.
    shares : sequence of float, optional
        Each arm's share, control first, in any unit. Equal by default.

    Examples
    --------
    >>> import bandittest as bt
    >>> trial = bt.SequentialTwoArmTest(assignment=bt.Blocks(4), n=40).start()
    >>> [trial.assign(patient) for patient in range(40)].count("control")
    20
    """

    size: int | Sequence[int]
    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        listed = np.array(self.size, object, ndmin=1)
        if listed.ndim != 1 or not 1 <= len(listed) <= MAX_SIZES:
            raise InputError(f"size must be a number or up to {MAX_SIZES}, not {self.size!r}.")
        sizes = tuple(checks.whole("A block's size", size, 2, MAX_ROWS) for size in listed)
        object.__setattr__(self, "size", sizes if len(sizes) > 1 else sizes[0])
        object.__setattr__(self, "shares", Uniform(self.shares).shares)

    def _assigner(self, arms: int, scale: Scale) -> Assigner:
        rule, state = Uniform(self.shares).start(arms, scale)
        for place, size in enumerate(np.atleast_1d(self.size)):
            rows = size * state[CHANCE, :arms]
            if not np.allclose(rows, rows.round().clip(1), rtol=0, atol=1e-6):
                raise DesignError(
                    f"A block of {size:,} would give the {arms:,} arms "
                    f"{', '.join(f'{part:.3g}' for part in rows[:10])} rows. Choose a size that "
                    "gives each a whole number."
                )
            state[SIZES, place] = size
        return Assigner(rule._replace(kind=BLOCKS), state)
