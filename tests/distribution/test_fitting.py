from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from bandittest import DataError, bandit

TRUTH = (2, 0.3, 0, 0, 1)


@pytest.fixture(scope="module")
def draws():
    return bandit.rvs(*TRUTH, size=2_000, random_state=1)


@pytest.mark.parametrize(
    "truth",
    [
        (-1, 0, 0, 0, 1),
        (-3, 4, 1, 0, 1),
        (50, 0.01, 0, 0, 2),
        (-40, 39, 0, 0, 1),
        (1.5, 1e6 + 0.5, 1e6, 0, 1e-3),
    ],
)
def test_the_fit_is_at_least_as_likely_as_the_truth(truth):
    data = bandit.rvs(*truth, size=1_000, random_state=2)
    assert 0 < bandit.nnlf(truth, data) - bandit.nnlf(bandit.fit(data), data) < 10


@pytest.mark.parametrize("held", [{}, {"fscale": 1}, {"falpha": 2}, {"f2": 0}, {"fix_beta": 0.3}])
def test_the_fit_recovers_the_parameters(draws, held):
    fitted = bandit.fit(draws, **held)
    assert_allclose(fitted, TRUTH, atol=0.15)
    assert fitted[3] == 0
    assert set(held.values()) <= set(fitted)


def test_loc_can_be_held_elsewhere_or_freed(draws):
    assert_allclose(bandit.fit(draws + 9, floc=9), (2, 0.3, 0, 9, 1), atol=0.15)
    assert_allclose(bandit.fit(draws + 9, fc=0, loc=9.5), (2, 0.3, 0, 9, 1), atol=0.15)


def test_guesses_censoring_and_the_method_of_moments(draws):
    assert_allclose(bandit.fit(draws, 1.5, 0.2, 0.1), TRUTH, atol=0.15)
    censored = stats.CensoredData.right_censored(np.minimum(draws, 3), draws > 3)
    assert_allclose(bandit.fit(censored), TRUTH, atol=0.15)
    matched = bandit(*bandit.fit(draws, fc=0, fscale=1, method="MM"))
    assert_allclose(matched.stats(), (draws.mean(), draws.var()), rtol=1e-3)


def test_tied_values_do_not_draw_the_spike_onto_one_of_them(draws):
    alpha, _, _, _, scale = bandit.fit(np.minimum(draws, 3).round(1))
    assert alpha > 0
    assert 0.3 < scale < 1.5


def test_scipys_own_fit(draws):
    bounds = dict.fromkeys(["alpha", "beta", "c"], (-3, 3))
    optimizer = partial(optimize.differential_evolution, rng=1)
    assert_allclose(stats.fit(bandit, draws, bounds, optimizer=optimizer).params, TRUTH, atol=0.15)


@pytest.mark.parametrize("data", [[], [1, np.nan], [2, 2, 2]])
def test_data_that_cannot_be_fitted(data):
    with pytest.raises(DataError):
        bandit.fit(data)
