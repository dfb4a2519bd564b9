import io

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

import bandittest as bt
from bandittest.cli.app import main
from tests.simulated import outcomes as simulated
from tests.simulated.outcomes import RANDOMIZED, trials


@pytest.fixture
def log():
    frame, rng = trials("normal", [[0, 0.2, 0.1], [1, 1, 1.6]], 900, 2), np.random.default_rng(1)
    x = frame["y"] + rng.normal(size=1800)
    return frame.assign(x=x, b=(x > 0).astype(float).mask(rng.random(1800) < 0.1))


@pytest.mark.parametrize("options", [{}, RANDOMIZED])
def test_each_outcome_is_tested_as_if_alone_and_all_are_adjusted_together(log, options):
    outcomes = ["y", "b", "cap(x, 0.9)"]
    table = bt.compare(f"{' + '.join(outcomes)} ~ arm", log, **options).tidy()
    alone = pd.concat(
        bt.compare(f"{y} ~ arm", log, alpha=0.05 / 3, **options).tidy() for y in outcomes
    )
    assert table["outcome"].tolist() == np.repeat(outcomes, 2).tolist()
    np.testing.assert_allclose(
        table["pvalue_adjusted"], multipletests(alone["pvalue"], method="holm")[1]
    )
    same = ["estimate", "pvalue", "nobs", "low_adjusted", "high_adjusted"]
    np.testing.assert_allclose(table[same], alone[same])


def test_each_experiment_has_its_own_scorecard(log):
    formula = "b + cap(y, 0.9) ~ arm * s"
    result = bt.compare(formula, log, by="run", **RANDOMIZED)
    alone = bt.compare(formula, log[log["run"] == 1], **RANDOMIZED)
    table = result.tidy().query("run == 1").drop(columns="run").reset_index(drop=True)
    pd.testing.assert_frame_equal(table, alone.tidy())
    np.testing.assert_allclose(result.interaction["pvalue"][2:], alone.interaction["pvalue"])
    assert "2 outcomes, segments of s, 2 experiments" in result.summary()


def test_the_two_arm_test_takes_outcomes_but_not_more_arms(log):
    result = bt.SequentialTwoArmTest().fit("y + b ~ arm", log, arms=[0, 2])
    assert result.decision == "reject"
    assert [label.get_text() for label in result.plot().get_yticklabels()] == ["y", "b"]
    assert result.history(3)["outcome"].tolist() == [*"yyybbb"]
    with pytest.raises(bt.DesignError, match="3 arms"):
        bt.SequentialTwoArmTest().fit("y + b ~ arm", log)


def test_a_bad_cell_names_its_outcome_and_event_finds_the_words(log):
    log["mood"] = np.where(log["y"] > 0, "glad", "sad")
    arms = bt.compare("mood + b ~ arm", log, event="sad", **RANDOMIZED).arms
    means = log.assign(mood=log["mood"] == "sad").groupby("arm")[["mood", "b"]].mean()
    np.testing.assert_allclose(arms["mean"], means.to_numpy().T.ravel())
    with pytest.raises(bt.DataError, match="'x' has inf in row 0"):
        bt.compare("y + x ~ arm * s", log.assign(x=np.inf))


def test_the_interaction_is_statsmodels_wald_test(log):
    fit = smf.ols("y ~ C(arm) * C(s)", log).fit(cov_type="HC2")
    wald = fit.wald_test(np.eye(6)[4:], scalar=True)
    [found] = bt.compare("y ~ arm * s", log, **RANDOMIZED).interaction.itertuples()
    assert (found.statistic, found.df) == (pytest.approx(wald.statistic), 2)
    assert found.pvalue == pytest.approx(wald.pvalue, abs=1e-5)


