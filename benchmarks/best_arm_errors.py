"""Errors of best-arm identification.

The share of simulated runs that name a wrong arm, which must not exceed alpha, and the runs that
never stopped. Two close arms under strong privacy come nearest to the default's guarantee. On the
other problems the runners-up are tied, so a run that lost the best arm for good would never stop.
TTUCB runs without privacy.

The second table is for the default with a tolerance, from 20,000 runs. It gives the mean pulls, and
in brackets the share that named an arm further from the best than the tolerance. The last three
rows are the hardest for that guarantee: with 0.05, every rival is just outside it.
"""

import math

import numpy as np

import bandittest as bt
from benchmarks.harness import table

PROBLEMS = [
    ((0.95, 0.949, 0.949, 0.949, 0.05), 0.1),
    ((0.95, 0.9, 0.9, 0.9, 0.5), 0.1),
    ((0.75, 0.7, 0.7, 0.7, 0.7), 0.01),
    ((0.5, 0.499), 0.001),
]
TOLERANT = [
    ((0.75, 0.7, 0.7, 0.7, 0.7), 1.0, 0.01),
    ((0.75, 0.7, 0.7, 0.7, 0.7), 0.1, 0.01),
    ((0.5, 0.49, 0.45, 0.4, 0.3), 1.0, 0.01),
    ((0.5, 0.5, 0.5, 0.5, 0.5), 1.0, 0.01),
    ((0.5, 0.449, 0.449, 0.449, 0.449), 1.0, 0.01),
    ((0.5, 0.449), 0.01, 0.01),
    ((0.5, 0.449), 0.01, 0.2),
]
RUNS = {"mixture": 20_000, "adap-tt": 300, "dp-se": 20_000, "ttucb": 40}


def errors(means, epsilon, alpha, rng):
    results = [
        bt.simulate_best_arm(
            means, math.inf if name == "ttucb" else epsilon, alpha, name, runs, rng, n_jobs=1
        )
        for name, runs in RUNS.items()
    ]
    unstopped = sum(int(np.sum(result.answers < 0)) for result in results)
    return means, epsilon, alpha, *(f"{r.error_rate:.2%}" for r in results), unstopped


def tolerant(means, epsilon, alpha, rng):
    cells, unstopped = [], 0
    for tolerance in (0, 0.02, 0.05):
        if not tolerance and means.count(max(means)) > 1:
            cells.append("a tie")
            continue
        result = bt.simulate_best_arm(
            means, epsilon, alpha, runs=20_000, rng=rng, n_jobs=1, tolerance=tolerance
        )
        cells.append(f"{result.mean_pulls:,.0f} ({result.error_rate:.2%})")
        unstopped += int(np.sum(result.answers < 0))
    return means, epsilon, alpha, *cells, unstopped


def run():
    rng = np.random.default_rng(21)
    algorithms = [f"{name}, {runs:,} runs" for name, runs in RUNS.items()]
    exact = table(
        ["means", "ε", "alpha", *algorithms, "never stopped"],
        [errors(*problem, alpha, rng) for problem in PROBLEMS for alpha in (0.01, 0.2)],
    )
    near = table(
        ["means", "ε", "alpha", "no tolerance", "0.02", "0.05", "never stopped"],
        [tolerant(*problem, rng) for problem in TOLERANT],
    )
    return f"{exact}\n\n{near}"
