import json
import math

import pytest
from scipy import stats
from statsmodels.stats.power import TTestIndPower

import bandittest as bt
from bandittest.cli.app import main

FIXED = {"assignment": "randomized"}
RANDOMIZED = bt.SequentialTwoArmTest(**FIXED)


def per_arm(effect, alpha=0.05, power=0.8):
    return TTestIndPower().solve_power(effect, alpha=alpha, power=power)


@pytest.mark.parametrize(("effect", "power"), [(1.5, 0.9), (1.5, 0.8), (1, 0.8), (2.5, 0.95)])
def test_small_plans_for_means_are_those_of_the_t_test(effect, power):
    plan = bt.solve_power(RANDOMIZED, effect=effect, sd=1, power=power)
    assert plan.per_arm == (math.ceil(per_arm(effect, power=power)),) * 2


@pytest.mark.parametrize(
    ("measure", "effect"), [("lift", 0.25), ("ratio", 1.25), ("odds-ratio", 4 / 3)]
)
def test_a_test_of_no_effect_needs_the_same_rows_by_any_measure(measure, effect):
    test = bt.SequentialTwoArmTest(**FIXED, measure=measure)
    plan = bt.solve_power(test, 0.2, effect)
    assert plan.n == bt.solve_power(RANDOMIZED, 0.2, 0.05).n
    assert bt.solve_power(test, 0.2, n=plan.n).effect == pytest.approx(effect, rel=1e-3)


@pytest.mark.parametrize(
    ("adjust", "level"),
    # Dunnett's table has 2.349 for three comparisons.
    [
        ("holm", 0.05 / 3),
        ("none", 0.05),
        ("fdr_by", 0.05 / 5.5),
        ("dunnett", 2 * stats.norm.sf(2.349)),
    ],
)
def test_several_arms_are_planned_at_the_adjusted_level(adjust, level):
    plan = bt.solve_power(bt.SequentialTest(**FIXED, adjust=adjust), effect=0.3, sd=1, arms=4)
    assert plan.per_arm == (math.ceil(per_arm(0.3, level)),) * 4


def test_clusters_are_planned_as_a_t_test_of_their_means():
    plan = bt.solve_power(RANDOMIZED, effect=0.3, sd=1, cluster_size=20, icc=0.05, per_day=100)
    clusters = math.ceil(per_arm(0.3 / math.sqrt(1.95 / 20)))
    assert (plan.clusters, plan.per_arm) == (2 * clusters, (20 * clusters,) * 2)
    assert plan.days == math.ceil(plan.n / 100)


def test_a_sequential_design_counts_clusters():
    test, truth = bt.SequentialTest(**FIXED, looks=3), {"cluster_size": 5, "icc": 0.1}
    plan = bt.solve_power(test, 0.3, 0.05, **truth)
    assert plan.test.n == plan.clusters == plan.n / 5
    assert bt.solve_power(plan.test, 0.3, 0.05, power=None, **truth).n == plan.n


def test_a_covariate_saves_its_share_of_the_rows():
    plain, adjusted = bt.solve_power(RANDOMIZED, effect=0.1, sd=1, r2=[0, 0.4]).plans
    assert adjusted.n == pytest.approx(0.6 * plain.n, rel=0.003)


def test_the_designs_shares_and_each_arms_sd():
    test = bt.SequentialTest(**FIXED, shares={"new": 3, "control": 1})
    plan = bt.solve_power(test, effect=0.1, sd=(1, 3))
    neyman = (4 * stats.norm.ppf([0.975, 0.8]).sum() / 0.1) ** 2
    assert plan.per_arm == pytest.approx((neyman / 4, 3 * neyman / 4), rel=0.002)
    assert "True means: control 0, new 0.1 (sd 1, 3)" in plan.summary()


@pytest.mark.parametrize(
    ("design", "asked"),
    [
        ({}, {"effect": 0.6, "sd": (1, 1.5), "r2": 0.4, "arms": 3}),
        ({"looks": 2}, {"baseline": 0.3, "effect": 0.25, "cluster_size": 3, "icc": 0.2}),
        (
            {"measure": "ratio", "margin": 0.7, "alternative": "greater"},
            {"baseline": 0.4, "effect": 1},
        ),
    ],
)
def test_the_simulated_power(design, asked):
    plan = bt.solve_power(bt.SequentialTest(**FIXED, **design), **asked)
    truth = {name: asked.get(name) for name in ("sd", "r2", "cluster_size", "icc")}
    found = bt.simulate(plan.test, plan.means, plan.n, **truth, runs=3000, rng=1, n_jobs=1)
    assert found.arms["rejection_rate"][1] == pytest.approx(plan.power, abs=0.02)


def test_lists_give_a_table_and_say_what_has_no_plan():
    plans = bt.solve_power(RANDOMIZED, [0.1, 0.2], [0.05, 0], arms=3)
    assert plans.tidy()["n"].tolist() == [
        bt.solve_power(RANDOMIZED, x, 0.05, arms=3).n for x in (0.1, 0.2)
    ]
    assert "No plan for baseline 0.2, effect 0" in plans.summary()
    assert plans.plot().get_legend_handles_labels()[1] == ["baseline 0.1", "baseline 0.2"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"cluster_size": 10}, "together"),
        ({"r2": 1}, "r2 must be"),
        ({"arms": 1}, "arms must be"),
        ({"arms": 3, "share": 0.2}, "shares="),
        ({"arms": 4, "sd": (1, 2, 3)}, "each of 4 arms"),
        ({"per_day": 0}, "per_day must be"),
        ({"r2": []}, "combinations"),
        ({"arms": range(2, 10**12)}, "combinations"),
    ],
)
def test_bad_arguments(asked, message):
    with pytest.raises(bt.InputError, match=message):
        bt.solve_power(RANDOMIZED, 0.3, 0.1, **asked)


def test_the_command(capsys):
    options = "--effect 0.2 0.3 --sd 1,2 --arms 3 --r2 0.3 --cluster-size 5 --icc 0.1 --per-day 50"
    main(f"power --assignment randomized {options} --format json".split())
    truth = {"arms": 3, "r2": 0.3, "cluster_size": 5, "icc": 0.1, "per_day": 50}
    plans = bt.solve_power(RANDOMIZED, effect=[0.2, 0.3], sd=(1, 2), **truth).plans
    assert [row["days"] for row in json.loads(capsys.readouterr().out)] == [p.days for p in plans]
