import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import bandittest as bt
from bandittest.privacy import audit

MECHANISMS = [
    bt.Laplace(0.2),
    bt.Laplace(2),
    bt.Laplace(50),
    bt.Gaussian(1, 0.02),
    bt.Gaussian(30, 1e-5),
    bt.RandomizedResponse(1),
    bt.RandomizedResponse(2, levels=4),
    bt.RandomizedResponse(8, levels=17),
    bt.RandomizedResponse.forced(0.7, 0.25, 0.05),
]
each_mechanism = pytest.mark.parametrize("mechanism", MECHANISMS, ids=str)


def check(mechanism, reports, count=None):
    reports = np.asarray(reports, float)
    mechanism.check_reports(reports, column="y", where=lambda i: f"line {i + 2}", count=count)


def alarms(mechanism, n, runs):
    """Count refusals of honest logs, for the rewards that come closest to each limit."""
    for pattern in [[0], [0.5], [0, 1]]:
        logs = mechanism.privatize(np.tile(np.resize(pattern, n), (runs, 1)), rng=n)
        yield sum(audit.contradiction(mechanism.scale, log, None) is not None for log in logs)


@each_mechanism
def test_honest_logs_pass(mechanism):
    for n, runs in [(1, 100), (2, 100), (5, 100), (30, 100), (1000, 20), (200_000, 1)]:
        assert not any(alarms(mechanism, n, runs))


@each_mechanism
def test_the_bounds_hold_at_a_level_that_can_be_measured(mechanism, monkeypatch):
    monkeypatch.setattr(audit, "SURPRISE", -math.log(0.02))
    for n in [1, 3, 20, 300]:
        assert max(alarms(mechanism, n, 400)) <= 0.04 * 400  # two limits can be near at once


@pytest.mark.parametrize("n", [2, 10, 100, 10_000, 10**8])
def test_gaussian_limits_against_the_exact_laws(n):
    scale = bt.Gaussian(1, 0.02).scale
    noise = scale.noise_variance
    least = noise * stats.chi2.ppf(1e-7, n - 1) / n
    most = noise * stats.ncx2.isf(1e-7, n - 1, n / 4 / noise) / n
    mean = 1 + stats.norm.isf(1e-7) * math.sqrt(noise / n)
    assert audit._against_noise(scale, n, mean, least) is None
    assert audit._against_noise(scale, n, 1 - mean, most) is None
    assert audit._against_noise(scale, n, 0.5, 2 * most)


@each_mechanism
def test_a_files_rounding_is_allowed(mechanism):
    reports = mechanism.privatize(np.tile([0, 1], 50_000), rng=0)
    for stored in [reports.round(2), reports.astype(np.float32)]:
        check(mechanism, stored)
        assert all(map(mechanism.can_report, stored[:1000].tolist()))


@pytest.mark.parametrize(
    ("mechanism", "n"), [(bt.Laplace(1), 20), (bt.Laplace(2), 40), (bt.Gaussian(1, 0.02), 15)]
)
def test_raw_rewards_are_refused_from_a_few_dozen_rows(mechanism, n):
    with pytest.raises(bt.DesignError, match=r"'y'.*variance is too small"):
        check(mechanism, np.arange(n) % 2)


@pytest.mark.parametrize(
    ("declared", "actual", "reward", "fault"),
    [
        (bt.Laplace(1), bt.Laplace(2), 0, "too small"),
        (bt.Laplace(1), bt.Laplace(0.6), 0, "too large"),
        (bt.Laplace(1), bt.Laplace(1, (1, 2)), 2, "mean"),
        (bt.RandomizedResponse(1), bt.RandomizedResponse(3), 0, "mean"),
        (bt.RandomizedResponse(1), bt.RandomizedResponse(3), 1, "mean"),
        (bt.RandomizedResponse(1, levels=3), bt.RandomizedResponse(1), 0.5, "too large"),
        (bt.RandomizedResponse(1, levels=3), bt.RandomizedResponse(4, levels=3), 0.5, "too small"),
    ],
)
def test_another_mechanism_is_refused(declared, actual, reward, fault):
    with pytest.raises(bt.DesignError, match=fault):
        check(declared, actual.privatize(np.full(1000, reward), rng=0))


def test_counts_stand_for_people():
    mechanism = bt.RandomizedResponse(1)
    check(mechanism, [0, 1], np.array([9.0, 1]))
    with pytest.raises(bt.DesignError, match="mean"):
        check(mechanism, [0, 1], np.array([900.0, 100]))


@pytest.mark.parametrize(
    ("mechanism", "value"),
    [
        (bt.RandomizedResponse(1), 0.9987),
        (bt.RandomizedResponse(1), 2.0),
        (bt.RandomizedResponse(1, (0, 10), 3), 4.0),
        (bt.RandomizedResponse(1, levels=3), 1.001),
        (bt.Laplace(1), -41.25),
        (bt.Laplace(1), math.nan),
        (bt.Gaussian(1, 0.02), math.inf),
    ],
)
def test_one_impossible_report_is_named_but_not_quoted(mechanism, value):
    assert not mechanism.can_report(value)
    reports = mechanism.privatize(np.zeros(50_000), rng=0)
    reports[40_000] = value
    with pytest.raises(bt.DataError, match="'y', line 40002") as caught:
        check(mechanism, reports)
    assert str(value) not in str(caught.value)


def test_the_check_copies_no_column():
    mechanism = bt.RandomizedResponse(1, (1, 5), 5)
    reports = mechanism.privatize(np.ones(1_000_000), rng=0)
    tracemalloc.start()
    check(mechanism, reports)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < reports.nbytes / 4
