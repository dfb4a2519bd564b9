import asyncio
import contextlib
import copy
import hashlib
import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandittest as bt
from bandittest.api.trials.ledger import everything

Test = bt.SequentialTwoArmTest
NULL = {"margin": 0.6, "total": 1}
DESIGNS = [
    Test(**NULL, n=60),
    Test(**NULL, n=60, mechanism=bt.Laplace(1)),
    Test(**NULL, n=60, mechanism=bt.Gaussian(1, 0.02), sigma=1.5),
    Test(**NULL, n=60, mechanism=bt.RandomizedResponse.forced(2 / 3, 1 / 6, 1 / 6)),
    Test(**NULL, n=60, assignment=bt.Thompson(batch_size=7)),
    Test(n=60),
    Test(n=60, mechanism=bt.RandomizedResponse(3, levels=4)),
    Test(n=60, assignment="randomized"),
    Test(n=60, assignment=bt.Blocks((2, 4))),
    Test(n=60, assignment=bt.PlayTheWinner(), bounds=(0, 1)),
    Test(n=60, assignment=bt.ResponsibleBandit((0.2, 0.8), 0.4, 60)),
]


def source(test, seed=0, rates=(0.3, 0.7)):
    rng = np.random.default_rng(seed)

    def pull(arm):
        reward = float(rng.random() < rates[arm == "treatment"])
        return test.mechanism.privatize(reward, rng) if test.mechanism else reward

    return pull


def advance(trial, pull, rows):
    while len(trial.log) < rows and not trial.done:
        trial.observe(pull(trial.next_arm()))
    return trial


@pytest.mark.parametrize("test", DESIGNS)
def test_a_trial_and_its_log_agree(test, tmp_path):
    trial = advance(test.start(rng=1), source(test), 60)
    trial.log.to_csv(tmp_path / "log.csv", index=False)
    for log in (trial.log, tmp_path / "log.csv"):
        assert test.fit("reward ~ arm", log, runs=99, rng=0) == trial.result(runs=99, rng=0)


@pytest.mark.parametrize("test", DESIGNS)
def test_a_trial_may_be_saved_and_loaded_at_every_step(test, tmp_path):
    trial, pull, path = test.start(rng=1), source(test), tmp_path / "trial.json"
    while len(trial.log) < 16 and not trial.done:
        trial.next_arm()
        trial.save(path)
        trial = bt.Trial.load(path)
        trial.observe(pull(trial.next_arm()))
        trial.save(path)
        trial = bt.Trial.load(path)
    trial, whole = advance(trial, pull, 60), advance(test.start(rng=1), source(test), 60)
    pd.testing.assert_frame_equal(trial.log, whole.log)
    assert trial.result(runs=99) == whole.result(runs=99)


def test_a_file_of_format_1_opens_whole():
    path = Path(__file__).with_name("trial_v1.json")
    trial, saved = bt.Trial.load(path), json.loads(path.read_text())["trial"]
    assert (trial.arms, trial.design.n, trial.design.mechanism) == (
        ("old", "new"),
        12,
        bt.Laplace(1, fold=False),
    )
    assert trial.log["reward"].tolist() == saved["reports"]
    assert trial.log["arm"].cat.codes.tolist() == saved["arm"]
    assert trial.next_arm() == trial.arms[saved["waiting"]]
    assert trial.run(lambda arm: 0.5).nobs == 12


def released(name):
    return Path(__file__).with_name(f"trial_v1_{name}.json")


# Release 1 wrote each file after 13 simulated rows, and went on to these arms and p-values.
@pytest.mark.parametrize(
    ("name", "method", "arms", "pvalue"),
    [
        ("default", "betting", "1011011001110101111100101111", 0.04548542244036996),
        ("rule", "rerandomization", "1011011101111111111111111111111111111111", 0.123087691230877),
        ("randomized", "score", "1011011001110101111100101111011011110011", 2.789275369316867e-06),
    ],
)
def test_a_file_of_format_1_goes_on_as_its_release_did(name, method, arms, pvalue):
    trial = bt.Trial.load(released(name))
    result = trial.run(lambda arm: arm == "new")
    assert "".join(map(str, trial.log["arm"].cat.codes)) == arms
    assert (result.method, result.pvalue) == (method, pytest.approx(pvalue))
    assert trial.design.fit("reward ~ arm", trial.log, runs=9).estimate == result.estimate


