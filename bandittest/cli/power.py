"""``bandittest power``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import bandittest as bt
from bandittest.cli.design import HypothesisOptions, Several, Tuned
from bandittest.cli.mechanisms import MechanismName, NoiseOptions
from bandittest.cli.output import OutputOptions
from bandittest.errors import InputError

if TYPE_CHECKING:
    from bandittest.planning.plan import Plan
    from bandittest.planning.request import Request
    from bandittest.privacy.mechanism import Mechanism

Adjust = Literal["holm", "bonferroni", "dunnett", "fdr_bh", "fdr_by", "none"]
Numbers = Annotated[tuple[float, ...], Several]
Counts = Annotated[tuple[int, ...], Several]


@Parameter(name="*", group="Privacy")
@dataclass(frozen=True, kw_only=True)
class PrivacyGrid(NoiseOptions):
    """The mechanisms to plan for.

    Parameters
    ----------
    mechanism
        One or more local privacy mechanisms; none adds a row without privacy.
    epsilon
        One or more privacy budgets. Leave it out, with --n and --effect, to solve for it.
    """

    mechanism: Annotated[tuple[Literal["none"] | MechanismName, ...], Several] = ()
    epsilon: Annotated[tuple[float, ...], Several] = ()

    def build(self, placeholder: float | None) -> Iterator[Mechanism | None]:
        """Yield each mechanism at each budget, or at the `placeholder` if there is none."""
        names = [name for name in self.mechanism if name != "none"]
        self.check(names, bool(self.epsilon))
        if len(names) < len(self.mechanism) or not names:
            yield None
        for name in names:
            for epsilon in self.epsilon or [placeholder]:
                yield self.one(name, epsilon)


def numbers(text: str) -> tuple[float, ...]:
    """Read the standard deviations of the arms, which commas part."""
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise InputError(f"--sd takes numbers, such as 2 or 2,3, not {text!r}.") from None


def power(
    *,
    baseline: Numbers = (),
    effect: Numbers = (),
    power: Numbers = (),
    sd: Annotated[tuple[str, ...], Several] = (),
    share: Numbers = (),
    arms: Counts = (),
    r2: Numbers = (),
    cluster_size: Counts = (),
    icc: Numbers = (),
    per_day: Numbers = (),
    adjust: Adjust = "holm",
    tuned: Tuned = None,
    rng: int = 0,
    design: HypothesisOptions = HypothesisOptions(),
    privacy: PrivacyGrid = PrivacyGrid(),
    output: OutputOptions = OutputOptions(),
) -> None:
    """Solve for whichever of --n, --effect, --power and --epsilon is left out.

    Several values for any of these options give a table.

    Parameters
    ----------
    baseline
        The control's true mean.
    effect
        The true effect, by the design's measure.
    power
        The probability of rejecting the null; 0.8 unless it is what is solved for.
    sd
        The standard deviation of continuous rewards; they are binary unless it is given. Commas
        give each arm its own, as in 2,3.
    share
        The treatment's probability for each row; a half, or the strategy's choice, unless given.
    arms
        The number of arms, with the control. The power is that of one arm with the effect.
    r2
        The share of the true rewards' variance that a covariate explains.
    cluster_size
        The rows of each cluster; arms are assigned to whole clusters.
    icc
        The correlation between two true rewards of a cluster.
    per_day
        The rows that arrive each day, which gives the days that the plan takes.
    adjust
        The adjustment for testing several arms.
    rng
        The seed, where the power has to be simulated.
    """
    from bandittest.planning.table import plan_each
    from bandittest.planning.unknown import for_epsilon, for_the_unknown

    sized = design.n is not None and bool(effect)
    budget = bool(sized and privacy.mechanism and not privacy.epsilon and not privacy.survey)
    if sized and power and not budget:
        raise InputError("Leave out the one of --n, --effect and --power to solve for.")
    options = design.options()
    options.update(bounds=privacy.bounds, adjust=adjust)
    options["n"] = 2 if design.is_tuned(tuned) else None  # the plan's n replaces it
    mechanisms = privacy.build(1.0 if budget else None)
    given: dict[str, Any] = {
        "test": [bt.SequentialTest(**options, mechanism=mechanism) for mechanism in mechanisms],
        "baseline": baseline,
        "effect": effect,
        "power": power or [0.8],
        "sd": [each if len(each) > 1 else each[0] for each in map(numbers, sd)],
        "share": share,
        "arms": arms,
        "r2": r2,
        "cluster_size": cluster_size,
        "icc": icc,
        "per_day": per_day,
    }
    asked = {name: list(x) if len(x) > 1 else x[0] if x else None for name, x in given.items()}

    def solve(request: Request, target: float) -> Plan[Any]:
        if budget and request.test.mechanism:
            return for_epsilon(request, target)
        return for_the_unknown(request, None if sized else target)

    found = plan_each(solve, **asked, n=design.n, rng=rng)
    output.show(found, getattr(found, "failures", ()))
