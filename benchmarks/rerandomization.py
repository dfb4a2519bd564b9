"""Re-randomization.

Each design draws 4,000 simulated logs with equal arms, and gives each to `bt.compare` with its rule
and 19 re-runs, which is enough for an exact 5% test. The textbook test is Pearson's chi-square, or
the F test for noisy reports. "Ballot" has the shape of Offer-Westort, Coppock and Green's study:
8 arms, 10 batches of 100, a rate of 0.87. An arm that gets no row is left out of its log, as it
would be in practice. The Monte Carlo error of a rate is 0.35 points. Times are for 10,000 re-runs
of a 1,000-row log through `bt.compare`, once compiled.
"""

from functools import partial

import numpy as np
from scipy import special

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.simulation.draw import draw_log, empty_rows
from bandittest.simulation.rewards import bernoulli
from benchmarks.harness import best_times, duration, table

LOGS = 4000
BINARY = Scale(bounded=True, levels=2)
DESIGNS = {
    "ballot": (bt.Thompson(0.1, 100), bernoulli([0.87] * 8), 1000, None),
    "pure Thompson": (bt.Thompson(), bernoulli([0.5, 0.5]), 1000, None),
    "pure Thompson, arms go empty": (bt.Thompson(), bernoulli([0.9] * 5), 25, None),
    "rare events (1%)": (bt.Thompson(), bernoulli([0.01, 0.01]), 1000, None),
    "Laplace, ε = 1": (bt.Thompson(), bernoulli([0.5, 0.5]), 1000, bt.Laplace(1)),
}


def draw(policy, rewards, n, mechanism, rng):
    scale = mechanism.scale if mechanism else BINARY
    rows = draw_log(policy.start(len(rewards.means), scale), rewards, scale, empty_rows(n), rng)
    return {"arm": rows.arm, "y": rows.report}


def textbook(arm, y, noisy):
    arm = np.unique(arm, return_inverse=True)[1]
    rows, excess = np.bincount(arm), y - y.mean()
    between, total = np.sum(np.bincount(arm, excess) ** 2 / rows), excess @ excess
    df, rest = len(rows) - 1, len(y) - len(rows)
    if noisy:
        return special.fdtrc(df, rest, between / df / ((total - between) / rest))
    return special.chdtrc(df, len(y) * between / total) if total else 1.0


def false_rejections(policy, rewards, n, mechanism):
    rng, ours, theirs, refused = np.random.default_rng(0), 0, 0, 0
    for _ in range(LOGS):
        log = draw(policy, rewards, n, mechanism, rng)
        theirs += textbook(log["arm"], log["y"], mechanism is not None) <= 0.05
        try:
            result = bt.compare(
                "y ~ arm", log, assignment=policy, mechanism=mechanism, runs=19, rng=rng
            )
        except bt.InputError:
            refused += 1
        else:
            ours += result.overall.pvalue <= 0.05
    return f"{ours / LOGS:.1%}", f"{theirs / LOGS:.1%}", refused


def speed(policy, arms):
    log = draw(policy, bernoulli([0.5] * arms), 1000, None, np.random.default_rng(0))
    (taken,) = best_times(partial(bt.compare, "y ~ arm", log, assignment=policy, rng=0), repeat=1)
    return f"`{policy!r}`", arms, duration(taken)


def run():
    sizes = [(name, design[2], *false_rejections(*design)) for name, design in DESIGNS.items()]
    times = [speed(bt.Thompson(), 2), speed(bt.Thompson(), 3), speed(bt.Thompson(0.1, 100), 8)]
    return "\n\n".join(
        [
            table(["design", "rows", "rejected", "textbook", "logs refused"], sizes),
            table(["rule", "arms", "10,000 re-runs"], times),
        ]
    )