@pytest.mark.parametrize("measure", ["difference", "lift"])
def test_missing_outcomes_do_not_pass_for_an_interaction(measure):
    rng, runs, rows = np.random.default_rng(0), 100, 4000
    arm, s, y = rng.integers(2, size=(3, runs * rows))
    lost = (arm == 1) & (s == 1) & (y == 0) & (rng.random(len(y)) < 0.6)
    log = {"run": np.arange(len(y)) // rows, "arm": arm, "s": s, "y": np.where(lost, np.nan, y)}

    def rate(log, **options):
        found = bt.compare("y ~ arm * s", log, by="run", measure=measure, **RANDOMIZED, **options)
        return (found.interaction["pvalue"] < 0.05).mean()

    assert rate(log) <= 0.08
    assert rate(log, missing="ignore") > 0.9
    fewer = np.where((arm == 1) & (s == 0) & (rng.random(len(y)) < 0.3), 0, y)
    assert rate(log | {"y": np.where(lost, np.nan, fewer)}) > 0.9


def test_hillstrom(local_data):
    result = bt.compare("visit ~ segment * newbie", local_data / "hillstrom.csv", **RANDOMIZED)
    assert "Wald chi-square = 3.793 on 2 df, p = 0.1501" in " ".join(result.summary().split())


@pytest.mark.parametrize(
    ("law", "means", "options"),
    [
        ("normal", [[0, 1, 1]] * 8, {}),
        ("lognormal", [[1, 2]] * 3, {}),
        ("binary", [[0.2, 0.3], [0.4, 0.6]], {"measure": "lift"}),
    ],
)
def test_equal_effects_are_seldom_found_to_differ(law, means, options):
    assert simulated.differing(trials(law, means, 300, 500), **RANDOMIZED, **options) < 0.075


def test_segments_may_be_compared_at_any_look():
    assert simulated.ever_differing(trials("normal", [[0, 1], [1, 2]], 1000, 100), 4) <= 0.05
    assert simulated.ever_differing(trials("normal", [[0, 1], [1, 3]], 1000, 100), 2) > 0.9


def test_segments_that_cannot_be_compared(log):
    without = log[(log["s"] == 0) | (log["arm"] > 0)]
    result = bt.compare("y ~ arm * s", without, **RANDOMIZED)
    assert "no rows of the control, 0" in result.errors["error"].item()
    assert result.interaction["pvalue"].item() == 1
    for options, message in [
        ({"cluster": "run"}, "rows in several segments"),
        ({"assignment": bt.Thompson()}, "within a segment"),
        ({"n": 2000, **RANDOMIZED}, "1,800 of the n=2,000"),
        ({"by": "s"}, "both the segment and in by="),
    ]:
        with pytest.raises(bt.InputError, match=message):
            bt.compare("y ~ arm * s", log, **options)


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_dunnett_agrees_with_scipy(alternative):
    rng, sizes = np.random.default_rng(0), [900, 1500, 700, 1000]
    arms = [
        stats.zscore(rng.normal(size=n)) + y
        for n, y in zip(sizes, [0, 0.02, 0.1, 0.14], strict=True)
    ]
    frame = {"y": np.concatenate(arms), "arm": np.arange(4).repeat(sizes)}
    order = rng.permutation(sum(sizes))
    options = {"adjust": "dunnett", "alternative": alternative, **RANDOMIZED}
    table = bt.compare("y ~ arm", pd.DataFrame(frame).iloc[order], **options).tidy()
    theirs = stats.dunnett(*arms[1:], control=arms[0], alternative=alternative, rng=0)
    np.testing.assert_allclose(table["pvalue_adjusted"], theirs.pvalue, atol=5e-4)
    np.testing.assert_allclose(table["low_adjusted"], theirs.confidence_interval().low, atol=5e-4)


def test_dunnett_holds_its_level_and_needs_one_look():
    frame = trials("normal", [0] * 5, 150, 600)
    assert max(simulated.family_wise("y ~ arm", frame, adjust="dunnett", **RANDOMIZED)) < 0.075
    with pytest.raises(bt.DesignError, match="adjust='holm'"):
        bt.SequentialTest(adjust="dunnett", looks="any", **RANDOMIZED)


def test_the_summary_gives_the_variance_removed(log):
    left = [smf.ols(f"y ~ C(arm){x}", log).fit().ssr for x in (" + x", "")]
    text = bt.compare("y ~ arm + x", log, **RANDOMIZED).summary()
    assert f"removes {1 - left[0] / left[1]:.1%} of its variance" in text


def test_experiments_have_estimates_and_histories(log):
    result, alone = (
        bt.compare("y ~ arm", log, by="run"),
        bt.compare("y ~ arm", log[log["run"] == 1]),
    )
    history = result.history(4).query("run == 1").drop(columns="run").reset_index(drop=True)
    pd.testing.assert_frame_equal(history, alone.history(4))
    assert f"{alone.tidy()['estimate'][1]:.4g}" in result.summary()


def test_the_command_line_gives_the_same_tables(log, tmp_path, capsys):
    log = log.assign(code=np.where(log["y"] > 2, 99, log["s"]))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    formula, stated = "y + code ~ arm * run", {"adjust": "dunnett", "na_values": [], **RANDOMIZED}
    result = bt.compare(formula, log, **stated)
    options = "--assignment randomized --adjust dunnett --no-na-values --format csv --table".split()
    for name, table in [("tidy", result.tidy()), ("interaction", result.interaction)]:
        main(["test", str(path), formula, *options, name])
        printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
        np.testing.assert_allclose(printed["pvalue_adjusted"], table["pvalue_adjusted"])


def test_the_verdict_allows_for_the_number_of_experiments():
    rng = np.random.default_rng(1)
    log = {"trial": np.arange(6000) // 100, "arm": np.arange(6000) % 2}
    log |= {"y": rng.normal(size=6000), "z": rng.normal(size=6000)}
    card = bt.compare("y + z ~ arm", log, by="trial", assignment="randomized")
    assert (card.tidy()["decision"] == "reject").any()
    assert "Verdict: the null is not rejected" in card.summary()
