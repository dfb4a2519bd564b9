"""Columns that the call did not name. Every log is simulated."""

import gc
import json
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.formula.api import ols

import bandittest as bt
from bandittest.cli.app import main

RANDOMIZED = {"assignment": "randomized"}


def users(seed=0, people=600, visits=4, alike=True, effect=0.0):
    rng = np.random.default_rng(seed)
    user = rng.permutation(np.repeat(np.arange(people), visits))
    arm = rng.integers(2, size=people)[user]
    rate = rng.beta(0.6, 2.4, people)[user] if alike else 0.2
    y = rng.random(len(user)) < rate + effect * arm
    day = rng.integers(14, size=len(user))
    return pd.DataFrame({"arm": arm, "y": y.astype(int), "user_id": user, "day": day})


def ramp(seed=0, shares=(0.1, 0.9), rows=3000, effect=0.0):
    rng = np.random.default_rng(seed)
    time = rng.random(rows)
    arm = rng.random(rows) < np.where(time < 0.5, *shares)
    y = rng.random(rows) < 0.4 - 0.3 * time + effect * arm
    seen = pd.Timestamp("2024-03-01") + pd.to_timedelta((time * 1e6).round(), "s")
    return pd.DataFrame({"arm": arm.astype(int), "y": y.astype(int), "seen": seen})


def segments(seed=0, chances=(0.2, 0.8), rows=3000, effect=0.0):
    rng = np.random.default_rng(seed)
    segment = rng.integers(2, size=rows)
    chance = np.take(chances, segment)
    arm = rng.random(rows) < chance
    y = rng.random(rows) < np.take([0.05, 0.45], segment) + effect * arm
    own, wave = np.where(arm, chance, 1 - chance), np.arange(rows) // 300
    return pd.DataFrame({"arm": arm * 1, "y": y * 1, "propensity": own, "wave": wave})


def user_lines(seed=0, alike=True, effect=0.0):
    rng = np.random.default_rng(seed)
    arm, views = rng.integers(2, size=300), rng.poisson(10, 300) + 1
    rate = rng.beta(1, 4, 300) if alike else 0.2
    return pd.DataFrame({"arm": arm, "y": rng.binomial(views, rate + effect * arm), "n": views})


FAULTS = {
    "cluster": (users(), "y ~ arm", "user_id"),
    "time": (ramp(), "y ~ arm", "seen"),
    "propensity": (segments(), "y ~ arm", "propensity"),
}


@pytest.mark.parametrize("option", FAULTS)
@pytest.mark.parametrize("design", [{}, RANDOMIZED])
def test_the_refusal_names_a_call_that_works_and_false_dismisses_it(option, design):
    log, formula, column = FAULTS[option]
    with pytest.raises(bt.DesignError, match=f"{option}='{column}'.*{option}=False"):
        bt.compare(formula, log, **design)
    assert bt.compare(formula, log, **{option: column}).decision != "reject"
    dismissed = bt.compare(formula, log, **design, **{option: False})
    assert dismissed.tidy().equals(bt.compare(formula, log[["arm", "y"]], **design).tidy())


@pytest.mark.parametrize("option", FAULTS)
@pytest.mark.parametrize("kind", ["dict", "polars", "csv", "parquet"])
def test_every_kind_of_data_is_checked(option, kind, tmp_path):
    log, formula, column = FAULTS[option]
    data = {"dict": log.to_dict("list"), "polars": pl.from_pandas(log)}.get(kind)
    if data is None:
        getattr(log, f"to_{kind}")(data := tmp_path / f"log.{kind}", index=False)
    with pytest.raises(bt.DesignError, match=f"{option}='{column}'"):
        bt.compare(formula, data)


@pytest.mark.parametrize("option", FAULTS)
def test_the_command_dismisses_a_column(option, tmp_path, capsys):
    FAULTS[option][0].to_csv(path := tmp_path / "log.csv", index=False)
    command = ["test", str(path), "y ~ arm", "--format", "json"]
    with pytest.raises(SystemExit, match=f"{option}=False"):
        main(command)
    main([*command, f"--no-{option}"])
    assert json.loads(capsys.readouterr().out)[0]["nobs"] == len(FAULTS[option][0])


def test_the_variance_factor_is_that_of_clustered_standard_errors():
    model = ols("y ~ arm", log := users())
    clusters = {"groups": log["user_id"], "use_correction": False}
    robust, clustered = model.fit(cov_type="HC0"), model.fit(cov_type="cluster", cov_kwds=clusters)
    factor = (clustered.bse["arm"] / robust.bse["arm"]) ** 2
    with pytest.raises(bt.DesignError, match=f"600 values.* {factor:.2g} times as large"):
        bt.compare("y ~ arm", log)


@pytest.mark.parametrize("name", ["user_id", "visitorId", "Session ID", "who"])
@pytest.mark.parametrize("order", ["day", "user_id"])
def test_a_long_log_shows_its_repeats_in_any_order_and_under_any_name(name, order):
    log = users(people=60_000, visits=2).sort_values(order).rename(columns={"user_id": name})
    with pytest.raises(bt.DesignError, match=f"cluster='{name}'"):
        bt.compare("y ~ arm", log, **RANDOMIZED)


