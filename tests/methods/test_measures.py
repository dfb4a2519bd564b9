"""Lifts, ratios and odds ratios. ratios.csv holds score intervals that were computed in R."""

import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from tests.measure_designs import DESIGNS, REWARDS, coverage, logs

Test = bt.SequentialTwoArmTest
TABLES = list(pd.read_csv(Path(__file__).with_name("ratios.csv")).itertuples())
COUNTS = "s / n ~ arm"


def counts(s0, n0, s1, n1):
    return {"arm": [0, 1], "s": [s0, s1], "n": [n0, n1]}


def one_log(rewards, rows=600):
    return logs(REWARDS[rewards], False, 1, rows, np.random.default_rng(3)).drop(columns="p")


@pytest.mark.parametrize("row", TABLES, ids=lambda row: row.table)
def test_score_intervals_are_koopmans_and_the_odds_ratios(row):
    table = counts(row.x_control, row.n_control, row.x_treatment, row.n_treatment)
    expected = {
        "ratio": (row.rr_koopman_low, row.rr_koopman_high),
        "lift": (row.rr_koopman_low - 1, row.rr_koopman_high - 1),
        "odds-ratio": (row.or_score_low, row.or_score_high),
    }
    for measure, limits in expected.items():
        result = Test(method="score", measure=measure).fit(COUNTS, table)
        assert result.confidence_interval(row.confidence_level) == pytest.approx(limits, rel=1e-6)


@pytest.mark.parametrize("measure", ["ratio", "odds-ratio"])
def test_the_exact_interval_melds_two_confidence_distributions(measure):
    rng = np.random.default_rng(0)
    treated, control = rng.beta(7, 28, 400_000), rng.beta(3, 28, 400_000)
    odds = (1 - control) / (1 - treated) if measure == "odds-ratio" else 1
    result = Test(method="exact", measure=measure).fit(COUNTS, counts(2, 30, 7, 34))
    expected = np.quantile(treated / control * odds, 0.025)
    assert result.confidence_interval().low == pytest.approx(expected, rel=0.01)


def test_a_ratio_of_normal_means_has_fiellers_interval():
    rng = np.random.default_rng(0)
    arm = np.arange(4000) % 2
    y = rng.normal(1 + arm, 4)
    low, high = (
        Test(method="welch", measure="ratio")
        .fit("y ~ arm", {"y": y, "arm": arm})
        .confidence_interval()
    )
    (m0, v0), (m1, v1) = ((y[arm == a].mean(), stats.sem(y[arm == a]) ** 2) for a in (0, 1))
    z = stats.norm.isf(0.025)
    roots = np.roots([m0**2 - z**2 * v0, -2 * m0 * m1, m1**2 - z**2 * v1])
    assert [low, high] == pytest.approx(sorted(roots), rel=1e-3)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rewards", ["rates of 30% and 40%", "Laplace", "clicks over views"])
def test_no_effect_has_one_pvalue_on_every_scale_and_a_limit_has_alpha(design, rewards):
    (tail, options, _), law = DESIGNS[design], REWARDS[rewards]
    log = logs(law, False, 1, 1500, np.random.default_rng(1))
    log = log if "propensity" in options else log.drop(columns="p")
    options = {**options, **law.options, "n": 1500}

    def row(**more):
        return bt.compare(f"{law.outcome} ~ arm{tail}", log, **options, **more).tidy().iloc[0]

    lift = row(measure="lift")
    assert lift["pvalue"] == pytest.approx(row()["pvalue"], rel=1e-6)
    assert row(measure="ratio")["low"] == pytest.approx(lift["low"] + 1)
    assert row(measure="lift", margin=lift["high"])["pvalue"] == pytest.approx(0.05, rel=0.02)


@given(st.integers(0, 30), st.integers(0, 30), st.sampled_from(["ratio", "odds-ratio"]))
def test_swapping_the_arms_inverts_the_interval(s0, s1, measure):
    test = Test(assignment="randomized", measure=measure)
    low, high = test.fit(COUNTS, counts(s0, 30, s1, 45)).confidence_interval()
    swapped = test.fit(COUNTS, counts(s0, 30, s1, 45), control=1).confidence_interval()
    with np.errstate(divide="ignore"):
        assert swapped == pytest.approx(1 / np.array([high, low]), rel=1e-3)


