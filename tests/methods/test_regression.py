import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import bandittest as bt
from bandittest.methods import least_squares
from tests.methods.dense import bell_mccaffrey, simulated
from tests.simulated.randomized import clusters, rows
from tests.simulated.rates import rejections, stacked

TEST = bt.SequentialTwoArmTest(assignment="randomized")


def compare(formula, log, cluster=None):
    return bt.compare(formula, log, assignment="randomized", cluster=cluster)


def test_indomethacin_adjusted():
    result = TEST.fit("outcome ~ rx + risk + site", "data/indo_rct.csv")
    assert result.method == "regression"
    assert result.estimate == pytest.approx(-0.080113, abs=5e-7)
    assert result.estimate / result.statistic == pytest.approx(0.026577, abs=5e-7)


def test_it_matches_statsmodels_with_a_column_for_each_arm(monkeypatch):
    monkeypatch.setattr(least_squares, "BLOCK", 1000)
    monkeypatch.setattr(least_squares, "LEAST_ROWS", 10)
    log = simulated()
    fit = smf.ols("y ~ C(arm) + x + C(site)", log).fit(cov_type="HC2")
    result, names = compare("y ~ arm + x + C(site)", log), ["C(arm)[T.1]", "C(arm)[T.2]"]
    assert result.tidy()["estimate"].tolist() == pytest.approx(fit.params[names].tolist())
    assert result.tidy()["statistic"].tolist() == pytest.approx(fit.tvalues[names].tolist())
    wald = fit.f_test(np.eye(len(fit.params))[1:3])
    assert result.overall.statistic == pytest.approx(wald.fvalue)
    assert result.overall.pvalue == pytest.approx(wald.pvalue, rel=0.2)
    means = [fit.predict(log.assign(arm=arm)).mean() for arm in range(3)]
    assert result.arms["mean"].tolist() == pytest.approx(means)


@pytest.mark.parametrize("terms", ["arm", "arm + x", "arm + x + C(site)"])
def test_clustered_errors_are_bell_and_mccaffreys(terms):
    log = simulated(arms=2)
    model = smf.ols(f"y ~ {terms}", log)
    column = model.exog_names.index("arm")
    stderr, df = bell_mccaffrey(model.exog, column, model.endog, log["site"].to_numpy())
    result = TEST.fit(f"y ~ {terms}", log, cluster="site")
    assert result.estimate / result.statistic == pytest.approx(stderr, rel=0.03)
    assert 0.95 * df < result.details["df"] <= df


def test_equal_clusters_give_the_t_test_on_their_means():
    means = np.array([-1, 0, 1, 1, 2, 3.0])
    site = np.arange(6).repeat(4)
    log = {"arm": site // 3, "site": site, "y": means[site] + np.tile([-2, -1, 1, 2], 6)}
    result = TEST.fit("y ~ arm", log, cluster="site")
    assert (result.statistic, result.pvalue) == pytest.approx(stats.ttest_ind(means[3:], means[:3]))


@pytest.mark.parametrize("cluster", [None, "site"])
def test_counts_match_their_rows(cluster):
    log = simulated().assign(y=lambda log: log["y"] > 1, x=lambda log: log["x"].round())
    counts = log.groupby(["arm", "x", "site"])["y"].agg(yes="sum", n="size").reset_index()
    counted = compare("yes / n ~ arm + x", counts, cluster)
    listed = compare("y ~ arm + x", log, cluster)
    pd.testing.assert_frame_equal(counted.tidy(), listed.tidy())
    pd.testing.assert_frame_equal(counted.arms, listed.arms)
    assert counted.overall == pytest.approx(listed.overall)


def test_redundant_covariates_change_nothing():
    log = simulated().eval("z = 1e6 * x + 7")
    result = compare("y ~ arm + x + z", log)
    pd.testing.assert_frame_equal(result.tidy(), compare("y ~ arm + x", log).tidy())
    assert "others determine them: 1." in result.notes[0]


def test_a_row_with_its_own_level_changes_nothing():
    log = simulated().eval("alone = index == 0")
    expected = compare("y ~ arm + x", log[1:]).tidy()["statistic"]
    pd.testing.assert_series_equal(
        compare("y ~ arm + x + alone", log).tidy()["statistic"], expected
    )


def test_covariates_that_determine_the_arm_are_refused():
    with pytest.raises(bt.DesignError, match=r"determine 'arm'.*cluster="):
        compare("y ~ arm + C(site)", simulated().eval("arm = site % 2"))


@pytest.mark.parametrize(
    ("change", "terms", "cluster"),
    [
        ("z = arm == 2", "x + z", None),
        ("arm = arm % 2 + (index == 7) * (2 - arm % 2)", "x", None),
        ("site = site * (arm != 2)", "x", "site"),
    ],
    ids=["determined", "one row", "one cluster"],
)
def test_an_uninformative_arm_does_not_stop_the_rest(change, terms, cluster):
    result = compare(f"y ~ arm + {terms}", simulated().eval(change), cluster)
    first, second = result.tidy().itertuples()
    assert np.isfinite([first.low, first.high]).all()
    assert (second.pvalue, second.low, second.high) == (1, -np.inf, np.inf)
    assert result.overall.method == "Bonferroni"


def test_a_perfect_fit_is_no_evidence():
    assert TEST.fit("y ~ arm + x", simulated(2).eval("y = 0.3 * x + 0.1")).pvalue == 1


@pytest.mark.parametrize(
    "draw",
    [rows([700, 60], [0.1, 0.1]), clusters([10] * 3, [10] * 3)],
    ids=["sparse", "six clusters"],
)
def test_error_rates(draw):
    logs = stacked(**draw(1000, np.random.default_rng(1)))
    cluster = "site" if "site" in logs else None
    found = rejections("reward ~ arm + x", logs, assignment="randomized", cluster=cluster)
    assert 0.02 < found.mean().max() < 0.065
