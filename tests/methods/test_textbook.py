"""`method=` gives the textbook's numbers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import bandittest as bt
from tests.methods.dense import bell_mccaffrey, simulated


def pinned(method, **options):
    return bt.SequentialTwoArmTest(assignment="randomized", method=method, **options)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("binary", [False, True])
def test_welch_is_scipys_however_skewed(alternative, binary):
    rng = np.random.default_rng(0)
    arm, y = rng.random(400) < 0.1, rng.lognormal(0, 2, 400)
    y = 1.0 * (y > 10) if binary else y
    result = pinned("welch", alternative=alternative).fit("y ~ arm", {"arm": arm, "y": y})
    peer = stats.ttest_ind(y[arm], y[~arm], equal_var=False, alternative=alternative)
    assert (result.statistic, result.pvalue) == pytest.approx(tuple(peer), rel=1e-9)
    assert result.confidence_interval() == pytest.approx(peer.confidence_interval(), rel=1e-9)


@given(
    st.integers(1, 9),
    st.integers(10, 300),
    st.integers(0, 9),
    st.integers(10, 300),
    st.sampled_from([0, 0.1, -0.05]),
)
def test_score_is_farrington_and_mannings_at_any_counts(s0, n0, s1, n1, margin):
    def loss(p):
        arms = [(s0, n0, p), (s1, n1, p + margin)]
        return -sum(special.xlogy(s, q) + special.xlog1py(n - s, -q) for s, n, q in arms)

    ends = max(0, -margin), min(1, 1 - margin)
    p = optimize.minimize_scalar(loss, bounds=ends, options={"xatol": 1e-12}).x + np.r_[0, margin]
    z = (s1 / n1 - s0 / n0 - margin) / np.sqrt(np.sum(p * (1 - p) / [n0, n1]))
    counts = {"arm": [0, 1], "s": [s0, s1], "n": [n0, n1]}
    result = pinned("score", margin=margin).fit("s / n ~ arm", counts)
    assert (result.statistic, result.pvalue) == pytest.approx(
        (z, 2 * stats.norm.sf(abs(z))), rel=1e-4, abs=1e-9
    )


@pytest.mark.parametrize("terms", ["arm", "arm + x", "arm + x + C(site)"])
@pytest.mark.parametrize("cluster", [None, "site"])
def test_regression_is_hc2_or_cr2_with_satterthwaites_df(terms, cluster):
    log = simulated(arms=2, size=150).eval("y = exp(y)")
    model = smf.ols(f"y ~ {terms}", log)
    column, groups = model.exog_names.index("arm"), log[cluster] if cluster else log.index
    stderr, df = bell_mccaffrey(model.exog, column, model.endog, groups.to_numpy())
    t = model.fit().params["arm"] / stderr
    result = pinned("regression").fit(f"y ~ {terms}", log, cluster=cluster)
    found = result.stderr, result.details["df"], result.pvalue
    assert found == pytest.approx((stderr, df, 2 * stats.t.sf(abs(t), df)), rel=1e-6)


@pytest.mark.parametrize("method", ["welch", "score", "exact", "regression"])
def test_the_checks_of_the_log_still_run(method):
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        {"arm": rng.random(4000) < np.linspace(0.1, 0.9, 4000), "y": rng.random(4000) < 0.3}
    )
    with pytest.raises(bt.DesignError, match="shares clearly change"):
        pinned(method).fit("y ~ arm", log)
