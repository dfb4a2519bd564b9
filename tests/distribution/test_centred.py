import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from bandittest.distribution.centred import critical_value, tail

# Table 1 of the paper on responsible bandit learning, for d0 = 0.8, 0.6 and 0.4 at the 5% level.
PUBLISHED = [
    (1, [1.64, 1.72, 1.80]),
    (math.tanh(1 / 2), [1.81, 1.85, 1.88]),  # Randomized response shrinks d0 by tanh(epsilon / 2).
    (math.tanh(0.5 / 2), [1.88, 1.90, 1.92]),
]


@pytest.mark.parametrize(("shrinkage", "published"), PUBLISHED)
def test_the_published_critical_values(shrinkage, published):
    alpha = -shrinkage * np.array([0.8, 0.6, 0.4]) / 2
    assert_array_equal(critical_value(0.05, alpha).round(2), published)


def test_the_closed_form():
    z, alpha = np.linspace(0, 6, 13), np.array([[-3], [-0.4], [0], [2]])
    expected = norm.cdf(alpha - z) + np.exp(2 * alpha * z) * norm.cdf(-z - alpha)
    assert_allclose(tail(z, alpha), expected, rtol=1e-13)


@given(st.floats(1e-300, 1), st.floats(-1000, 1000))
def test_the_critical_value_inverts_the_tail(p, alpha):
    assert_allclose(tail(critical_value(p, alpha), alpha), p, rtol=1e-11)


def test_the_edges():
    assert_array_equal(tail([-1, 0, np.inf, np.nan], -0.3), [1, 1, 0, np.nan])
    assert_array_equal(critical_value([0, 1, 1.5, -1], -0.3), [np.inf, 0, np.nan, np.nan])
    assert isinstance(tail(1, -0.3), float)
    assert isinstance(critical_value(0.05, -0.3), float)


def test_scalars_load_no_slow_library():
    script = (
        "import sys; from bandittest.distribution.centred import *;"
        "tail(critical_value(0.05, -1), -1);"
        "print({'scipy.stats', 'numba', 'mpmath'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
