import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from bandittest import bandit
from bandittest.distribution.normal import mean_excess, scaled_tail
from tests.distribution.errors import random_cases, sweep_errors, table_errors

OF_X = ["pdf", "logpdf", "cdf", "sf", "logcdf", "logsf"]
ANY = st.floats(-8e307, 8e307) | st.floats(-50, 50)


def test_the_normal_tail_is_right_to_the_last_digits():
    with mp.workdps(80):
        for t in [0.0, *np.geomspace(1e-3, 1e12, 200).tolist()]:
            hazard = mp.npdf(t) / mp.ncdf(-t)
            assert abs(mean_excess(t) / (hazard - t) - 1) < 1e-15
            assert abs(scaled_tail(t) * hazard / mp.npdf(0) - 1) < 1e-15


def test_the_reference_table():
    assert max(table_errors().values()) < 1e-14


def test_a_sweep_of_values_and_quantiles():
    assert max(sweep_errors(300, seed=2).values()) < 1e-12


@pytest.mark.parametrize("name", [*OF_X, "ppf", "isf"])
def test_alpha_zero_is_the_normal(name):
    x = np.linspace(-30, 30, 41) if name in OF_X else np.geomspace(1e-300, 0.99, 41)
    assert_allclose(getattr(bandit, name)(x, 0, 0.5, -1), getattr(norm, name)(x, 0.5), rtol=1e-12)


@pytest.mark.parametrize("name", [*OF_X, "ppf", "isf"])
def test_compiled_code_agrees_with_python(name, monkeypatch):
    x, p, *shapes = np.transpose(list(random_cases(101, seed=3)))
    method, first = getattr(bandit, name), x if name in OF_X else p
    monkeypatch.setattr("bandittest.core.compiled.WORTHWHILE_ROWS", math.inf)
    singly = [method(*case) for case in zip(first, *shapes, strict=True)]
    monkeypatch.setattr("bandittest.core.compiled.WORTHWHILE_ROWS", 0)
    assert_allclose(method(first, *shapes), singly, rtol=1e-13)


@pytest.mark.parametrize("shapes", [(-40, 40, 0), (-1.5, 0.75, 0.25), (12, 0, 0), (30, -0.01, 0)])
def test_quantiles_that_start_from_a_table(shapes):
    p = np.concatenate([np.linspace(0, 1, 20_001), [1e-300, math.nan]])
    assert_allclose(bandit.cdf(bandit.ppf(p, *shapes), *shapes), p, rtol=1e-12)
    assert_allclose(bandit.sf(bandit.isf(p, *shapes), *shapes), p, rtol=1e-12)


def test_the_median_between_equal_modes_is_the_centre():
    assert_array_equal(bandit.median([1, 12, 1000], 0.3, 0.3), 0.3)


def test_infinite_x():
    ends, shapes = [-np.inf, np.inf], ([[-2], [0], [2]], [[[0]], [[1]]], 0)
    expected = [(0, 0), (-np.inf, -np.inf), (0, 1), (1, 0), (-np.inf, 0), (0, -np.inf)]
    for name, values in zip(OF_X, expected, strict=True):
        assert (getattr(bandit, name)(ends, *shapes) == values).all()


@settings(max_examples=300)
@given(st.floats(allow_nan=False) | ANY, ANY, ANY, ANY)
def test_any_doubles_give_probabilities(x, alpha, beta, c):
    pdf, logpdf, cdf, sf, logcdf, logsf = (getattr(bandit, f)(x, alpha, beta, c) for f in OF_X)
    assert 0 <= pdf < math.inf
    assert logpdf < math.inf
    assert cdf + sf == pytest.approx(1, abs=1e-15)
    assert_allclose(np.exp([logcdf, logsf]), [cdf, sf], rtol=1e-12, atol=1e-300)


@settings(max_examples=300)
@given(st.floats(1e-300, 0.5), ANY, ANY, ANY)
def test_any_quantile_brackets_its_probability(p, alpha, beta, c):
    x = float(bandit.ppf(p, alpha, beta, c))
    below, above = bandit.cdf(np.nextafter(x, [-np.inf, np.inf]), alpha, beta, c)
    assert below <= p * (1 + 1e-12)
    assert above >= p * (1 - 1e-12)
