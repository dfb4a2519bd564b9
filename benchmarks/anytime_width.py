"""Width of the anytime intervals.

The 95% interval for a difference of rates, from 10,000 rows. confseq's widths, with one sequence
for each arm, are reference figures that this command does not compute. Width falls about as the
root of the rows, so "times fewer rows" is the squared ratio of confseq's width to the betting
test's. The betting test and confseq are exact. The default is a large-sample test; it reads the
rows, which are in a random order.
"""

import numpy as np

import bandittest as bt
from benchmarks.harness import table

ROWS = 10_000
# The two rates and the smaller arm's rows; confseq's width by default, and tuned to n.
CONFSEQ = {
    (0.5, 0.5, 5000): (0.139, 0.093),
    (0.1, 0.1, 5000): (0.074, 0.056),
    (0.5, 0.5, 2642): (0.149, 0.103),
    (0.5, 0.55, 455): (0.235, 0.219),
}


def line(control, treatment, smaller):
    trials = np.array([smaller, ROWS - smaller])
    arm, rng = np.repeat([0, 1], trials), np.random.default_rng(0)
    reward = np.concatenate(
        [np.arange(n) < round(n * p) for n, p in zip(trials, (control, treatment), strict=True)]
    )
    order = rng.permutation(ROWS)
    log = {"arm": arm[order], "reward": reward[order]}

    def width(**design):
        return np.ptp(
            bt.SequentialTwoArmTest(**design).fit("reward ~ arm", log).confidence_interval()
        )

    cells = [f"{control} and {treatment}", smaller]
    for n, theirs in zip((None, ROWS), CONFSEQ[control, treatment, smaller], strict=True):
        betting = width(n=n, method="betting")
        cells += [width(n=n), betting, theirs, (theirs / betting) ** 2]
    return [*cells, width(assignment="randomized")]


def run():
    header = ["rates", "smaller arm", "default", "betting", "confseq", "times fewer rows"]
    header += ["default with `n`", "betting with `n`", "confseq, tuned", "times fewer rows"]
    return table([*header, "fixed size"], [line(*case) for case in CONFSEQ])
