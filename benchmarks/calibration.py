"""Calibration.

The percentage of simulated two-arm trials, through `bt.simulate`, that reject a true null at 5%. A
cell gives it for n = 20, 50 and 1,000. The true means are 0.2 and 0.8 for the strategic test, 0.3
and 0.3 for the others, and 0.02 and 0.02 for rare events; continuous rewards follow a beta law with
sd 0.2. Each mechanism has ε = 0.5, and the Gaussian δ = 0.02. A sequential test is looked at each
time the trial has grown by 1%, so its figure is also how often its interval ever misses; "planned"
states n in advance. Batches have ten rows. A figure comes from 20,000 runs (Monte Carlo error 0.15)
for the strategic, betting and randomized tests, and from 4,000 (0.35) for the rest, which the next
sections measure with rare events and more arms.
"""

from dataclasses import replace

import bandittest as bt
from benchmarks.harness import table

Test = bt.SequentialTwoArmTest
SIZES = (20, 50, 1000)
MECHANISMS = {
    "no privacy": None,
    "Laplace": bt.Laplace(0.5),
    "Gaussian": bt.Gaussian(0.5, 0.02),
    "randomized response": bt.RandomizedResponse(0.5),
}
LAWS = {"binary": None, "continuous": 0.2, "rare": None}
RULES = {"uniform": bt.Uniform(), "greedy": bt.EpsilonGreedy(), "Thompson": bt.Thompson()}
BATCHES = bt.Thompson(uniform=0.1, batch_size=10)
WHOLE = {"runs": 4000}


def cases():
    """Yield each method's name, its rule's name, its design and the options of `simulate`."""
    for name, rule in ({"the strategy": None} | RULES).items():
        yield "strategic", name, Test(margin=0.6, total=1), {"policy": rule}
    for name, rule in RULES.items():
        yield "betting", name, Test(method="betting"), {"policy": rule}
        yield "anytime", name, Test(), WHOLE | {"policy": rule}
        yield "anytime, planned", name, Test(n=2), WHOLE | {"policy": rule}
    yield "sequential, planned", "uniform", Test(assignment="randomized", looks="any", n=2), WHOLE
    yield "randomized", "uniform", Test(assignment="randomized"), {}
    for method, logged in [("batched", "batch"), ("weighted", "propensity")]:
        yield method, "Thompson, 10% uniform", Test(), WHOLE | {"policy": BATCHES, "logged": logged}
    yield "rerandomization", "Thompson, 10% uniform", Test(assignment=BATCHES), WHOLE


def cell(test, law, mechanism, options):
    means = (0.02, 0.02) if law == "rare" else test.null_means if test.total else (0.3, 0.3)
    test = replace(test, mechanism=mechanism, bounds=(0, 1))
    if test.total:
        test = replace(test, total=sum(means), margin=means[1] - means[0])
    options = {"runs": 20_000, "sd": LAWS[law], "rng": 0} | options
    rates = (bt.simulate(test, means, n, **options).rejection_rate for n in SIZES)
    return " / ".join(f"{100 * rate:.1f}" for rate in rates)


def run():
    rows = [
        [method, rule, law, *(cell(test, law, m, options) for m in MECHANISMS.values())]
        for method, rule, test, options in cases()
        for law in LAWS
        if law != "rare" or "runs" not in options
    ]
    return table(["method", "rule", "rewards", *MECHANISMS], rows)
