"""Trials that cross the assignment, the looks, the adjustment and the law of the rewards."""

from typing import NamedTuple

import numpy as np

import bandittest as bt
from tests.simulated.adaptive import Design, bernoulli, fixed, privatised, tenth_uniform
from tests.simulated.rates import stacked, watched

LAPLACE = bt.Laplace(1)
# Each law's mean at the start, its draws about a mean, and the options that it needs.
REWARDS = {
    "binary": (0.3, bernoulli, {}),
    "rare": (0.02, bernoulli, {}),
    "skewed": (1.0, lambda mean, rng: mean * rng.lognormal(-0.72, 1.2, mean.shape), {}),
    "privatised": (0.3, privatised(LAPLACE), {"mechanism": LAPLACE}),
}
ASSIGNMENTS = {
    "randomized": ({"rule": fixed(0.5, 0.5)}, {"assignment": "randomized"}),
    "randomized, 4 to 1": ({"rule": fixed(0.8, 0.2)}, {"assignment": "randomized"}),
    "batches": ({}, {}),
    "propensities": ({}, {"propensity": "p"}),
    "propensities, 3 arms": ({"means": (0, 0, 0), "draws": None}, {"propensity": "p"}),
    "a rule": ({"rule": lambda best, rows: 0.7 * best + 0.15, "greedy": True}, {}),
    "nothing": ({}, {}),
}
ADJUSTMENTS = ("none", "covariate", "clusters")
# The looks, in tenths of n.
ANY = (1, 2, 4, 6, 8, 10, 14, 20)
LOOKS = {"open": ANY, "planned": ANY, "named": (2, 4, 6, 8, 10)}
CLUSTER_ROWS = 3


class Crossed(NamedTuple):
    """Trials of 2n units, whose baseline rises by a third; `lift` of it is the arms' effect."""

    assignment: str
    adjustment: str
    rewards: str
    n: int
    lift: float = 0.0

    @property
    def size(self):
        """The units between two updates of the rule."""
        return min(self.n // 10, 20)

    @property
    def effect(self):
        return self.lift * REWARDS[self.rewards][0]

    def logs(self, runs, rng):
        """Each unit has a trait `x` that scales its mean, and as a cluster up to three rows."""
        (base, law, _), units = REWARDS[self.rewards], 2 * self.n
        width = CLUSTER_ROWS if self.adjustment == "clusters" else 1
        x, rewards = rng.uniform(0.2, 1.8, (runs, units)), np.empty((runs, units, width))
        baseline = base * x * np.linspace(1, 4 / 3, units)

        def outcome(arm, part):
            mean = baseline[:, part] + self.effect * (arm > 0)
            rewards[:, part] = law(mean[..., None].repeat(width, axis=2), rng)
            return rewards[:, part, 0]

        plan = {"means": (0, 0), "rule": tenth_uniform} | ASSIGNMENTS[self.assignment][0]
        design = Design(batches=units // self.size, size=self.size, **plan)
        logs = stacked(**design.draw(runs, rng, outcome)[0], x=x, unit=np.arange(units))
        unit, row = np.nonzero(np.arange(width) <= rng.integers(width, size=(len(logs), 1)))
        return logs.take(unit).assign(reward=rewards.reshape(-1, width)[unit, row])

    def call(self, looks):
        """Return the formula and the options of `compare`."""
        formula = "reward ~ arm" + " + x" * (self.adjustment == "covariate")
        options = ASSIGNMENTS[self.assignment][1] | REWARDS[self.rewards][2]
        options["looks"] = 5 if looks == "named" else "any"
        options["n"] = None if looks == "open" else self.n
        if self.assignment == "a rule":
            options["assignment"] = bt.EpsilonGreedy(0.3, self.size)
        if self.adjustment == "clusters":
            options["cluster"] = "unit"
        return formula + " | batch" * (self.assignment == "batches"), options

    def errors(self, logs, looks):
        """Return the shares of trials that ever err, and that are ever refused."""
        formula, options = self.call(looks)
        named = {*formula.split(), *(name for name in options.values() if isinstance(name, str))}
        shown = logs[[name for name in logs if name in named | {"run"}]]
        heads = (shown[logs["unit"].to_numpy() < k * self.n // 10] for k in LOOKS[looks])
        return watched(formula, heads, self.effect or None, **options)
