"""Running totals that only the table's other columns show. Every log is simulated."""

import numpy as np
import pandas as pd
import pytest

import bandittest as bt

RANDOMIZED = {"assignment": "randomized"}


def daily(countries=("us",), seed=0):
    rng = np.random.default_rng(seed)
    index = [pd.date_range("2024-01-01", periods=14), [0, 1], countries]
    log = pd.MultiIndex.from_product(index, names=["day", "arm", "country"]).to_frame(index=False)
    log["n"] = rng.poisson(np.where(log["country"] == "us", 1000, 400))
    return log.assign(k=rng.binomial(log["n"], 0.1), refunds=rng.poisson(0.2, len(log)))


def totals(countries=("us",)):
    log = daily(countries)
    log[["n", "k", "refunds"]] = log.groupby(["arm", "country"])[["n", "k", "refunds"]].cumsum()
    return log


@pytest.mark.parametrize(
    "formula", ["k / n ~ arm", "ratio(k, n) ~ arm", "stats(k / n, 1, n) ~ arm"]
)
@pytest.mark.parametrize("countries", [("us",), ("us", "uk")])
def test_they_are_refused_in_any_order_and_form(formula, countries):
    log = totals(countries).assign(sd=1.0)
    formula = formula.replace(" 1,", " sd,")
    for table in (log, log.sample(frac=1, random_state=0), log.drop(columns="day")):
        with pytest.raises(bt.DataError, match="cumulative=True"):
            bt.compare(formula, table, **RANDOMIZED)


def test_a_named_date_or_stratum_does_not_hide_them():
    log = totals(("us", "uk")).sample(frac=1, random_state=0)
    for formula, time in [("ratio(k, n) ~ arm", "day"), ("k / n ~ arm | country", None)]:
        with pytest.raises(bt.DataError, match="cumulative=True"):
            bt.compare(formula, log, time=time, **RANDOMIZED)
    with pytest.raises(bt.DataError, match="cumulative=True"):
        bt.estimate("k / n ~ 1", log)


def test_the_remedy_gives_the_difference_of_the_last_totals():
    log = totals(("us", "uk"))
    with pytest.raises(bt.DataError, match=r"write k / n and add up .* time='day'"):
        bt.compare("ratio(k, n) ~ arm", log, **RANDOMIZED)
    added = log.groupby(["day", "arm"], as_index=False)[["k", "n"]].sum()
    result = bt.compare("k / n ~ arm", added, cumulative=True, time="day", **RANDOMIZED)
    rates = added["k"] / added["n"]
    assert result.tidy()["estimate"].item() == pytest.approx(rates.iloc[-1] - rates.iloc[-2])


@pytest.mark.parametrize("formula", ["k / n ~ arm", "ratio(k, n) ~ arm"])
def test_daily_lines_are_answered(formula):
    logs = pd.concat([daily(("us", "uk"), seed).assign(run=seed) for seed in range(50)])
    assert bt.compare(formula, logs, by="run", **RANDOMIZED).errors.empty


def test_people_are_no_running_totals_when_traffic_grows():
    day = np.repeat(np.arange(14), 100 * np.arange(1, 15))
    log = {
        "day": day,
        "arm": np.arange(len(day)) % 2,
        "n": 3 + day * 0,
        "k": np.arange(len(day)) % 3,
    }
    assert bt.compare("ratio(k, n) ~ arm", log, **RANDOMIZED).decision == "not rejected"


def test_roundoff_is_no_drift():
    day, arm = np.repeat(np.arange(1, 15), 2), np.arange(28) % 2
    log = {"day": day, "arm": arm, "k": (100 + 8 * arm) * day, "n": 1000 * day}
    result = bt.compare("ratio(k, n) ~ arm", log, cumulative=False, **RANDOMIZED)
    assert result.tidy()["estimate"].item() == pytest.approx(0.008)
