import json
import math
from pathlib import Path

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import rel_entr

import bandittest as bt
from bandittest.bestarm.times import allocate

# Computed apart from this package, and checked against a linear program.
REFERENCE = json.loads(Path(__file__).with_name("best_arm_times.json").read_text())


def kl(p, x):
    return rel_entr(p, x) + rel_entr(1 - p, 1 - x)


def private(epsilon):
    def divergence(p, x):
        z = p + (x[:, None] - p) * np.linspace(0, 1, 600)
        return (epsilon * abs(p - z) + kl(z, x[:, None])).min(axis=1)

    return divergence


def brute_force(means, divergence, beta=None):
    """Solve the definition as a linear program in the weights, with x on a grid."""
    means, rows = np.sort(means)[::-1], []
    for arm in range(1, means.size):
        x = np.linspace(means[arm], means[0], 600)
        rows.append(np.zeros((x.size, means.size)))
        rows[-1][:, 0], rows[-1][:, arm] = divergence(means[0], x), divergence(means[arm], x)
    costs, ones = np.concatenate(rows), np.ones(means.size)
    share = {"A_eq": [beta * ones - np.eye(means.size)[0]], "b_eq": [0]} if beta else {}
    return linprog(ones, -costs, -np.ones(len(costs)), **share).fun


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_times_and_weights(name):
    case = REFERENCE[name]
    means = case["means"]
    found = {
        "kl": bt.t_star_kl(means),
        "kl_beta_half": bt.t_star_kl(means, beta=0.5),
        "gaussian_sigma_1": bt.t_star_kl(means, sigma=1),
        "tv": bt.t_star_tv(means),
    }
    assert found == pytest.approx({key: case[key]["time"] for key in found}, rel=1e-8)
    for epsilon, expected in {"inf": case["kl"], **case["epsilon"]}.items():
        bound = bt.best_arm_bound(means, float(epsilon))
        assert bound.t_epsilon == pytest.approx(expected["time"], rel=1e-8)
        if min(means) > 0 and max(means) < 1:  # otherwise the weights need not be unique
            assert bound.weights == pytest.approx(expected["weights"], abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_random_instances_against_the_definition(seed):
    rng = np.random.default_rng(seed)
    means, epsilon, beta = rng.random(seed + 2), 10 ** rng.uniform(-2, 0.5), rng.uniform(0.1, 0.9)
    pairs = [
        (bt.t_star_kl(means), brute_force(means, kl)),
        (bt.t_star_kl(means, beta=beta), brute_force(means, kl, beta)),
        (bt.t_star_kl(means, sigma=2), brute_force(means, lambda p, x: (p - x) ** 2 / 8)),
        (bt.t_star_tv(means), brute_force(means, lambda p, x: abs(p - x))),
        (bt.t_star_epsilon(means, epsilon), brute_force(means, private(epsilon))),
    ]
    np.testing.assert_allclose(*np.transpose(pairs), rtol=1e-4)


@pytest.mark.parametrize(
    "means", [(0.5 + 1e-9, 0.5), (0.9, 0.9 - 1e-9), (1e-9, 0), (1, 1 - 1e-9), (1, 0), (2e-9, 1e-9)]
)
def test_two_arms_have_the_inverse_of_their_chernoff_information(means):
    with mpmath.workdps(60):
        p, q = map(mpmath.mpf, means)

        def exact_kl(p, x):
            return sum(a * mpmath.log(a / b) for a, b in [(p, x), (1 - p, 1 - x)] if a)

        low, high = q, p
        for _ in range(120):
            x = (low + high) / 2
            low, high = (x, high) if exact_kl(p, x) > exact_kl(q, x) else (low, x)
        assert bt.t_star_kl(means) == pytest.approx(float(1 / exact_kl(p, x)), rel=1e-10)


@given(
    st.lists(st.integers(0, 10**9), min_size=2, max_size=8, unique=True),
    st.floats(-9, 3).map(lambda power: 10**power),
)
def test_times_obey_their_inequalities(billionths, epsilon):
    means, slack = np.array(billionths) / 1e9, 1 - 1e-9
    t_kl, t_tv = bt.t_star_kl(means), bt.t_star_tv(means)
    time, weights = allocate(means, epsilon)
    assert math.inf > time >= slack * max(t_kl, t_tv / epsilon)
    assert slack * t_kl <= bt.t_star_kl(means, beta=0.5) <= 2 * t_kl / slack
    assert t_tv >= math.sqrt(2 * t_kl)
    assert weights.min() >= 0
    assert bt.t_star_epsilon(means[::-1], epsilon) == pytest.approx(time, rel=1e-9)


def test_ten_thousand_like_gaussian_rivals_have_a_closed_form():
    means = np.append(np.zeros(9999), 1)
    assert bt.t_star_kl(means, sigma=1) == pytest.approx(2 * (1 + math.sqrt(9999)) ** 2, rel=1e-9)


@pytest.mark.parametrize(
    ("means", "message"),
    [
        ([0.5, 0.2, 0.5], r"means\[0\] and means\[2\] tie for best"),
        ([0.5], "needs 2 to 10,000 arms, not 1"),
        ([], "not 0"),
        (np.linspace(0, 1, 10_001), "not 10,001"),
        ([0.5, 1.2], r"means\[1\] must be a number in \[0, 1\]"),
        ([-0.1, 0.2], r"means\[0\]"),
        ([0.5, math.nan], "not nan"),
        (["a", "b"], "sequence of numbers"),
        ([[0.1, 0.2], [0.3, 0.4]], "table"),
    ],
)
def test_bad_means_are_refused(means, message):
    for time in (bt.t_star_kl, bt.t_star_tv, lambda means: bt.t_star_epsilon(means, 1)):
        with pytest.raises(bt.InputError, match=message):
            time(means)


@pytest.mark.parametrize("option", [{"sigma": 0}, {"sigma": math.inf}, {"beta": 0}, {"beta": 1}])
def test_bad_options_are_refused(option):
    with pytest.raises(bt.InputError, match=next(iter(option))):
        bt.t_star_kl([0.6, 0.4], **option)
