import math

import numpy as np
import pytest
from matplotlib.figure import Figure

import bandittest as bt

MEANS = (0.95, 0.9, 0.9, 0.9, 0.5)


def drawn(result):
    ax = result.plot(Figure().add_subplot())
    ax.figure.draw_without_rendering()
    return ax


def test_pulls_against_epsilon_show_the_run_the_bound_and_the_regime_line():
    simulation = bt.simulate_best_arm(MEANS, 0.1, runs=50, rng=1, n_jobs=1)
    run, bound, _, regime = drawn(simulation).lines
    assert run.get_xydata().tolist() == [[0.1, simulation.mean_pulls]]
    assert np.interp(0.1, *bound.get_data()) == pytest.approx(simulation.bound.samples)
    assert regime.get_xdata()[0] == simulation.bound.classic.switch_epsilon


@pytest.mark.parametrize(
    ("means", "epsilon", "alpha"),
    [(MEANS, math.inf, 0.01), (MEANS, 1e-9, 0.4), ((0.5 + 1e-12, 0.5), 1, 0.01)],
)
def test_extreme_bounds_can_be_drawn(means, epsilon, alpha):
    curve = drawn(bt.best_arm_bound(means, epsilon, alpha)).lines[0]
    assert np.isfinite(curve.get_xydata()).all()


def test_labels_stay_text():
    labels = [r"$\broken$", "b\nc"]
    result = bt.identify_best_arm(lambda arm, size: [arm == labels[0]] * size, labels, 1, rng=1)
    ax = drawn(result)
    assert {text.get_text() for text in ax.get_yticklabels()} == {r"\$\broken\$", r"b\nc"}
    assert sum(bar.get_width() for bar in ax.patches) == result.pulls
