"""Speed and growth of the batched, weighted and regression methods.

The first table times `compare` with `propensity=` on a simulated Thompson log of 100,000 rows and
3 arms, with its reading and checks. The baseline is a plain Python loop over the frame's rows that
computes weighted means of the same kind with simple standard errors, and neither checks the log nor
allows for drift. The second table gives the time and the peak memory of `compare` on larger logs.
"""

import math
from functools import partial

import numpy as np
import pandas as pd

import bandittest as bt
from benchmarks.harness import best_times, duration, peak_memory, table
from tests.simulated.adaptive import Design, tenth_uniform, uniform_noise

CALLS = {
    "`batched`": partial(bt.compare, "reward ~ arm | batch"),
    "`weighted`": partial(bt.compare, "reward ~ arm", propensity="p"),
    "`regression`": partial(bt.compare, "reward ~ arm + x", assignment="randomized"),
    "`regression`, clusters of 10": partial(
        bt.compare, "reward ~ arm + x", assignment="randomized", cluster="user"
    ),
}
SHAPES = [(100_000, 3), (1_000_000, 3), (100_000, 1000)]


def plain_loop(frame, arms):
    """Return each contrast's difference of weighted means, and its standard error."""
    inverse, last = [arms] * arms, [0] * arms
    sides = {(other, arm): [] for other in range(1, arms) for arm in (0, other)}
    for t, row in enumerate(frame.itertuples()):
        guess = [max(inverse[arm], (t - last[arm]) / 2) for arm in range(arms)]
        for other in range(1, arms):
            if row.arm in (0, other):
                h = (t + 10) ** -0.2 / math.sqrt(guess[0] + guess[other])
                sides[other, row.arm].append((h / row.p, row.reward))
        inverse[row.arm], last[row.arm] = 1 / row.p, t
    mean, variance = {}, {}
    for side, rows in sides.items():
        total = sum(weight for weight, _ in rows)
        mean[side] = sum(weight * reward for weight, reward in rows) / total
        variance[side] = sum((weight * (y - mean[side]) / total) ** 2 for weight, y in rows)
    return [
        (mean[arm, arm] - mean[arm, 0], math.sqrt(variance[arm, arm] + variance[arm, 0]))
        for arm in range(1, arms)
    ]


def against_loop():
    design = Design((1, 1, 1), 100, 1000, tenth_uniform, report=uniform_noise)
    frame = design.log()
    loop, ours = best_times(partial(plain_loop, frame, 3), partial(CALLS["`weighted`"], frame))
    row = [duration(loop), duration(ours), loop / ours]
    return table(["plain loop", "`weighted`", "times faster"], [row])


def cost(call, rows, arms):
    rng, row = np.random.default_rng(0), np.arange(rows)
    frame = pd.DataFrame({"arm": rng.integers(arms, size=rows), "p": 1 / arms})
    frame = frame.assign(reward=rng.random(rows), x=rng.random(rows))
    frame = frame.assign(batch=10 * row // rows, user=row // 10)
    (seconds,) = best_times(partial(call, frame), repeat=2)
    peak = peak_memory(partial(call, frame))
    return f"{duration(seconds)}, {peak / 1e6:.0f} MB"


def run():
    header = ["method", *(f"{rows:,} rows, {arms:,} arms" for rows, arms in SHAPES)]
    growth = [[name, *(cost(call, *shape) for shape in SHAPES)] for name, call in CALLS.items()]
    return f"{against_loop()}\n\n{table(header, growth)}"
