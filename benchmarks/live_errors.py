"""Live trials with late reports.

Simulated trials of up to 1,000 units go through `assign` and `observe`. There are four arms, a
rate of 0.3 with a weekly cycle of ±0.1 over four weeks, and delays of up to 100 units. Thompson
sampling is updated every 25 units. The design has any looks, Holm's adjustment and alpha 0.05, so
the trial itself looks after every row that can be analysed, which includes every hundredth.
"""

import numpy as np

import bandittest as bt
from benchmarks.harness import table
from tests.api.late import at_random, play, sooner_in_one_arm, successes_sooner

ARMS, SIZE, NULL = ["control", "a", "b", "c"], 1000, (0.3,) * 4
RULE = bt.Thompson(uniform=0.1, batch_size=25)
CASES = [
    ("10% uniform, delays at random", RULE, 1000, NULL, at_random, 600),
    ("10% uniform, successes sooner in one arm", RULE, 1000, NULL, sooner_in_one_arm, 600),
    ("no uniform share, successes sooner", bt.Thompson(0, 25), 1000, NULL, successes_sooner, 600),
    ("10% uniform, open-ended, successes sooner", RULE, None, NULL, successes_sooner, 200),
    ("power: one arm at 0.5", RULE, 1000, (0.3, 0.3, 0.3, 0.5), at_random, 100),
]


def measure(name, rule, n, rates, delay, runs):
    test, decisions, stopped = bt.SequentialTest(assignment=rule, looks="any", n=n), [], []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        trial = play(test.start(ARMS, rng), rates, rng, SIZE, delay, cycle=0.1)
        stopped.append(trial.status.analysed < SIZE)
        try:
            decisions.append(trial.result().decision)
        except bt.InputError:
            decisions.append("refused")
    rejects = np.array(decisions) == "reject"
    share, unconfirmed = float(np.mean(rejects | stopped)), int(np.sum(stopped & ~rejects))
    error = (share * (1 - share) / runs) ** 0.5
    return name, runs, share, error, unconfirmed, decisions.count("refused")


def run():
    header = ["case", "trials", "any arm rejected", "standard error", "stopped in vain", "refused"]
    return table(header, [measure(*case) for case in CASES])
