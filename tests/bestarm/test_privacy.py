"""The privacy proof's steps, on runs of `identify_best_arm` whose releases are recorded."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pytest
from scipy.stats import chisquare, dlaplace

import bandittest as bt
from bandittest.bestarm import live, releases
from bandittest.bestarm.releases import FINE_GRID, least_lead
from bandittest.bestarm.rounds import lead_round

MEANS = (0.9, 0.5, 0.4)
PRIVATE = [
    ("mixture", 4.0, 0),
    ("mixture", 0.2, 0),
    ("mixture", 0.2, 0.05),
    ("adap-tt", 2.0, 0),
    ("dp-se", 2.0, 0),
]
PERTURB = live.perturb


@dataclass
class Run:
    """A search on a fixed table of rewards. Given `replay`, its releases are forced to those."""

    rewards: np.ndarray
    replay: list | None = None
    requests: list = field(default_factory=list)
    exact: list = field(default_factory=list)
    budgets: list = field(default_factory=list)
    releases: list = field(default_factory=list)
    read: Counter = field(default_factory=Counter)

    def pull(self, arm, size):
        self.requests.append((arm, size))
        self.read[arm] += size
        return self.rewards[arm, self.read[arm] - size : self.read[arm]]

    def perturb(self, rng, value, epsilon):
        release = self.replay[len(self.exact)] if self.replay else PERTURB(rng, value, epsilon)
        self.exact.append(value)
        self.budgets.append(epsilon)
        self.releases.append(release)
        return release

    def search(self, algorithm, epsilon, tolerance=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(live, "perturb", self.perturb)
            return bt.identify_best_arm(
                self.pull, len(MEANS), epsilon, algorithm=algorithm, rng=1, tolerance=tolerance
            )


def table(seed):
    uniform = np.random.default_rng(seed).random((len(MEANS), 20_000))
    return (uniform < np.array(MEANS)[:, None]).astype(float)


@pytest.mark.parametrize(("algorithm", "epsilon", "tolerance"), PRIVATE)
def test_one_reward_moves_one_release_by_at_most_its_sensitivity(algorithm, epsilon, tolerance):
    original, rng, moved = Run(table(0)), np.random.default_rng(2), []
    pulls = original.search(algorithm, epsilon, tolerance).arm_pulls
    for arm, count in enumerate(pulls):
        for person in (0, count - 1, *rng.integers(count, size=6)):
            changed = Run(table(0), original.releases)
            changed.rewards[arm, person] = 1 - changed.rewards[arm, person]
            changed.search(algorithm, epsilon, tolerance)
            # The log of the ratio of the two tables' likelihoods, for any outputs, is within this.
            losses = abs(np.subtract(changed.exact, original.exact)) * original.budgets
            assert losses.sum() <= epsilon
            moved.append(np.count_nonzero(losses))
    assert max(moved) == 1
    # A least lead need not move, and AdaP-TT never releases an unfinished phase.
    if algorithm == "dp-se" or (algorithm, epsilon) == ("mixture", 4.0):
        assert min(moved) == 1


@pytest.mark.parametrize(("algorithm", "epsilon", "tolerance"), PRIVATE)
def test_decisions_and_results_follow_from_the_releases_alone(algorithm, epsilon, tolerance):
    original = Run(table(0))
    result = original.search(algorithm, epsilon, tolerance)
    opposite = Run(1 - table(1), original.releases)
    assert opposite.search(algorithm, epsilon, tolerance) == result
    assert opposite.requests == original.requests
    assert opposite.exact != original.exact


def test_those_runs_include_a_release_of_the_lead(monkeypatch):
    leads = []
    monkeypatch.setattr(releases, "least_lead", lambda *a: leads.append(a) or least_lead(*a))
    Run(table(0)).search("mixture", 0.2)
    assert leads


def test_the_least_lead_has_sensitivity_one_on_every_table():
    def lead(bits):
        rewards = [iter(bits[:3]), iter(bits[3:5]), iter(bits[5:])]
        counts = [sum(islice(rewards[a], n)) for a, n in zip(plan.arms, plan.sizes, strict=True)]
        return least_lead(counts, plan.hurdles)

    plan = lead_round(0, np.array([1, 2]), np.array([[3, 2], [2, 3], [1, -1]]))
    leads = np.zeros((2,) * 8)
    for bits in np.ndindex(leads.shape):
        leads[bits] = lead(bits)
        assert leads[bits] == min(
            sum(bits[:3]) - sum(bits[3:5]) - 1, sum(bits[:2]) - sum(bits[5:]) + 1
        )
    assert [abs(np.diff(leads, axis=person)).max() for person in range(8)] == [1] * 8


@pytest.mark.parametrize("epsilon", [1e-9 / FINE_GRID, 1e-9, 0.1, 1 / 3, 1, 7, 1e6])
def test_opendp_certifies_the_budget(epsilon):
    assert epsilon * (1 - 1e-12) <= live.laplace_measurement(epsilon).map(1) <= epsilon


@pytest.mark.parametrize("seed", [3, None])
def test_the_noise_is_integer_laplace(seed):
    rng = seed and np.random.default_rng(seed)
    noise = np.array([live.perturb(rng, 10, 0.7) - 10 for _ in range(4000)])
    expected = np.diff(dlaplace.cdf([-math.inf, *range(-4, 4), math.inf], 0.7)) * noise.size
    # Secure noise cannot be seeded, so the level is one that chance never reaches.
    assert chisquare(np.bincount(noise.clip(-4, 4) + 4), expected).pvalue > 1e-9


def test_without_a_seed_every_release_comes_from_opendp(monkeypatch):
    measurement, budgets = live.laplace_measurement, []
    monkeypatch.setattr(live, "laplace_measurement", lambda e: budgets.append(e) or measurement(e))
    monkeypatch.delattr(live, "seeded_noise")
    result = bt.identify_best_arm(lambda arm, size: [(0.2, 0.8)[arm]] * size, 2, 0.5, alpha=1e-9)
    assert (result.best, result.seeded, set(budgets)) == (1, False, {0.5})
