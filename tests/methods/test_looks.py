"""What `looks=` promises of one log, through the public call."""

from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bandittest as bt
from tests.simulated.crossed import ADJUSTMENTS, ASSIGNMENTS, LOOKS, Crossed

Test = bt.SequentialTwoArmTest
FORMULA, FIGURES = "reward ~ arm", ["estimate", "low", "high", "statistic", "pvalue", "nobs"]
KINDS = [(assignment, adjustment) for assignment in ASSIGNMENTS for adjustment in ADJUSTMENTS]


def randomized(**design):
    return Test(assignment="randomized", **design)


def trial(rows, effect):
    """Return a log in which every stretch has nearly the true rates."""
    row = np.arange(rows)
    return pd.DataFrame(
        {"arm": row % 2, "reward": 1.0 * (row // 2 * 0.618034 % 1 < 0.3 + effect * (row % 2))}
    )


def drawn(kind, looks, runs):
    trials = Crossed(*kind, "binary", 200, lift=0.5)
    formula, options = trials.call(looks)
    logs = trials.logs(runs, np.random.default_rng(0))
    return logs if "propensity" in options else logs.drop(columns="p"), formula, options


@pytest.mark.parametrize(("kind", "looks"), list(zip(KINDS, cycle(["planned", "named"]))), ids=str)
def test_the_history_is_the_fit_of_each_head(kind, looks):
    log, formula, options = drawn(kind, looks, 1)
    log = log[log["unit"] < 200] if looks == "named" else log
    log = log if "batch" in formula else log.drop(columns="batch")
    history = bt.compare(formula, log, **options).history(5)
    assert history["time"].nunique() == 5
    for rows, then in history.groupby("time"):
        head = bt.compare(formula, log[:rows], **options).tidy()
        assert_allclose(then[FIGURES], head[FIGURES], rtol=1e-6, atol=1e-9)
        assert then["decision"].tolist() == head["decision"].tolist()


def assert_each_is_as_alone(formula, logs, **options):
    together = bt.compare(formula, logs, by="run", **options)
    for run, log in logs.groupby("run"):
        alone = bt.compare(formula, log, **options)
        for ours, its in [(together.tidy(), alone.tidy()), (together.arms, alone.arms)]:
            part = ours[ours["run"] == run].drop(columns="run").reset_index(drop=True)
            pd.testing.assert_frame_equal(part, its, check_dtype=False)
        overall = together.overall.iloc[run]
        assert (overall["pvalue"], overall["notes"]) == (
            pytest.approx(alone.overall.pvalue),
            " ".join(alone.notes),
        )


@pytest.mark.parametrize(("kind", "looks"), list(zip(KINDS, cycle(["planned", "named"]))), ids=str)
def test_each_experiment_is_as_if_alone(kind, looks):
    logs, formula, options = drawn(kind, looks, 3)
    assert_each_is_as_alone(formula, logs[logs["unit"] < 120 + 140 * logs["run"]], **options)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        *((FORMULA, {"method": name}) for name in ("betting", "anytime")),
        *(
            (FORMULA, {"assignment": "randomized", "method": name})
            for name in ("welch", "score", "exact", None)
        ),
        *(
            ("reward ~ arm + x", {"assignment": "randomized", "method": name, "cluster": "unit"})
            for name in ("regression", None)
        ),
        ("reward ~ arm | batch", {}),
        ("reward ~ arm | batch", {"assignment": "randomized"}),
        (FORMULA, {"propensity": "p"}),
        (FORMULA, {"time": "batch"}),
        (FORMULA, {"total": 0.8, "control": 0}),
    ],
)
def test_each_experiment_is_as_if_alone_under_the_other_methods(formula, options):
    adjustment = "clusters" if "cluster" in options else "none"
    logs = Crossed("randomized", adjustment, "binary", 200).logs(3, np.random.default_rng(0))
    assert_each_is_as_alone(formula, logs[logs["unit"] < 120 + 140 * logs["run"]], **options)