@pytest.mark.parametrize(("draw", "option"), [(ramp, "time"), (segments, "propensity")])
def test_a_long_log_shows_its_dates_and_probabilities(draw, option):
    with pytest.raises(bt.DesignError, match=f"{option}='"):
        bt.compare("y ~ arm", draw(rows=100_000))


def test_a_slight_ramp_in_a_long_log_is_found_by_its_drift():
    with pytest.raises(bt.DesignError, match="time='seen'"):
        bt.compare("y ~ arm", ramp(shares=(0.49, 0.5), rows=300_000), **RANDOMIZED)


def test_a_sound_long_log_is_only_sampled():
    class Counted(pd.DataFrame):
        def take(self, rows):
            taken.append(len(rows))
            return super().take(rows)

    taken, log = [], users(people=250_000, visits=1)
    bt.compare("y ~ arm", Counted(log), **RANDOMIZED)
    assert 1000 < sum(taken) <= 6001


def test_a_result_does_not_keep_the_table_alive():
    log = users(alike=False)
    table, result = weakref.ref(log), bt.compare("y ~ arm", log)
    del log
    gc.collect()
    assert table() is None
    assert len(result.tidy()) == 1


def test_only_the_faulty_experiment_of_many_is_refused():
    logs = {"sound": users(visits=1), "faulty": users(), "again": users(visits=1)}
    result = bt.compare("y ~ arm", pd.concat(logs, names=["run"]).reset_index("run"), by="run")
    assert result.errors["run"].tolist() == ["faulty"]


@pytest.mark.parametrize("options", [{}, {"cluster": "user_id"}])
def test_units_in_several_arms_are_counted(options):
    log = users(alike=False)
    log.loc[log.drop_duplicates("user_id").index[:3], "arm"] ^= 1
    notes = bt.compare("y ~ arm", log, **RANDOMIZED, **options).notes
    assert "Values of 'user_id' in more than one arm: 3 of 600." in notes


def test_what_the_arm_may_have_changed_is_no_evidence():
    log = ramp(shares=(0.5, 0.5), effect=0.2)
    later = log["seen"] + pd.to_timedelta(9 * log["arm"], "D")
    log = log.assign(
        bought=later.where(log["y"] == 1),
        last_visit=later,
        price=log["y"] * (999 + 300 * log["arm"]),
        variant_id=log["arm"] + 7,
        churn_probability=0.2 + 0.5 * log["y"],
        tags=[[1]] * len(log),
        email="NULL",
        empty=np.nan,
    )
    assert bt.compare("y ~ arm", log, **RANDOMIZED).decision == "reject"


def test_one_arms_probability_is_not_offered_as_the_propensity():
    log = segments().assign(p_treatment=lambda x: abs(1 - x["arm"] - x["propensity"]))
    with pytest.raises(bt.DesignError, match=r"'p_treatment'.*one arm's probability"):
        bt.compare("y ~ arm", log.drop(columns="propensity"))


def test_arms_that_never_ran_together_are_refused():
    with pytest.raises(bt.DesignError, match="seldom ran together"):
        bt.compare("y ~ arm", ramp(shares=(0, 1)), **RANDOMIZED)


@settings(max_examples=15)
@given(
    st.sampled_from([bt.Thompson(), bt.Thompson(batch_size=20), bt.EpsilonGreedy(), bt.Uniform()]),
    st.integers(100, 3000),
    st.integers(0, 1000),
)
def test_simulated_logs_pass_with_their_batches_and_propensities(policy, n, seed):
    test = bt.SequentialTwoArmTest()
    log = bt.simulate_log(test, (0.3, 0.35), n, policy=policy, drift=0.1, rng=seed)
    assert test.fit("reward ~ arm", log) == test.fit("reward ~ arm", log[["arm", "reward"]])


def test_a_line_for_each_user_is_sent_to_the_ratio_of_sums():
    log = user_lines().assign(missed=lambda x: x["n"] - x["y"])
    with pytest.raises(bt.DesignError, match=r"ratio\(y, n\) ~ arm"):
        bt.compare("y / n ~ arm", log, **RANDOMIZED)
    with pytest.raises(bt.DesignError, match=r"ratio\(y, y \+ missed\) ~ arm"):
        bt.compare("cbind(y, missed) ~ arm", log, **RANDOMIZED)
    assert bt.compare("ratio(y, y + missed) ~ arm", log, **RANDOMIZED).decision == "not rejected"


def test_lines_for_each_day_and_country_are_not_people():
    rng = np.random.default_rng(0)
    log = pd.MultiIndex.from_product(
        [range(7), list("abc"), [0, 1]], names=["day", "country", "arm"]
    )
    log = log.to_frame(index=False).assign(n=rng.poisson(500, 42))
    log["y"] = rng.binomial(log["n"], np.repeat(rng.uniform(0.1, 0.5, 21), 2))
    assert bt.compare("y / n ~ arm", log, **RANDOMIZED).tidy()["nobs"].item() == log["n"].sum()


