"""A trusted curator.

All data are simulated. Rows count both arms, and are what `solve_power` gives for 80% power at a
two-sided 5%. Each plan's power is then measured in 10,000 fresh trials, or 4,000 if it is
open-ended or has an sd. "Local" is `best_mechanism`.

Sizes are given for groups of true nulls. Those marked exact add up the chance of every pair of
totals. The others come from 10,000 trials each, or 4,000 with five batches or more, so the worst
of many is 0.005 to 0.007 too high. Times are for ten million rows in 20 groups, with real noise.
"""

import itertools

import numpy as np
import pandas as pd

import bandittest as bt
from benchmarks.harness import best_times, duration, table
from tests.simulated.curator import even, exact_rejections, greedy_trials, rejections, trials

RATES, FIXED = (0.3, 0.35), {"assignment": "randomized"}


def plans():
    rows = []
    for name, design, epsilon, means, sd in [
        ("fixed", FIXED, 1, RATES, None),
        ("fixed", FIXED, 0.1, RATES, None),
        ("fixed", FIXED, 1, (0.02, 0.03), None),
        ("fixed", FIXED, 1, RATES, 0.2),
        ("fixed", FIXED, 0.1, RATES, 0.2),
        ("five looks", {"looks": 5}, 1, RATES, None),
        ("two looks", {"looks": 2}, 0.1, RATES, None),
        ("any look, planned", {"n": 1000}, 1, RATES, None),
        ("any look, planned", {"n": 1000}, 0.1, RATES, None),
        ("any look, open-ended", {}, 1, RATES, None),
        ("any look, open-ended", {}, 0.1, RATES, None),
        ("any look, open-ended", {}, 1, RATES, 0.1),
    ]:
        mechanisms = [bt.Curator(epsilon, binary=sd is None), None]
        mechanisms.append(bt.best_mechanism(epsilon, binary=sd is None))
        tests = [bt.SequentialTwoArmTest(mechanism=m, bounds=(0, 1), **design) for m in mechanisms]
        plan, *others = (bt.solve_power(t, means[0], means[1] - means[0], sd=sd) for t in tests)
        runs = 10_000 if design and sd is None else 4_000
        found = bt.simulate(plan.test, means, plan.n, sd=sd, runs=runs, rng=1, n_jobs=1)
        rewards = f"{means[0]} and {means[1]}" + (f", sd {sd}" if sd else "")
        figures = [plan.n, len(plan.batches), plan.power, found.rejection_rate]
        rows.append([name, epsilon, rewards, *figures, *(other.n for other in others)])
    header = ["curator", "releases", "planned power", "simulated", "no privacy", "local"]
    return table(["test", "ε", "rewards", *header], rows)


def true_nulls():
    rng, epsilons, shares = np.random.default_rng(1), (0.01, 0.3, 1, 4), (0.5, 0.1)
    rates = np.append(0, np.geomspace(0.001, 0.5, 40))
    grid = itertools.product(
        (0.3, 0.5, 1, 1.5, 2, 2.5, 3, 4), (100, 120, 200, 400), (*shares, 0.05)
    )
    groups = {
        "fixed, binary, rates from 0 to 0.5 (exact)": np.concatenate(
            [exact_rejections(e, even(n, 1, s)[0], np.c_[rates, rates]) for e, n, s in grid]
        )
    }

    def steady(laws, batches, **design):
        for epsilon, n, share, (means, sd, binary) in itertools.product(
            epsilons, (100, 1000), shares, laws
        ):
            curator = bt.Curator(epsilon, binary=binary)
            sums = trials(
                curator, 10_000 if batches < 5 else 4_000, even(n, batches, share), means, rng, sd
            )
            yield rejections(curator, sums, n=n if "looks" in design else None, **design)

    def steered(**design):
        for epsilon, ends in itertools.product(epsilons, [(0.1, 0.6), (0.01, 0.1)]):
            curator = bt.Curator(epsilon, binary=True)
            sums = greedy_trials(curator, 4_000, [400] * 5, np.linspace(*ends, 5), rng)
            yield rejections(curator, sums, **design)

    binary = [(0.005, None, True), (0.3, None, True)]
    groups |= {
        "fixed, binary": steady(binary, 1, **FIXED),
        "fixed, bounded": steady([(0.05, 0.1, False), (0.02, None, False)], 2, **FIXED),
        "fixed, a lift of 50%": steady(
            [((0.2, 0.3), None, True)], 2, measure="lift", margin=0.5, **FIXED
        ),
        "five looks": steady(binary, 5, looks=5),
        "any look, planned": steady(binary, 10, looks="any"),
        "any look, open-ended": steady(binary, 10),
        "drift and 90% to the leader, one look": steered(looks=1, n=2000),
        "drift and 90% to the leader, any look": steered(n=2000),
    }
    found = {name: list(sizes) for name, sizes in groups.items()}
    rows = [[name, len(x), float(np.median(x)), float(max(x))] for name, x in found.items()]
    return table(["test, at ε from 0.01 to 4 and from 100 rows", "nulls", "median", "worst"], rows)


def speed(n=10_000_000):
    rng, rows = np.random.default_rng(2), []
    log = pd.DataFrame({"y": rng.random(n), "arm": rng.integers(0, 2, n)})
    log["wave"], words = np.arange(n) * 10 // n, pd.Categorical.from_codes(log["arm"], ["a", "b"])
    for kind, arm in [
        ("numbers", log["arm"]),
        ("categories", words),
        ("text", words.astype("str")),
    ]:
        frame = log.assign(arm=arm)
        ours, theirs = best_times(
            lambda frame=frame: bt.Curator(1).release("y ~ arm | wave", frame),
            lambda frame=frame: frame.groupby(["arm", "wave"], observed=True)["y"].sum(),
            repeat=2,
        )
        rows.append([kind, duration(ours), duration(theirs), ours / theirs])
    return table(["arms as", "release", "pandas group-by sum", "ratio"], rows)


def run():
    return "\n\n".join([plans(), true_nulls(), speed()])
