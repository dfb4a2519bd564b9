import math
import pickle

import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from scipy.stats.tests import common_tests as checks
from statsmodels.graphics.gofplots import qqplot

from bandittest import BanditDistribution, InputError, bandit

MILD = [(-0.3, 0.5, 0.5), (1.5, 0.75, 0.25), (-2, -3, 1), (0, 1, 0)]
EXTREME = [(50, 0.01, 0), (-1000, 5, 5), (-40, 40, 0), (1e-9, 1, 0), (1000, -2, 0), (-3, 100, 0)]
METHODS = ["pdf", "logpdf", "cdf", "sf", "logcdf", "logsf", "ppf", "isf"]


@pytest.mark.parametrize("shapes", MILD)
def test_scipys_generic_checks(shapes):
    # The complex-step check is left out: it cannot differentiate |x - c|.
    m, v, s, k = bandit.stats(*shapes, moments="mvsk")
    methods = [getattr(bandit, name) for name in METHODS[:6]]
    checks.check_normalization(bandit, shapes, "bandit")
    checks.check_moment(bandit, shapes, m, v, "")
    checks.check_mean_expect(bandit, shapes, m, "")
    checks.check_var_expect(bandit, shapes, m, v, "")
    checks.check_skew_expect(bandit, shapes, m, v, s, "")
    checks.check_kurt_expect(bandit, shapes, m, v, k, "")
    checks.check_munp_expect(bandit, shapes, "")
    checks.check_entropy(bandit, shapes, "")
    checks.check_private_entropy(bandit, shapes, stats.rv_continuous)
    checks.check_entropy_vect_scale(bandit, shapes)
    checks.check_edge_support(bandit, shapes)
    checks.check_named_args(bandit, 0.5, shapes, (0, 1), methods)
    checks.check_random_state_property(bandit, shapes)
    checks.check_meth_dtype(bandit, shapes, methods)
    checks.check_ppf_dtype(bandit, shapes)
    checks.check_pickling(bandit, shapes)
    checks.check_freezing(bandit, shapes)
    arguments = [np.full((2, 1, 1), shapes[0]), np.full((3, 1), shapes[1]), shapes[2], np.zeros(4)]
    checks.check_rvs_broadcast(bandit, "bandit", arguments, (2, 3, 4), True, "d")


@pytest.mark.parametrize("name", METHODS)
def test_methods_broadcast_and_reject_as_scipys_own_do(name):
    first = np.array([0.2, 0.9, 1, -3, np.nan]).reshape(-1, 1, 1, 1)
    alpha = np.array([-1, 2, np.inf, np.nan]).reshape(-1, 1, 1)
    arguments = first, alpha, [[0.5], [-1], [np.inf]], 0.25, [0, 1, 2, np.nan, 0], [1, 2, 0, 1, -1]
    with np.errstate(all="ignore"):
        expected = getattr(stats.rv_continuous, name)(bandit, *arguments)
    assert np.isnan(expected[:, 2:]).all()
    assert_allclose(getattr(bandit, name)(*arguments), expected, rtol=1e-15)
    assert isinstance(getattr(bandit, name)(0.3, 1, 0, 0), float)
    assert getattr(bandit, name)([], 1, 0, 0).shape == (0,)


def test_summaries_broadcast_and_give_nan_for_invalid_parameters():
    dist = BanditDistribution([[-1], [np.nan]], [0, 1], scale=2)
    for name in ["mean", "var", "median", "entropy", "expect"]:
        expected = [getattr(BanditDistribution(-1, beta, scale=2), name)() for beta in (0, 1)]
        assert_array_equal(getattr(dist, name)(), [expected, [np.nan, np.nan]])
    assert np.isnan(BanditDistribution(1, scale=-1).expect())


def test_draws_follow_the_differential_equation():
    rng, steps = np.random.default_rng(1), 400
    x = np.full(4_000, 0.75)
    for _ in range(steps):
        x += 1.5 * np.sign(x - 0.25) / steps + rng.normal(0, steps**-0.5, x.size)
    assert stats.kstest(x, bandit.cdf, (1.5, 0.75, 0.25)).pvalue > 0.01


