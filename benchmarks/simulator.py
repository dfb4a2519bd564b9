"""The simulator.

`bt.simulate` on one core, once warm, for the strategic test of 1,000 rows with Laplace reports and
for a randomized test under Thompson sampling. The numpy baseline steps 10,000 runs together, and
neither it nor the plain loops compute a p-value or an interval. The cache line starts a new process
twice, the first time with an empty numba cache.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np

import bandittest as bt
from benchmarks import rules
from benchmarks.harness import best_times, duration, peak_memory, table

N, RUNS, SIGMA = 1000, 10_000, math.sqrt(2.16)
GAIN, PULL = 1 / N + 1 / (SIGMA * math.sqrt(N)), 0.3 / N
STRATEGIC = bt.SequentialTwoArmTest(margin=0.6, total=1, sigma=SIGMA, mechanism=bt.Laplace(1))
strategic = partial(bt.simulate, STRATEGIC, (0.2, 0.8), n=N, runs=RUNS, rng=0, n_jobs=1)


def vectorised(rng):
    x, variation = np.zeros((2, RUNS))
    for _ in range(N):
        left = x <= 0
        mean = np.where(left, 0.8, 0.2)
        step = ((rng.random(RUNS) < mean) + rng.laplace(size=RUNS) - mean) * GAIN
        x += step + np.where(left, PULL, -PULL)
        variation += step * step


def plain(rng, runs=20):
    for _ in range(runs):
        x = variation = 0.0
        for _ in range(N):
            mean, pull = (0.8, PULL) if x <= 0 else (0.2, -PULL)
            step = (rng.binomial(1, mean) + rng.laplace() - mean) * GAIN
            x += step + pull
            variation += step * step


def speeds(rng):
    test = bt.SequentialTwoArmTest(assignment="randomized")
    thompson = partial(bt.simulate, test, (0.5, 0.5), N, policy=bt.Thompson(), rng=0, n_jobs=1)
    ours, numpy, loop, sampling, sampling_loop, one, two = best_times(
        strategic,
        partial(vectorised, rng),
        partial(plain, rng),
        partial(thompson, runs=RUNS),
        partial(rules.python_loop, [0.5, 0.5], rng),
        partial(strategic, runs=10 * RUNS),
        partial(strategic, runs=10 * RUNS, n_jobs=2),
        repeat=20,
    )
    row, pull = ours / (N * RUNS), sampling / (N * RUNS)
    yield "strategic", "numpy across runs", duration(row), numpy / ours
    yield "strategic", "a plain loop", duration(row), loop / (20 * N) / row
    yield "Thompson", "a plain loop", duration(pull), sampling_loop / rules.SLOW / pull
    yield "strategic, two cores", "one core", duration(two / (10 * N * RUNS)), one / two


def cache():
    line = "-m bandittest simulate --means 0.2 0.8 --n 1000 --margin 0.6 --total 1".split()
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, *line], env=environment, check=True, capture_output=True
            )
            yield duration(time.perf_counter() - start)


def run():
    header = ["simulated", "beside", "per row", "times faster"]
    timed = table(header, speeds(np.random.default_rng(0)))
    sizes = (100, 1000, 10_000, 100_000)
    memory = [f"{peak_memory(partial(strategic, n=n, runs=1000)) / 1e6:.2f} MB" for n in sizes]
    return "\n\n".join(
        [
            timed,
            table(["rows in each of 1,000 runs", *sizes], [["peak memory", *memory]]),
            table(["`bandittest simulate`", "compiling", "cached"], [["time", *cache()]]),
        ]
    )
