import json
import math
import pickle
import traceback
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bandittest as bt
from bandittest.core.compiled import compiled
from bandittest.core.scale import Scale
from bandittest.privacy.noise import draw_report
from bandittest.privacy.stored import from_record, to_record

BOUNDS = (-2, 6)
MECHANISMS = [
    bt.Laplace(1.5, BOUNDS),
    bt.Gaussian(1, 0.02, BOUNDS),
    bt.Gaussian(0.5, 1e-5, BOUNDS, "classical"),
    bt.RandomizedResponse(1, BOUNDS),
    bt.RandomizedResponse(3, BOUNDS, 4),
    bt.RandomizedResponse.forced(0.7, 0.2, 0.1, BOUNDS),
]
each_mechanism = pytest.mark.parametrize("mechanism", MECHANISMS, ids=str)


def draw_many(scale, u, rng, n):
    reports = np.empty(n)
    for i in range(n):
        reports[i] = draw_report(scale, u, rng)
    return reports


@each_mechanism
@pytest.mark.parametrize("reward", [-2, 0.4, 6])
def test_debiased_reports_have_the_stated_mean_and_variance(mechanism, reward):
    n = 200_000
    errors = mechanism.debias(mechanism.privatize(np.full(n, reward), rng=1)) - reward
    assert abs(errors.mean()) < 4 * errors.std() / math.sqrt(n)
    squares = errors**2
    assert abs(squares.mean() - mechanism.variance(reward)) < 4 * squares.std() / math.sqrt(n)


@each_mechanism
@pytest.mark.parametrize("u", [0.0, 0.3, 1.0])
def test_simulations_draw_from_the_law_of_privatize(mechanism, u):
    scale, rng = mechanism.scale, np.random.default_rng(2)
    drawn = compiled(draw_many)(scale, u, rng, 50_000)
    released = scale.unit(mechanism.privatize(np.full(50_000, scale.low + scale.width * u), rng))
    assert stats.ks_2samp(drawn.round(9), released.round(9), method="asymp").pvalue > 1e-3


def test_no_noise_draws_the_reward_itself():
    assert draw_report(Scale(), -7.5, np.random.default_rng(0)) == -7.5


@pytest.mark.parametrize("epsilon", [0.1, 1, 5])
def test_two_levels_are_the_bernoulli_mechanism(epsilon):
    mechanism = bt.RandomizedResponse(epsilon)
    assert mechanism.scale.slope == pytest.approx(math.tanh(epsilon / 2), rel=1e-14)
    assert mechanism.variance(1) == pytest.approx(math.exp(epsilon) / math.expm1(epsilon) ** 2)


@pytest.mark.parametrize(("yes", "no"), [(0.2, 0.1), (0.05, 0.25), (0.15, 0.15)])
def test_forced_response_keeps_the_surveys_probabilities(yes, no):
    mechanism = bt.RandomizedResponse.forced(0.7, yes, no)
    assert (mechanism.scale.slope, mechanism.scale.intercept) == pytest.approx((0.7, yes), 1e-14)
    assert mechanism.epsilon == pytest.approx(math.log(1 + 0.7 / min(yes, no)))


@pytest.mark.parametrize(("epsilon", "analytic", "classical"), [(1, 2.72, 8.27), (0.5, 7.14, 33.1)])
def test_analytic_gaussian_has_at_most_a_third_of_the_variance(epsilon, analytic, classical):
    ours = bt.Gaussian(epsilon, 0.02).variance(0)
    theirs = bt.Gaussian(epsilon, 0.02, calibration="classical").variance(0)
    assert (ours, theirs) == pytest.approx((analytic, classical), rel=2e-3)
    assert ours <= theirs / 3


@pytest.mark.parametrize(
    ("epsilon", "binary", "worst", "levels"),
    [
        (0.25, 0.50, 0.51, 2),
        (0.5, 0.49, 0.52, 2),
        (1, 0.46, 0.59, 2),
        (2, 0.36, 0.50, 3),
        (4, 0.15, 0.35, 5),
        (8, 0.011, 0.089, 17),
    ],
)
def test_best_mechanism_against_laplace(epsilon, binary, worst, levels):
    laplace, best = 2 / epsilon**2, bt.best_mechanism(epsilon)
    assert best.levels == levels
    assert best.variance(np.linspace(0, 1, 5001)).max() / laplace == pytest.approx(worst, rel=0.02)
    for_binary = bt.best_mechanism(epsilon, binary=True).variance(1)
    assert for_binary / laplace == pytest.approx(binary, rel=0.03)


