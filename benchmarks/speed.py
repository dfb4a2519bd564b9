"""Speed of a test on a large log.

The time from a simulated frame of a million rows, with arms as text, to the interval. The peer is
tea-tasting's `Mean`, with CUPED where there is a covariate, or its `RatioOfMeans`, which have one
look. The second table is for the same rows as 1,000 experiments, through `by=` to the tidy table.
If BANDITTEST_BASELINE names a checkout of version 0.1.0, that runs the same calls in turn.
"""

import json
import os
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd

import bandittest as bt
from benchmarks.harness import best_times, duration, table

ROWS, RANDOMIZED = 10**6, {"assignment": "randomized"}
SINGLE = {
    "the default": ("y ~ arm", {}),
    "the default, rates": ("yes ~ arm", {}),
    "randomized, one look": ("y ~ arm", RANDOMIZED),
    "any looks, open-ended": ("y ~ arm", RANDOMIZED | {"looks": "any"}),
    "any looks, at a planned size": ("y ~ arm", RANDOMIZED | {"looks": "any", "n": ROWS}),
    "any looks, twice the planned size": ("y ~ arm", RANDOMIZED | {"looks": "any", "n": ROWS // 2}),
    "the last of 4 looks": ("y ~ arm", RANDOMIZED | {"looks": 4, "n": ROWS}),
    "a covariate, one look": ("y ~ arm + x", RANDOMIZED),
    "a covariate, the default": ("y ~ arm + x", {}),
    "a covariate, the last of 4 looks": ("y ~ arm + x", RANDOMIZED | {"looks": 4, "n": ROWS}),
    "a ratio metric": ("ratio(yes, visits) ~ arm", RANDOMIZED),
}
MANY = {
    "the default": ("y ~ arm", {}),
    "the default, by day": ("yes ~ arm", {"time": "day"}),
    "randomized, rates": ("yes ~ arm", RANDOMIZED),
    "randomized, means": ("y ~ arm", RANDOMIZED),
    "4 looks": ("yes ~ arm", RANDOMIZED | {"looks": 4, "n": 1000}),
    "a covariate": ("y ~ arm + x", RANDOMIZED),
    "clusters of 3": ("y ~ arm", RANDOMIZED | {"cluster": "user"}),
    "batches": ("yes ~ arm | day", {}),
    "propensities": ("yes ~ arm", {"propensity": "p"}),
    "the betting test": ("yes ~ arm", {"method": "betting"}),
}


def simulated():
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    columns = {
        "arm": np.array(["control", "new"])[rng.integers(2, size=ROWS)],
        "y": rng.normal(size=ROWS),
        "yes": rng.binomial(1, 0.3, ROWS),
        "x": rng.normal(size=ROWS),
        "visits": rng.poisson(3, ROWS) + 1,
        "test": row // 3 % 1000,
        "user": row // 3,
        "day": row * 14 // ROWS,
    }
    return pd.DataFrame(columns).assign(p=0.5)


def narrow(frame, formula, options, *more):
    used = {*re.findall(r"\w+", formula), *options.values(), *more}
    return frame[[name for name in frame if name in used]]


def one_log(frame):
    import tea_tasting as tt

    for name, (formula, options) in SINGLE.items():
        columns = [word for word in re.findall(r"\w+", formula) if word not in ("arm", "ratio")]
        metric = (tt.RatioOfMeans if "ratio" in formula else tt.Mean)(*columns)
        log, test = narrow(frame, formula, options), bt.SequentialTwoArmTest(**options)
        peer = tt.Experiment({"metric": metric}, variant="arm")
        ours, theirs = best_times(
            lambda: test.fit(formula, log).confidence_interval(),  # noqa: B023
            partial(peer.analyze, log),
            repeat=9,
        )
        yield name, duration(ours), duration(theirs), theirs / ours


def seconds_for_many(frame, name):
    formula, options = MANY[name]
    log = narrow(frame, formula, options, "test")
    try:
        return best_times(lambda: bt.compare(formula, log, by="test", **options).tidy(), repeat=2)[
            0
        ]
    except TypeError:  # an option that 0.1.0 lacks
        return None


def many_logs(frame):
    baseline = os.environ.get("BANDITTEST_BASELINE")
    for name in MANY:
        ours, then = seconds_for_many(frame, name), None
        if baseline:
            # Run as a script there, this file finds that version and its harness.
            command, path = [sys.executable, __file__, name], {"PYTHONPATH": baseline}
            then = json.loads(subprocess.check_output(command, env=os.environ | path))
        yield name, duration(ours), *((duration(then), then / ours) if then else ("", ""))


def run():
    frame = simulated()
    single = table(["design", "bandittest", "tea-tasting", "times faster"], one_log(frame))
    many = table(["1,000 experiments", "now", "0.1.0", "times faster"], many_logs(frame))
    return f"{single}\n\n{many}"


if __name__ == "__main__":
    print(json.dumps(seconds_for_many(simulated(), sys.argv[1])))
