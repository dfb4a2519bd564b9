import copy
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from statsmodels.stats.contingency_tables import StratifiedTable

import bandittest as bt
from bandittest.results.export import to_csv
from tests.api.late import at_random, play, sooner_in_one_arm, successes_sooner
from tests.api.test_trial import Softmax, interrupted

Test, Two = bt.SequentialTest, bt.SequentialTwoArmTest
ARMS, RATES = ["control", "a", "b"], (0.3, 0.35, 0.65)
RULE = bt.Thompson(0.2, batch_size=25)
SEQUENTIAL = [
    Test(),
    Test(n=600, adjust="fdr_bh"),
    Test(method="betting", n=600),
    Test(assignment="randomized", looks="any", shares=(2, 1, 1), adjust="none"),
    Test(assignment="randomized", looks="any", measure="ratio", margin=1.1),
    Test(assignment="randomized", looks=6, n=600),
    Test(assignment=RULE, looks="any"),
    Test(assignment=RULE, looks=6, n=600),
    Test(assignment=bt.Blocks((3, 6)), looks="any"),
]
FIXED = [
    Test(assignment="randomized", n=200),
    Test(assignment=RULE, n=200),
    Test(assignment=bt.Uniform(), n=200),
    Test(assignment=bt.EpsilonGreedy(0.3), n=200),
    Test(assignment=bt.PlayTheWinner(), bounds=(0, 1), n=200),
    Test(assignment=bt.Blocks(6), n=200),
    Two(total=1, margin=0.4, n=200),
    Two(assignment=RULE, n=200),
    Two(assignment=bt.ResponsibleBandit((0.1, 0.15), 0.5, 200), looks=1, n=200),
]


def played(test, seed=0, rates=RATES, **options):
    trial = test.start(ARMS[: 3 if isinstance(test, Test) else 2], seed)
    options.setdefault("strata", 3 * isinstance(test.assignment, bt.Blocks))
    return play(trial, rates, np.random.default_rng(seed), test.n or 600, **options)


def decision(trial, rows):
    return trial.design.fit(trial.formula, trial.units[:rows], **trial.options).decision


@pytest.mark.parametrize("lost", [0, 0.05])
@pytest.mark.parametrize("test", SEQUENTIAL + FIXED)
def test_a_result_is_the_fit_of_the_exported_log(test, lost, tmp_path):
    trial = played(test, lost=lost)
    (path := tmp_path / "log.csv").write_text(to_csv(trial.log))
    found = test.fit(trial.formula, path, **trial.options, runs=99, rng=0)
    result = trial.result(runs=99, rng=0)
    pd.testing.assert_frame_equal(result.tidy(), found.tidy(), check_exact=True)
    assert (trial.done, type(result)) == (True, type(found))
    assert result.decision == "reject" or test in FIXED


@pytest.mark.parametrize("test", SEQUENTIAL)
def test_a_trial_stops_at_its_first_adjusted_rejection(test):
    trial = played(test, seed=1)
    rows = len(trial.log)
    looks = trial.result().history(looks=min(rows, 30 if test.method else rows))
    rejected = looks.loc[looks["decision"] == "reject", "time"]
    assert rejected.nunique() == 1
    assert decision(trial, rows - (100 if test.looks == bt.Looks(6) else 1) or 50) == "continue"
    assert trial.status.waiting == 0 < len(trial.units) - rows


@pytest.mark.parametrize("looks", [bt.Looks("any", futility=True), bt.Looks(6, futility=True)])
def test_a_trial_gives_up_once_every_arm_is_futile(looks):
    test = Test(assignment="randomized", looks=looks, n=600, alternative="greater")
    trial = played(test, rates=(0.5, 0.3, 0.45))
    assert set(trial.result().tidy()["decision"]) == {"futility"}
    assert len(trial.log) < 600


@pytest.mark.parametrize("delay", [at_random, successes_sooner, sooner_in_one_arm])
def test_delays_have_no_say_in_the_stop(delay):
    late, prompt = (played(Test(), delay=each).log for each in (delay, lambda *_: 0))
    pd.testing.assert_frame_equal(late.drop(columns="time"), prompt.drop(columns="time"))


