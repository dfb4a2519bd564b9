"""A design together with the truth that it is simulated under."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import optimize

from bandittest.api.designs import SequentialTest
from bandittest.core import checks
from bandittest.core.limits import MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.core.types import Floats, Label
from bandittest.data.log import Names
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.design.shares import of_arms
from bandittest.design.stopping import StoppingRule
from bandittest.errors import DesignError, InputError
from bandittest.methods.base import Method
from bandittest.methods.registry import choose
from bandittest.policies.assigner import Assigner
from bandittest.policies.base import Policy
from bandittest.results.adjust import Adjustment, adjusted
from bandittest.simulation import rewards


@dataclass(frozen=True)
class Truth:
    """What is taken to be true of a trial, beside its arms' means; `simulate` documents each."""

    policy: Policy | None = None
    sd: float | Sequence[float] | None = None
    drift: float = 0.0
    r2: float | None = None
    cluster_size: int | None = None
    icc: float | None = None
    delay: int = 0
    logged: Literal["batch", "propensity"] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.policy, Policy | None):
            raise InputError(f"policy must be a rule such as bt.Thompson(), not {self.policy!r}.")
        if (self.cluster_size is None) != (self.icc is None):
            raise InputError("Give cluster_size= and icc= together: the loss follows from both.")
        checks.real("drift", self.drift)
        checks.one_of("logged", self.logged, (None, "batch", "propensity"))
        for name in ("r2", "icc"):
            checks.real(name, 0 if (given := getattr(self, name)) is None else given, 0, 1, "[)")
        for name, least in [("cluster_size", 1), ("delay", 0)]:
            if (given := getattr(self, name)) is not None or not least:
                object.__setattr__(self, name, checks.whole(name, given, least, MAX_ROWS))

    @property
    def unit(self) -> int:
        """The rows of one independent unit."""
        return self.cluster_size or 1

    def names(self, design: Design) -> Names:
        """Return the columns that a log is analysed with."""
        # A rule cannot be replayed on a log whose reports came late, so it logs its probabilities.
        late = self.delay and design.rule and not design.is_randomized and not design.method
        logged = self.logged or ("propensity" if late else None)
        return Names(
            batch="batch" if logged == "batch" else None,
            propensity="propensity" if logged == "propensity" else None,
            cluster="cluster" if self.cluster_size else None,
            covariates=("covariate",) if self.r2 else (),
        )


