import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import bandittest as bt
from tests.simulated.curator import (
    FORMULA,
    even,
    exact_rejections,
    greedy_trials,
    rejections,
    trials,
)

ONE = {"arm": ["control", "new"], "wave": [1, 1], "rows": [2000, 2000], "total": [600, 720]}
TEN = pd.DataFrame(
    {
        "arm": ["control", "new"] * 10,
        "wave": np.arange(20) // 2,
        "rows": 200,
        "total": [60, 72] * 10,
    }
)
BINARY = bt.Curator(1, binary=True)


def fit(sums, curator=BINARY, **design):
    return bt.SequentialTwoArmTest(mechanism=curator, **design).fit(FORMULA, sums)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_worked_values():
    noisy = fit(ONE, bt.Curator(0.1, binary=True), assignment="randomized")
    assert noisy.statistic == pytest.approx(3.21338, abs=5e-6)
    assert noisy.confidence_interval() == pytest.approx((0.024868, 0.095054), abs=5e-7)
    assert fit(ONE, assignment="randomized").statistic == pytest.approx(4.02749, abs=5e-6)
    assert fit(TEN, method="betting").statistic == pytest.approx(4.88160, abs=5e-6)


@pytest.mark.parametrize(
    ("measure", "theirs"),
    [("difference", "diff"), ("ratio", "ratio"), ("odds-ratio", "odds-ratio")],
)
def test_without_noise_it_is_the_score_interval(measure, theirs):
    design = {"mechanism": bt.Curator(1e6, binary=True), "assignment": "randomized"}
    result = bt.compare(FORMULA, ONE, measure=measure, **design)
    wanted = confint_proportions_2indep(720, 2000, 600, 2000, method="score", compare=theirs)
    assert result.tidy().loc[0, ["low", "high"]].tolist() == pytest.approx(wanted, rel=2e-3)
    own = proportion_confint(720, 2000, method="jeffreys")
    assert result.arms.loc[1, ["low", "high"]].tolist() == pytest.approx(own, rel=1e-3)


def test_pure_noise_has_the_tail_of_two_laplace_draws():
    sums = ONE | {"rows": [20, 20], "total": [-2500, 2500]}
    # P(|X - Y| > x) = (1 + x / 2) exp(-x), for standard Laplace X and Y.
    found = fit(sums, bt.Curator(0.001, binary=True), assignment="randomized").pvalue
    assert found == pytest.approx(3.5 * np.exp(-5), rel=0.05)


@pytest.mark.parametrize("epsilon", [0.5, 1, 2.5, 3, 4])
@pytest.mark.parametrize("share", [0.5, 0.1, 0.05])
def test_the_exact_size_is_under_six_percent(epsilon, share):
    rates = np.append(0, np.geomspace(0.001, 0.5, 30))
    sizes = exact_rejections(epsilon, even(100, 1, share)[0], np.c_[rates, rates])
    assert 0.02 < sizes.max() < 0.06


@pytest.mark.parametrize(
    ("epsilon", "means", "sd", "design"),
    [
        (0.01, 0.3, 0.2, {}),
        (1, 0.05, 0.1, {}),
        (1, [0.2, 0.3], 0.1, {"margin": 0.1, "alternative": "greater"}),
        (0.3, [0.2, 0.3], None, {"margin": 0.5, "measure": "lift"}),
    ],
)
def test_size_for_bounded_rewards(epsilon, means, sd, design, rng):
    curator = bt.Curator(epsilon)
    sums = trials(curator, 3000, even(400, 2, 0.25), means, rng, sd)
    assert 0.025 < rejections(curator, sums, assignment="randomized", **design) < 0.06


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"n": 2000},
        {"looks": 1, "n": 2000},
        {"looks": 5, "n": 2000},
        {"assignment": "randomized"},
    ],
)
def test_drift_and_shifting_shares_do_not_fool_it(design, rng):
    sums = greedy_trials(BINARY, 2000, [400] * 5, np.linspace(0.1, 0.6, 5), rng)
    assert rejections(BINARY, sums, **design) < 0.062


def test_many_tiny_batches_of_noise_are_not_fresh_chances(rng):
    curator, rows = bt.Curator(0.1, binary=True), [[900, 900]] + [[2, 2]] * 49
    assert rejections(curator, trials(curator, 500, rows, 0.3, rng), n=2000) < 0.06


@pytest.mark.parametrize(("epsilon", "n"), [(1, 2850), (0.1, 4200)])
def test_power(epsilon, n, rng):
    curator = bt.Curator(epsilon, binary=True)
    sums = trials(curator, 10_000, even(n), [0.3, 0.35], rng)
    assert rejections(curator, sums, assignment="randomized") > 0.8


