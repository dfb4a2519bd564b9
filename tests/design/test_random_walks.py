"""The rules' levels and operating characteristics, against seeded random walks."""

import numpy as np
import pytest

from bandittest.design.looks import Looks
from bandittest.design.stopping import stopping_rule

RUNS = 40_000


def walk(rule, rows, mean, critical, futility, runs=RUNS):
    """Return which walks reject, and the row at which each stops."""
    rng = np.random.default_rng(1)
    rejected, stopped = np.zeros(runs, dtype=bool), np.full(runs, rows[-1])
    running, score = np.arange(runs), np.zeros(runs)
    for m, step, high, low in zip(rows, np.diff(rows, prepend=0), critical, futility, strict=True):
        score += rng.normal(mean * step, step**0.5, len(score))
        z = (abs(score) if rule.sides == 2 else score) / m**0.5
        stops = (z >= high) | (z < low)
        rejected[running[z >= high]], stopped[running[stops]] = True, m
        running, score = running[~stops], score[~stops]
    return rejected, stopped


def assert_mean(sample, expected):
    assert sample.mean() == pytest.approx(expected, abs=3.5 * sample.std() / len(sample) ** 0.5)


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("drift", [0, 2.9])
@pytest.mark.parametrize(("n", "futility"), [(None, None), (300, None), (300, True)])
def test_operating_with_a_look_after_every_row(n, futility, drift, sides):
    rule = stopping_rule(Looks("any", futility=futility), n, 0.05, sides)
    rows = np.arange(1.0, 301)
    bounds = rule.critical(rows[:, None]), rule.futility(rows[:, None])
    rejected, stopped = walk(rule, rows, drift / 300**0.5, *bounds)
    power, expected = rule.operating(drift, 300)
    assert_mean(rejected, power)
    assert_mean(stopped / 300, expected)


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("n", [None, 100])
def test_the_level_holds_through_a_long_overrun(n, sides):
    rule = stopping_rule(Looks("any"), n, 0.05, sides)
    rows = np.r_[1:100, np.geomspace(100, 1e8, 700)]
    rejected, _ = walk(rule, rows, 0, rule.critical(rows[:, None]), rule.futility(rows[:, None]))
    assert 0.035 < rejected.mean() < 0.05


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize("spending", ["obrien-fleming", "pocock"])
def test_futility_spends_beta_at_looks_that_were_not_planned(spending, sides):
    rule = stopping_rule(
        Looks(4, spending, futility="kim-demets", futility_gamma=1), 1000, 0.05, sides
    )
    rows = np.array([150.0, 400, 620])
    clocks = [rows[None, :looks] for looks in (1, 2, 3)]
    bounds = [np.hstack([bound(m) for m in clocks]) for bound in (rule.critical, rule.futility)]
    # A last look that stops everything tells the survivors from the futile.
    critical, futility = np.r_[bounds[0], -np.inf], np.r_[bounds[1], -np.inf]
    mean = rule._drift / 1000**0.5
    rejected, stopped = walk(rule, np.r_[rows, 1000], mean, critical, futility, 10 * RUNS)
    for m in rows:
        assert_mean(~rejected & (stopped <= m), 0.2 * m / 1000)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_operating_with_an_inner_wedge(share):
    rule = stopping_rule(Looks(5, futility=True), 1000, 0.05, 2)
    table, drift = rule.boundaries(), share * rule._drift
    bounds = table["z_efficacy"], table["z_futility"]
    rejected, stopped = walk(rule, table["rows"], drift / 1000**0.5, *bounds, 10 * RUNS)
    power, expected = rule.operating(drift, 1000)
    assert_mean(rejected, power)
    assert_mean(stopped / 1000, expected)
    assert share < 1 or power == pytest.approx(0.8, abs=1e-6)
