"""Speed of the Bandit distribution.

Each cell is the time that `bandit` takes as a multiple of `scipy.stats.norm`'s, once compiled code
is loaded. Arrays hold a million values: each law's own draws, or uniform probabilities. The last
rows time a 50-digit quantile in units of the 50-digit cdf at that quantile.
"""

from functools import partial

import numpy as np
from scipy.stats import norm

import bandittest as bt
from benchmarks.harness import best_times, duration, table

SIZE = 1_000_000
LAWS = [(-0.3, 0.5, 0.5), (3, 0, 0), (-1.5, 0.75, 0.25), (1.5, 0.75, 0.25)]
JOBS = ["pdf", "cdf", "sf", "ppf", "rvs", "scalar cdf"]
SCALAR_CALLS = 200


def _call(job, family, shapes):
    rng = np.random.default_rng(1)
    draw = partial(family.rvs, *shapes, size=SIZE, random_state=rng)
    if job == "scalar cdf":
        return lambda: [family.cdf(0.3, *shapes) for _ in range(SCALAR_CALLS)]
    if job == "rvs":
        return draw
    return partial(getattr(family, job), rng.random(SIZE) if job == "ppf" else draw(), *shapes)


def _precise_ratio(shapes, p):
    precise = bt.BanditDistribution(*shapes).precise(50)
    quantile, cdf = best_times(partial(precise.ppf, p), partial(precise.cdf, precise.ppf(p)))
    return quantile / cdf


def run():
    rows = []
    for job in JOBS:
        base, *times = best_times(_call(job, norm, ()), *(_call(job, bt.bandit, s) for s in LAWS))
        each = base / SCALAR_CALLS if job == "scalar cdf" else base
        rows.append([job, duration(each), *(time / base for time in times)])
    for p in ("0.3", "1e-1000"):
        rows.append([f"50-digit ppf({p})", "", *(_precise_ratio(s, p) for s in LAWS)])
    return table(["job", "norm", *(f"B{shapes}" for shapes in LAWS)], rows)
