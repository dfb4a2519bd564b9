"""Named looks against rpact 4.4.0 and, in the columns gs_*, gsDesign 3.9.0."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bandittest as bt
from bandittest.design.looks import Looks
from bandittest.design.stopping import stopping_rule

NAMES = {"OF": "obrien-fleming", "P": "pocock", "KD": "kim-demets", "HSD": "hwang-shih-decani"}


def cases(file, key):
    table = pd.read_csv(Path(__file__).with_name(file))
    return [pytest.param(rows, id=name) for name, rows in table.groupby(key)]


def looks_of(rows, at):
    first = rows.iloc[0].dropna()
    return Looks(
        at,
        NAMES[first.alpha_spending],
        first.get("alpha_gamma"),
        NAMES.get(first.beta_spending),
        first.get("beta_gamma"),
        1 - first.beta,
    )


def rule_of(rows, at, n=None):
    return stopping_rule(looks_of(rows, at), n, rows.alpha.iloc[0], int(rows.sided.iloc[0]))


def design_of(rows, at, n=None):
    side = "two-sided" if rows.sided.iloc[0] == 2 else "greater"
    options = {"alpha": rows.alpha.iloc[0], "alternative": side, "n": n}
    return bt.SequentialTwoArmTest(assignment="randomized", looks=looks_of(rows, at), **options)


@pytest.mark.parametrize("rows", cases("group_sequential.csv", "design"))
def test_designs(rows):
    rule, first = rule_of(rows, rows.information), rows.iloc[0]
    for column, values in rule.boundaries().items():
        assert_allclose(values, rows[column], rtol=0, atol=2e-5, err_msg=column)
    assert rule.inflation == pytest.approx(first.inflation, abs=2e-5)

    fixed = special.ndtri(1 - first.beta) - special.ndtri(first.alpha / first.sided)
    drift = fixed * rule.inflation**0.5
    sizes = [rule.inflation * rule.operating(share * drift, 1).expected for share in (0, 0.5, 1)]
    assert sizes == pytest.approx([first.asn_null, first.asn_half, first.asn_alt], abs=2e-5)
    # The packages count only rejections on the side of the effect.
    exits = rule._course.exits(drift)
    assert_allclose(exits.upper.cumsum(), rows.cumulative_power, rtol=0, atol=2e-5)
    power = rule.operating(drift, 1).power
    assert power == pytest.approx(1 - first.beta + exits.lower.sum(), abs=2e-5)


@pytest.mark.parametrize("rows", cases("after_stopping.csv", "trial"))
def test_inference_during_and_after_a_trial(rows):
    last = rows.iloc[-1]
    rule = rule_of(rows, [float(t) for t in last.planned_information.split()], last.max_information)
    m, z = rows.information.to_numpy(float), rows.z.to_numpy()
    clock = np.array([np.r_[np.full(len(m) - k, np.nan), m[:k]] for k in range(1, len(m) + 1)])

    critical = rule.critical(clock)
    assert_allclose(critical, rows.z_efficacy, rtol=0, atol=1e-5)
    assert_allclose((z - critical) / m**0.5, rows.rci_low, rtol=0, atol=1e-5)
    assert_allclose((z + critical) / m**0.5, rows.rci_high, rtol=0, atol=1e-5)
    p = rule.pvalue(abs(z) if rule.sides == 2 else z, clock)
    assert_allclose(np.minimum(p, 0.5), rows.repeated_p, rtol=0, atol=1e-5)  # rpact stops at 0.5

    pvalue, *effects = rule.final(z[-1], clock[-1:], last.confidence_level)
    found = [pvalue, *np.divide(effects, m[-1] ** 0.5)]
    columns = ["final_p", "median_unbiased", "final_low", "final_high"]
    assert found == pytest.approx([last[f"gs_{name}"] for name in columns], abs=1e-5)
    if last.trial != "A07":  # rpact is not symmetric at the lower boundary
        assert found == pytest.approx([last[name] for name in columns], abs=1e-5)


@pytest.mark.parametrize("rows", cases("group_sequential.csv", "design"))
def test_boundaries_and_plans_through_the_public_calls(rows):
    test, first = design_of(rows, rows.information), rows.iloc[0]
    for column, values in test.boundaries().items():
        assert_allclose(values, rows[column], rtol=0, atol=2e-5, err_msg=column)
    # The effect is so small that whole rows do not matter.
    fixed = (
        2 * (special.ndtri(1 - first.beta) - special.ndtri(first.alpha / first.sided)) / 1e-3
    ) ** 2
    plan = bt.solve_power(test, effect=1e-3, sd=1, n=round(fixed * first.inflation), power=None)
    sizes = np.divide([plan.expected_n, plan.expected_n_null], fixed)
    assert sizes == pytest.approx([first.asn_alt, first.asn_null], abs=2e-5)
    # Our power counts a rejection on the wrong side too, which the packages leave out.
    solved = bt.solve_power(
        test, effect=1e-3, sd=1, power=1 - first.beta if first.sided == 1 else plan.power
    )
    assert solved.n / fixed == pytest.approx(first.inflation, abs=2e-5)


def log_with(z, rows):
    """Return rows whose z at the end of each stretch is as given, with a variance of 1."""
    arm, noise = np.arange(rows[-1]) % 2, np.resize([1, 1, -1, -1], rows[-1])
    stretch = np.diff(rows, prepend=0)
    effect = (np.diff(2 * z * np.sqrt(rows), prepend=0) / stretch).repeat(stretch)
    return {"arm": arm, "y": noise + effect * (arm - 0.5)}


@pytest.mark.parametrize("rows", cases("after_stopping.csv", "trial"))
def test_the_final_inference_through_the_public_call(rows):
    # Many rows for each unit of information leave no trace of the variance being estimated.
    last = rows.iloc[-1]
    each = 4 * (500_000 // int(last.max_information))
    sizes, at = each * rows.information.to_numpy(int), map(float, last.planned_information.split())
    test = design_of(rows, list(at), each * int(last.max_information))
    result = test.fit("y ~ arm", log_with(rows.z.to_numpy(), sizes), looked=sizes[:-1])
    pvalue, *effects = result.final
    found = [pvalue, *np.multiply(effects, each**0.5 / 2)]
    columns = ["final_p", "median_unbiased", "final_low", "final_high"]
    assert found == pytest.approx([last[f"gs_{name}"] for name in columns], abs=1e-5)