@pytest.mark.parametrize("design", [{"assignment": "randomized"}, {}])
def test_a_control_near_zero_gives_an_unbounded_interval(design):
    log = one_log("a control near 0").eval("y = y + 2 * arm - 0.1")
    result = Test(**design, measure="lift").fit("y ~ arm", log)
    assert result.confidence_interval() == (-math.inf, math.inf)
    assert not result.reject


def test_negative_means_have_the_ratio_of_their_sizes():
    log, test = one_log("a strong covariate"), Test(assignment="randomized", measure="ratio")
    positive, negative = (test.fit("y ~ arm", log.assign(y=sign * log["y"])) for sign in (1, -1))
    assert negative.confidence_interval() == pytest.approx(positive.confidence_interval())


def test_a_ratio_of_sums_follows_the_delta_method():
    log = one_log("clicks over views").query("views > 0")
    parts = []
    for _, rows in log.groupby("arm"):
        ratio = rows["y"].sum() / rows["views"].sum()
        parts.append((ratio, stats.sem(rows["y"] - ratio * rows["views"]) / rows["views"].mean()))
    (control, low), (treated, high) = parts
    result = Test(method="welch").fit("ratio(y, views) ~ arm", log)
    assert (result.estimate, result.stderr) == pytest.approx(
        (treated - control, math.hypot(low, high))
    )
    watched = Test(assignment="randomized", looks="any").fit("ratio(y, views) ~ arm", log)
    assert watched.estimate == pytest.approx(result.estimate)


def test_the_known_lift_and_ratio_metric(local_data):
    lift = Test(assignment="randomized", measure="lift")
    result = lift.fit("retention_7 ~ version", local_data / "cookie_cats.csv")
    assert result.estimate == pytest.approx(-0.04312, abs=5e-6)
    assert result.confidence_interval() == pytest.approx((-0.069, -0.017), abs=5e-4)
    formula, path = "ratio(spend, visit) ~ segment", local_data / "hillstrom.csv"
    mens = bt.compare(formula, path, assignment="randomized").tidy().iloc[0]
    assert mens["estimate"] == pytest.approx(1.635517, abs=5e-7)
    assert mens["pvalue"] == pytest.approx(0.098, abs=5e-4)


@pytest.mark.parametrize(
    ("rewards", "design"),
    [
        ("rates of 1% and 2%", "with a covariate"),
        ("randomized response", "randomized"),
        ("spending", "batches"),
        ("a strong covariate", "with a covariate"),
        ("clicks over views", "default, planned"),
        ("clicks over rare views", "propensities"),
    ],
)
def test_a_ratios_interval_covers(rewards, design):
    assert coverage(REWARDS[rewards], DESIGNS[design], "ratio", 1000, 600)[0] >= 0.935


def test_the_summary_speaks_in_percentages_and_the_result_pickles():
    result = Test(assignment="randomized", measure="lift").fit(COUNTS, counts(100, 1000, 125, 1000))
    assert "Estimate: 25% (lift of 1 over 0)" in pickle.loads(pickle.dumps(result)).summary()
    text = Test(assignment="randomized").fit(COUNTS, counts(100, 1000, 125, 1000)).summary()
    assert all(words in text for words in ("12.5%", "2.5 points", "lift of 25%"))


@pytest.mark.parametrize(
    ("design", "formula", "message"),
    [
        ({"measure": "odds-ratio"}, "views ~ arm", "is for rates"),
        ({"measure": "lift", "method": "betting"}, "y ~ arm", "No method uses both"),
        ({"measure": "ratio", "margin": 0}, "y ~ arm", "margin must be"),
        ({"measure": "risk"}, "y ~ arm", "measure must be one of"),
        ({}, "ratio(y, x) ~ arm", "'x'.*negative"),
    ],
)
def test_a_measure_without_meaning_is_refused(design, formula, message):
    with pytest.raises(bt.InputError, match=message):
        Test(**design).fit(formula, one_log("clicks over views"))
