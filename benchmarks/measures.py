"""Coverage of ratios and odds ratios.

The percentage of 95% intervals that hold the true ratio, or odds ratio, over 4,000 simulated logs
(Monte Carlo error 0.35) of 150 rows and of 1,200, through `bt.compare`. The treatment gets 40% of
the rows. Under batches, propensities and the default, its share falls from 60% to 30% while the
baseline of continuous rewards rises by half. The last table is for any looks with a planned size:
it counts a log as covered only if the interval held at all of 20 looks, over 1,000 logs (0.7).
"""

import numpy as np

import bandittest as bt
from benchmarks.harness import table
from tests.measure_designs import DESIGNS, REWARDS, coverage, logs

RUNS, SIZES = 4000, (150, 1200)


def cell(rewards, design, measure):
    return " / ".join(f"{100 * coverage(rewards, design, measure, RUNS, n)[0]:.1f}" for n in SIZES)


def at_all_looks(rewards, options, runs=1000, rows=1200):
    log = logs(rewards, not options, runs, rows, np.random.default_rng(1)).drop(columns="p")
    test = bt.SequentialTest(measure="ratio", looks="any", n=rows, **options, **rewards.options)
    truth, missed = rewards.means[1] / rewards.means[0], set()
    for look in range(rows // 20, rows + 1, rows // 20):
        tidy = test.fit(f"{rewards.outcome} ~ arm", log[log.index % rows < look], by="run").tidy()
        missed.update(tidy["run"][(tidy["low"] > truth) | (tidy["high"] < truth)])
    return f"{100 - 100 * len(missed) / runs:.1f}"


def run():
    once = [
        [name, measure, *(cell(rewards, design, measure) for design in DESIGNS.values())]
        for name, rewards in REWARDS.items()
        for measure in ["ratio"] + ["odds-ratio"] * rewards.rates
    ]
    watched = [
        [name, at_all_looks(rewards, {"assignment": "randomized"}), at_all_looks(rewards, {})]
        for name, rewards in REWARDS.items()
    ]
    tables = table(["rewards", "measure", *DESIGNS], once)
    return f"{tables}\n\n{table(['rewards', 'randomized', 'default'], watched)}"
