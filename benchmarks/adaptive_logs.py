"""False rejections on adaptive logs.

Each design is simulated 4,000 times with a true null, and each arm is tested against the control
at 5%. A cell gives the percentage of those tests that reject: two-sided, and in brackets the worse
of the two one-sided tests. The textbook test is the z test with each arm's own variance. The last
column counts the logs that either method refused.
"""

import numpy as np
import pandas as pd

import bandittest as bt
from benchmarks.harness import table
from tests.simulated.adaptive import Design, exploration, privatised, tenth_uniform
from tests.simulated.rates import rejections, sides, textbook

RUNS, BLOCK = 4000, 500
CALLS = [("reward ~ arm | batch", {}), ("reward ~ arm", {"propensity": "p"})]
DESIGNS = {
    "Odisha: 6 arms at 0.18, 14 waves of 600": Design((0.18,) * 6, 14, 600, exploration, draws=400),
    "Odisha with a tenth uniform, so that no cell is empty": Design(
        (0.18,) * 6, 14, 600, lambda best, rows: tenth_uniform(exploration(best, rows), rows)
    ),
    "Ballot: 8 arms at 0.85, 10 batches of 100": Design((0.85,) * 8, 10, 100, tenth_uniform),
    "Pure Thompson: 2 arms at 0.5, 10 batches of 100": Design((0.5, 0.5), 10, 100),
    "Pure Thompson: 3 arms at 0.3, 48 batches of 20": Design((0.3,) * 3, 48, 20),
    "Rare events: 2 arms at 0.01, 10 batches of 300": Design((0.01, 0.01), 10, 300),
    "Margin: 0.02 against 0.04, 10 batches of 300": Design((0.02, 0.04), 10, 300, tenth_uniform),
    "Drift from 0.25 to 0.45: 2 arms, a tenth uniform": Design(
        (0.25, 0.25), 20, 100, tenth_uniform, 0.2
    ),
    "Drift from 0.25 to 0.45: 3 arms, pure Thompson": Design((0.25,) * 3, 20, 100, drift=0.2),
    "Drift from 0.1 to 0.9: 3 arms, pure Thompson": Design((0.1,) * 3, 20, 100, drift=0.8),
}
MECHANISMS = {
    "Randomized response": bt.RandomizedResponse(1),
    "Laplace": bt.Laplace(1, fold=False),
    "Gaussian": bt.Gaussian(1, 1e-5),
}


def cell(blocks):
    both, less, greater = 100 * pd.concat(blocks).mean()
    return f"{both:.1f} ({max(less, greater):.1f})"


def measure(name, design, mechanism=None):
    margin, rng = design.means[1] - design.means[0], np.random.default_rng(5)
    theirs, ours, refused = [], ([], []), 0
    for _ in range(RUNS // BLOCK):
        logs = design.logs(BLOCK, rng)
        theirs.append(sides(textbook(logs, margin)))
        for found, (formula, options) in zip(ours, CALLS, strict=True):
            shown = logs if options else logs.drop(columns="p")
            found.append(rejections(formula, shown, margin, mechanism=mechanism, **options))
        refused += BLOCK - len(set.intersection(*(set(x[-1].index.unique("run")) for x in ours)))
    return [name, *map(cell, (theirs, *ours)), refused]


def cases():
    yield from DESIGNS.items()
    for name, mechanism in MECHANISMS.items():
        design = Design((0.3, 0.3), 10, 100, report=privatised(mechanism))
        yield f"{name}, ε = 1: 2 arms at 0.3, 10 batches of 100", design, mechanism


def run():
    rows = [measure(*case) for case in cases()]
    return table(["design", "textbook", "`batched`", "`weighted`", "refused"], rows)