@dataclass(frozen=True, eq=False)
class World:
    """Everything that a run of `n` rows needs; `rewards` and `hypothesis` are on the unit scale."""

    design: Design
    hypothesis: Hypothesis
    rewards: rewards.Rewards
    n: int
    truth: Truth
    names: Names
    method: Method

    @classmethod
    def of(cls, test: Design, means: Sequence[float], n: int | None, truth: Truth) -> World:
        """Check the arguments of a simulation. `n` replaces the design's own, if it has one."""
        check_test(test)
        true_means, names = rewards.listed_means(means), truth.names(test)
        if test.total is not None and (len(true_means) > 2 or truth.delay):
            raise DesignError("The strategic test (total=) is for two arms, with no delay.")
        if len(true_means) > 2 and not isinstance(test, SequentialTest):
            test = SequentialTest(**{part.name: getattr(test, part.name) for part in fields(test)})
        n = checks.whole("n", own_rows(test, truth) if n is None else n, 2, MAX_ROWS)
        if n % truth.unit or n < 2 * truth.unit:
            raise InputError(
                f"n={n:,} rows must make two or more whole clusters of {truth.unit:,}."
            )
        looks = choose(test, names).stopping(test).looks
        if test.n is not None or looks != Looks("any"):
            test = replace(test, n=n // truth.unit if looks else n)
        scale = test.scale(binary=truth.sd is None)
        law = _reward_law(scale, true_means, truth)
        return cls(test, test.hypothesis(scale), law, n, truth, names, choose(test, names))

    @property
    def policy(self) -> Policy | None:
        """The rule that assigns the arms in place of the design's own."""
        return self.truth.policy

    @property
    def arms(self) -> int:
        """The number of arms."""
        return len(self.rewards.means)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The arms' names, control first."""
        if isinstance(shares := self.design.shares, Mapping) and len(shares) == self.arms:
            return tuple(sorted(shares, key=lambda label: label != "control"))
        if self.arms == 2:
            return "control", "treatment"
        return "control", *(f"treatment_{arm}" for arm in range(1, self.arms))

    @cached_property
    def shares(self) -> Floats:
        """Each arm's intended share of the rows."""
        rule = self.policy or self.design.policy
        given = getattr(rule, "shares", None) or self.design.shares
        return of_arms(given or [1.0] * self.arms, self.labels)

    @property
    def adjust(self) -> Adjustment:
        """How the arms' p-values are adjusted."""
        return self.design.adjust if isinstance(self.design, SequentialTest) else "none"

    @cached_property
    def level(self) -> float:
        """The p-value at which one arm is rejected with no help from the others.

        Dunnett's adjustment has no such level apart from the variances, and one look only.
        """
        alpha, others = self.design.alpha, self.arms - 2
        if not others or self.adjust == "none":
            return alpha

        def miss(p: float) -> float:
            family = np.zeros(others + 1, np.intp)
            return float(adjusted(np.array([p] + [1.0] * others), family, self.adjust)[0]) - alpha

        return float(optimize.brentq(miss, 0, alpha, xtol=1e-12 * alpha))

    @property
    def scale(self) -> Scale:
        """How reports relate to true rewards."""
        return self.hypothesis.scale

    @property
    def stopping(self) -> StoppingRule:
        """When a run is looked at."""
        return self.method.stopping(self.design)

    @property
    def means(self) -> Floats:
        """The true means at the first row, control first."""
        return self.scale.low + self.scale.width * self.rewards.means

    @property
    def report_means(self) -> Floats:
        """The mean unit reports at the first row."""
        return self.scale.intercept + self.scale.slope * self.rewards.means

    @property
    def effects(self) -> Floats:
        """Each other arm's true effect, by the design's measure; under drift, at the middle row."""
        means = self.means + self.truth.drift / 2 * self.hypothesis.measure.relative
        return np.asarray(self.hypothesis.measure.effect(means[0], means[1:]))

    @property
    def unit_sd(self) -> Floats:
        """Each arm's standard deviation of true unit rewards, at the first row."""
        means = self.rewards.means
        return np.sqrt(means * (1 - means)) if self.truth.sd is None else self.rewards.sd

    @property
    def gap(self) -> float:
        """The true difference in the first two arms' mean unit reports."""
        return float(self.rewards.means[1] - self.rewards.means[0]) * self.scale.slope

    def assigner(self) -> Assigner:
        """Start the policy, or else whatever would pick the arms of a live trial."""
        if self.policy:
            return self.policy.start(self.arms, self.scale)
        return self.method.assigner(self.design, self.scale, self.labels)


def check_test(test: object) -> None:
    """Require a design."""
    if not isinstance(test, Design):
        raise InputError(f"test must be a SequentialTwoArmTest or a SequentialTest, not {test!r}.")


def own_rows(test: Design, truth: Truth) -> int | None:
    """Return the rows that a design states; the n of a sequential one counts clusters."""
    sequential = test.stated_looks or choose(test, truth.names(test)).looks
    return test.n and test.n * (truth.unit if sequential else 1)


def _reward_law(scale: Scale, means: Floats, truth: Truth) -> rewards.Rewards:
    unit, drift = scale.unit_reward(means), truth.drift / scale.width
    if scale.bounded and not 0 <= unit.min() <= unit.max() <= 1:
        raise InputError(
            f"The means {means.min():g} and {means.max():g} must lie from {scale.low:g} to "
            f"{scale.low + scale.width:g}. For other rewards give sd=, and any bounds=."
        )
    if truth.sd is None:
        law = rewards.bernoulli(unit, drift)
    else:
        sd = rewards.each_arm(truth.sd, len(means)) / scale.width
        law = (rewards.beta if scale.bounded else rewards.normal)(unit, sd, drift)
    return law._replace(cluster_size=truth.unit, icc=float(truth.icc or 0))
