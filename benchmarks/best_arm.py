"""Pulls to find the best arm.

Simulated Bernoulli arms at alpha = 0.01: mu1 = (.95, .9, .9, .9, .5), mu2 = (.75, .7, .7, .7, .7),
mu3 = (0, .25, .5, .75, 1) and mu4 = (.75, .625, .5, .375, .25). The floor is T*_ε kl(alpha,
1 - alpha). The first table gives mean pulls, from 20,000 runs of the default (standard error under
1%) and 200 of each other algorithm (under 10%). "Heuristic" is AdaP-TT with the unproved threshold
of its authors' code. The default's constants were tuned on these rows and on other random problems.

The second table is on problems that no tuning saw. Each line has 15 sets of means, five from each
of uniform(0, 1), beta(2, 8) and normal(0.6, 0.1), redrawn if the best two are within 0.01. It gives
medians over the sets, with the worst in brackets, from 200 runs of the default and of DP-SE and 3
of each AdaP-TT.
"""

import math

import numpy as np

import bandittest as bt
from bandittest.bestarm.toptwo import start_adap_tt, step_adap_tt_until
from bandittest.core.compiled import compiled, kernel
from bandittest.core.limits import MAX_SIMULATED_ROWS
from bandittest.simulation.bestarm import search_repeatedly
from benchmarks.harness import table

ALPHA = 0.01
INSTANCES = {
    "mu1": (0.95, 0.9, 0.9, 0.9, 0.5),
    "mu2": (0.75, 0.7, 0.7, 0.7, 0.7),
    "mu3": (0, 0.25, 0.5, 0.75, 1),
    "mu4": (0.75, 0.625, 0.5, 0.375, 0.25),
}
FAMILIES = [("uniform", 0, 1), ("beta", 2, 8), ("normal", 0.6, 0.1)]


@kernel
def heuristic_threshold(n, m, arms, epsilon, alpha):
    nats = -math.log(alpha)
    peeking = math.log((1 + math.log(n)) * (1 + math.log(m)))
    # The authors measure the cost with sigma = 1, and we with 1/2.
    return 4 * (nats + peeking + (1 / n + 1 / m) * (nats / epsilon) ** 2)


@kernel
def heuristic(search, state, last, released):
    return step_adap_tt_until(heuristic_threshold, search, state, last, released)


def heuristic_runs(world, settings, runs):
    return search_repeatedly(start_adap_tt, heuristic, world, settings, runs)


def floor(means, epsilon):
    return bt.t_star_epsilon(means, epsilon) * (1 - 2 * ALPHA) * math.log(1 / ALPHA - 1)


def mean_pulls(means, epsilon, runs, rng):
    """Return the floor, and the pulls of the default, of both AdaP-TTs and of DP-SE."""
    ours, proved, elimination = (
        bt.simulate_best_arm(means, epsilon, ALPHA, name, count, rng, n_jobs=1).mean_pulls
        for name, count in zip(("mixture", "adap-tt", "dp-se"), runs, strict=True)
    )
    world, settings = (rng, np.array(means, float)), (epsilon, ALPHA, 0.0, MAX_SIMULATED_ROWS)
    unproved = float(compiled(heuristic_runs)(world, settings, runs[1])[0].mean())
    return floor(means, epsilon), ours, proved, unproved, elimination


def standard(name, epsilon, rng):
    least, ours, *others = mean_pulls(INSTANCES[name], epsilon, (20_000, 200, 200), rng)
    return name, epsilon, least, ours, *others, ours / least, min(others) / ours


def random_means(arms, family, rng):
    while True:
        means = np.sort(getattr(rng, family[0])(*family[1:], arms).clip(0, 1))
        if means[-1] - means[-2] >= 0.01:
            return rng.permutation(means)


def unseen(arms, epsilon, rng):
    problems = [random_means(arms, family, rng) for family in FAMILIES * 5]
    least, ours, *others = np.transpose(
        [mean_pulls(m, epsilon, (200, 3, 200), rng) for m in problems]
    )
    gains = [f"{np.median(other / ours):.1f} ({min(other / ours):.1f})" for other in others]
    return arms, epsilon, f"{np.median(ours / least):.1f} ({max(ours / least):.1f})", *gains


def run():
    rng, budgets = np.random.default_rng(20), (1.0, 0.1, 0.01)
    rivals = ["AdaP-TT", "heuristic", "DP-SE"]
    first = table(
        ["means", "ε", "floor", "default", *rivals, "default / floor", "best other / default"],
        [standard(name, epsilon, rng) for name in INSTANCES for epsilon in budgets],
    )
    second = table(
        ["arms", "ε", "default / floor", *(f"{name} / default" for name in rivals)],
        [unseen(arms, epsilon, rng) for arms in (2, 5, 10, 20, 50) for epsilon in budgets],
    )
    return f"{first}\n\n{second}"
