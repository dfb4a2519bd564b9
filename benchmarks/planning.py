"""Planning.

Each plan solves for the n that gives 80% power, and is then checked by 6,000 simulated trials with
another seed (Monte Carlo error 0.005). Of several arms, the power is that of the one with the
effect. Times are for a warm process with no boundaries kept from earlier calls, beside statsmodels'
`TTestIndPower().solve_power`. A first call is timed as a whole new process with an empty compile
cache, beside one that only imports pandas and scipy.stats. Mechanisms have ε = 1.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
from statsmodels.stats.power import TTestIndPower

import bandittest as bt
from bandittest.design.stopping import stopping_rule
from benchmarks.harness import ROOT, best_times, duration, table

RUNS = 6000
FIXED, NULL = {"assignment": "randomized"}, {"margin": 0.6, "total": 1}
LAPLACE, RESPONSE = {"mechanism": bt.Laplace(1)}, {"mechanism": bt.RandomizedResponse(1)}
GAUSSIAN, LIFT = {"mechanism": bt.Gaussian(1, 0.02)}, {"measure": "lift"}
NAMED, TUNED = FIXED | {"looks": 4}, FIXED | {"looks": "any", "n": 2}
RATES, LARGE = {"baseline": 0.3, "effect": 0.1}, {"baseline": 0.3, "effect": 0.2}
MEANS, CLUSTERS = {"effect": 0.3, "sd": 1}, {"cluster_size": 10, "icc": 0.05}
LEAST = {"alternative": "greater", "margin": 0.8, "measure": "ratio"}
SMALL = "means, d = 1.5, split exactly"
CASES = {
    "rates": (FIXED, RATES),
    "means": (FIXED, MEANS),
    SMALL: (FIXED, {"effect": 1.5, "sd": 1}),
    "skewed means": (FIXED | {"bounds": (0, 1)}, {"baseline": 0.05, "effect": 0.025, "sd": 0.1}),
    "rare events": (FIXED, {"baseline": 0.005, "effect": 0.1}),
    "Laplace, 1 to 4": (FIXED | LAPLACE | {"shares": (4, 1)}, LARGE),
    "randomized response": (FIXED | RESPONSE, RATES),
    "crosswise": (FIXED | {"mechanism": bt.RandomizedResponse.crosswise(0.2)}, LARGE),
    "lift": (FIXED | LIFT, {"baseline": 0.2, "effect": 0.4}),
    "ratio of rates above 0.8": (FIXED | LEAST, {"baseline": 0.3, "effect": 1.1}),
    "ratio of means above 0.8": (FIXED | LEAST, {"baseline": 5, "effect": 1, "sd": 4}),
    "odds ratio above 0.5": (
        FIXED | LEAST | {"measure": "odds-ratio", "margin": 0.5},
        {"baseline": 0.3, "effect": 1},
    ),
    "4 arms, Holm": (FIXED, LARGE | {"arms": 4}),
    "4 arms, Dunnett, 2:1:1:1": (
        FIXED | {"adjust": "dunnett", "shares": (2, 1, 1, 1)},
        MEANS | {"effect": 0.5},
    ),
    "an sd for each arm, 1 to 3": (FIXED | {"shares": (1, 3)}, {"effect": 0.5, "sd": (1, 3)}),
    "covariate, rates": (FIXED, RATES | {"r2": 0.3}),
    "covariate, sds 1 and 2": (FIXED, {"effect": 0.5, "sd": (1, 2), "r2": 0.5}),
    "covariate, randomized response": (FIXED | RESPONSE, LARGE | {"r2": 0.5}),
    "clusters, rates": (FIXED, RATES | CLUSTERS),
    "clusters, means": (FIXED, MEANS | CLUSTERS),
    "clusters, covariate, 3 arms": (FIXED, MEANS | CLUSTERS | {"r2": 0.3, "arms": 3}),
    "4 looks": (NAMED, RATES),
    "4 looks, few rows": (NAMED, {"effect": 0.8, "sd": 1}),
    "4 looks, skewed means": (
        NAMED | {"bounds": (0, 1)},
        {"baseline": 0.05, "effect": 0.025, "sd": 0.1},
    ),
    "4 looks with futility": (FIXED | {"looks": bt.Looks(4, futility=True)}, RATES),
    "4 looks, 3 arms": (NAMED, LARGE | {"arms": 3}),
    "4 looks, clusters": (NAMED, RATES | CLUSTERS),
    "4 looks, covariate": (NAMED, MEANS | {"r2": 0.4}),
    "4 looks, ratio above 0.8": (NAMED | LEAST, {"baseline": 0.3, "effect": 1.1}),
    "4 looks, sds 1 and 3, 1 to 3": (NAMED | {"shares": (1, 3)}, {"effect": 0.5, "sd": (1, 3)}),
    "any looks with `n`": (TUNED, RATES),
    "anytime, rates": ({}, LARGE),
    "anytime, means": ({}, MEANS),
    "anytime, lift, 3 arms": (LIFT, {"baseline": 0.3, "effect": 0.7, "arms": 3}),
    "anytime with `n`, Gaussian": ({"n": 2} | GAUSSIAN, {"baseline": 0.3, "effect": 0.4}),
    "anytime, randomized response": (RESPONSE, LARGE),
    "betting, rates": ({"method": "betting"}, RATES),
    "strategic, Laplace, both arms move": (NULL | LAPLACE, {"effect": 0.4}),
    "strategic, Laplace, one arm moves": (NULL | LAPLACE, {"baseline": 0.2, "effect": 0.45}),
    "strategic, randomized response": (NULL | RESPONSE, {"effect": 0.4}),
    "strategic, no privacy": (NULL, {"effect": 0.3}),
}
FIRST_CALLS = {
    "fixed size, clusters and a covariate": (
        "assignment='randomized'",
        "r2=0.3, cluster_size=20, icc=0.02",
    ),
    "4 looks, 4 arms": ("assignment='randomized', looks=4", "arms=4"),
    "anytime": ("", ""),
    "betting": ("method='betting'", ""),
    "strategic": ("total=0.65, margin=0.05", ""),
}


def split_exactly(plan):
    """Return the power in trials whose arms have just the planned rows."""
    arm = np.tile(np.repeat([0, 1], plan.per_arm), RUNS)
    reward = np.random.default_rng(1).normal(plan.effect * arm)
    data = {"reward": reward, "arm": arm, "run": np.arange(RUNS).repeat(plan.n)}
    return (plan.test.fit("reward ~ arm", data, by="run").tidy()["pvalue"] <= 0.05).mean()


def line(name, design, asked):
    def solve():
        stopping_rule.cache_clear()
        return bt.solve_power(bt.SequentialTest(**design), **asked)

    peer = partial(TTestIndPower().solve_power, 0.2, alpha=0.05, power=0.8)
    plan = solve()
    ours, theirs = best_times(solve, peer, repeat=1 if "simulation" in plan.method else 10)
    truth = {name: asked.get(name) for name in ("sd", "r2", "cluster_size", "icc")}
    found = bt.simulate(plan.test, plan.means, plan.n, **truth, runs=RUNS, rng=1, n_jobs=1)
    power = split_exactly(plan) if name == SMALL else found.arms["rejection_rate"].max()
    return plan.n, plan.power, power, plan.method, duration(ours), ours / theirs


def process(code):
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT, env=environment)


def first_calls():
    codes = [
        f"import bandittest as bt; bt.solve_power(bt.SequentialTest({design}), 0.3, 0.02, {asked})"
        for design, asked in FIRST_CALLS.values()
    ]
    calls = (partial(process, code) for code in ["import pandas, scipy.stats", *codes])
    bare, *times = best_times(*calls, repeat=2)
    rows = zip(FIRST_CALLS, map(duration, times), (time / bare for time in times), strict=True)
    return table(["first call", "time", "over the imports"], rows)


def run():
    header = ["design", "n", "planned", "simulated", "planned by", "time", "over statsmodels"]
    plans = table(header, [(name, *line(name, *case)) for name, case in CASES.items()])
    return f"{plans}\n\n{first_calls()}"
