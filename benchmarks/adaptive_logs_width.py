"""Weighted intervals on the design of Hadad et al.

Three arms get 10,000 rows with noise uniform on [-1, 1], by Thompson sampling with the floor
t^-0.7 / 3, updated every 10 rows. The table gives the coverage and the mean radius of 90%
intervals for arm 3 minus arm 1, over 2,000 simulated logs. "Theirs" is the paper's estimator with
its two-point weights, which sees every arm's probability; `weighted` sees the chosen arm's only.

The authors' code estimates each probability from 20 posterior draws, so it jumps at random between
the floor and multiples of 0.05. The last rows do the same. Weights that come from earlier rows
cannot foresee those jumps, so there `weighted` keeps its coverage but is wider, and at times
unbounded.
"""

import numpy as np

from benchmarks.harness import table
from tests.simulated.adaptive import Design, falling_floor, uniform_noise
from tests.simulated.rates import each_run, stacked

RUNS, SIZE, DECAY = 2000, 10, 0.7
MEANS = [(1, 1, 1), (0.9, 1, 1.1), (0.5, 1, 1.5)]
CASES = [
    *((means, None, 0.0) for means in MEANS),
    (MEANS[0], None, 0.2),
    *((means, 20, 0.0) for means in MEANS),
]


def two_point(arm, reward, chance):
    """Return the paper's estimate and standard error for the last arm minus the first."""
    n, t = len(arm), np.arange(1, len(arm) + 1)
    pulled, chance = arm == np.array([[0], [2]]), chance.T[[0, 2]]
    model = ((pulled * reward).cumsum(1) - pulled * reward) / (pulled.cumsum(1) - pulled).clip(1)
    score = model + pulled * (reward - model) / chance
    if_starved = t**-DECAY / (t**-DECAY + (n ** (1 - DECAY) - t ** (1 - DECAY)) / (1 - DECAY))
    spent = (1 - chance) * if_starved + chance / (n - t + 1)
    left = np.c_[np.ones(2), (1 - spent[:, :-1]).cumprod(1)]
    weight = np.sqrt(spent * left * chance)
    weight /= weight.sum(1, keepdims=True)
    mean = (weight * score).sum(1)
    return mean[1] - mean[0], np.linalg.norm(weight * (score - mean[:, None]))


def measure(means, draws, drift, runs=RUNS):
    design = Design(means, 10_000 // SIZE, SIZE, falling_floor, drift, uniform_noise, draws)
    rng, limits = np.random.default_rng(5), []
    for _ in range(runs // 500):
        columns, chances = design.draw(500, rng)
        tidy = each_run("reward ~ arm", stacked(**columns), propensity="p", alpha=0.1)
        for run, *ours in tidy.query("arm == 2")[["run", "low", "high"]].itertuples(index=False):
            chance = chances[run].repeat(SIZE, 0)
            centre, stderr = two_point(columns["arm"][run], columns["reward"][run], chance)
            limits.append([centre + 1.645 * stderr * np.array([-1, 1]), ours])
    low, high = np.transpose(limits)
    covered = ((low < means[2] - means[0]) & (means[2] - means[0] < high)).mean(1)
    radius = (high - low).mean(1) / 2
    source = f"{draws} draws" if draws else "exact"
    return [str(means), source, drift, *covered, *radius, radius[1] / radius[0]]


def run():
    header = ["means", "probabilities", "drift", "coverage, theirs", "coverage, `weighted`"]
    header += ["radius, theirs", "radius, `weighted`", "ratio"]
    return table(header, [measure(*case) for case in CASES])
