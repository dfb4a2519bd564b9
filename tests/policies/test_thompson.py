import numpy as np
import pytest
from scipy import special, stats

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.policies.steps import record


def chance_of_best(laws):
    """Integrate scipy's densities by Gauss-Legendre between all the laws' quantiles."""
    edges = np.sort(laws.ppf(special.ndtr(np.linspace(-7, 7, 80))).ravel())
    nodes, weights = np.polynomial.legendre.leggauss(4)
    half = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + half * (nodes + 1)).ravel()
    cdf = np.maximum(laws.cdf(x), 1e-300)
    return (laws.pdf(x) / cdf * cdf.prod(axis=0)) @ (half * weights).ravel()


def thompson(arms, arm, report):
    assigner = bt.Thompson().start(arms, Scale())
    for row in zip(arm.tolist(), report.tolist(), strict=True):
        assigner.observe(*row)
    return assigner.exact().probabilities()


def beta_posteriors(arm, report):
    return stats.beta(*(1 + np.bincount(arm, w)[:, None] for w in (report, 1 - report)))


def test_the_two_arm_recurrence_is_exact():
    rng = np.random.default_rng(0)
    arm, report = rng.binomial(1, 0.9, 5000), rng.binomial(1, 0.2, 5000).astype(float)
    expected = chance_of_best(beta_posteriors(arm, report))
    assert thompson(2, arm, report) == pytest.approx(expected, abs=1e-10)


def test_the_recurrence_comes_back_from_certainty():
    arm = np.tile([0, 1], 2000)
    report = np.concatenate([arm[:2000], 1 - arm[2000:-10], np.ones(10)])
    assert thompson(2, arm[:2000], report[:2000]) == pytest.approx([0, 1], abs=1e-13)
    expected = chance_of_best(beta_posteriors(arm, report))
    assert thompson(2, arm, report) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("rate", [0.001, 0.5, 0.99])
@pytest.mark.parametrize(
    "rows", [(30, 400), (700, 5000), (0, 3, 8), (1, 900, 1_000_000, 2_000_000), (40,) * 30]
)
def test_beta_arms_of_very_unequal_size_taken_in_as_counts(rows, rate):
    rows = np.array(rows)
    wins = np.random.default_rng(1).binomial(rows, rate)
    assigner = bt.Thompson().start(len(rows), Scale()).exact()
    for report, counts in [(1.0, wins), (0.0, rows - wins)]:
        for arm in np.flatnonzero(counts):
            record(*assigner, arm, report, float(counts[arm]))
    expected = chance_of_best(stats.beta(1 + wins[:, None], 1 + (rows - wins)[:, None]))
    assert assigner.probabilities() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("arms", [2, 5])
@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1e9, 50), (0, 1e-9)])
def test_normal_posteriors_follow_the_documented_model_in_any_units(arms, shift, unit):
    rng = np.random.default_rng(2)
    arm = rng.integers(arms, size=200)
    report = rng.normal(arm / 20)
    rows = 1 + np.bincount(arm)[:, None]
    means = (np.bincount(arm, report)[:, None] + report.mean()) / rows
    expected = chance_of_best(stats.norm(means, report.std() / np.sqrt(rows)))
    assert thompson(arms, arm, shift + unit * report) == pytest.approx(expected, abs=1e-5)


def test_constant_reports_favour_no_arm():
    assert thompson(2, np.array([0, 1, 1]), np.full(3, 0.1)) == pytest.approx([0.5, 0.5])


def test_binary_reports_after_others_stay_out_of_the_beta_model():
    assert thompson(2, np.array([0, 0]), np.array([-1.0, 1.0])) == pytest.approx([0.5, 0.5])
