"""The planning calls."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack, overload

from bandittest.api.designs import SequentialTest
from bandittest.api.docstrings import with_options_of
from bandittest.core.types import Floats, Seed
from bandittest.design.options import Design
from bandittest.planning.plan import Plan
from bandittest.planning.table import Plans, plan_each
from bandittest.planning.unknown import for_epsilon, for_the_unknown

type Sd = float | tuple[float, ...]
type Values = float | Sequence[float | None] | Floats | None


class Options(TypedDict, total=False):
    """The keywords of one plan."""

    share: float | None
    r2: float | None
    cluster_size: int | None
    icc: float | None
    per_day: float | None
    rng: Seed


class ListedOptions(TypedDict, total=False):
    """The keywords of a table of plans."""

    share: Values
    r2: Values
    cluster_size: Values
    icc: Values
    per_day: Values
    rng: Seed


@overload
def solve_power[Test: Design](  # type: ignore[overload-overlap]
    test: Test,
    baseline: float | None = None,
    effect: float | None = None,
    n: int | None = None,
    power: float | None = 0.8,
    sd: Sd | None = None,
    *,
    arms: None = None,
    **options: Unpack[Options],
) -> Plan[Test]: ...
@overload
def solve_power[Test: Design](
    test: Test,
    baseline: float | None = None,
    effect: float | None = None,
    n: int | None = None,
    power: float | None = 0.8,
    sd: Sd | None = None,
    *,
    arms: int,
    **options: Unpack[Options],
) -> Plan[Test] | Plan[SequentialTest]: ...
@overload
def solve_power(
    test: Design | list[Any],
    baseline: Values = None,
    effect: Values = None,
    n: Values = None,
    power: Values = 0.8,
    sd: Sd | list[Any] | Values = None,
    *,
    arms: Values = None,
    **options: Unpack[ListedOptions],
) -> Plans: ...
def solve_power(
    test: Any,
    baseline: Any = None,
    effect: Any = None,
    n: Any = None,
    power: Any = 0.8,
    sd: Any = None,
    *,
    arms: Any = None,
    share: Any = None,
    r2: Any = None,
    cluster_size: Any = None,
    icc: Any = None,
    per_day: Any = None,
    rng: Seed = 0,
) -> Plan[Any] | Plans:
    """Find whichever of `effect`, `n` and `power` is None, for exactly the test given.

    A list for any argument but `rng` gives a table, with a plan for each combination.

    Parameters
    ----------
    test : SequentialTwoArmTest or SequentialTest
        Any design but one under an adaptive rule. One with any looks is open-ended, unless it has
        an `n` of its own or futility: then it is tuned to the plan's `n`.
    baseline : float, optional
        The control's true mean. A strategic design without one takes its total as right, and a
        difference of rewards without bounds needs none.
    effect : float, optional
        The true effect, by the design's measure: 0.05 is a lift of 5%. A two-sided test is solved
        for a rise; for a fall, plan a "less" test at half the alpha.
    n : int, optional
        The rows of all arms together; the test's own, if another argument is the unknown.
    power : float or None, default 0.8
        The probability of rejecting the null.
    sd : float or tuple of float, optional
        The standard deviation of continuous true rewards; they are binary unless it is given. A
        tuple has each arm's, control first.
    arms : int, optional
        The number of arms, with the control: by default 2, or as many as the design's `shares`.
        The power is that of one arm that has the effect while the others are on the null, after
        the design's adjustment (Holm's, for a two-arm design). It is the arm measured least well.
    share : float, optional
        Of two arms, the treatment's probability for each row: by default as the design's `shares`
        say, or a half, or the strategy's choice.
    r2 : float, optional
        The share of the true rewards' variance that a covariate in the formula will explain.
    cluster_size : int, optional
        The rows of each cluster, if arms are assigned to whole clusters.
    icc : float, optional
        The correlation between two true rewards of a cluster.
    per_day : float, optional
        The rows that arrive each day, from which the plan's `days` follow.
    rng : int or Generator, default 0
        The seed, where the power has to be simulated.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized", mechanism=bt.Laplace(1))
    >>> bt.solve_power(test, baseline=0.19, effect=-0.01).n
    460514
    >>> plans = bt.solve_power(test, baseline=0.19, effect=[-0.01, -0.02], per_day=20_000)
    >>> plans.tidy()["days"].tolist()
    [24, 6]
    """
    return plan_each(for_the_unknown, **locals())


@overload
def solve_epsilon[Test: Design](  # type: ignore[overload-overlap]
    test: Test,
    baseline: float | None = None,
    effect: float | None = None,
    n: int | None = None,
    power: float | None = 0.8,
    sd: Sd | None = None,
    *,
    arms: None = None,
    **options: Unpack[Options],
) -> Plan[Test]: ...
@overload
def solve_epsilon[Test: Design](
    test: Test,
    baseline: float | None = None,
    effect: float | None = None,
    n: int | None = None,
    power: float | None = 0.8,
    sd: Sd | None = None,
    *,
    arms: int,
    **options: Unpack[Options],
) -> Plan[Test] | Plan[SequentialTest]: ...
@overload
def solve_epsilon(
    test: Design | list[Any],
    baseline: Values = None,
    effect: Values = None,
    n: Values = None,
    power: Values = 0.8,
    sd: Sd | list[Any] | Values = None,
    *,
    arms: Values = None,
    **options: Unpack[ListedOptions],
) -> Plans: ...
@with_options_of(solve_power)
def solve_epsilon(
    test: Any,
    baseline: Any = None,
    effect: Any = None,
    n: Any = None,
    power: Any = 0.8,
    sd: Any = None,
    *,
    arms: Any = None,
    share: Any = None,
    r2: Any = None,
    cluster_size: Any = None,
    icc: Any = None,
    per_day: Any = None,
    rng: Seed = 0,
) -> Plan[Any] | Plans:
    """Find the least privacy budget that reaches a power.

    The kind of mechanism is the test's own, or `best_mechanism` if it has none. A list for any
    argument but `rng` gives a table, with a plan for each combination.

    Parameters
    ----------
    <test, baseline>
    effect : float
        The true effect, by the design's measure: 0.05 is a lift of 5%.
    n : int, optional
        The rows of all arms together; by default the test's own.
    <power, sd, arms, share, r2, cluster_size, icc, per_day, rng>

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized", mechanism=bt.Laplace(1))
    >>> round(bt.solve_epsilon(test, baseline=0.19, effect=-0.01, n=200_000).epsilon, 2)
    1.7
    """
    return plan_each(for_epsilon, **locals())
