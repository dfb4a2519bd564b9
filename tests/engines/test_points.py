"""Made-up lines have the moments of the rows that they stand for."""

import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bandittest.data.engines import points


def powers(values, weights):
    return [
        np.einsum(f"r,{','.join('r' + i for i in axes)}->{axes}", weights, *[values] * len(axes))
        for axes in itertools.accumulate("ijk")
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 6), st.integers(2, 40), st.integers(0, 1000))
def test_three_moments_match(variables, rows, seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(rows, variables)) @ rng.normal(size=(variables, variables))
    wanted = powers(values, np.full(rows, 1 / rows))
    (made,), (weights,) = points.matching(*(power[None] for power in wanted))
    assert (weights > 0).all()
    for found, power in zip(powers(made, weights), wanted, strict=True):
        np.testing.assert_allclose(found, power, atol=1e-8 * abs(power).max())
    if variables == 1:
        assert values.min() - 1e-9 <= made.min() <= made.max() <= values.max() + 1e-9


def test_a_distant_centre_loses_no_digits():
    near = points.Points(np.array([[[-0.3333333333], [0.7777777777]]]), np.array([[0.6, 0.4]]))
    values, weights = points.shifted(near, np.array([1e9]))
    for power in (1, 2, 3):
        found = (weights * (values[..., 0] - 1e9) ** power).sum()
        assert abs(found - (near.weights * near.values[..., 0] ** power).sum()) < 1e-13


def test_counts_add_up_exactly_in_any_order():
    rng = np.random.default_rng(0)
    rows = rng.integers(2, 10**7, 50).astype(float)
    counts = points.as_counts(rng.dirichlet(np.ones(8), 50), rows, rows.sum())
    assert np.array_equal(counts.sum(axis=1), rows)
    assert rng.permutation(counts.ravel()).cumsum()[-1] == rows.sum()
