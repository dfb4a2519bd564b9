"""Folding Laplace reports is unbiased, reaches every method, and is hidden from rules."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bandittest as bt
from bandittest.core.scale import fold
from bandittest.methods.betting.arms import Arm
from bandittest.methods.betting.martingale import place_bets, stake

FOLDED, PAPER = bt.Laplace(1), bt.Laplace(1, fold=False)


def by_hand(reports, low=0, high=1):
    width = high - low
    return np.where(reports > high, high + width, np.where(reports < low, low - width, reports))


@pytest.mark.parametrize("epsilon", [0.25, 1, 8])
@pytest.mark.parametrize("reward", [0, 0.3, 1])
def test_moments_by_quadrature(epsilon, reward):
    mechanism = bt.Laplace(epsilon)
    law, ends = stats.laplace(reward, 1 / epsilon), [-np.inf, 0, reward, 1, np.inf]

    def moment(power):
        def term(y):
            return (fold(y, mechanism.scale.reach) - reward) ** power * np.exp(
                -epsilon * abs(y - reward)
            )

        pieces = (integrate.quad(term, *ends[i : i + 2])[0] for i in range(4))
        return sum(pieces) * law.pdf(reward)

    assert moment(1) == pytest.approx(0, abs=1e-8)
    assert moment(2) == pytest.approx(mechanism.scale.added_variance(reward))
    assert mechanism.variance(reward) == pytest.approx(law.var())
    assert mechanism.debias(7.5) == 7.5


def test_rounded_reports_stay_nearly_unbiased():
    values = np.arange(-400, 401) / 10
    chances = np.diff(stats.laplace.cdf(np.append(values - 0.05, 40.05), loc=1))
    assert chances @ fold(values, 1.0) == pytest.approx(1, abs=3e-4)


@pytest.mark.parametrize(
    ("formula", "design", "reading"),
    [
        ("y ~ arm", {"assignment": "randomized"}, {}),
        ("y ~ arm + age", {"assignment": "randomized"}, {}),
        ("y ~ arm", {"assignment": "randomized", "measure": "lift"}, {}),
        ("ratio(y, visits) ~ arm", {"assignment": "randomized"}, {}),
        ("y ~ arm | wave", {}, {}),
        ("y ~ arm", {}, {"propensity": "p"}),
        ("y ~ arm", {}, {}),
    ],
)
def test_each_method_analyses_the_folded_reports(formula, design, reading):
    rng, mechanism = np.random.default_rng(0), bt.Laplace(1, (10, 30))
    log = pd.DataFrame({"arm": rng.integers(0, 2, 3000), "age": rng.normal(size=3000)})
    log = log.assign(wave=log.index // 500, visits=rng.integers(1, 4, 3000))
    log = log.assign(
        y=mechanism.privatize(rng.uniform(10, 30, 3000), rng),
        **dict.fromkeys(reading.values(), 0.5),
    )
    found = bt.SequentialTwoArmTest(mechanism=mechanism, **design).fit(formula, log, **reading)
    log["y"] = by_hand(log["y"], 10, 30)
    wanted = bt.SequentialTwoArmTest(**design).fit(formula, log, **reading)
    assert (found.estimate, found.stderr) == pytest.approx((wanted.estimate, wanted.stderr))
    assert "reports folded" in str(found)


@given(st.lists(st.floats(-3, 4), min_size=1, max_size=30), st.sampled_from([0.1, 1, 8]))
def test_the_betting_wealth_is_never_overstated(reports, epsilon):
    scale = bt.Laplace(epsilon).scale
    folded, bets = fold(np.array(reports), scale.reach), place_bets(scale, None)
    arm = Arm(len(folded), folded.mean(), len(folded) * folded.var())
    earned = np.log1p(np.outer(bets.growth, folded)).sum(axis=1)
    assert (stake(bets, arm, False).gain <= earned + 1e-9).all()


@pytest.mark.parametrize("looks", [None, 1])
def test_a_rule_is_replayed_on_the_reports_as_logged(looks):
    rule = bt.EpsilonGreedy(0.1)
    test = bt.SequentialTwoArmTest(mechanism=FOLDED, assignment=rule, looks=looks, n=600)
    for seed in range(5):
        log = bt.simulate_log(test, (0.5, 0.5), rng=seed)[["arm", "reward"]]
        assert log["reward"].max() > 2
        assert 0 < test.fit("reward ~ arm", log, runs=99, rng=0).pvalue <= 1


def test_rerandomization_scores_folded_reports():
    log = {"arm": [0, 1] * 4, "y": np.array([-2.5, 1.1, 0.4, 0.9, 4.2, 1.3, -0.1, 1.6])}
    found = bt.SequentialTwoArmTest(mechanism=FOLDED, assignment=bt.Uniform()).fit("y ~ arm", log)
    plain = bt.SequentialTwoArmTest(assignment=bt.Uniform())
    assert found.pvalue == pytest.approx(
        plain.fit("y ~ arm", log | {"y": by_hand(log["y"])}).pvalue
    )


def test_the_strategy_is_recognised_in_either_form_and_sigma_keeps_the_papers():
    design = {"margin": 0.6, "total": 1, "n": 400}
    folded, paper = (bt.SequentialTwoArmTest(mechanism=m, **design) for m in (FOLDED, PAPER))
    for test in (folded, paper):
        log = bt.simulate_log(test, (0.2, 0.8), rng=1)[["arm", "reward"]]
        assert folded.fit("reward ~ arm", log).details["followed"]
    assert folded.fit("reward ~ arm", log).statistic != paper.fit("reward ~ arm", log).statistic
    known = (bt.SequentialTwoArmTest(mechanism=m, sigma=1.5, **design) for m in (FOLDED, PAPER))
    assert len({test.fit("reward ~ arm", log).statistic for test in known}) == 1


@pytest.mark.parametrize("design", [{}, {"method": "betting"}])
def test_a_live_trial_stops_where_its_analysis_first_rejects(design):
    rng, rates = np.random.default_rng(2), {"control": 0.1, "treatment": 0.9}
    trial = bt.SequentialTwoArmTest(mechanism=FOLDED, **design).start(rng=rng)
    result = trial.run(lambda arm: FOLDED.privatize(rng.random() < rates[arm], rng))
    assert result.reject
    assert (result.history(result.nobs)["decision"] == "reject").sum() == 1


@pytest.mark.parametrize(
    ("design", "null"),
    [
        ({"assignment": "randomized"}, (0.3, 0.3)),
        ({"margin": 0.6, "total": 1}, (0.2, 0.8)),
        ({"method": "betting"}, (0.3, 0.3)),
    ],
)
def test_error_rates(design, null):
    test = bt.SequentialTwoArmTest(mechanism=FOLDED, **design)
    assert bt.simulate(test, null, n=400, runs=4000, rng=0, n_jobs=1).rejection_rate < 0.06


def test_a_lazy_frame_is_folded_too():
    rng = np.random.default_rng(0)
    log = {"arm": rng.integers(0, 2, 30_000), "y": FOLDED.privatize(rng.random(30_000), rng)}
    test = bt.SequentialTwoArmTest(mechanism=FOLDED, assignment="randomized")
    lazy = test.fit("y ~ arm", pl.LazyFrame(log))
    assert lazy.statistic == pytest.approx(test.fit("y ~ arm", log).statistic)
