import math

import mpmath
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import bandittest as bt
from bandittest.bestarm import live
from bandittest.bestarm.releases import FINE_GRID
from bandittest.bestarm.toptwo import calibration, private_threshold
from tests.bestarm.plain_adap_tt import python_adap_tt


def exact_calibration(x):
    def value(at):
        zeta = float(mpmath.zeta(2 * at))
        return (x + 2 * at * (1 - math.log(4 * at)) + math.log(zeta) - math.log(1 - at) / 2) / at

    return minimize_scalar(value, bounds=(0.5, 1), options={"xatol": 1e-10}).fun


@pytest.mark.parametrize("x", [0.35, 3, 12, 130])
def test_the_calibration_errs_on_the_safe_side_and_barely(x):
    assert 0 <= calibration(x) - exact_calibration(x) < 2e-4


def test_the_published_threshold():
    assert calibration(3) == pytest.approx(4.64837, abs=1e-4)
    sizes, zeta = (64, 512), math.pi**2 / 6
    kappa = {n: (math.log2(n) + 2) ** 2 for n in sizes}
    level = 0.01 / (2 * zeta**2 * kappa[64] * kappa[512])
    gaussian = 2 * exact_calibration(math.log(4 / level) / 2)
    gaussian += sum(2 * math.log(4 + math.log(n)) for n in sizes)
    noise = sum(math.log(10 * zeta * kappa[n] / 0.01) ** 2 / (n * 0.09 / 4) for n in sizes)
    assert private_threshold(*sizes, 5, 0.3, 0.01) == pytest.approx(2 * gaussian + noise, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_adap_tt_matches_a_loop_over_single_pulls(seed, monkeypatch):
    means, epsilon = (0.3, 0.9, 0.6, 0.1), 0.5

    def world():
        *arms, noise = np.random.default_rng(seed).spawn(len(means) + 1)
        return (
            lambda arm, size: arms[arm].random(size) < means[arm],
            lambda: round(noise.laplace(0, 1 / epsilon) * FINE_GRID) / FINE_GRID,
        )

    pull, noise = world()
    monkeypatch.setattr(live, "perturb", lambda _, value, budget: value + noise() * FINE_GRID)
    result = bt.identify_best_arm(pull, 4, epsilon, algorithm="adap-tt")
    pull, noise_again = world()
    expected = python_adap_tt(lambda arm: int(pull(arm, 1)[0]), noise_again, 4, epsilon, 0.01)
    assert (result.best, list(result.arm_pulls)) == expected