@given(st.integers(0, 1000))
def test_the_strategy_picks_every_arm(seed):
    result = DESIGNS[1].run(source(DESIGNS[1], seed))
    assert (result.nobs, result.details["followed"]) == (60, True)


@pytest.mark.parametrize("seed", range(3))
def test_an_anytime_trial_stops_at_its_first_rejection(seed):
    result = Test().run(source(Test(), seed), rng=seed)
    looks = result.history(looks=result.nobs)["pvalue"]
    assert looks.iloc[-1] <= 0.05 < looks.iloc[:-1].min()


@pytest.mark.parametrize(
    ("test", "report"),
    [
        (Test(), np.nan),
        (Test(), None),
        (Test(), "1"),
        (Test(bounds=(0, 1)), 2),
        (Test(mechanism=bt.RandomizedResponse(1)), 0.5),
        (Test(mechanism=bt.Laplace(1)), 1000),
    ],
)
def test_an_impossible_report_changes_nothing(test, report):
    trial = advance(test.start(rng=0), source(test), 3)
    arm = trial.next_arm()
    with pytest.raises(bt.DataError, match="row 4"):
        trial.observe(report)
    assert (len(trial.log), trial.next_arm()) == (3, arm)


def test_steps_out_of_turn_are_refused():
    trial = Test(**NULL, n=2).start()
    with pytest.raises(bt.TrialError, match="next_arm"):
        trial.observe(1)
    with pytest.raises(bt.TrialError, match="no p-value before row 2"):
        trial.result()
    advance(trial, lambda arm: 1, 2)
    for step in (trial.next_arm, lambda: trial.observe(1)):
        with pytest.raises(bt.TrialError, match="done"):
            step()
    with pytest.raises(bt.DesignError, match="Give n="):
        Test(**NULL).start()


@pytest.mark.parametrize(
    "arms", [("a", "a"), ("A", "a"), ("", "x"), ("new", "placebo"), (np.nan, 1), ("a",), "ab"]
)
def test_labels_that_the_log_would_not_give_back_are_refused(arms):
    with pytest.raises(bt.InputError, match="arms must be two"):
        Test().start(arms)


@pytest.mark.parametrize("arms", [(1, 0), (True, False), ("b", "a"), ("None", "NA"), (2.5, "x")])
def test_the_log_marks_the_first_arm_as_the_control(arms):
    trial = advance(Test().start(arms, rng=0), lambda arm: arm == arms[1], 8)
    assert Test().fit("reward ~ arm", trial.log).estimate == 1


def test_raw_rewards_under_a_mechanism_are_caught_early():
    trial = Test(mechanism=bt.Laplace(1)).start(rng=0)
    with pytest.raises(bt.DesignError, match="contradicts the declared mechanism"):
        advance(trial, source(Test()), 64)


