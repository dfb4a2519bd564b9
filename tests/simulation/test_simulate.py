import _thread
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bandittest as bt
from bandittest.simulation.runner import run_blocks, spawn

Test = bt.SequentialTwoArmTest
STRATEGIC = Test(margin=0.6, total=1, mechanism=bt.Laplace(1))


class Leader(bt.Policy):
    def probabilities(self, history):
        return [0.8, 0.2] if history.means[0] > history.means[1] else [0.2, 0.8]


def runs(test=STRATEGIC, **options):
    return bt.simulate(test, (0.2, 0.7), 100, runs=3000, rng=7, **options).runs


@pytest.mark.parametrize("test", [STRATEGIC, Test(), Test(assignment="randomized")])
def test_one_seed_gives_one_result_on_any_number_of_cores(test):
    one = runs(test, n_jobs=1)
    pd.testing.assert_frame_equal(one, runs(test, n_jobs=2), check_exact=True)
    assert not one[:1250].equals(one[1250:2500].reset_index(drop=True))


def test_one_seed_gives_the_same_result_on_dask():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    expected = runs(n_jobs=1)
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        found = runs()
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert stream.data


@pytest.mark.parametrize("policy", [bt.Uniform(), bt.Thompson(uniform=0.2), Leader()])
@pytest.mark.parametrize("test", [STRATEGIC, Test(assignment="randomized", bounds=(0, 1))])
def test_a_run_is_what_fit_gives_on_its_log(test, policy):
    truth = {"means": (0.3, 0.6), "n": 80, "policy": policy, "sd": 0.2}
    run = bt.simulate(test, **truth, runs=1, rng=3).runs.iloc[0]
    log = bt.simulate_log(test, **truth, rng=spawn(np.random.default_rng(3)))
    result = test.fit("reward ~ arm", log)
    for name in ("estimate", "statistic", "pvalue"):
        assert run[name] == pytest.approx(getattr(result, name))


def test_runs_under_the_strategy_have_the_law_of_fitted_logs():
    logs = (bt.simulate_log(STRATEGIC, (0.2, 0.7), 100, rng=seed) for seed in range(300))
    fitted = pd.concat([STRATEGIC.fit("reward ~ arm", log).tidy() for log in logs])
    for name in ("estimate", "statistic"):
        assert stats.ks_2samp(runs()[name], fitted[name]).pvalue > 0.01


def test_power_agrees_with_the_noncentral_t():
    found = bt.simulate(Test(assignment="randomized"), (10, 11), 200, sd=3, rng=0)
    power = stats.nct.sf(stats.t.isf(0.025, 198), 198, np.sqrt(50) / 3)
    assert found.rejection_rate == pytest.approx(power, abs=3 * found.rejection_error)
    assert found.rejection_error == pytest.approx(np.sqrt(power * (1 - power) / 10_000), rel=0.02)


@pytest.mark.parametrize(
    ("test", "options", "method"),
    [
        (Test(), {"logged": "batch", "policy": bt.Thompson(0.4, 50)}, "batched"),
        (Test(), {"logged": "propensity", "policy": bt.Thompson(0.4)}, "weighted"),
        (Test(assignment=bt.PlayTheWinner()), {}, "rerandomization"),
    ],
)
def test_methods_that_need_the_whole_log(test, options, method):
    found = bt.simulate(test, (0.2, 0.7), 200, runs=30, rng=0, **options)
    assert (found.method, found.refusal_rate) == (method, 0)
    assert found.rejection_rate > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"means": (0.2,)}, "a number for each"),
        ({"means": (0.2, 1.5)}, "give sd="),
        ({"n": None}, "n must be"),
        ({"runs": 10**8}, "runs must be"),
        ({"runs": 10**7, "n": 10**9}, "runs times n"),
        ({"policy": "thompson"}, "policy must be"),
        ({"logged": "batch"}, "batch_size"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(bt.InputError, match=message):
        bt.simulate(Test(), **{"means": (0.2, 0.3), "n": 100} | arguments)


def test_an_interrupt_stops_the_blocks():
    started, lock = [], threading.Lock()

    def block(size, rng):
        with lock:
            started.append(size)
            if len(started) == 3:
                _thread.interrupt_main()
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        run_blocks(block, 10_000, 1, 0, 2)
    assert len(started) < 10_000
