"""Whether the arms got the shares that were intended: the test of a sample ratio mismatch."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import special

from bandittest.core.limits import FALSE_ALARMS
from bandittest.core.page import number
from bandittest.core.types import Floats
from bandittest.data.table import listing
from bandittest.design import shares
from bandittest.design.case import Case

# Under looks, the alternative is a split as far off as one drawn with this many units an arm.
PRIOR_UNITS = 500
# A split is near an even one if no arm's share is off by more than this part of it.
NEAR = 0.15
# Such a split is pointed out below this p-value.
NOTABLE = 0.01


class Split(NamedTuple):
    """Each arm's `units`, with their `share`, and each experiment's test of the `intended` one."""

    units: Floats
    share: Floats
    intended: Floats
    pvalue: Floats


def intended(case: Case) -> Floats:
    """Return each arm's share as stated, or else an even one."""
    log, stated = case.log, case.design.shares
    result = np.array(log.arms.spread(1 / log.arms.sizes))
    if stated is not None:
        of_arms = functools.cache(functools.partial(shares.of_arms, stated))
        for place in range(log.experiments):
            with case.refusing(place):
                result[log.arms.at(place)] = of_arms(log.labels[log.arms.at(place)])
    return result


def split_of(case: Case) -> Split:
    """Test the split by Pearson's chi-square or, under looks, as Lindon and Malek (2022) do."""
    log, wanted = case.units.log, intended(case)
    units = case.arms.rows + log.dropped  # those without an outcome were assigned too
    if case.log.cluster is not None:
        units = log.sums(None, log.arm, len(wanted))
    total = log.arms.total(units)
    expected = log.arms.spread(total) * wanted
    if case.stopping.sequential:
        prior = PRIOR_UNITS * log.arms.spread(log.arms.sizes) * wanted
        gain = special.gammaln(prior + units) - special.gammaln(prior) - units * np.log(wanted)
        whole = log.arms.total(prior)
        evidence = log.arms.total(gain) - special.gammaln(whole + total) + special.gammaln(whole)
        pvalue = np.exp(-evidence.clip(0))
    else:
        # A cell that expects almost nobody would raise an alarm over a single unit.
        scale = np.where(expected < 10, np.maximum(units, expected), expected)
        statistic = log.arms.total((units - expected) ** 2 / scale)
        pvalue = special.chdtrc(np.maximum(log.arms.sizes - 1, 1), statistic)
    return Split(units, units / log.arms.spread(total), wanted, pvalue)


def percentages(share: Floats) -> str:
    """Write a split, such as 49.6% / 50.4%."""
    more = " / ..." if len(share) > 8 else ""
    return " / ".join(f"{number(round(100 * part, 2))}%" for part in share[:8].tolist()) + more


def intended_split(case: Case) -> None:
    """Refuse a clear departure from shares=; without it, point out a split that is almost even."""
    design, log = case.design, case.log
    steered = log.names.batch or log.names.propensity or design.rule or design.follows_strategy
    if design.shares is None and steered:
        return
    _, share, wanted, pvalue = split_of(case)
    if design.shares is None:
        near = log.arms.reduce(np.maximum, abs(share / wanted - 1), 0.0) < NEAR
        case.note(
            near & (pvalue < NOTABLE),
            lambda i: (
                f"The split, {percentages(share[log.arms.at(i)])}, is near an even one but not "
                f"even (p = {max(pvalue[i], 1e-300):.2g}). If it was meant to be, rows have been "
                "lost or added; shares= states and tests it."
            ),
        )
        return
    case.refuse(
        pvalue < FALSE_ALARMS,  # the usual level: a slighter mismatch can already fake an effect
        lambda i: (
            f"The arms {listing(log.labels[log.arms.at(i)], 8)} are split "
            f"{percentages(share[log.arms.at(i)])}, not {percentages(wanted[log.arms.at(i)])} as "
            f"shares= states (p = {max(pvalue[i], 1e-300):.2g}). Whatever lost or added rows can "
            "fake an effect. Find the cause, and restore lost rows even if they have no outcome."
        ),
    )
