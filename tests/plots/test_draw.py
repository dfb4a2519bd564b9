import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bandittest as bt

Test = bt.SequentialTwoArmTest


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def test_the_strategic_path_ends_at_the_statistic():
    test = Test(margin=0.6, total=1, mechanism=bt.Laplace(1))
    result = test.fit("reward ~ arm", bt.simulate_log(test, (0.2, 0.7), 2500, rng=0))
    assert_allclose(result.plot().lines[0].get_xydata()[-1], [2500, result.statistic])


def test_the_anytime_picture_is_the_history():
    result = Test().fit("reward ~ arm", bt.simulate_log(Test(), (0.2, 0.4), 500, rng=0))
    ax = plt.figure().add_subplot()
    assert result.plot(ax) is ax
    assert_allclose(ax.lines[0].get_xydata(), result.history()[["time", "estimate"]])


def test_a_forest_has_each_interval():
    table = {"arm": ["control", "a", "b"], "s": [50, 55, 80], "n": [500] * 3}
    result = bt.compare("s / n ~ arm", table)
    segments = np.array(result.plot().collections[0].get_segments())
    assert_allclose(segments[:, :, 0], result.tidy()[["low", "high"]])


@pytest.mark.parametrize(("alternative", "arrows"), [("two-sided", []), ("greater", [">"])])
def test_a_forest_marks_open_ends_and_fills_its_panel(alternative, arrows):
    table = {"arm": ["control", "a", "b"], "s": [50, 55, 80], "n": [500] * 3}
    figure, (ax, _) = plt.subplots(2, layout="constrained")
    bt.compare("s / n ~ arm", table, alternative=alternative).plot(ax)
    figure.canvas.draw()
    assert [line.get_marker() for line in ax.lines if line.get_marker() in "<>"] == arrows
    assert ax.get_position().height > 0.25


def test_power_curves_rise_with_size_and_budget():
    plan = bt.solve_power(Test(assignment="randomized", mechanism=bt.Laplace(1)), 0.2, 0.05)
    planned, dot, half, twice = (np.array(line.get_ydata()) for line in plan.plot().lines)
    assert dot == [plan.power]
    assert (np.diff(planned) >= 0).all()
    assert (half <= planned).all()
    assert (planned <= twice).all()


def test_a_simulations_curve_ends_at_its_rejection_rate():
    found = bt.simulate(Test(), (0.2, 0.4), 300, runs=200, rng=0)
    assert found.plot().lines[0].get_ydata()[-1] == found.rejection_rate