def test_best_mechanism_agrees_with_a_full_search():
    rewards = np.linspace(0, 1, 4001)
    for epsilon in np.arange(0.3, 10, 0.4):
        rivals = [bt.RandomizedResponse(epsilon, levels=k) for k in range(2, 50)]
        best = min([*rivals, bt.Laplace(epsilon)], key=lambda m: m.variance(rewards).max())
        assert bt.best_mechanism(epsilon) == best


@pytest.mark.parametrize("epsilon", [1e-6, 40, 1e6])
@pytest.mark.parametrize("bounds", [(0, 1e-100), (0.1, 0.3), (1e12, 1e12 + 1), (-1e100, 0)])
def test_the_extremes_of_the_limits_work(epsilon, bounds):
    kinds = [bt.Laplace, bt.RandomizedResponse, bt.best_mechanism]
    for mechanism in [*(k(epsilon, bounds) for k in kinds), bt.Gaussian(epsilon, 1e-9, bounds)]:
        reports = mechanism.privatize(np.tile(bounds, 20))
        mechanism.check_reports(reports, column="y", where=str)
        assert np.isfinite([*mechanism.debias(reports), *mechanism.variance(bounds)]).all()


def test_levels_are_reported_without_stray_digits():
    reports = bt.RandomizedResponse(1, (0, 1), 11).privatize(np.zeros(1000), rng=0)
    assert set(reports) == {k / 10 for k in range(11)}
    assert set(bt.RandomizedResponse(1, (0.3, 0.9)).privatize([0.5] * 99, rng=0)) == {0.3, 0.9}


@each_mechanism
def test_privatize_clips_to_explicit_bounds_silently(mechanism):
    rewards = np.array([-99.0, 1, 77])
    with warnings.catch_warnings(action="error"):
        reports = mechanism.privatize(rewards, rng=3)
    assert (reports == mechanism.privatize([-2, 1, 6], rng=3)).all()
    assert rewards[0] == -99


@each_mechanism
@pytest.mark.parametrize("rng", [None, 0])
def test_the_shape_is_kept(mechanism, rng):
    assert type(mechanism.privatize(True, rng)) is float
    for rewards in [[], np.zeros((3, 2)).T, pd.Series([1, 0], dtype="Int8"), np.ones(4, "f4")]:
        assert mechanism.privatize(rewards, rng).shape == np.shape(rewards)


@pytest.mark.parametrize(
    "rewards",
    [[0.4321, np.nan], [0.4321, None], [np.inf], ["0.4321 kg"], pd.Series(["x4321"]), [0.4321j]],
)
def test_unusable_rewards_are_refused_without_being_quoted(rewards):
    with pytest.raises(bt.DataError) as caught:
        bt.Laplace(1).privatize(rewards)
    assert "4321" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bt.Laplace(0), "epsilon"),
        (lambda: bt.Laplace(math.nan), "epsilon"),
        (lambda: bt.Laplace(1, (1, 1)), "bounds"),
        (lambda: bt.Laplace(1, (-1e308, 1e308)), "width"),
        (lambda: bt.Laplace(1).privatize(0, rng=-1), "rng"),
        (lambda: bt.Gaussian(1, 0), "delta"),
        (lambda: bt.Gaussian(1, 0.1, calibration="exact"), "calibration"),
        (lambda: bt.RandomizedResponse(1, levels=2.5), "levels"),
        (lambda: bt.RandomizedResponse(1, levels=3, yes_share=0.2), "levels=2"),
        (lambda: bt.RandomizedResponse.forced(0.5, 0.2, 0.2), "add up to 1"),
        (lambda: bt.RandomizedResponse.forced(0.5, 0.6, -0.1), "no must be"),
        (lambda: bt.best_mechanism(-1), "epsilon"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(bt.InputError, match=message):
        make()


@each_mechanism
def test_copies_are_equal(mechanism):
    record = json.loads(json.dumps(to_record(mechanism)))
    assert record == to_record(mechanism)
    for copy in [from_record(record), pickle.loads(pickle.dumps(mechanism))]:
        assert (copy, hash(copy), copy.scale) == (mechanism, hash(mechanism), mechanism.scale)


@pytest.mark.parametrize(
    "record",
    [
        None,
        [["kind", "laplace"], ["epsilon", 1]],
        {"kind": "other"},
        {"kind": "laplace", "epsilon": 1},
        {"kind": "laplace", "epsilon": -1, "bounds": [0, 1]},
        {"kind": "laplace", "epsilon": 1, "bounds": [0, 1], "levels": 2},
    ],
)
def test_a_damaged_record_is_refused(record):
    with pytest.raises(bt.DataError, match="damaged"):
        from_record(record)


def test_a_masked_reward_is_missing():
    with pytest.raises(bt.DataError, match="position 1 is missing"):
        bt.Laplace(1).privatize(np.ma.array([1.0, 0.0], mask=[False, True]))
