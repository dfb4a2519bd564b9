import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.proportion import proportion_confint

import bandittest as bt
from bandittest.results.adjust import adjusted

COUNTS = {"arm": ["a", "control", "b"], "s": [55, 50, 80], "n": [400, 500, 600]}


def shops(rng, experiments=6):
    table = pd.MultiIndex.from_product([range(experiments), list("abc")], names=["shop", "arm"])
    trials = rng.choice([8, 400], experiments).repeat(3)
    return table.to_frame(index=False).assign(n=trials, s=rng.binomial(trials, 0.1))


@given(
    st.lists(st.tuples(st.integers(0, 3), st.floats(0, 1)), min_size=1, max_size=20),
    st.sampled_from(["holm", "bonferroni", "fdr_bh", "fdr_by"]),
)
def test_each_family_is_adjusted_as_statsmodels_would(rows, method):
    family, pvalue = map(np.array, zip(*rows, strict=True))
    found = adjusted(pvalue, family, method)
    for one in set(family):
        expected = multipletests(pvalue[family == one], method=method)[1]
        assert_allclose(found[family == one], expected, atol=1e-300)


def test_rates_get_pearsons_test_and_exact_intervals():
    result = bt.compare("s / n ~ arm", COUNTS, assignment="randomized")
    s, n = np.array([50, 55, 80]), np.array([500, 400, 600])
    assert result.arms["arm"].tolist() == ["control", "a", "b"]
    assert result.overall.pvalue == pytest.approx(stats.chi2_contingency([s, n - s]).pvalue)
    assert_allclose(result.arms[["low", "high"]].T, proportion_confint(s, n, method="beta"))


def test_means_get_welchs_anova():
    rng = np.random.default_rng(0)
    arm = rng.integers(4, size=90)
    reward = rng.normal(arm / 4, 1 + arm)
    result = bt.compare("y ~ arm", {"y": reward, "arm": arm}, assignment="randomized")
    assert result.overall.pvalue == pytest.approx(anova_oneway(reward, arm).pvalue)


@pytest.mark.parametrize("assignment", ["randomized", "adaptive"])
def test_equal_arms_are_rarely_told_apart(assignment):
    rng, runs = np.random.default_rng(0), 4000 if assignment == "randomized" else 100
    result = bt.compare("s / n ~ arm", shops(rng, runs), by="shop", assignment=assignment)
    assert (result.overall["pvalue"] <= 0.05).mean() <= 0.06
    assert (result.tidy().groupby("shop")["pvalue_adjusted"].min() <= 0.05).mean() <= 0.06


@pytest.mark.parametrize("design", [{"assignment": "randomized"}, {}, {"method": "betting"}])
def test_each_experiment_is_analysed_as_if_alone_and_a_bad_one_stops_no_other(design):
    table = shops(np.random.default_rng(1))
    table.loc[4, "s"] = 999
    together = bt.compare("s / n ~ arm", table, by="shop", **design)
    assert together.errors["shop"].tolist() == [1]
    assert "999" in together.errors["error"][0]
    for shop, pvalue in together.overall[["shop", "pvalue"]].to_numpy():
        alone = bt.compare("s / n ~ arm", table[table["shop"] == shop], **design)
        assert pvalue == pytest.approx(alone.overall.pvalue)
        for ours, its in [(together.tidy(), alone.tidy()), (together.arms, alone.arms)]:
            part = ours[ours["shop"] == shop].drop(columns="shop").reset_index(drop=True)
            pd.testing.assert_frame_equal(part, its, check_dtype=False)
    assert "Not analysed: 1" in together.summary()


def test_a_thousand_arms():
    table = {"arm": range(1000), "s": [20] * 999 + [90], "n": [200] * 1000}
    tidy = bt.compare("s / n ~ arm", table).tidy()
    assert tidy.query("pvalue_adjusted <= 0.05")["arm"].tolist() == [999]


@pytest.mark.parametrize("design", [{"assignment": "randomized"}, {"method": "betting"}])
def test_a_result_pickles(design):
    result = bt.compare("s / n ~ arm", COUNTS, **design)
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
