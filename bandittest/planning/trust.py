"""What the same privacy budget costs, by who must be trusted."""

from dataclasses import replace
from typing import Unpack

from bandittest.api.curator import Curator
from bandittest.api.docstrings import with_options_of
from bandittest.design.options import Design
from bandittest.planning.solve import Options, Sd, solve_power
from bandittest.planning.table import Plans
from bandittest.privacy.additive import Laplace
from bandittest.privacy.choice import best_mechanism
from bandittest.privacy.defaults import DEFAULT_BOUNDS
from bandittest.simulation.world import check_test


@with_options_of(solve_power)
def compare_trust(
    test: Design,
    baseline: float,
    effect: float,
    epsilon: float,
    power: float = 0.8,
    sd: Sd | None = None,
    *,
    arms: int | None = None,
    **options: Unpack[Options],
) -> Plans:
    """Plan one trial with no privacy, with a trusted curator, and with local mechanisms.

    The local ones are `best_mechanism` and `Laplace`. Rewards lie within the test's bounds, or
    from 0 to 1, and are binary unless `sd` is given.

    Parameters
    ----------
    <test, baseline, effect>
    epsilon : float
        Each person's privacy budget, under the curator and under the local mechanisms.
    <power, sd, arms, share, r2, cluster_size, icc, per_day, rng>

    Returns
    -------
    Plans
        Its summary, its table and its plot say who sees the true rewards in each.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> plans = bt.compare_trust(test, baseline=0.3, effect=0.05, epsilon=1)
    >>> plans.tidy()[["mechanism", "trusts", "n"]]
                mechanism                  trusts      n
    0                none  everybody with the log   2754
    1             Curator             the curator   2770
    2  RandomizedResponse                  nobody  14316
    3             Laplace                  nobody  19278
    """
    check_test(test)
    bounds = test.mechanism.bounds if test.mechanism else test.bounds or DEFAULT_BOUNDS
    binary = sd is None
    mechanisms = [
        None,
        Curator(epsilon, bounds, binary),
        best_mechanism(epsilon, bounds, binary),
        Laplace(epsilon, bounds),
    ]
    tests = [replace(test, mechanism=mechanism, bounds=bounds) for mechanism in mechanisms]
    return solve_power(tests, baseline, effect, None, power, sd, arms=arms, **options)
