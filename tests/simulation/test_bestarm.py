import math

import numpy as np
import pytest
from scipy.stats import binomtest, ks_2samp

import bandittest as bt

INSTANCES = [
    (0.95, 0.9, 0.9, 0.9, 0.5),
    (0.75, 0.7, 0.7, 0.7, 0.7),
    (0, 0.25, 0.5, 0.75, 1),
    (0.75, 0.625, 0.5, 0.375, 0.25),
]
CLOSE = (0.95, 0.949, 0.949, 0.949, 0.05)


def simulate(means, epsilon, alpha=0.01, algorithm="mixture", runs=2000, tolerance=0):
    return bt.simulate_best_arm(
        means, epsilon, alpha, algorithm, runs, rng=1, n_jobs=1, tolerance=tolerance
    )


def floor(means, epsilon):
    return bt.t_star_epsilon(means, epsilon) * 0.98 * math.log(99)


@pytest.mark.parametrize("means", INSTANCES)
@pytest.mark.parametrize("epsilon", [1, 0.1, 0.01])
def test_the_default_is_within_four_floors_and_half_the_published_algorithms(means, epsilon):
    ours = simulate(means, epsilon).mean_pulls
    assert 1 < ours / floor(means, epsilon) <= 4
    for algorithm in ("adap-tt", "dp-se"):
        assert ours <= simulate(means, epsilon, algorithm=algorithm, runs=10).mean_pulls / 2


@pytest.mark.parametrize("arms", [2, 7, 50])
@pytest.mark.parametrize("epsilon", [0.7, 0.02])
def test_the_gain_holds_on_random_arms(arms, epsilon):
    means = np.random.default_rng(arms).beta(3, 3, arms)
    ours = simulate(means, epsilon, runs=100).mean_pulls
    assert ours <= 5 * floor(means, epsilon)
    assert ours <= simulate(means, epsilon, algorithm="dp-se", runs=100).mean_pulls / 2


@pytest.mark.parametrize("alpha", [0.01, 0.2])
@pytest.mark.parametrize(
    ("algorithm", "means", "epsilon", "runs"),
    [
        ("mixture", CLOSE, 0.1, 2000),
        ("mixture", (0.5, 0.499), 0.001, 10_000),
        ("mixture", INSTANCES[1], 0.01, 10_000),
        ("adap-tt", CLOSE, 0.1, 30),
        ("dp-se", CLOSE, 0.1, 1000),
        ("ttucb", CLOSE, math.inf, 2),
        ("ttucb", (0.6, 0.4), math.inf, 200),
    ],
)
def test_every_run_stops_and_few_are_wrong(algorithm, means, epsilon, runs, alpha):
    simulation = simulate(means, epsilon, alpha, algorithm, runs)
    assert simulation.error_rate <= alpha
    assert simulation.undecided_rate == 0


@pytest.mark.parametrize(
    ("means", "epsilon", "pulls"),
    [
        (INSTANCES[1], 1, 3708),
        (INSTANCES[1], 0.1, 10_947),
        ((0.5, 0.49, 0.45, 0.4, 0.3), 1, 5217),
        ((0.5,) * 5, 1, 11_145),
    ],
)
def test_a_tolerance_stops_soon_even_on_a_tie(means, epsilon, pulls):
    simulation = simulate(means, epsilon, tolerance=0.05)
    assert simulation.mean_pulls <= 1.1 * pulls
    assert simulation.error_rate <= 0.01
    assert simulation.undecided_rate == 0


@pytest.mark.parametrize("alpha", [0.01, 0.2])
@pytest.mark.parametrize(("rivals", "epsilon"), [(1, 0.01), (1, math.inf), (6, 0.1)])
def test_arms_just_outside_the_tolerance_are_seldom_named(rivals, epsilon, alpha):
    simulation = simulate([0.5] + [0.449] * rivals, epsilon, alpha, runs=5000, tolerance=0.05)
    assert simulation.error_rate == np.mean(simulation.answers != 0) <= alpha


def test_an_arm_at_the_tolerance_is_no_error_and_no_bound_is_claimed():
    simulation = simulate((0.75, 0.7), 1, 0.3, tolerance=0.05)
    assert simulation.answers.any()
    assert simulation.error_rate == 0
    assert "at least" not in simulation.summary()
    with pytest.raises(bt.InputError, match="exact best arm"):
        _ = simulation.bound


def test_live_searches_have_the_simulated_law():
    means, rng = (0.6, 0.5, 0.2), np.random.default_rng(2)
    live = [
        bt.identify_best_arm(lambda a, size: rng.random(size) < means[a], 3, 0.1, 0.3, rng=rng)
        for _ in range(300)
    ]
    simulation = simulate(means, 0.1, 0.3, runs=20_000)
    assert ks_2samp([result.pulls for result in live], simulation.pulls).pvalue > 0.01
    assert binomtest(sum(r.best != 0 for r in live), 300, simulation.error_rate).pvalue > 0.01


def test_dp_se_stops_after_its_first_epoch_on_arms_far_apart():
    size = math.ceil(1 + max(32 * math.log(1600) * 4, 8 * math.log(800) * 2 / 0.01))
    assert set(simulate((1, 0), 0.01, algorithm="dp-se", runs=20).pulls) == {2 * size}


def test_a_seed_gives_one_answer_on_any_number_of_workers():
    one, two = (bt.simulate_best_arm((0.6, 0.4), 0.1, runs=1500, rng=3, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one.pulls, two.pulls)
    assert 0.9 <= np.mean(one.pulls <= one.pulls_to_plan) < 0.92
    assert f"plan for {one.pulls_to_plan:,} pulls" in one.summary()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"algorithm": "ttucb"}, "not private"),
        ({"means": (0.5, 0.5)}, "tie for best"),
        ({"means": (0.5, 0.5 + 1e-9)}, "too many to simulate"),
        ({"means": np.linspace(0, 1, 1000), "algorithm": "adap-tt"}, "too many to simulate"),
        ({"means": (0.5, 0.5), "tolerance": 1e-9}, "too many to simulate"),
        ({"algorithm": "dp-se", "tolerance": 0.1}, "only for the exact best"),
        ({"runs": 0}, "runs"),
    ],
)
def test_bad_arguments_are_refused(option, message):
    with pytest.raises(bt.InputError, match=message):
        simulate(**{"means": (0.6, 0.4), "epsilon": 1, **option})
