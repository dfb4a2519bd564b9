"""Arms that lose unequal shares of their outcomes. Every log is simulated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bandittest as bt

Test, RANDOMIZED = bt.SequentialTwoArmTest, {"assignment": "randomized"}


def losses(lost, effect=0.0, rows=4000, runs=1, at_random=False, seed=0):
    rng = np.random.default_rng(seed)
    arm = rng.integers(2, size=rows * runs)
    y = rng.random(len(arm)) < 0.5 + effect * arm
    gone = (rng.random(len(arm)) < np.take(lost, arm)) & (at_random | ~y)
    row = np.arange(len(arm))
    others = {"run": row // rows, "x": rng.random(len(arm)), "wave": row // 500, "e": 0.5}
    return pd.DataFrame({"arm": arm, "y": np.where(gone, np.nan, y)} | others)


def test_where_losses_clearly_differ_the_bounds_are_lees():
    y = np.random.default_rng(0).exponential(size=(2, 20_000))
    y[1, :5000] = np.nan
    log = {"arm": np.repeat([0, 1], 20_000), "y": y.ravel()}
    bounded, seen = (Test(**RANDOMIZED, missing=m).fit("y ~ arm", log) for m in ("bound", "ignore"))
    control = np.sort(y[0])
    lee = control.mean() - np.array([control[5000:].mean(), control[:15_000].mean()])
    widening = np.subtract(bounded.confidence_interval(), seen.confidence_interval())
    assert widening == pytest.approx(lee, rel=1e-3)
    assert bounded.estimate == seen.estimate


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ arm", {}),
        ("y ~ arm", RANDOMIZED),
        ("y ~ arm", RANDOMIZED | {"measure": "lift"}),
        ("y ~ arm", RANDOMIZED | {"measure": "odds-ratio", "alternative": "greater"}),
        ("y ~ arm", RANDOMIZED | {"looks": 2, "n": 4000}),
        ("y ~ arm", {"method": "betting"}),
        ("y ~ arm", {"assignment": bt.Uniform(), "runs": 199, "rng": 0, "shares": (1, 1)}),
        ("y ~ arm", {"total": 1.1, "alternative": "greater"}),
        ("y ~ arm + x", RANDOMIZED),
        ("y ~ arm | wave", {}),
        ("ratio(y, e) ~ arm", RANDOMIZED),
    ],
)
def test_every_method_is_bounded(formula, options):
    # A declared rule is checked against the rows that are left, so it allows fewer to be lost.
    log = losses((0.1, 0.25 if "runs" in options else 0.45))
    assert bt.compare(formula, log, missing="ignore", **options).decision == "reject"
    result = bt.compare(formula, log, **options)
    assert result.decision != "reject"
    assert result.overall.pvalue > 0.05
    assert any("Lee's bounds" in note for note in result.notes)


def test_a_history_is_bounded_too():
    history = Test().fit("y ~ arm", losses((0.1, 0.45))).history(10)
    assert (history["decision"] == "continue").all()


@settings(max_examples=20)
@given(st.floats(0.1, 0.2), st.floats(0, 0.1), st.sampled_from([{}, RANDOMIZED]))
def test_the_pvalue_is_the_level_at_which_the_interval_reaches_the_margin(lost, effect, design):
    result = Test(**design).fit("y ~ arm", losses((0.1, lost), effect))
    low, high = result.confidence_interval()
    assert result.reject == (low > 0 or high < 0)
    if 1e-6 < result.pvalue < 0.5:
        assert min(map(abs, result.confidence_interval(1 - result.pvalue))) < 3e-4


def rejected(log, **options):
    return (
        bt.compare("y ~ arm", log, by="run", **RANDOMIZED, **options).tidy()["pvalue"] < 0.05
    ).mean()


@pytest.mark.parametrize("lost", [0.12, 0.14, 0.2])
def test_mild_and_gross_imbalance_keep_the_error_rate(lost):
    assert rejected(losses((0.1, lost), runs=500)) < 0.07


def test_equal_losses_at_random_cost_little_power():
    log = losses((0.1, 0.1), 0.045, runs=500, at_random=True)
    assert rejected(log) >= rejected(log, missing="ignore") - 0.025 > 0.7
