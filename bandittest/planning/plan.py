"""The result of planning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_ROWS
from bandittest.core.page import Page, number
from bandittest.core.types import Floats
from bandittest.design.options import Design
from bandittest.methods.base import Power
from bandittest.planning import signed
from bandittest.planning.request import Request
from bandittest.privacy.curator import NoisySums
from bandittest.results import wording
from bandittest.results.base import Result
from bandittest.simulation import releases
from bandittest.simulation.wording import question, truth
from bandittest.simulation.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With fewer units in an arm, the chance imbalance of a coin costs more than 0.01 of power.
FEW = 30


@dataclass(frozen=True, eq=False)
class Plan[Test: Design](Result):
    """A size, an effect and a privacy budget, with the power that they give together.

    Attributes
    ----------
    n : int
        The rows of all arms together; for a sequential test, the most that it may take.
    per_arm : tuple of int
        Each arm's rows, control first; under the strategy, their expected numbers.
    power : float
        The power reached; of several arms, by one that has the effect, after adjustment.
    effect, baseline : float
        The effect by the design's measure, and the control's mean.
    epsilon : float or None
        The mechanism's privacy budget.
    expected_n, expected_n_null : float
        The mean number of rows with that effect, and under the null. They are below `n` only for
        a sequential test.
    method : str
        How the power was computed.
    clusters, days : int or None
        The clusters of all arms together, and the whole days that `n` rows take.
    test : SequentialTwoArmTest or SequentialTest
        The design to run.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> plan = bt.solve_power(test, baseline=0.5, effect=0.1)
    >>> plan.per_arm, plan.test.n
    ((388, 388), 776)
    """

    n: int
    per_arm: tuple[int, ...]
    power: float
    effect: float
    baseline: float
    epsilon: float | Any  # None only without a mechanism, which the caller knows
    expected_n: float
    expected_n_null: float
    method: str
    clusters: int | None
    days: int | None
    test: Test = field(repr=False)
    request: Request = field(repr=False)

    @staticmethod
    def of(request: Request, found: Power) -> Plan[Any]:
        """Make the plan for a request that has no unknown left."""
        world, unit = request.world, request.truth.unit
        design, shares = world.design, world.shares
        if design.mechanism and design.mechanism.epsilon < math.inf:  # else it promises nothing
            design.mechanism.check_guarantee()
        if design.follows_strategy and request.share is None:
            shares = np.array([1 - found.share, found.share])
        null = request.formula(null=True).mean_rows if world.stopping.sequential else world.n
        return Plan(
            n=world.n,
            per_arm=tuple(unit * units for units in _apportion(world.n // unit, shares)),
            power=float(found.power),
            effect=float(request.effect or 0),
            baseline=float(world.means[0]),
            epsilon=design.mechanism.epsilon if design.mechanism else None,
            expected_n=float(found.mean_rows),
            expected_n_null=float(null),
            method=found.method,
            clusters=world.n // unit if request.cluster_size else None,
            days=math.ceil(world.n / request.per_day - 1e-9) if request.per_day else None,
            test=design,
            request=request,
        )

    @property
    def world(self) -> World:
        """The design, with the truth that it was planned for."""
        return self.request.world

    @property
    def means(self) -> tuple[float, ...]:
        """Each arm's true mean, as `simulate` takes them."""
        return tuple(self.world.means.tolist())

    @property
    def batches(self) -> tuple[int, ...]:
        """The rows of each batch that a curator releases; there are none under other mechanisms."""
        curated = isinstance(self.test.mechanism, NoisySums)
        return tuple(releases.batches(self.world).tolist()) if curated else ()

    @property
    def batch_size(self) -> int | None:
        """The rows of a curator's first batch. Those of an open-ended trial then grow."""
        return next(iter(self.batches), None)

    def record(self) -> dict[str, Any]:
        """Return the row of `tidy`."""
        mechanism, request = self.test.mechanism, self.request
        asked = {
            name: getattr(request, name) for name in ("sd", "r2", "cluster_size", "icc", "per_day")
        }
        optional = asked | {
            "clusters": self.clusters,
            "days": self.days,
            "batch_size": self.batch_size,
        }
        return {
            "mechanism": type(mechanism).__name__ if mechanism else "none",
            "epsilon": self.epsilon or math.inf,
            "trusts": mechanism.trusted if mechanism else "everybody with the log",
            "baseline": self.baseline,
            "effect": self.effect,
            "n": self.n,
            "n_control": self.per_arm[0],
            "n_treatment": self.per_arm[request.arm],
            "expected_n": self.expected_n,
            "expected_n_null": self.expected_n_null,
            "power": self.power,
            "method": self.method,
            "arms": len(self.per_arm),
        } | {name: math.nan if value is None else value for name, value in optional.items()}

    def tidy(self) -> pd.DataFrame:
        """Return the plan as a table of one row; n_treatment is of the arm with the effect."""
        return pd.DataFrame([self.record()])

    def _page(self) -> Page:
        world, stopping, per_day = self.world, self.world.stopping, self.request.per_day
        most = "at most " if stopping.sequential else ""
        about = "about " if self.test.follows_strategy else ""
        *first, last = (f"{n:,} {arm}" for n, arm in zip(self.per_arm, world.labels, strict=True))
        split = f"{about}{', '.join(first)} and {last}"
        if world.arms > 2 and len(set(self.per_arm[1:])) == 1:
            split = f"{first[0]} and {self.per_arm[1]:,} in each other arm"
        measure = f" ({self.test.measure})" if self.request.measure.relative else ""
        answer = [f"Effect: {number(self.effect)}{measure}", f"Rows: {most}{self.n:,} ({split})"]
        if self.clusters:
            answer.append(f"Clusters: {most}{self.clusters:,}")
        answer += _releases(self.batches)
        if per_day:
            answer.append(f"Days: {most}{self.days:,}, at {number(per_day)} rows a day")
        answer.append(f"Power at alpha = {self.test.alpha:g}: {self.power:.3f}, by {self.method}")
        level = self.request.scenario.design.alpha
        if world.arms > 2:
            answer.append(
                f"That is the chance of rejecting for {world.labels[self.request.arm]} when no "
                f"other arm has the effect. Its p-value must then reach {number(level)}."
            )
        if stopping.sequential:
            answer += [
                f"Looks: {stopping.describe()}",
                f"Expected rows: {self.expected_n:,.0f} with that effect, and "
                f"{self.expected_n_null:,.0f} under the null",
            ]
        elif self.method.endswith("t formula") and min(self.per_arm) < FEW * world.truth.unit:
            answer.append(
                "Note: a trial this small needs exactly this split, as bt.Blocks gives. A "
                "coin for each assignment loses some power."
            )
        if self.request.waits_for_control:
            answer.append(f"Note: {signed.NOTE}")
        answer += wording.tuning(self.test, stopping)
        setting = [*question(world), *truth(world), wording.privacy(self.test)]
        table = []
        if stopping.named:
            bounds = pd.DataFrame(replace(stopping, alpha=level).boundaries())
            bounds["z_futility"] = stopping.boundaries()["z_futility"]
            table = [bounds.rename(columns={"rows": "clusters"} if self.clusters else {})]
        return Page(f"Plan for the {world.method.name} test", [setting, answer, *table])

    def _draw(self, ax: Axes) -> None:
        """Draw power against size at the plan's budget, and at half and twice that."""
        mechanism, tests = self.test.mechanism, [self.test]
        if mechanism and mechanism.epsilon < math.inf:
            budgets = [mechanism.with_epsilon(factor * mechanism.epsilon) for factor in (0.5, 2)]
            tests += [replace(self.test, mechanism=budget) for budget in budgets]
        draw_curves([(_budget(test), self, test) for test in tests], ax)


