"""Speed of the best-arm bounds and simulations.

One core, once warm. SLSQP maximises the least of the rivals' costs over the weights, with the
inner minimum in closed form and numerical gradients. AdaP-TT's baseline is a plain Python loop over
the pulls, on lists, at ε = 1. On mu4 the two take exactly the same steps. On mu1 ours takes up to
8 pulls in a round, as it does for any arm with over 32,768.

The last table times one durable step, and a bare SQLite insert and commit with the same settings in
the same folder. These times depend mostly on the disk.
"""

import random
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import rel_entr

import bandittest as bt
from bandittest.core.store import SETTINGS, Format, Store
from benchmarks.best_arm import INSTANCES
from benchmarks.harness import best_times, duration, table
from tests.bestarm.plain_adap_tt import python_adap_tt


def slsqp_time(means):
    """Return T*_KL by a general optimiser."""
    means = np.sort(means)[::-1]

    def costs(w):
        x = (w[0] * means[0] + w[1:] * means[1:]) / (w[0] + w[1:])
        best, rivals = (rel_entr(p, x) + rel_entr(1 - p, 1 - x) for p in (means[0], means[1:]))
        return w[0] * best + w[1:] * rivals

    even = np.full(means.size, 1 / means.size)
    unit = costs(even).min()
    constraints = [
        {"type": "eq", "fun": lambda v: v[1:].sum() - 1},
        {"type": "ineq", "fun": lambda v: costs(v[1:]) / unit - v[0]},
    ]
    bounds = [(1e-9, None)] * (means.size + 1)
    found = minimize(
        lambda v: -v[0],
        [1, *even],
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        tol=1e-9,
    )
    return 1 / (found.x[0] * unit)


def solving(name):
    means = INSTANCES[name]
    slow, fast = best_times(partial(slsqp_time, means), partial(bt.t_star_kl, means), repeat=30)
    difference = abs(slsqp_time(means) / bt.t_star_kl(means) - 1)
    return name, duration(slow), duration(fast), slow / fast, f"{difference:.0e}"


def scaling(arms):
    means = np.append(0.9, np.linspace(0.1, 0.85, arms - 1))
    times = best_times(partial(bt.t_star_kl, means), partial(bt.t_star_epsilon, means, 0.1))
    return arms, *(duration(t) for time in times for t in (time, time / arms))


def simulating(name):
    means, runs = INSTANCES[name], 50

    def loop():
        source = random.Random(1)
        return python_adap_tt(
            lambda arm: source.random() < means[arm],
            lambda: source.expovariate(1) - source.expovariate(1),
            len(means),
            1.0,
            0.01,
        )

    ours = partial(bt.simulate_best_arm, means, 1, algorithm="adap-tt", runs=runs, rng=1, n_jobs=1)
    slow, fast = best_times(loop, ours)
    slow, fast = sum(loop()[1]) / slow, runs * ours().mean_pulls / fast
    return name, slow, fast, fast / slow


def stepping(folder):
    create, insert = "CREATE TABLE t (x)", "INSERT INTO t VALUES (1)"
    store = Store(folder / "store.db", Format("log", 1), lambda db: db.execute(create))
    stored, unstored = (
        bt.start_best_arm(5, 1e-4, store=path) for path in (folder / "search.db", None)
    )
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        for statement in (*SETTINGS, create):
            bare.execute(statement)
        calls = {
            "bare insert and commit": partial(bare.execute, insert),
            "the same through a store": partial(store.write, lambda db: db.execute(insert).close()),
            "`observe` with a store": partial(stored.observe, 0, 1),
            "`observe` without one": partial(unstored.observe, 0, 1),
            "`requests` with a store": stored.requests,
            "`BestArmSearch.load`": partial(bt.BestArmSearch.load, folder / "search.db"),
        }
        times = best_times(*calls.values(), repeat=500)
    return [(name, duration(t), t / times[0]) for name, t in zip(calls, times, strict=True)]


def run():
    with tempfile.TemporaryDirectory() as folder:
        steps = stepping(Path(folder))
    tables = [
        table(
            ["means", "SLSQP", "`t_star_kl`", "ratio", "relative difference"],
            [solving(name) for name in INSTANCES],
        ),
        table(
            ["arms", "`t_star_kl`", "per arm", "`t_star_epsilon`", "per arm"],
            [scaling(arms) for arms in (10, 100, 1000, 10_000)],
        ),
        table(
            ["AdaP-TT on", "Python, pulls a second", "ours", "ratio"],
            [simulating(name) for name in ("mu4", "mu1")],
        ),
        table(["step", "time", "over the bare insert"], steps),
    ]
    return "\n\n".join(tables)