def test_a_trial_that_ends_without_a_result_keeps_its_rows():
    with pytest.raises(bt.TrialError, match="each arm has a row") as caught:
        Test(n=5, assignment=bt.Uniform((1e9, 1))).run(lambda arm: 1, rng=0)
    assert len(caught.value.trial.log) == 5


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_saved_file_starts_private_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "trial.json"
    Test().start().save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    Test().start().save(path, overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError, bt.TrialError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failing_pull_loses_no_row(failure, raised):
    test, calls = DESIGNS[0], iter(range(100))
    pull = source(test)

    def failing(arm):
        if next(calls) == 25:
            raise failure
        return pull(arm)

    with pytest.raises(raised) as caught:
        test.run(failing)
    assert len(caught.value.trial.log) == 25
    assert caught.value.trial.run(failing) == test.run(source(test))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-20], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "damaged"),
        (lambda text: text.replace('"n": 60', '"n": 61'), "damaged"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, edit, message):
    path = tmp_path / "trial.json"
    advance(DESIGNS[0].start(), source(DESIGNS[0]), 5).save(path)
    path.write_text(edit(path.read_text()))
    with pytest.raises(bt.DataError, match=message):
        bt.Trial.load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_process_killed_during_a_save_leaves_the_old_state(tmp_path, moment):
    path = tmp_path / "trial.json"
    advance(DESIGNS[0].start(), source(DESIGNS[0]), 5).save(path)
    script = (
        "import os, sys, bandittest as bt; trial = bt.Trial.load(sys.argv[1]);"
        "trial.next_arm(); trial.observe(1);"
        f"os.{moment} = lambda *_: os.kill(os.getpid(), 9); trial.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    assert len(bt.Trial.load(path).log) == 5


class Softmax(bt.Policy):
    def probabilities(self, history):
        weights = np.exp([sum(history.reports), len(history.arms) / 2])
        return weights / weights.sum()


def interrupted(call, instruction):
    """Raise Ctrl-C before that instruction of the package's code; tell whether it was reached."""
    count = itertools.count()

    def trace(frame, event, _):
        frame.f_trace_opcodes = True
        if event == "opcode" and next(count) == instruction:
            raise KeyboardInterrupt
        return trace if frame.f_globals["__name__"].startswith("bandittest") else None

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


@pytest.mark.parametrize(
    "options", [NULL, {"assignment": bt.Thompson(0.1, batch_size=2)}, {"assignment": Softmax()}, {}]
)
def test_a_step_happens_whole_wherever_ctrl_c_lands(options):
    def steps(trial, count):
        for _ in range(count):
            trial.observe(trial.next_arm() == "treatment")
        return trial

    def state(trial):
        (tally, assigner, monitor), rows = trial._ledger.read(everything)
        return rows, tally, assigner.state.tolist(), monitor and monitor.memory

    start = steps(Test(n=60, **options).start(rng=1), 4)
    expected = state(steps(copy.deepcopy(start), 3))
    for instruction in itertools.count(step=3):
        trial = copy.deepcopy(start)
        if not interrupted(lambda trial=trial: steps(trial, 1), instruction):
            break
        assert state(steps(trial, 7 - trial.status.analysed)) == expected
    assert instruction > 100


def test_threads_never_misfile_a_report():
    trial = Test(assignment="randomized", n=3000).start((0, 1), rng=0)

    def work(_):
        filed = 0
        while not trial.done:
            with contextlib.suppress(bt.TrialError):
                trial.observe(trial.next_arm())
                filed += 1
        return filed

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert sum(pool.map(work, range(4))) == 3000
    finally:
        sys.setswitchinterval(interval)
    assert trial.log["arm"].tolist() == trial.log["reward"].tolist()


def test_the_second_report_for_a_row_is_refused_however_often_it_is_tried():
    trial = Test().start(rng=0)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(trial.next_arm).result() == trial.next_arm()
        trial.observe(1)
        trial.next_arm()
        for _ in range(2):
            with pytest.raises(bt.TrialError, match="row 1, which already has one"):
                other.submit(trial.observe, 0).result()
    assert trial.log["reward"].tolist() == [1]


def test_tasks_are_told_apart_as_threads_are():
    trial = Test().start(rng=0)

    async def person(report):
        trial.next_arm()
        await asyncio.sleep(0)
        trial.observe(report)
        trial.next_arm()

    async def both():
        return await asyncio.gather(person(1), person(0), return_exceptions=True)

    assert isinstance(asyncio.run(both())[1], bt.TrialError)
    assert trial.log["reward"].tolist() == [1]


def test_one_thread_may_report_for_another():
    trial = Test().start((0, 1), rng=0)
    with ThreadPoolExecutor(1) as other:
        for _ in range(5):
            trial.observe(other.submit(trial.next_arm).result())
            other.submit(trial.observe, trial.next_arm()).result()
    assert (trial.log["arm"].astype(int) == trial.log["reward"]).sum() == 10


def test_a_pickled_trial_goes_on_alike():
    trial = advance(DESIGNS[4].start(rng=0), source(DESIGNS[4]), 10)
    twin = pickle.loads(pickle.dumps(trial))
    logs = [advance(each, source(DESIGNS[4]), 60).log for each in (trial, twin)]
    pd.testing.assert_frame_equal(*logs)


def test_two_copies_do_not_overwrite_each_other(tmp_path):
    Test().start().save(path := tmp_path / "trial.json")
    first, second = (advance(bt.Trial.load(path), lambda arm: 1, rows) for rows in (1, 2))
    first.save(path)
    with pytest.raises(bt.TrialError, match="another copy"):
        second.save(path)
    assert len(bt.Trial.load(path).log) == 1
    second.save(path, overwrite=True)
    assert len(bt.Trial.load(path).log) == 2
    with pytest.raises(bt.TrialError, match="another copy"):
        first.save(path)


def test_a_backup_replaces_only_a_file_that_is_behind_it(tmp_path):
    path, backup, trial = tmp_path / "trial.json", tmp_path / "backup.json", Test().start()
    advance(trial, lambda arm: 1, 2).save(backup)
    advance(trial, lambda arm: 1, 4).save(path)
    with pytest.raises(bt.TrialError, match="another copy"):
        bt.Trial.load(backup).save(path)
    bt.Trial.load(path).save(backup)
    assert len(bt.Trial.load(backup).log) == 4


def test_a_save_may_be_repeated_after_ctrl_c(tmp_path, monkeypatch):
    (trial := Test().start()).save(path := tmp_path / "trial.json")

    def replace(draft, target):
        os.replace(draft, target)  # noqa: PTH105
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(KeyboardInterrupt):
            advance(trial, lambda arm: 1, 1).save(path)
    advance(trial, lambda arm: 1, 2).save(path)
    assert len(bt.Trial.load(path).log) == 2


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    advance(Test().start(), lambda arm: 1, 3).save("~/t.json")
    assert len(bt.Trial.load(tmp_path / "t.json").log) == len(bt.Trial.load("~/t.json").log) == 3


def tear(name, row, path):
    """Copy a version 1 file and give it an arm with no report, as half a step at that row did."""
    document = json.loads(released(name).read_text())
    trial = document["trial"]
    trial["arm"].insert(row, [*trial["arm"], trial["waiting"]][row])
    document["sha256"] = hashlib.sha256(json.dumps(trial, sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("name", ["default", "rule", "randomized"])
def test_a_file_that_ends_in_half_a_step_opens(name, tmp_path):
    torn, whole = map(bt.Trial.load, (tear(name, 13, tmp_path / "trial.json"), released(name)))
    logs = [advance(each, lambda arm: arm == "new", 20).log for each in (torn, whole)]
    pd.testing.assert_frame_equal(*logs)


@pytest.mark.parametrize("row", [1, 4, 7])
def test_a_file_that_went_on_after_half_a_step_is_refused(row, tmp_path):
    with pytest.raises(bt.DataError, match="cannot be paired"):
        bt.Trial.load(tear("randomized", row, tmp_path / "trial.json"))


def test_live_steps_never_load_the_compiler():
    script = """
import sys, numpy as np, bandittest as bt
rng = np.random.default_rng(0)
for options in ({}, {"total": 1, "n": 200}, {"assignment": bt.Thompson(), "n": 200}):
    trial = bt.SequentialTwoArmTest(mechanism=bt.Laplace(5), **options).start((0, 1), rng)
    while not trial.done:
        trial.observe(bt.Laplace(5).privatize(trial.next_arm(), rng))
trial = bt.SequentialTest(assignment=bt.Thompson(0.5, 1000), looks=2, n=40_000).start(range(4), 0)
for unit in range(20_000):  # a look after a missing row analyses the whole log
    trial.assign(unit)
    trial.observe(rng.random(), unit) if unit else trial.close(unit)
for name, epsilon in [("mixture", 1), ("adap-tt", 1), ("dp-se", 1), ("ttucb", np.inf)]:
    pull = lambda arm, size: rng.random(size) < 0.1 + 0.4 * arm
    bt.identify_best_arm(pull, 3, epsilon, algorithm=name, rng=0).summary()
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