@pytest.mark.parametrize("looks", LOOKS)
@pytest.mark.parametrize("assignment", ["randomized", "batches", "nothing"])
@pytest.mark.parametrize("terms", ["", " + old"])
def test_counts_equal_their_rows(assignment, looks, terms):
    log, formula, options = drawn((assignment, "none"), looks, 1)
    log, formula = log.eval("old = x > 1"), formula.replace("arm", "arm" + terms)
    counts = log.groupby(["batch", "old", "arm"], as_index=False)["reward"].agg(["sum", "size"])
    rows = bt.compare(formula, log, time="batch", **options)
    counted = bt.compare(formula.replace("reward", "sum / size"), counts, time="batch", **options)
    pd.testing.assert_frame_equal(counted.tidy(), rows.tidy())
    pd.testing.assert_frame_equal(counted.history(), rows.history())


def test_a_worked_case_of_an_unknown_assignment():
    row = np.arange(1, 601)
    arm = row % 3 == 0
    log = {"arm": arm, "reward": row % 10 < 3 + arm}
    share, w = 0.5, []
    for treated in arm:
        w.append(treated - share)
        share += w[-1] / 10
    score = np.dot(w, log["reward"] - np.mean(log["reward"]))
    result = Test(n=1000).fit(FORMULA, log)
    assert result.estimate == pytest.approx(score / np.dot(w, arm - arm.mean()))
    assert (result.statistic, result.pvalue) == pytest.approx((2.36301, 0.12992), rel=0.01)
    assert Test().fit(FORMULA, log).pvalue == pytest.approx(0.24139, rel=0.01)


def test_looked_moves_the_boundary_to_the_looks_that_were_taken():
    log, test = trial(700, 0.05), randomized(looks=4, n=1000)
    history = test.fit(FORMULA, log, looked=[260, 610]).history()
    named = randomized(looks=[0.26, 0.61, 0.7, 1], n=1000).boundaries()
    assert history["time"].tolist() == [260, 610, 700]
    assert_allclose(history["efficacy"], named["z_efficacy"][:3], atol=1e-6)
    assert "look 3 of 4, after looks at 250, 500 rows" in test.fit(FORMULA, log).notes[-1]
    with pytest.raises(bt.DesignError, match="looked= is for"):
        Test().fit(FORMULA, log, looked=[100])


@pytest.mark.parametrize("looks", ["any", 4])
def test_an_overrun_keeps_a_rejection_that_later_rows_dilute(looks):
    log = pd.concat([trial(1000, 0.12), trial(1000, -0.12)])
    test = randomized(looks=looks, n=1000)
    then, now = test.fit(FORMULA, log[:1000]), test.fit(FORMULA, log)
    assert (then.decision, now.decision) == ("reject", "reject")
    assert now.pvalue == pytest.approx(then.pvalue)
    assert (now.estimate, now.statistic) == pytest.approx((then.estimate, then.statistic))


def test_an_overrun_can_still_reject_but_needs_more():
    log, test = pd.concat([trial(1000, 0), trial(4000, 0.1)]), randomized(looks="any", n=1000)
    history = test.fit(FORMULA, log).history(10).set_index("time")
    assert history["decision"][[500, 1000, 5000]].tolist() == ["continue", "not rejected", "reject"]
    c = history["efficacy"][1000]
    assert (c, history["efficacy"][5000]) == pytest.approx(
        (2.1081, (c**2 + np.log(8000)) ** 0.5), 1e-4
    )


@pytest.mark.parametrize("at", ["any", 4])
def test_futility_is_advice_that_moves_no_pvalue(at):
    log = trial(750, 0)
    with_it = randomized(looks=bt.Looks(at, futility=True), n=1000).fit(FORMULA, log)
    without = randomized(looks=at, n=1000).fit(FORMULA, log)
    assert (with_it.decision, without.decision) == ("futility", "continue")
    assert (with_it.pvalue, without.final) == (pytest.approx(without.pvalue), None)
    assert with_it.final.low < 0 < with_it.final.high


