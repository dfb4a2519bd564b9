"""What all rules promise, and each rule's known values."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special

from bandittest.design.looks import Looks
from bandittest.design.stopping import Fixed, OpenEnded, Planned, Spending, stopping_rule
from bandittest.errors import DesignError

N = 1000
DESIGNS = [
    (None, N),
    (Looks("any"), None),
    (Looks("any", futility=True), N),
    (Looks(4, futility=True), N),
    (Looks(4, "pocock"), N),
    (Looks(3, "kim-demets", 3), N),
    (Looks(3, "hwang-shih-decani", 0, futility="pocock"), N),
]
RULES = [stopping_rule(looks, n, 0.05, sides) for looks, n in DESIGNS for sides in (1, 2)]
every_rule = pytest.mark.parametrize("rule", RULES, ids=lambda r: f"{r.describe()}, {r.sides}")
quick = settings(max_examples=20, deadline=None, derandomize=True)
clocks = st.lists(st.integers(20, 330), min_size=1, max_size=4).map(
    lambda steps: np.cumsum([steps], axis=1, dtype=float)
)


def row(*values):
    return np.array([values], dtype=float)


def test_each_design_finds_its_rule():
    kinds = [type(rule) for rule in RULES[:8:2]]
    assert kinds == [Fixed, OpenEnded, Planned, Spending]
    assert [kind.sequential for kind in kinds] == [False, True, True, True]
    assert [rule.marks() for rule in RULES[:8:2]] == [(), (), (1.0,), (0.25, 0.5, 0.75, 1.0)]
    ended = [rule.ended(row(999, 1000, 1001).T).sum() for rule in RULES[:8:2]]
    assert ended == [3, 0, 2, 2]
    rule = stopping_rule(Looks(4), None, 0.05, 2)
    assert rule.describe() == "4 looks with O'Brien-Fleming spending"


def test_what_needs_a_size_says_so():
    with pytest.raises(DesignError, match="n="):
        stopping_rule(Looks("any", futility=True), None, 0.05, 2).critical(row(10))
    rule = stopping_rule(Looks(4), None, 0.05, 2)
    assert "rows" not in rule.boundaries()
    with pytest.raises(DesignError, match="n="):
        rule.critical(row(10))
    with pytest.raises(DesignError, match="above alpha"):
        stopping_rule(Looks(4, futility=True, power=0.01), N, 0.05, 2).boundaries()


@every_rule
def test_boundaries(rule):
    table = rule.boundaries()
    assert list(table) == ["information", "rows", "z_efficacy", "z_futility", "alpha_spent"]
    assert (np.diff(table["alpha_spent"], prepend=0) > 0).all()
    assert table["alpha_spent"][-1] <= rule.alpha + 1e-15
    assert not (table["z_futility"] >= table["z_efficacy"]).any()
    assert {pickle.loads(pickle.dumps(rule))} == {rule}


@every_rule
@quick
@given(clock=clocks, digits=st.floats(0.5, 200))
def test_pvalue_inverts_critical(rule, clock, digits):
    alpha = 10**-digits
    assert rule.pvalue(rule.critical(clock, alpha), clock) == pytest.approx(alpha, 1e-5, 0)
    z = rule.critical(clock)
    assert rule.pvalue(z, clock) <= rule.alpha < rule.pvalue(np.nextafter(z, 0), clock)


@every_rule
@quick
@given(clock=clocks)
def test_pvalue_falls_from_one_to_zero(rule, clock):
    z = np.r_[-np.inf, np.linspace(-6, 8, 29), 20, 50, 1e6, np.inf]
    p = rule.pvalue(z, clock.repeat(len(z), axis=0))
    assert (np.diff(p) <= 0).all()
    assert (p[0], p[-1]) == (1, 0)


@every_rule
def test_no_information_is_no_evidence(rule):
    clock = np.array([[0, 0], [np.nan, 0], [np.nan, np.nan]])
    assert_array_equal(rule.pvalue(np.array([0, np.inf, 3]), clock), 1)
    assert_array_equal(rule.critical(clock), np.inf)
    assert_array_equal(rule.futility(clock), -np.inf)
    assert rule.pvalue(np.array([np.nan]), row(500)) == 1
    assert rule.pvalue(np.empty(0), clock[:0]).size == rule.critical(clock[:0]).size == 0


@every_rule
def test_a_test_does_not_depend_on_its_neighbours(rule):
    rng = np.random.default_rng(0)
    clock, z = rng.uniform(-50, 450, (30, 4)).cumsum(axis=1).clip(0), rng.uniform(0, 4, 30)
    clock[::3, 0] = np.nan
    alone = [
        (rule.pvalue(z[[i]], m), rule.critical(m), rule.futility(m))
        for i, m in enumerate(clock[:, None])
    ]
    p, critical, futility = np.hstack(alone)
    assert_array_equal(rule.pvalue(z, clock), p)
    assert_array_equal(rule.critical(clock), critical)
    assert_allclose(rule.futility(clock), futility, atol=1e-5)


@every_rule
def test_power_rises_with_the_drift(rule):
    drifts = [-30, -3, 0] * (rule.sides == 1) + [0.1, 1, 2, 3, 5, 10, 30, 300]
    power, expected = np.transpose([rule.operating(drift, N) for drift in drifts])
    assert (np.diff(power) > -1e-6).all()
    assert power[-1] == pytest.approx(1, abs=1e-6)
    assert ((expected > 0) & (expected <= 1)).all()


@pytest.mark.parametrize(("alpha", "c"), [(0.1, 1.8429), (0.05, 2.1081), (0.01, 2.6687)])
def test_the_planned_constant(alpha, c):
    for rule in [Planned(Looks("any"), N, alpha * sides / 2, sides) for sides in (1, 2)]:
        expected = [1.75 * c, c, np.sqrt(c * c + np.log(3200))]
        assert_allclose(rule.critical(row(250, 1000, 2000).T), expected, atol=1e-4)


@pytest.mark.parametrize(("n", "p"), [(N, [0.12238, 0.12992]), (None, [0.22948, 0.24139])])
def test_known_pvalues_at_any_look(n, p):
    rule = stopping_rule(Looks("any"), n, 0.05, 2)
    assert_allclose(rule.pvalue(np.array([2.38846, 2.36301]), row(600, 591.154).T), p, atol=1e-5)


def test_looks_that_add_nothing_spend_nothing():
    rule = stopping_rule(Looks(4, futility=True), N, 0.05, 2)
    for bound in rule.critical, rule.futility:
        assert bound(row(np.nan, 0, 300, 300, 280, 700)) == bound(row(300, 700))
    idle = np.array([[300.0, 300], [300, 280], [1000, 1200]])
    assert_array_equal(rule.critical(idle), np.inf)
    assert_array_equal(rule.pvalue(np.full(3, 9.0), idle), 1)


@pytest.mark.parametrize("clock", [(500, 1500), (500, 510), (999.9, 1000), (1, 1000)])
def test_two_looks_spend_what_the_bivariate_normal_says(clock):
    rule = stopping_rule(Looks(2, "pocock"), N, 0.025, 1)
    bounds = np.r_[rule.critical(row(clock[0])), rule.critical(row(*clock))]
    rho = np.sqrt(clock[0] / clock[1])
    slopes = (bounds[::-1] / bounds - rho) / np.sqrt(1 - rho**2)  # Owen (1956)
    spent = (special.ndtr(-bounds) / 2 + special.owens_t(bounds, slopes)).sum()
    allowed = 0.025 * np.log1p((np.e - 1) * min(clock[1] / N, 1))
    slack = 5e-4 if rho > 0.9995 else 1e-7  # looks that almost coincide are conservative
    assert allowed - slack < spent < allowed + 1e-7


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("z", [-50, -2.5, 0.3, 12, 50])
def test_final_at_the_first_look_is_the_fixed_analysis(sides, z):
    rule = stopping_rule(Looks(4), N, 0.05, sides)
    p = sides * special.ndtr(-abs(z) if sides == 2 else -z)
    radius = special.ndtri(0.95)
    assert rule.final(z, row(np.nan, 250), 0.9) == pytest.approx((p, z, z - radius, z + radius))


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("z", [-50, 0, 2.5, 50])
@pytest.mark.parametrize("clock", [(1, 500, 1100), (500, 500), (500, 400), (0, 1000, 1200)])
def test_final_is_ordered_on_awkward_trials(sides, z, clock):
    final = stopping_rule(Looks(4), N, 0.05, sides).final(z, row(*clock), 0.95)
    assert 0 <= final.pvalue <= 1
    assert -60 < final.low < final.estimate < final.high < 60


@pytest.mark.parametrize("alpha", [1e-9, 0.001, 0.025, 0.05, 0.2, 0.5, 0.9])
def test_half_the_overrun_term_pays_for_a_one_sided_overrun(alpha):
    c = stopping_rule(Looks("any"), N, alpha, 1).critical(row(N)).item()

    def mixture_of_survivors(x):
        return special.ndtr(x) * -np.expm1(-1.5 * c * (1.25 * c - x))

    mean, _ = integrate.quad(mixture_of_survivors, -12, c, epsabs=1e-11, epsrel=1e-11)
    assert mean / special.ndtr(np.sqrt(c * c + np.log(1600))) < c


def test_the_one_sided_open_ended_pvalue_covers_the_one_sided_mixture():
    z, m = np.linspace(-2, 8, 101), 700
    x = z * np.sqrt(m / (m + 100))
    mixture = 2 * special.ndtr(x) * np.exp(x * x / 2) / np.sqrt(1 + m / 100)
    p = stopping_rule(Looks("any"), None, 0.05, 1).pvalue(z, np.full((len(z), 1), m))
    assert (p >= np.minimum(1 / mixture, 1) * (1 - 1e-12)).all()
    assert_allclose(p[p < 0.05] * mixture[p < 0.05], 1, atol=0.02)
