"""What a plan is asked for, and its power by formula or by simulation."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandittest.core import checks
from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Seed
from bandittest.design.measures import MEASURES, Measure
from bandittest.design.options import Design
from bandittest.errors import DesignError, InputError
from bandittest.methods.base import Power, Scenario
from bandittest.planning.scenario import scenario_of
from bandittest.planning.signed import clearing, is_signed, signed_power
from bandittest.policies.rules import Uniform
from bandittest.simulation.rewards import each_arm
from bandittest.simulation.simulate import simulate_world
from bandittest.simulation.world import Truth, World, check_test

# A simulated power takes about this many rows, in this many runs.
SIMULATED_ROWS, RUNS = 40_000_000, (4_000, 10_000)


@dataclass(frozen=True)
class Request:
    """The arguments of `solve_power`, of which `effect` or `n` may still be unknown."""

    test: Design
    baseline: float | None
    effect: float | None
    n: int | None
    sd: float | tuple[float, ...] | None
    rng: Seed
    share: float | None = None
    arms: int | None = None
    r2: float | None = None
    cluster_size: int | None = None
    icc: float | None = None
    per_day: float | None = None

    def __post_init__(self) -> None:
        check_test(self.test)
        for name in ("baseline", "effect", "n", "per_day"):
            if (value := getattr(self, name)) is not None:
                checks.real(name, value, 0 if name == "per_day" else -math.inf)
        if self.baseline is None and (self.measure.relative or self._is_bounded):
            raise InputError("Give baseline=, the control's mean.")
        if self.measure.relative and not 0 < self._base < (
            1 if self.measure.of_rates else math.inf
        ):
            raise InputError(
                f"measure={self.measure.name!r} has no meaning at baseline={self._base:g}."
            )
        if self.measure.of_rates and not self._is_bounded:
            raise DesignError("An odds ratio is for rates. Drop sd=, or give bounds=(0, 1).")
        if self.share is not None and (self.count > 2 or self.test.shares is not None):
            raise InputError("share= is for two arms. Give the design's shares= in its place.")

    @property
    def measure(self) -> Measure:
        """What the effect is a value of."""
        return MEASURES[self.test.measure]

    @property
    def count(self) -> int:
        """The number of arms: as asked, or as the design's shares or the sds list them."""
        if self.arms is not None:
            return checks.whole("arms", self.arms, 2, MAX_ARMS)
        lists = self.test.shares, getattr(self.test.policy, "shares", None), self.sd
        return max(2, *(len(list(given)) if isinstance(given, Iterable) else 0 for given in lists))

    @cached_property
    def truth(self) -> Truth:
        """What is taken to be true, beside the means."""
        share = None if self.share is None else checks.real("share", self.share, 0, 1)
        policy = None if share is None else Uniform((1 - share, share))
        return Truth(policy, self.sd, r2=self.r2, cluster_size=self.cluster_size, icc=self.icc)

    @cached_property
    def arm(self) -> int:
        """The arm that has the effect: the one whose mean is measured least well."""
        if self.count == 2:
            return 1
        world = self._world(1)
        return 1 + int(np.argmax((world.rewards.sd**2 + 1e-9)[1:] / world.shares[1:]))

    @cached_property
    def world(self) -> World:
        """The trial in which `arm` has the effect, and any other arm is on the null."""
        return self._world(self.arm)

    @cached_property
    def scenario(self) -> Scenario:
        """That arm and the control."""
        return scenario_of(self.world, self.arm)

    @property
    def waits_for_control(self) -> bool:
        """Whether power is lost because the control's mean may not be clearly off 0."""
        return bool(clearing(self.world.method, self.scenario, self.world.n / self.truth.unit))

    def formula(self, n: float | None = None, null: bool = False) -> Power:
        """Return the power without simulating, perhaps at another size or under the `null`."""
        world, unit = self.world, self.truth.unit
        scenario = self.scenario
        if null:
            scenario = scenario._replace(means=scenario.means - [0, scenario.excess], excess=0.0)
        found = signed_power(world.method, scenario, (n or world.n) / unit)
        looks = world.design.stated_looks
        # A trial of several arms gives up only when all do, which no formula here follows.
        known = found.reliable and not (self.count > 2 and looks and looks.futility)
        return found._replace(mean_rows=found.mean_rows * unit, reliable=known)

    def simulated(self) -> Power:
        """Return the power in simulated trials."""
        world = self.world
        runs = min(max(SIMULATED_ROWS // world.n, RUNS[0]), RUNS[1])
        plain = self.test.margin == self.measure.none and not is_signed(self.scenario)
        if self.measure.relative and plain:  # the same test, without a search for each interval
            test = replace(self.test, measure="difference", margin=0.0)
            world = World.of(test, world.means.tolist(), world.n, self.truth)
        found = simulate_world(world, runs, self.rng)
        power, rows = found.arms["rejection_rate"][self.arm], found.mean_rows
        share = found.runs["treated"].mean() / rows
        return Power(power, rows, share, f"simulation of {runs:,} trials")

    def check_direction(self) -> None:
        """Refuse an effect that the null allows, as no trial could be planned to detect it."""
        test, beyond = self.test, checks.real("effect", self.effect) - self.test.margin
        detectable = {"less": beyond < 0, "greater": beyond > 0, "two-sided": beyond != 0}
        if not detectable[test.direction]:
            label = self.measure.label.format(arm="treatment", control="control")
            raise DesignError(
                f"effect={self.effect:g} satisfies the null of a {test.direction!r} test with "
                f"margin={test.margin:g}, so power cannot be reached. The effect is {label}: "
                "check its sign."
            )

    def beyond_the_margin(self, sign: int) -> Callable[[float], Request]:
        """Return the request whose treatment lies at some distance from the null's mean."""
        null = self.measure.treated(self._base, self.test.margin)
        return lambda distance: replace(
            self, effect=float(self.measure.effect(self._base, null + sign * distance))
        )

    def distances(self, sign: int) -> tuple[float, float]:
        """Return how little and how far the treatment's mean can lie from the null's."""
        test, scale = self.test, self.test.scale(binary=self.sd is None)
        sd = 0 if self.sd is None else each_arm(self.sd, self.count)[1:].max()
        null = self.measure.treated(self._base, test.margin)
        if not scale.bounded:
            most = null * (1 - 1e-9) if self.measure.relative and sign < 0 else math.inf
            return min(1e-6 * sd, 1e-7 * most), min(1e3 * sd, most)
        # A mean can come this close to a bound and still allow the sd.
        edge = (1 - math.sqrt(max(1 - 4 * (sd / scale.width) ** 2, 0))) / 2 + 1e-6
        ends = [scale.low + scale.width * u for u in (edge, 1 - edge)][::sign]
        if self.baseline is not None:
            most = sign * (ends[1] - null)
        else:
            control, treated = test.null_means
            most = 2 * min(sign * (ends[1] - treated), sign * (control - ends[0]))
        if most <= 0:
            raise DesignError("The rewards' bounds leave no room for an effect beyond the margin.")
        return 1e-7 * most, most

    @property
    def _is_bounded(self) -> bool:
        return self.test.total is None and self.test.scale(binary=self.sd is None).bounded

    @property
    def _base(self) -> float:
        return self.baseline or 0.0

    def _world(self, arm: int) -> World:
        effect, total = checks.real("effect", self.effect, self.measure.least), self.test.total
        base = self._base if self.baseline is not None or total is None else (total - effect) / 2
        effects: Any = np.where(np.arange(1, self.count) == arm, effect, self.test.margin)
        return World.of(self.test, [base, *self.measure.treated(base, effects)], self.n, self.truth)
