import numpy as np
import pytest

import bandittest as bt
from bandittest.methods.base import Power
from bandittest.planning import search


@pytest.mark.parametrize(
    ("options", "effect", "sd"),
    [
        ({"measure": "lift"}, 3, 20),
        ({"measure": "lift"}, 1.5, 20),
        ({"measure": "lift"}, 1, 20),
        ({"measure": "ratio", "margin": 2, "alternative": "less"}, 0.1, 20),
        ({"measure": "lift", "shares": (1, 3)}, 2, (20, 40)),
    ],
)
def test_a_plan_waits_for_the_control_to_clear_zero(options, effect, sd):
    test = bt.SequentialTest(assignment="randomized", **options)
    plan, rng = bt.solve_power(test, baseline=1, effect=effect, sd=sd), np.random.default_rng(0)
    stderr = np.divide(sd, np.sqrt(plan.per_arm))
    control, treated = rng.normal(plan.means, stderr, (100_000, 2)).T
    null = options.get("margin", 1)
    z = (treated - null * control) / np.hypot(null * stderr[0], stderr[1])
    critical = 1.645 if "alternative" in options else 1.96
    power = np.mean((abs(z) > critical) & (abs(control / stderr[0]) > critical))
    assert power == pytest.approx(plan.power, abs=0.006)
    assert "clearly off 0" in " ".join(plan.summary().split())


@pytest.mark.parametrize("r2", [None, 0.6])
def test_such_a_plan_has_its_simulated_power(r2):
    test = bt.SequentialTest(assignment="randomized", measure="lift")
    plan = bt.solve_power(test, baseline=1, effect=1.5, sd=4, r2=r2)
    found = bt.simulate(plan.test, plan.means, sd=4, r2=r2, runs=5000, rng=1, n_jobs=1)
    assert found.rejection_rate == pytest.approx(plan.power, abs=0.02)


def test_no_lift_makes_up_for_a_control_near_zero():
    test = bt.SequentialTest(assignment="randomized", measure="lift")
    with pytest.raises(bt.DesignError, match="measure='difference'"):
        bt.solve_power(test, baseline=1, n=1000, sd=20)


def test_a_ratio_of_rare_events_is_planned_as_their_difference():
    ratio, difference = (
        bt.solve_power(bt.SequentialTest(assignment="randomized", measure=measure), 0.1, effect)
        for measure, effect in [("ratio", 0.05), ("difference", -0.095)]
    )
    assert ratio.n == difference.n


def test_the_search_closes_in_where_the_formula_is_far_off():
    def curve(middle, steepness):
        return lambda n: Power(1 / (1 + (middle / n) ** steepness), n, 0.5, "made up")

    _, found = search.refine(curve(200, 3), curve(370, 10), float, 0.8, 308, (4, 1e6))
    assert 0.8 <= found.power <= 0.81
