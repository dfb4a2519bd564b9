import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.data.read import read_log
from tests.simulated import outcomes as simulated
from tests.simulated.outcomes import RANDOMIZED, summarised, trials

STATS = "stats(mean, std, count) ~ arm"
FIGURES = ["estimate", "low", "high", "pvalue", "nobs"]
DAYS = pd.DataFrame({"day": np.arange(1, 11).repeat(2), "arm": ["control", "new"] * 10})
TOTALS = DAYS.assign(s=DAYS["day"] * ([100, 108] * 10), n=DAYS["day"] * 1000)


def test_summaries_give_scipys_welch_test():
    lines = {"arm": [0, 1], "mean": [10.1, 10.6], "std": [4, 4.2], "count": [5000, 4999]}
    result = bt.SequentialTwoArmTest(**RANDOMIZED).fit(STATS, lines)
    welch = stats.ttest_ind_from_stats(10.6, 4.2, 4999, 10.1, 4, 5000, equal_var=False)
    assert (result.pvalue, result.nobs) == (pytest.approx(welch.pvalue), 9999)
    assert "each line summarises independent people" in result.summary()


@given(st.lists(st.integers(0, 10), min_size=1, max_size=12), st.sampled_from([None, (0, 10)]))
def test_two_rows_keep_a_lines_moments_and_bounds(values, bounds):
    frame = pd.DataFrame({"run": 0, "arm": [0] * len(values) + [1] * 3, "y": [*values, 1, 2, 4]})
    log = read_log(STATS, summarised(frame), bounds=bounds)
    y, count = log.reward[log.arm == 0], log.count[log.arm == 0]
    assert count.sum() == len(values)
    assert np.average(y, weights=count) == pytest.approx(np.mean(values), abs=1e-6)
    assert count @ (y - np.mean(values)) ** 2 == pytest.approx(np.var(values) * len(values), 1e-5)
    assert 0 <= y.min() <= y.max() <= (10 if bounds else np.inf)


@pytest.mark.parametrize(("law", "means"), [("normal", [0, 0.2]), ("binary", [0.3, 0.4])])
@pytest.mark.parametrize(
    ("batch", "options"), [("", RANDOMIZED), ("", {"time": "day"}), ("| day", {})]
)
def test_summaries_by_period_give_the_rows_answer(law, means, batch, options):
    frame = trials(law, means, 2000, 1).assign(day=np.arange(2000) // 400)
    rows = bt.compare(f"y ~ arm {batch}", frame, **options).tidy()
    lines = bt.compare(f"{STATS} {batch}", summarised(frame, "day"), **options).tidy()
    pd.testing.assert_frame_equal(lines[[*FIGURES, "method"]], rows[[*FIGURES, "method"]])


def test_rare_spending_is_not_taken_for_normal():
    lines = {"arm": [0, 1], "mean": [0.1, 2.0], "std": [1.0, 7.0], "count": [100, 100]}
    assert bt.compare(STATS, lines).tidy()["pvalue"].item() == 1  # too few rewards have differed
    frame = summarised(trials("lognormal", [1, 1], 1000, 600, shares=[0.9, 0.1]))
    assert simulated.family_wise(STATS, frame, **RANDOMIZED)[0] < 0.075


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"method": "betting", "bounds": (0, 9)}, "needs the rewards themselves"),
        ({}, {"assignment": bt.Thompson(), "bounds": (0, 9)}, "needs the rewards themselves"),
        ({}, {"mechanism": bt.Laplace(1)}, "needs the rewards themselves"),
        ({}, {"bounds": (0, 2.5)}, "row 1, where no rewards within bounds"),
        ({"std": [1, -1]}, {}, "row 1, where the sd is negative"),
        ({"count": [50, 0.5]}, {}, "row 1, where n is not a count"),
        ({}, {"cumulative": True}, "Give time="),
    ],
)
def test_summaries_are_refused_where_they_would_mislead(change, options, message):
    lines = {"arm": [0, 1], "mean": [1.0, 2.0], "std": [1.0, 1.5], "count": [50, 50]} | change
    with pytest.raises(bt.InputError, match=message):
        bt.compare(STATS, lines, **options)