def rounded(seed):
    return segments(seed, (0.54, 0.14), 4000).round(1)


def rates(draw, formula, options, runs=100):
    """Return the shares of runs that are rejected and refused."""
    logs = pd.concat([draw(seed) for seed in range(runs)], keys=range(runs), names=["run"])
    try:
        result = bt.compare(formula, logs.reset_index("run"), by="run", **options)
    except bt.DataError:
        return 0, 1
    return (result.tidy()["pvalue"] <= 0.05).sum() / runs, len(result.errors) / runs


@pytest.mark.parametrize(
    ("draw", "formula", "options"),
    [
        (users, "y ~ arm", RANDOMIZED),
        (users, "y ~ arm | day", {}),
        (lambda seed: ramp(seed, (0.1, 0.5)), "y ~ arm", RANDOMIZED),
        (ramp, "y ~ arm", {}),
        (segments, "y ~ arm", {}),
        (segments, "y ~ arm | wave", {}),
        (user_lines, "y / n ~ arm", RANDOMIZED),
        (rounded, "y ~ arm", {"propensity": "propensity"}),
    ],
)
def test_faulty_logs_are_seldom_rejected(draw, formula, options):
    rejected, refused = rates(draw, formula, options)
    assert rejected <= 0.08
    assert refused > 0.5


@pytest.mark.parametrize(
    ("draw", "formula", "options"),
    [
        (lambda seed: users(seed, 2400, 1, effect=0.06), "y ~ arm", RANDOMIZED),
        (lambda seed: users(seed, alike=False, effect=0.06), "y ~ arm", RANDOMIZED),
        (lambda seed: ramp(seed, (0.3, 0.3), effect=0.06), "y ~ arm", RANDOMIZED),
        (lambda seed: user_lines(seed, False, 0.05), "y / n ~ arm", RANDOMIZED),
        (lambda s: segments(s, (0.5, 0.1), effect=0.08), "y ~ arm", {"propensity": "propensity"}),
    ],
)
def test_their_sound_twins_are_answered(draw, formula, options):
    rejected, refused = rates(draw, formula, options)
    assert rejected > 0.75
    assert refused <= 0.02


@pytest.mark.parametrize(("name", "nobody"), [("user_id", 0), ("user_id", "anon"), ("who", 0)])
@pytest.mark.parametrize("share", [0.3, 0.5])
def test_a_placeholder_does_not_hide_repeated_users(name, nobody, share):
    log, guests = users(visits=6), users(1, round(3600 * share / (1 - share)), 1)
    log["user_id"] = (log["user_id"] + 1).astype(type(nobody))
    log = pd.concat([log, guests.assign(user_id=nobody)]).rename(columns={"user_id": name})
    with pytest.raises(bt.DesignError, match=f"cluster='{name}'.* {len(guests):,} rows seem"):
        bt.compare("y ~ arm", log, **RANDOMIZED)


def test_among_different_people_only_what_holds_people_is_a_cluster():
    log = users(visits=1, people=2000, effect=0.1)
    step = np.where(log["y"], 8 + log["day"] % 2, log["day"] % 8) + 10 * log["arm"]
    for name in ("page", "page_id"):
        result = bt.compare("y ~ arm", log.assign(**{name: step}), **RANDOMIZED)
        assert result.decision == "reject"
        assert f"cluster='{name}'" in result.notes[0]
    for name in ("store", "region"):
        with pytest.raises(bt.DesignError, match=f"cluster='{name}'"):
            bt.compare("y ~ arm", log.assign(**{name: step}), **RANDOMIZED)


@pytest.mark.parametrize("mean", [5, 20, 200])
def test_seconds_on_the_page_are_no_date_and_seconds_since_the_start_are(mean):
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=6000)
    seconds = rng.poisson(mean * (1 + 0.15 * arm))
    log = {"arm": arm, "y": rng.binomial(1, seconds / (4 * mean)), "time": seconds}
    assert bt.compare("y ~ arm", log, **RANDOMIZED).decision == "reject"
    log = ramp().assign(time=lambda x: (x["seen"] - x["seen"].min()).dt.total_seconds())
    with pytest.raises(bt.DesignError, match="time='time'"):
        bt.compare("y ~ arm", log.drop(columns="seen"), **RANDOMIZED)


def test_an_estimate_is_refused_where_respondents_repeat():
    model = ols("y ~ 1", log := users())
    clusters = {"groups": log["user_id"], "use_correction": False}
    robust, clustered = model.fit(cov_type="HC0"), model.fit(cov_type="cluster", cov_kwds=clusters)
    factor = (clustered.bse.item() / robust.bse.item()) ** 2
    with pytest.raises(bt.DesignError, match=f"{factor:.2g} times as large.*cluster='user_id'"):
        bt.estimate("y ~ 1", log)
    for cluster in ("user_id", False):
        assert bt.estimate("y ~ 1", log, cluster=cluster).estimate == pytest.approx(log["y"].mean())
    sound = pd.concat([users(seed, alike=False).assign(run=seed) for seed in range(50)])
    assert len(bt.estimate("y ~ 1", sound, by="run").errors) <= 1
