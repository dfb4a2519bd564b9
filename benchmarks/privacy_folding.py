"""Folding Laplace reports.

The rows that `solve_power` gives for 80% power, with `fold=False` and by default. The folded test
is then run on 20,000 simulated trials of that many rows (4,000 if anytime), for its power and its
size. Rates are 0.3 and 0.5, and means with an sd 0.3 and 0.35. The strategic test's null is (0.2,
0.8) and its truth (0.2, 0.65).
"""

import bandittest as bt
from benchmarks.harness import table

DESIGNS = {
    "fixed": {"assignment": "randomized"},
    "anytime": {},
    "betting": {"method": "betting"},
    "strategic": {"margin": 0.6, "total": 1},
}


def run():
    rows = []
    cases = [(name, epsilon, None) for name in DESIGNS for epsilon in (1, 0.25)]
    for name, epsilon, sd in [*cases, ("anytime", 8, 0.1), ("betting", 8, 0.1)]:
        means, null = (0.3, 0.35 if sd else 0.5), (0.3, 0.3)
        if name == "strategic":
            means, null = (0.2, 0.65), (0.2, 0.8)
        tests = [
            bt.SequentialTwoArmTest(mechanism=bt.Laplace(epsilon, fold=fold), **DESIGNS[name])
            for fold in (False, True)
        ]
        paper, plan = (bt.solve_power(test, means[0], means[1] - means[0], sd=sd) for test in tests)
        runs = 4_000 if name == "anytime" else 20_000
        rates = [
            bt.simulate(plan.test, truth, plan.n, sd=sd, runs=runs, rng=1, n_jobs=1).rejection_rate
            for truth in (means, null)
        ]
        rows.append([name, epsilon, sd or "binary", paper.n, plan.n, paper.n / plan.n, *rates])
    return table(["test", "ε", "sd", "unfolded", "folded", "times fewer", "power", "size"], rows)