def test_equal_arms_are_seldom_rejected_when_one_reports_its_successes_at_once():
    test = Test(assignment=bt.Thompson(0.1, 50), looks="any", n=400)
    trials = (played(test, seed, (0.3,) * 3, delay=sooner_in_one_arm) for seed in range(40))
    assert sum(len(trial.log) < 400 for trial in trials) <= stats.binom.ppf(0.99, 40, 0.05)


def test_the_log_has_the_probabilities_of_the_reports_that_had_come():
    trial = Test(assignment=bt.Thompson(), looks="any").start(ARMS, rng=0)
    shapes = {arm: [1, 1] for arm in ARMS}
    for unit in range(12):
        arm = trial.assign(unit)
        if unit % 3:
            trial.observe(unit % 2, unit)
            shapes[arm][1 - unit % 2] += 1
    trial.assign("last")
    row, x = trial.units.iloc[-1], np.linspace(0, 1, 2001)
    for arm in ARMS:
        below = np.prod([stats.beta.cdf(x, *shapes[other]) for other in ARMS if other != arm], 0)
        best = integrate.simpson(stats.beta.pdf(x, *shapes[arm]) * below, x=x)
        assert row[f"p_{arm}"] == pytest.approx(best, abs=1e-4)
    assert row["propensity"] == row[f"p_{row['arm']}"]
    assert len(trial.log) == 0
    assert (trial.units["time"].diff()[1:] > timedelta(0)).all()


@pytest.mark.parametrize("looks", [None, "any"])
def test_a_rule_is_not_rerun_on_a_log_that_shows_late_reports(looks):
    test = Two(assignment=bt.Thompson(0.1), looks=looks, n=200)
    late, prompt = (played(test, delay=each).log for each in (successes_sooner, lambda *_: 0))
    with pytest.raises(bt.DesignError, match="Give propensity='propensity'"):
        test.fit("reward ~ arm", late)
    assert test.fit("reward ~ arm", prompt, runs=9).nobs == len(prompt)


def test_a_users_rule_is_weighted_by_its_logged_probabilities():
    class Greedy(Softmax):
        def probabilities(self, history):
            return np.exp(history.means) / np.exp(history.means).sum()

    assert set(played(Test(assignment=Greedy(), n=100)).result().tidy()["method"]) == {"weighted"}


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from(["assign", 0, 1, None])), max_size=40))
def test_any_calls_leave_each_unit_its_first_arm_and_outcome(calls):
    trial, arms, outcomes = Two().start(rng=0), {}, {}
    for unit, what in calls:
        call = trial.close if what is None else lambda unit, x=what: trial.observe(x, str(unit))
        if what == "assign":
            assert arms.setdefault(unit, arm := trial.assign(unit)) == arm
        elif unit in arms and outcomes.setdefault(unit, what) == what:
            call(unit)
        else:
            with pytest.raises(bt.TrialError, match=r"not enrolled|already closed"):
                call(unit)
    prefix = next((i for i, unit in enumerate(arms) if unit not in outcomes), len(arms))
    assert trial.status == (len(arms), len(arms) - len(outcomes), prefix, False)
    expected = np.array([outcomes.get(unit) for unit in arms], float)
    np.testing.assert_array_equal(trial.units["reward"], expected)


def test_a_step_that_frees_many_rows_happens_whole_wherever_ctrl_c_lands():
    start = Two(assignment=bt.Blocks(2), looks="any").start(rng=0)
    for unit in range(3):
        start.assign(unit, "x")
    start.observe(1, 1)

    def steps(trial):
        trial.observe(0, 0)
        trial.assign(3, "x")
        return trial.status, trial._ledger.read(lambda book: book.progress.monitor.memory)

    expected = steps(copy.deepcopy(start))
    for instruction in range(0, 10**6, 11):
        trial = copy.deepcopy(start)
        if not interrupted(lambda trial=trial: steps(trial), instruction):
            break
        assert steps(trial) == expected
    assert instruction > 1000