def test_betting_holds_at_every_look_and_refuses_drift(rng):
    curator = bt.Curator(0.5)
    sums = greedy_trials(curator, 60, [200] * 5, [0.3] * 5, rng)
    assert rejections(curator, sums, method="betting") < 0.05
    ramp = {"arm": ["control", "new"] * 2, "wave": [1, 1, 2, 2], "rows": [900, 100, 100, 900]}
    ramp["total"] = [90, 10, 50, 450]
    with pytest.raises(bt.DesignError, match="drop method="):
        fit(ramp, method="betting")
    assert fit(ramp, assignment="randomized").estimate == pytest.approx(0)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(1, 5000), st.floats(0, 1)), min_size=4, max_size=4),
    st.sampled_from([1e-3, 0.1, 1, 20, 1e6]),
    st.sampled_from([{}, {"assignment": "randomized"}, {"method": "betting"}]),
)
def test_the_interval_is_the_margins_not_rejected(cells, epsilon, design):
    rows, rates = np.transpose(cells)
    sums = {"arm": ["control", "new"] * 2, "wave": [1, 1, 2, 2], "rows": rows}
    sums["total"], curator = np.rint(rows * rates), bt.Curator(epsilon, binary=True)
    if "method" in design:
        sums = pd.DataFrame(sums)[:2]
    result = fit(sums, curator, **design)
    low, high = result.confidence_interval()
    assert low <= result.estimate <= high
    assert result.reject == (not low < 0 < high)
    for limit in (low, high):
        if abs(limit) < 0.999:
            assert fit(sums, curator, margin=limit, **design).pvalue == pytest.approx(
                0.05, rel=0.01
            )


def test_units_arms_and_experiments_leave_each_contrast_alone(rng):
    log = pd.DataFrame({"arm": rng.choice(["control", "a", "b"], 1800), "y": rng.beta(2, 5, 1800)})
    log = log.assign(wave=np.arange(1800) // 300, shop=rng.choice(["east", "west"], 1800))
    unit, scaled = bt.Curator(1), bt.Curator(1, (10, 60))
    sums = unit.release("y ~ arm | wave", log, by="shop", rng=1)
    wide = scaled.release("y ~ arm | wave", log.assign(y=10 + 50 * log["y"]), by="shop", rng=1)
    many = bt.compare(FORMULA, wide, by="shop", mechanism=scaled, assignment="randomized").tidy()
    for row in many.itertuples():
        own = sums[(sums["shop"] == row.shop) & sums["arm"].isin(["control", row.arm])]
        alone = fit(own, unit, assignment="randomized")
        found = np.array([alone.estimate, *alone.confidence_interval()]) * 50
        assert [*found, alone.pvalue] == pytest.approx(
            [row.estimate, row.low, row.high, row.pvalue]
        )


def test_dunnetts_adjustment_keeps_the_familys_error_rate(rng):
    curator = bt.Curator(0.3, binary=True)
    design = {"mechanism": curator, "assignment": "randomized", "adjust": "dunnett"}
    sums = trials(curator, 2000, [[300] * 4], 0.3, rng)
    table = bt.compare(FORMULA, sums, by="trial", control=0, **design).tidy()
    assert 0.035 < (table.groupby("trial")["pvalue_adjusted"].min() <= 0.05).mean() < 0.062


def test_history_is_what_was_seen_at_the_time(rng):
    sums = greedy_trials(BINARY, 1, [100, 700, 300, 900], [[0.3, 0.4]] * 4, rng)
    history = pickle.loads(pickle.dumps(fit(sums))).history()
    then = [fit(sums[sums["wave"] <= wave]).statistic for wave in range(4)]
    assert history["statistic"].tolist() == pytest.approx(then)


def test_named_looks_use_the_designs_boundaries():
    result = fit(TEN[:12], looks=5, n=4000, assignment="randomized")
    assert result.history()["decision"].tolist() == ["continue", "continue", "reject"]
    assert result.statistic == pytest.approx(fit(TEN[:12], assignment="randomized").statistic)
    assert 2 * stats.norm.sf(result.statistic) < result.final.pvalue < 0.05


@pytest.mark.parametrize(
    ("formula", "changes", "options", "message"),
    [
        ("total ~ arm", {}, {}, r"curator\.release"),
        ("total / rows ~ arm + wave", {}, {}, "total / rows ~ arm | wave"),
        ("total / rows ~ arm", {}, {}, "each arm of a batch once"),
        (FORMULA, {"total": 0.5}, {}, "'total' has 0.5 in row 0, which cannot come from"),
        (FORMULA, {"total": 900}, {}, "cannot come from"),
        (FORMULA, {"total": np.nan}, {}, "no gaps"),
        (FORMULA, {"rows": 0}, {}, "must count"),
        (FORMULA, {"wave": range(20)}, {}, "No batch of 'wave' holds both"),
        (FORMULA, {}, {"mechanism": bt.Curator(1)}, "binary=True"),
        (FORMULA, {}, {"cluster": "wave"}, "cluster= does not apply"),
        (FORMULA, {}, {"method": "welch"}, "a curator"),
        (FORMULA, {}, {"total": 1}, "a curator"),
        (FORMULA, {}, {"assignment": "randomized", "n": 5000}, "4,000 of the n=5,000"),
    ],
)
def test_refusals(formula, changes, options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.compare(formula, TEN.assign(**changes), **{"mechanism": BINARY} | options)