def draw_curves(tests: Sequence[tuple[str, Plan[Any], Design]], ax: Axes) -> None:
    """Draw, under each name, the power of a test for a plan's request."""
    from bandittest.plots.planning import Curve, power_curves

    planned, curves = [plan.n for _, plan, _ in tests], []
    sizes = np.geomspace(max(min(planned) / 8, 4), min(max(planned) * 6, MAX_ROWS), 25)
    for name, plan, test in tests:
        request = replace(plan.request, test=test)
        power = [request.formula(n).power for n in sizes]
        curves.append(Curve(name, power, (plan.n, plan.power) if test is plan.test else None))
    power_curves(sizes, curves, ax)


def _releases(sizes: tuple[int, ...]) -> list[str]:
    if len(sizes) < 2:
        return ["Releases: one, at the end"] * len(sizes)
    if max(sizes) - min(sizes) <= 1:
        return [f"Releases: {len(sizes)}, after each batch of {sizes[0]:,} rows"]
    first = ", ".join(f"{size:,}" for size in sizes[:5]) + " and more" * (len(sizes) > 5)
    return [f"Releases: {len(sizes)}, after batches of {first} rows (see .batches)"]


def _budget(test: Design) -> str:
    if not test.mechanism:
        return "no privacy"
    return f"{type(test.mechanism).__name__}, ε = {test.mechanism.epsilon:.3g}"


def _apportion(units: int, shares: Floats) -> list[int]:
    """Split whole units among the arms, by largest remainders."""
    counts = np.floor(units * shares + 1e-9).astype(np.int64)
    counts[np.argsort(counts - units * shares, kind="stable")[: units - counts.sum()]] += 1
    return list(map(int, counts))
