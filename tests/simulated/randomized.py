"""Randomized trials with a covariate, as functions from a number of runs to their columns."""

import numpy as np

from tests.simulated.adaptive import bernoulli


def rows(sizes, rates):
    def draw(runs, rng):
        arm = rng.permuted(np.tile(np.repeat([0, 1], sizes), (runs, 1)), axis=1)
        x = rng.uniform(-1, 1, arm.shape)
        reward = bernoulli(np.take(rates, arm) + rates[0] * x / 8, rng)
        return {"arm": arm, "x": x, "reward": reward}

    return draw


def clusters(control, treated):
    def draw(runs, rng):
        # Sites enter in any order, as they would if they were randomized.
        sizes, arm = np.array(control + treated), np.repeat([0, 1], [len(control), len(treated)])
        site = np.array([(o := rng.permutation(len(sizes))).repeat(sizes[o]) for _ in range(runs)])
        x, noise = rng.normal(size=(2, *site.shape))
        shared = np.take_along_axis(rng.normal(size=(runs, len(sizes))), site, axis=1)
        return {"arm": arm[site], "x": x, "reward": x + noise + shared, "site": site}

    return draw
