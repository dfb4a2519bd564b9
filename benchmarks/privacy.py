"""Privacy mechanisms.

Variances are exact, for rewards in [0, 1], and at the worst reward unless it is binary. Speeds are
for real releases of simulated yes/no rewards at ε = 1, beside OpenDP's
`make_randomized_response_bitvec` with the same chance of a flip. The last table gives the median
length, over 21 simulated logs with a rate of 0.3, at which a wrongly declared log is first refused.
"""

import math

import numpy as np
import opendp.prelude as dp

import bandittest as bt
from benchmarks.harness import best_times, duration, table

REWARDS = np.linspace(0, 1, 5001)


def choice():
    rows = []
    for epsilon in [0.25, 0.5, 1, 2, 4, 8]:
        laplace, best = bt.Laplace(epsilon).variance(0), bt.best_mechanism(epsilon)
        binary = bt.best_mechanism(epsilon, binary=True).variance(0) / laplace
        worst = best.variance(REWARDS).max() / laplace
        rows.append([epsilon, binary, worst, best.levels])
    return table(["ε", "best / Laplace, binary", "any reward", "levels"], rows)


def calibration():
    rows = []
    for epsilon in [0.5, 1]:
        analytic = bt.Gaussian(epsilon, 0.02).variance(0)
        classical = bt.Gaussian(epsilon, 0.02, calibration="classical").variance(0)
        rows.append([epsilon, analytic, classical, analytic / classical])
    return table(["ε, at δ = 0.02", "analytic Gaussian", "classical", "ratio"], rows)


def speed(n=200_000, few=5_000):
    bits = np.random.default_rng(0).random(n) < 0.3
    packed = np.packbits(bits).tobytes()
    dp.enable_features("contrib")
    peer = dp.m.make_randomized_response_bitvec(
        dp.bitvector_domain(max_weight=n), dp.discrete_distance(), f=2 / (1 + math.e)
    )
    theirs, response, laplace, gaussian = best_times(
        lambda: peer(packed),
        lambda: bt.RandomizedResponse(1).privatize(bits),
        lambda: bt.Laplace(1).privatize(bits[:few]),
        lambda: bt.Gaussian(1, 0.02).privatize(bits[:few]),
    )
    rows = [
        ["randomized response", duration(response / n), theirs / response],
        ["OpenDP's bit vector", duration(theirs / n), 1],
        ["Laplace, through OpenDP", duration(laplace / few), ""],
        ["Gaussian, through OpenDP", duration(gaussian / few), ""],
    ]
    return table(["release", "per value", "times faster than the bit vector"], rows)


def first_refusal(declared, actual, rng):
    reports = (rng.random(2000) < 0.3).astype(float)
    if actual is not None:
        reports = actual.privatize(reports, rng)
    for n in range(1, len(reports)):
        try:
            declared.check_reports(reports[:n], column="reward", where=str)
        except bt.InputError:
            return n
    return math.inf


def declarations():
    rng, rows = np.random.default_rng(0), []
    for declared, actual in [
        (bt.Laplace(1), None),
        (bt.Laplace(4), None),
        (bt.Gaussian(1, 0.02), None),
        (bt.Laplace(1), bt.Laplace(2)),
        (bt.Laplace(1), bt.Laplace(0.5)),
        (bt.Gaussian(1, 0.02), bt.Gaussian(1, 0.02, calibration="classical")),
    ]:
        lengths = [first_refusal(declared, actual, rng) for _ in range(21)]
        rows.append([declared, actual or "none", float(np.median(lengths))])
    return table(["declared", "used", "rows to refusal"], rows)


def run():
    return "\n\n".join([choice(), calibration(), speed(), declarations()])
