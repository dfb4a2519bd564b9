"""Each mechanism is as private as it says."""

import itertools
import math
import os

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.privacy import secure

EPSILONS = st.floats(-6, 6).map(lambda power: 10.0**power)
DELTAS = st.floats(-300, -0.01).map(lambda power: 10.0**power)
SIZES = st.sampled_from([1, 1000, secure.BLOCK])


def exact_delta(epsilon, spread):
    """Balle and Wang's condition for sensitivity 1."""
    with mpmath.workdps(80):
        e, s = mpmath.mpf(epsilon), mpmath.mpf(spread)
        return mpmath.ncdf(0.5 / s - e * s) - mpmath.exp(e) * mpmath.ncdf(-0.5 / s - e * s)


def words_per_level(mechanism, monkeypatch):
    """Count the 64-bit words that force each level, and the rest, by probing `privatize`."""

    def outcome(word):
        monkeypatch.setattr(os, "urandom", lambda size: np.uint64(word).tobytes() * (size // 8))
        of_low, of_high = mechanism.privatize(mechanism.bounds)
        return of_low if of_low == of_high else math.inf

    edges = [0]
    for level in range(mechanism.levels):
        start, end = edges[-1], 2**64
        while start < end:
            middle = (start + end) // 2
            start, end = (start, middle) if outcome(middle) > level else (middle + 1, end)
        edges.append(start)
    return [b - a for a, b in itertools.pairwise(edges)], 2**64 - edges[-1]


@given(EPSILONS, SIZES)
def test_laplace_meets_epsilon_by_opendps_map(epsilon, size):
    spent = secure.measurement(bt.Laplace(epsilon).scale, size).map(1.0)
    assert epsilon * (1 - 1e-12) <= spent <= epsilon


@given(EPSILONS, DELTAS, SIZES)
def test_gaussian_meets_the_exact_condition_at_the_spread_opendp_certifies(epsilon, delta, size):
    rho = secure.measurement(bt.Gaussian(epsilon, delta).scale, size).map(1.0)
    assert exact_delta(epsilon, 1 / mpmath.sqrt(2 * mpmath.mpf(rho))) <= delta


@given(EPSILONS, DELTAS)
def test_analytic_noise_is_the_least_that_is_private(epsilon, delta):
    spread = bt.Gaussian(epsilon, delta).scale.spread
    assert exact_delta(epsilon, spread) <= delta < exact_delta(epsilon, spread * (1 - 1e-6))


def test_classical_noise_is_refused_exactly_where_it_is_not_private():
    for epsilon in np.arange(0.5, 10, 0.5):
        mechanism = bt.Gaussian(epsilon, 0.02, calibration="classical")
        if exact_delta(epsilon, mechanism.scale.spread) <= 0.02:
            assert mechanism.can_report(mechanism.privatize(1))
        else:
            assert epsilon > 6
            with pytest.raises(bt.DesignError, match="calibration='analytic'"):
                mechanism.privatize(1)


@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 1, 2, 20, 37, 44, 50, 800, 1e6])
@pytest.mark.parametrize(("levels", "yes_share"), [(2, 0.5), (5, 0.5), (2, 0.1), (2, 1 - 1e-6)])
def test_likelihood_ratio_of_randomized_response_exactly(epsilon, levels, yes_share, monkeypatch):
    mechanism = bt.RandomizedResponse(epsilon, (0, levels - 1), levels, yes_share=yes_share)
    forced, truthful = words_per_level(mechanism, monkeypatch)
    with mpmath.workdps(60):
        spent = mpmath.log1p(mpmath.mpf(truthful) / min(forced))
    assert min(epsilon, 20) * (1 - 1e-5) <= spent <= epsilon


@pytest.mark.parametrize("levels", [2, 3, 6])
def test_likelihood_ratio_of_randomized_response_in_its_output(levels):
    mechanism, n = bt.RandomizedResponse(2, levels=levels), 200_000
    shares = [
        np.unique(mechanism.privatize(np.full(n, reward)), return_counts=True)[1] / n
        for reward in [0, 0.3, 0.5, 1]
    ]
    ratios = np.log(np.max(shares, axis=0) / np.min(shares, axis=0))
    assert ratios[[0, -1]] == pytest.approx(2, abs=0.05)  # 6 standard errors
    assert ratios.max() < 2.05


@pytest.mark.parametrize(
    ("mechanism", "law"),
    [
        (bt.Laplace(2, (10, 20)), stats.laplace(13, 5)),
        (bt.Gaussian(1, 0.02, (10, 20)), stats.norm(13, 10 * math.sqrt(2.72))),
    ],
)
def test_secure_noise_has_the_stated_law_and_is_fresh(mechanism, law):
    reports = mechanism.privatize(np.full(secure.BLOCK + 500, 13))
    assert stats.kstest(reports, law.cdf).pvalue > 1e-7
    assert len(np.unique(reports)) == len(reports)
    assert mechanism.privatize(13) != mechanism.privatize(13)


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9), st.floats(allow_nan=False, allow_infinity=False))
@pytest.mark.filterwarnings("ignore:.*clipped")
def test_opendp_is_given_only_unit_rewards(low, width, reward):
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secure, "measurement", lambda *_: lambda unit: seen.extend(unit) or unit)
        bt.Laplace(1, (low, low + width)).privatize([low, low + width, reward])
    assert seen[:2] == [0, 1]
    assert 0 <= seen[2] <= 1
