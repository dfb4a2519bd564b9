import numpy as np
import pytest

import bandittest as bt

Test = bt.SequentialTwoArmTest
LOG = {"arm": ["a", "b"] * 10, "y": [0, 1, 1, 1] * 5, "site": [1] * 10 + [2] * 10}
FIXED = Test(assignment="randomized")
SEEDED = {
    "privatize": lambda rng: bt.Laplace(1).privatize(0.5, rng=rng),
    "start": lambda rng: Test().start(rng=rng),
    "run": lambda rng: Test(n=10).run(lambda arm: 1, rng=rng),
    "fit": lambda rng: FIXED.fit("y ~ arm", LOG, rng=rng),
    "compare": lambda rng: bt.compare("y ~ arm", LOG, rng=rng),
    "compare by": lambda rng: bt.compare("y ~ arm", LOG, by="site", rng=rng),
    "simulate": lambda rng: bt.simulate(FIXED, (0.3, 0.3), 20, rng=rng),
    "simulate_log": lambda rng: bt.simulate_log(FIXED, (0.3, 0.3), 20, rng=rng),
    "solve_power": lambda rng: bt.solve_power(FIXED, 0.2, 0.1, rng=rng),
    "solve_epsilon": lambda rng: bt.solve_epsilon(FIXED, 0.2, 0.1, 5000, rng=rng),
    "identify_best_arm": lambda rng: bt.identify_best_arm(print, 2, 1, rng=rng),
    "simulate_best_arm": lambda rng: bt.simulate_best_arm([0.6, 0.4], 1, rng=rng),
    "rvs": lambda rng: bt.bandit.rvs(1, 0, 0, random_state=rng),
    "frozen rvs": lambda rng: bt.BanditDistribution(1).rvs(3, rng),
}


@pytest.mark.parametrize("name", SEEDED)
def test_a_boolean_is_no_seed(name):
    for seed in (False, True, np.False_, [False], np.array(True)):
        with pytest.raises(bt.InputError, match="does not turn seeding on or off"):
            SEEDED[name](seed)


@pytest.mark.parametrize("seed", [0, np.int8(1), [0, 1], np.array([0, 1])])
def test_zero_and_one_are_seeds(seed):
    expected = bt.Laplace(1).privatize(0.5, rng=np.random.default_rng(seed))
    assert bt.Laplace(1).privatize(0.5, rng=seed) == expected


@pytest.mark.parametrize("value", [True, np.True_])
@pytest.mark.parametrize(
    "call",
    [
        bt.Laplace,
        bt.RandomizedResponse,
        bt.best_mechanism,
        lambda value: bt.t_star_epsilon([0.6, 0.4], value),
        lambda value: Test(total=value),
        lambda value: bt.Thompson(uniform=value),
        lambda value: bt.Thompson(batch_size=value),
        lambda value: bt.ResponsibleBandit((0.2, 0.8), 1, n=value),
        lambda value: bt.BanditDistribution(1).precise(digits=value),
    ],
)
def test_a_boolean_is_no_number(call, value):
    with pytest.raises(bt.InputError, match="True"):
        call(value)


@pytest.mark.parametrize("kind", [list, np.array])
def test_several_values_of_an_argument_give_a_plan_each(kind):
    table = bt.solve_power(FIXED, 0.2, kind([0.05, 0.1])).tidy()
    assert table["n"].tolist() == [bt.solve_power(FIXED, 0.2, effect).n for effect in (0.05, 0.1)]
