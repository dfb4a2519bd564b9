"""False rejections over all looks.

The percentage of simulated trials with equal arms that reject at 5% at any look, through
`compare(by=)`. A cell gives it for open-ended / planned / five named looks. The first two are
looked at 8 times, from a tenth of n to twice n; [calibration](#calibration) has denser looks. The
baseline rises by a third, and a trait of each unit scales its mean. Binary rewards start at 0.3,
rare ones at 0.02, skewed ones are lognormal with a log sd of 1.2, and privatised ones have Laplace
noise at ε = 1. A cluster has 1 to 3 rows, and n counts clusters. "A rule" is `EpsilonGreedy(0.3)`,
and the other adaptive logs come from Thompson sampling with a tenth uniform. With three arms the
error is family-wise. A figure comes from 400 runs (Monte Carlo error 1.1), or if that gave more
than 5.5%, from 2,000 fresh ones (0.5). The last column is the largest percentage of trials that
were refused at any look.
"""

from itertools import product

import numpy as np

from benchmarks.harness import table
from tests.simulated.crossed import ADJUSTMENTS, ASSIGNMENTS, LOOKS, REWARDS, Crossed

RUNS, MORE_BLOCKS = 400, 5


def cell(trials, rng):
    logs = trials.logs(RUNS, rng)
    for looks in LOOKS:
        found = trials.errors(logs, looks)
        if found[0] > 0.055:
            fresh = (trials.logs(RUNS, rng) for _ in range(MORE_BLOCKS))
            found = np.mean([trials.errors(more, looks) for more in fresh], axis=0)
        yield 100 * found


def crossed(n, lift=0.0):
    rows = []
    for seed, kind in enumerate(product(ASSIGNMENTS, ADJUSTMENTS)):
        rng = np.random.default_rng([n, seed])
        found = np.array([list(cell(Crossed(*kind, law, n, lift), rng)) for law in REWARDS])
        cells = (" / ".join(f"{rate:.1f}" for rate in rates) for rates in found[..., 0])
        rows.append([*kind, *cells, f"{found[..., 1].max():.1f}"])
    return table([f"assignment, n = {n}", "adjustment", *REWARDS, "refused"], rows)


def run():
    return "\n\n".join(crossed(n) for n in (50, 400))