def test_privatised_reports_take_no_arithmetic():
    with pytest.raises(bt.DesignError, match="computed from privatised reports"):
        bt.compare("I(1 - y) ~ arm", trials("binary", [0.5, 0.5], 50, 1), mechanism=bt.Laplace(1))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("time", [None, "day"])
def test_running_totals_are_noticed(step, time):
    with pytest.raises(bt.DataError, match="cumulative=True with time="):
        bt.compare("s / n ~ arm", TOTALS[::step], time=time, **RANDOMIZED)


def test_stating_cumulative_settles_it():
    def fit(cumulative):
        test = bt.SequentialTwoArmTest(**RANDOMIZED)
        return test.fit("s / n ~ arm", TOTALS, time="day", cumulative=cumulative)

    pvalue = stats.chi2_contingency([[1000, 9000], [1080, 8920]], correction=False).pvalue
    assert (fit(True).pvalue, fit(True).nobs) == (pytest.approx(pvalue), 20_000)
    assert fit(False).nobs == 110_000


def test_daily_counts_pass_and_are_no_running_totals():
    daily = simulated.daily_counts(300, 7)
    assert len(bt.compare("s / n ~ arm", daily, by="run", time="day").errors) <= 3
    with pytest.raises(bt.DataError, match="not running totals"):
        bt.compare("s / n ~ arm", daily[daily["run"] == 0], time="day", cumulative=True)


def test_running_summaries_give_the_history_of_the_rows():
    frame = trials("normal", [0, 0.1], 2000, 1).assign(day=np.arange(2000) // 400)
    lines = pd.concat(summarised(frame[frame["day"] <= day]).assign(day=day) for day in range(5))
    options = {"time": "day", "looks": "any", **RANDOMIZED}
    history = bt.compare(STATS, lines[::-1], cumulative=True, **options).history()
    pd.testing.assert_frame_equal(history, bt.compare("y ~ arm", frame, **options).history())


def test_late_conversions_keep_the_totals_and_the_variance():
    totals = simulated.running_totals(500, lag=0.85)
    table = bt.compare("s / n ~ arm", totals, by="run", time="day", cumulative=True).tidy()
    last = totals[totals["day"] == 19]
    np.testing.assert_allclose(table["estimate"], np.diff(last["s"] / last["n"])[::2], atol=1e-12)
    assert table["statistic"].std() < 1.1


def test_late_conversions_under_a_ramp_are_refused():
    totals = DAYS[:6].assign(
        n=[9000, 1000, 9100, 1100, 14000, 6000], s=[900, 100, 2700, 300, 3300, 800]
    )
    with pytest.raises(bt.DesignError, match="period in which people arrived"):
        bt.compare("s / n ~ arm", totals, time="day", cumulative=True)


def test_asos(local_data):
    wide = pd.read_csv(local_data / "asos.csv").rename(columns={"time_since_start": "day"})
    by = ["experiment_id", "metric_id"]
    lines = pd.concat(
        wide[[*by, "day"]].assign(
            arm=arm, **{name: wide[f"{name}_{side}"] for name in ("count", "mean", "variance")}
        )
        for side, arm in [("c", "control"), ("t", wide["variant_id"].astype(str))]
    ).drop_duplicates()
    formula, options = (
        "stats(mean, sqrt(variance), count) ~ arm",
        {"time": "day", "cumulative": True},
    )
    history = bt.compare(formula, lines[lines["metric_id"] == 2], by=by, **options).history(5)
    assert history["experiment_id"].nunique() == 75  # three have no variances
    first = bt.compare(formula, lines, by=by, **options, **RANDOMIZED).tidy().head(2)
    np.testing.assert_allclose(first["pvalue"], [0.4558, 0.168043], rtol=1e-4)
    assert first["method"].tolist() == ["score", "welch"]