def test_overdue_units_are_closed_as_a_stated_value():
    trial = Two(bounds=(0, 1)).start(rng=0)
    for unit in "abc":
        trial.assign(unit)
    trial.observe(1, "b")
    assert trial.close_overdue(timedelta(days=1), 0) == 0
    with pytest.raises(bt.DataError, match="value for unit 'a' is outside"):
        trial.close_overdue(timedelta(0), 2)
    assert trial.close_overdue(timedelta(0), 0) == 2
    assert trial.log["reward"].tolist() == [0, 1, 0]
    assert trial.log["status"].tolist() == ["stated", "reported", "stated"]


def test_a_full_trial_waits_for_its_reports():
    trial = Two(assignment="randomized", n=2).start(rng=0)
    arms = [trial.assign(unit) for unit in "ab"]
    with pytest.raises(bt.TrialError, match="close the 2 that are waiting"):
        trial.assign("c")
    with pytest.raises(bt.TrialError, match="has 0 before the first unit that is waiting"):
        trial.result()
    trial.observe(1, "b")
    assert not trial.done
    trial.close("a")
    assert (trial.done, [trial.assign(unit) for unit in "ab"]) == (True, arms)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda trial: trial.next_arm(), "began with assign"),
        (lambda trial: trial.run(print), "began with assign"),
        (lambda trial: trial.observe(1), "with unit="),
        (lambda trial: trial.assign("bob"), "in the same way"),
        (lambda trial: trial.assign("ann", "south"), "stays there"),
        (lambda trial: trial.assign("bob", "North"), "not be told from the others"),
        (lambda trial: trial.assign("bob", "NULL"), "read as missing"),
        (lambda trial: trial.observe(None, "ann"), "close the unit as missing"),
        (lambda trial: trial.close_overdue(7), "timedelta"),
        *[
            (lambda trial, unit=unit: trial.assign(unit, "north"), "unit must be")
            for unit in (None, 1.5, True, "", " ann", "a\n", "\ud800", "x" * 1001)
        ],
    ],
)
def test_a_wrong_call_changes_nothing(call, message):
    trial = Two(assignment=bt.Blocks(4), n=10).start()
    trial.assign("ann", "north")
    with pytest.raises(bt.BanditTestError, match=message):
        call(trial)
    assert trial.status == (1, 1, 0, False)


@pytest.mark.parametrize(
    ("test", "arms", "message"),
    [
        (Two(), ARMS, "use bt.SequentialTest"),
        (Test(total=1, n=9), ARMS, "for two arms"),
        (Test(assignment=bt.Blocks(4), n=9), ARMS, "whole number"),
        (Test(assignment=bt.EpsilonGreedy(0), n=9), ARMS, "draws no lots"),
        (
            Test(assignment="randomized", n=9, shares={"control": 0.5, "x": 0.5}),
            ARMS,
            "no entry for",
        ),
    ],
)
def test_a_trial_that_could_not_be_analysed_enrols_nobody(test, arms, message):
    with pytest.raises(bt.InputError, match=message):
        test.start(arms).assign(1)


def test_shares_set_the_probabilities():
    trial = Test(assignment="randomized", n=9, shares={"b": 0.5, "control": 0.3, "a": 0.2})
    (trial := trial.start(ARMS)).assign(1)
    assert trial.units[["p_control", "p_a", "p_b"]].iloc[0].tolist() == [0.3, 0.2, 0.5]


def test_blocks_in_strata_are_even_and_tested_as_mantel_and_haenszel_do():
    trial = played(Two(assignment=bt.Blocks(4), n=400), rates=(0.4, 0.5))
    log = trial.log
    lead = (2 * log["arm"].cat.codes - 1).groupby(log["stratum"]).cumsum()
    assert (lead[log.groupby("stratum").cumcount() % 4 == 3] == 0).all()
    tables = [pd.crosstab(rows["arm"], rows["reward"]) for _, rows in log.groupby("stratum")]
    expected = StratifiedTable([table.to_numpy() for table in tables]).test_null_odds()
    assert trial.result().statistic ** 2 == pytest.approx(expected.statistic, rel=0.03)