@pytest.mark.parametrize(
    "design",
    [{"looks": "any"}, {"looks": "any", "n": 900}, {"looks": bt.Looks(3, futility=True), "n": 900}],
)
@pytest.mark.parametrize("effect", [-0.15, 0.2])
def test_less_is_the_mirror_image_of_greater(design, effect):
    log = trial(600, effect)
    less = randomized(alternative="less", margin=-0.01, **design).fit(FORMULA, log)
    greater = randomized(alternative="greater", margin=0.01, **design).fit(
        FORMULA, log.eval("reward = 1 - reward")
    )
    assert (less.pvalue, less.decision) == (pytest.approx(greater.pvalue), greater.decision)
    assert less.reject == (effect < 0)
    assert less.confidence_interval() == (
        -np.inf,
        pytest.approx(-greater.confidence_interval().low),
    )
    if less.final and design["looks"] != "any":
        pvalue, estimate, low, high = greater.final
        assert less.final == pytest.approx((pvalue, -estimate, -high, -low))


@pytest.mark.parametrize("kind", KINDS[::2], ids=", ".join)
def test_the_interval_inverts_the_test(kind):
    log, formula, options = drawn(kind, "open", 1)
    for limit in bt.compare(formula, log, **options).tidy().loc[0, ["low", "high"]]:
        pvalue = bt.compare(formula, log, margin=limit, **options).tidy()["pvalue"][0]
        assert pvalue == pytest.approx(0.05, rel=1e-4)


def test_one_named_look_is_the_z_test():
    log = trial(1000, 0.06)
    result = randomized(looks=1, n=1000).fit(FORMULA, log)
    pearson = stats.chi2_contingency(pd.crosstab(log["arm"], log["reward"]), correction=False)
    assert (result.pvalue, result.final.pvalue) == pytest.approx((pearson.pvalue,) * 2, rel=0.02)


@pytest.mark.parametrize("looks", ["any", 4])
@pytest.mark.parametrize("rows", [500, 1000])
def test_a_randomized_log_needs_no_order_until_it_overruns(looks, rows):
    log, test = trial(rows, 0.03), randomized(looks=looks, n=1000)
    expected = test.fit(FORMULA, log).tidy()
    counts = log.groupby("arm", as_index=False)["reward"].agg(["sum", "size"])
    pd.testing.assert_frame_equal(test.fit("sum / size ~ arm", counts).tidy(), expected)
    pd.testing.assert_frame_equal(test.fit(FORMULA, log.sort_values("reward")).tidy(), expected)


def test_totals_past_n_do_not_get_the_last_look_again():
    counts, test = (
        {"arm": [0, 1], "s": [300, 350], "n": [1000, 1000]},
        randomized(looks="any", n=1500),
    )
    result = test.fit("s / n ~ arm", counts)
    assert (result.statistic > 2.2, result.reject) == (True, False)
    assert "looked=" in result.notes[-1]
    assert test.fit("s / n ~ arm", counts, looked=[1000]).reject


def test_the_default_takes_totals_only_if_they_are_even():
    counts = {"arm": [0, 1], "s": [300, 350], "n": [1000, 1010]}
    assert "even shares throughout" in " ".join(Test().fit("s / n ~ arm", counts).summary().split())
    with pytest.raises(bt.DesignError, match=r"shares are uneven.*time="):
        Test().fit("s / n ~ arm", counts | {"n": [1000, 1500]})


def test_the_summary_says_which_order_it_took_and_when_an_arm_is_starved():
    log = bt.simulate_log(Test(), (0.3, 0.5), 2000, policy=bt.Thompson(0.1), rng=0)
    result = Test(n=2000).fit(FORMULA, log[["arm", "reward"]])
    assert "rows are in order of arrival" in " ".join(result.summary().split())
    assert any("starved" in note for note in result.notes)


def test_a_trial_whose_first_batches_have_one_arm_each_goes_on():
    log = {"arm": [0, 0, 1, 1], "wave": [1, 1, 2, 2], "reward": [0, 1, 1, 0]}
    assert Test(looks="any").fit("reward ~ arm | wave", log).decision == "continue"
