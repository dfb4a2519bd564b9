"""Rows that a sequential test needs.

The size for 80% power at 5%, two-sided, for rates of 0.30 against 0.35, where a test of fixed size
needs 2,754 rows. The first table comes from `solve_power`, and each plan is then checked by 4,000
simulated trials (Monte Carlo error 0.6). The second gives the simulated power where there is no
plan, from 2,000 trials. The third sets the default beside the betting test, by the mean rows at
which 1,000 open-ended trials reject. The last has normal rewards, 0.1 standard deviations apart,
and a covariate that explains half of their variance; its 2,000 trials are looked at ten times.
"""

import bandittest as bt
from benchmarks.harness import table
from tests.simulated.awkward import RANDOMIZED, Row, half_explained

Test, RATES = bt.SequentialTwoArmTest, (0.3, 0.35)
THOMPSON = {"policy": bt.Thompson(uniform=0.1)}
PLANS = {
    "randomized, any looks, planned": Test(**RANDOMIZED, looks="any", n=2),
    "with futility": Test(**RANDOMIZED, looks=bt.Looks("any", futility=True)),
    "randomized, 4 named looks": Test(**RANDOMIZED, looks=4),
    "randomized, open-ended": Test(**RANDOMIZED, looks="any"),
    "nothing stated, planned": Test(n=2),
    "nothing stated, open-ended": Test(),
    "betting, planned": Test(method="betting", n=2),
    "betting, open-ended": Test(method="betting"),
}
UNDER_THOMPSON = [
    ("nothing stated, open-ended", Test(), 17_500, None),
    ("nothing stated, planned", Test(n=2), 22_000, None),
    ("betting, open-ended", Test(method="betting"), 17_500, None),
    ("`propensity=`, planned", Test(looks="any", n=2), 10_000, "propensity"),
]
RACES = {
    "0.30 against 0.35": (RATES, {}),
    "0.3 against 0.5": ((0.3, 0.5), {}),
    "0.2 against 0.6": ((0.2, 0.6), {}),
    "0.1 against 0.9": ((0.1, 0.9), {}),
    "0.01 against 0.03": ((0.01, 0.03), {}),
    "0.001 against 0.02": ((0.001, 0.02), {}),
    "0.3 against 0.5, a tenth treated": ((0.3, 0.5), {"policy": bt.Uniform((9, 1))}),
    "0.3 against 0.5, Thompson with a tenth uniform": ((0.3, 0.5), THOMPSON),
    "0.1 against 0.9, Thompson with a tenth uniform": ((0.1, 0.9), THOMPSON),
}


def simulate(test, means, n, runs, **options):
    return bt.simulate(test, means, n, runs=runs, rng=1, n_jobs=1, **options)


def plans():
    for name, test in PLANS.items():
        plan = bt.solve_power(test, 0.3, 0.05)
        found, null = (simulate(plan.test, means, plan.n, 4000) for means in (RATES, (0.3, 0.3)))
        rates = (100 * x.rejection_rate for x in (found, null))
        yield name, plan.n, found.mean_rows, null.mean_rows, *rates


def under_thompson():
    for name, test, n, logged in UNDER_THOMPSON:
        found = simulate(test, RATES, n, 2000, logged=logged, **THOMPSON)
        yield name, n, found.mean_rows, 100 * found.rejection_rate


def races():
    for name, (means, options) in RACES.items():
        tests = Test(), Test(method="betting")
        ours, betting = (simulate(test, means, 30_000, 1000, **options).mean_rows for test in tests)
        yield name, ours, betting, ours / betting


def covariate():
    n = bt.solve_power(PLANS["randomized, any looks, planned"], effect=0.1, sd=1).n
    for formula, rows in [("reward ~ arm", n), ("reward ~ arm + x", n // 2)]:
        row = Row(half_explained, rows, 10, formula, RANDOMIZED | {"looks": "any", "n": rows})
        yield f"`{formula}`", rows, 100 * row.measure(2000)[1]


def run():
    header = ["design", "most rows", "mean rows", "under the null", "power", "false rejections"]
    return "\n\n".join(
        [
            table(header, plans()),
            table(["Thompson, a tenth uniform", *header[1:3], "power"], under_thompson()),
            table(["truth", "default", "betting", "ratio"], races()),
            table(["randomized, planned", "most rows", "power"], covariate()),
        ]
    )
