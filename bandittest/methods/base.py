"""What every method of inference offers. Nothing outside a method asks for its name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bandittest.core.scale import Scale
from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Names
from bandittest.design.case import Case
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.design.shares import with_shares
from bandittest.design.stopping import StoppingRule, stopping_rule
from bandittest.errors import DesignError
from bandittest.methods.analysis import Analysis
from bandittest.policies.assigner import Assigner
from bandittest.policies.rules import Uniform
from bandittest.privacy.curator import NoisySums

type Checks = tuple[Callable[[Case], None], ...]

# What can be stated, in the words that messages use.
COVARIATES, CLUSTER, BATCH, PROPENSITY = "covariates", "cluster=", "'| batch'", "propensity="
LOOKS, RULE, TOTAL = "looks=", "an assignment rule", "total="
MEASURE, RATIO, CURATOR = "measure=", "a ratio of sums", "a curator"
# What every approximate test takes.
ESTIMANDS = frozenset({MEASURE, RATIO})


def stated(design: Design, names: Names) -> list[str]:
    """List what the user has stated that bears on the choice of a method."""
    given = {
        CURATOR: isinstance(design.mechanism, NoisySums),
        TOTAL: design.total is not None,
        RULE: design.rule,
        BATCH: names.batch,
        PROPENSITY: names.propensity,
        COVARIATES: names.covariates,
        CLUSTER: names.cluster,
        LOOKS: design.looks,
        MEASURE: design.measure != "difference",
        RATIO: names.denominator,
    }
    return [feature for feature, value in given.items() if value]


class Scenario(NamedTuple):
    """The control and one other arm of a trial to plan for, in that order and on the unit scale.

    Sizes count independent units, which are rows or clusters, in all the arms together.

    Attributes
    ----------
    design : Design
        Its alpha is the level that this one contrast must reach.
    means, variances : ndarray
        Of a unit's mean report, net of any covariate and weighted as in the contrast.
    excess : float
        How far the contrast lies above the null.
    null_variances : ndarray
        The variances at the likeliest rates of the null, if the reports are yes or no.
    share, portion : float
        The arm's share of the two arms' units, and theirs of all units.
    arms : int
        The number of all arms.
    free : bool
        Whether the design's own assigner chooses the arms, whatever the `share`.
    events : float
        What a unit adds to the expected count of rare answers; infinite without bounds.
    covariates : int
        How many are adjusted for.
    common : float
        The variance that they explain, whose mean over all units is an error in both arms' means.
    """

    design: Design
    hypothesis: Hypothesis
    means: Floats
    variances: Floats
    excess: float
    null_variances: Floats
    share: float
    portion: float
    arms: int
    free: bool
    events: float
    covariates: int
    common: float = 0.0

    @property
    def shares(self) -> Floats:
        """The two arms' shares of all units."""
        return np.multiply(self.portion, [1 - self.share, self.share])

    def is_ample(self, n: float, units: float, events: float) -> bool:
        """Tell whether each arm has the `units`, and the rare `events`, that a formula needs."""
        least = n * self.shares.min()
        return bool(least >= units and least * self.events >= events)


class Power(NamedTuple):
    """A design's power, its mean size, the treatment's share of the rows, and the source.

    `reliable` says whether the figure is good to about 0.01.
    """

    power: float
    mean_rows: float
    share: float
    method: str
    reliable: bool = True


class Look(NamedTuple):
    """Each contrast's unadjusted p-value in a live trial, and whether it may give up."""

    pvalue: Floats
    futile: Bools


class Monitor(Protocol):
    """Watches a live trial. It is a value, so a step that fails changes nothing."""

    @property
    def memory(self) -> Any:
        """What it has kept of the rows, which JSON can hold and which does not grow with them."""

    def recall(self, memory: Any) -> Self:
        """Return the monitor with this `memory`, as JSON gave it back."""

    def after(self, arm: int, report: float, chance: float, stratum: str) -> Self:
        """Return the monitor after one more unit report, from an arm that had this `chance`."""

    def look(self) -> Look | None:
        """Return how the contrasts stand, or None if that surely does not stop the trial."""


class Method(ABC):
    """A way to test. To add one, subclass this and list it in `registry.METHODS`.

    Attributes
    ----------
    name : str
        What results call it.
    pins : tuple of str
        The values of ``method=`` that ask for it.
    binary_pins : tuple of str
        Those of them that take only rewards of yes or no.
    accepts : frozenset
        What may be `stated` beside it.
    limitation : str
        Why it accepts no more.
    checks : tuple of callable
        What its logs must pass, besides the checks of every log.
    looks : Looks or None
        When it is looked at, if the design does not say.
    stacks : bool
        Whether it takes many experiments at once, or is given them one at a time.
    idle_arm : bool
        Whether one of two arms may have no rows.
    draws_rows : bool
        Whether its plot reads the rows, which a saved result must then keep.
    """

    name: ClassVar[str]
    pins: ClassVar[tuple[str, ...]] = ()
    binary_pins: ClassVar[tuple[str, ...]] = ()
    accepts: ClassVar[frozenset[str]] = frozenset()
    limitation: ClassVar[str] = "The two are rival accounts of how the arms were assigned."
    checks: ClassVar[Checks] = ()
    looks: ClassVar[Looks | None] = None
    stacks: ClassVar[bool] = True
    idle_arm: ClassVar[bool] = False
    draws_rows: ClassVar[bool] = False

    def serves(self, design: Design, features: list[str]) -> bool:
        """Tell whether this method follows from the `stated` features, if no earlier one does."""
        return False

    @abstractmethod
    def analyse(self, case: Case) -> Analysis:
        """Test each arm against its control."""

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Say what an engine's aggregates must show; None if the method reads single rows."""
        return None

    def stopping(self, design: Design) -> StoppingRule:
        """Return the rule for the design's looks."""
        sides = 2 if design.direction == "two-sided" else 1
        return stopping_rule(design.stated_looks or self.looks, design.n, design.alpha, sides)

    def boundaries(self, design: Design) -> dict[str, Floats]:
        """Return the columns of a table of critical values of z."""
        return self.stopping(design).boundaries()

    def history(self, case: Case, stops: Ints) -> tuple[Ints, Analysis]:
        """Analyse the log as it stood at those `stops` at which it could be looked at."""
        raise DesignError(
            f"The {self.name} test has one look, so it has no history. A design with looks= has."
        )

    def power(self, scenario: Scenario, n: float) -> Power:
        """Return the power with `n` units, without simulating the trial."""
        raise DesignError(f"The {self.name} test has no plan. Try sizes with bt.simulate.")

    def assigner(self, design: Design, scale: Scale, arms: Sequence[Label] = (0, 1)) -> Assigner:
        """Return what picks among the `arms` of a live trial."""
        return with_shares(design.policy or Uniform(), design.shares, arms).start(len(arms), scale)

    def monitor(self, design: Design, arms: Sequence[Label], level: float) -> Monitor | None:
        """Return what stops a live trial early; None for a test of fixed size.

        No arm can be the first to be rejected with a p-value above `level`.
        """
        return None