@pytest.mark.parametrize("shapes", [*MILD, *EXTREME, (-1e9, 1, 0)])
def test_draws_follow_the_cdf(shapes):
    dist = BanditDistribution(*shapes, scale=2)
    draws = dist.rvs(50_000, random_state=np.random.default_rng(2))
    assert stats.kstest(draws, dist.cdf).pvalue > 0.005


@pytest.mark.parametrize("shapes", MILD + EXTREME)
def test_closed_form_moments_agree_with_quadrature(shapes):
    dist = BanditDistribution(*shapes)
    mean, variance, skewness, kurtosis = dist.stats("mvsk")
    standard = [dist.expect(lambda x, n=n: ((x - mean) / variance**0.5) ** n) for n in range(5)]
    assert_allclose(standard, [1, 0, 1, skewness, kurtosis + 3], rtol=1e-10, atol=1e-10)
    assert_allclose(dist.moment(8), dist.expect(lambda x: x**8), rtol=1e-10)


def test_the_limiting_laws():
    normal = stats.norm.entropy()
    assert BanditDistribution(0, 3, 1).stats("mvsk") == (3, 1, 0, 0)
    assert_allclose(BanditDistribution(-500).stats("mvsk"), stats.laplace(0, 1e-3).stats("mvsk"))
    assert_allclose(bandit.entropy(-500, 0, 0), stats.laplace(0, 1e-3).entropy(), rtol=1e-13)
    assert_allclose(bandit.entropy([1e5, 1e20], 0, 0), normal + math.log(2), rtol=1e-10)
    assert_allclose(bandit.entropy([0, -3], [1, 1e15], 0), normal, rtol=1e-14)
    assert_allclose(bandit.entropy(1e6 - 1, 1e-6, 0), bandit.entropy(1e6 + 1, 1e-6, 0), rtol=1e-6)


def test_expect_between_limits():
    dist = BanditDistribution(-1.5, 0.75, 0.25, loc=1, scale=2)
    part = integrate.quad(lambda x: x * dist.pdf(x), 1, 4, points=[1.5])[0]
    assert_allclose(dist.expect(lb=1, ub=4), part)
    assert_allclose(dist.expect(lb=4, ub=1, points=[2], epsrel=1e-9), -part)
    assert_allclose(dist.expect(lb=1, ub=4, conditional=True), part / (dist.cdf(4) - dist.cdf(1)))
    beyond = BanditDistribution(0).expect(lb=100, conditional=True)
    assert_allclose(beyond, math.exp(stats.norm.logpdf(100) - stats.norm.logsf(100)), rtol=1e-11)
    assert_allclose(BanditDistribution(0).expect(lambda x: math.exp(10 * x)), math.exp(50))
    with pytest.raises(InputError, match="alpha"):
        BanditDistribution(1e20).expect()


def test_a_wide_interval_stays_symmetric():
    low, high = BanditDistribution(-0.3).interval(1 - 3e-16)
    assert low == -high


def test_make_distribution():
    new = stats.make_distribution(bandit)(alpha=[-2, 50], beta=0.01, c=0)
    old = BanditDistribution([-2, 50], 0.01)
    assert_allclose(new.logccdf(100), old.logsf(100))
    assert_allclose(new.icdf(0.1), old.ppf(0.1))
    assert_allclose([new.variance(), new.entropy()], [old.var(), old.entropy()])
    assert_allclose(new.moment(5), old.moment(5))
    assert new.sample(3, rng=1).shape == (3, 2)


def test_probability_plots():
    dist = BanditDistribution(2, 0.2)
    draws = dist.rvs(500, random_state=3)
    _, (slope, _, correlation) = stats.probplot(draws, dist=dist)
    assert_allclose([slope, correlation], 1, atol=0.05)
    figure = qqplot(draws, dist)
    assert_allclose(figure.axes[0].lines[0].get_xdata(), dist.ppf(np.arange(1, 501) / 501))
    plt.close(figure)


def test_the_frozen_form():
    dist = pickle.loads(pickle.dumps(bandit(-0.3, c=[1, 2], scale=2)))
    assert isinstance(dist, BanditDistribution)
    assert repr(dist) == "BanditDistribution(alpha=-0.3, beta=0, c=[1, 2], loc=0, scale=2)"
    assert_array_equal(dist.cdf(1), bandit.cdf(1, -0.3, 0, [1, 2], 0, 2))
    with pytest.raises(InputError, match="beta"):
        BanditDistribution(1, "wide")
