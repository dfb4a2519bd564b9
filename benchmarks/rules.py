"""Assignment rules.

The first table times one core drawing a simulated log of binary rewards under Thompson sampling.
The baseline is a plain Python loop over the pulls, which draws from all beta posteriors with one
call to numpy's generator. The second times one live step, `choose` and `observe`, in plain Python.
The third gives P(|T - c| <= 1) for means 0.2 and 0.8, Laplace noise at ε = 1 and 1,000 rows, from
50,000 simulated trials (Monte Carlo error 0.002).
"""

import math
from functools import partial

import numpy as np

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.simulation.draw import draw_log, empty_rows
from bandittest.simulation.rewards import bernoulli
from benchmarks.harness import best_times, duration, table

BINARY = Scale(bounded=True, levels=2)
SLOW, FAST, TRIALS = 10_000, 1_000_000, 50_000


def python_loop(means, rng):
    wins, losses, log = np.ones(len(means)), np.ones(len(means)), []
    for _ in range(SLOW):
        arm = np.argmax(rng.beta(wins, losses))
        reward = rng.binomial(1, means[arm])
        wins[arm] += reward
        losses[arm] += 1 - reward
        log.append((arm, reward))
    return log


def drawing(arms, rng):
    rewards, assigner = bernoulli([0.5] * arms), bt.Thompson().start(arms, BINARY)
    slow, fast = best_times(
        partial(python_loop, rewards.means, rng),
        partial(draw_log, assigner, rewards, BINARY, empty_rows(FAST), rng),
        repeat=3,
    )
    return arms, SLOW / slow, FAST / fast, (FAST / fast) / (SLOW / slow)


def live_step(policy, arms, rng):
    assigner, reports = (
        policy.start(arms, BINARY),
        rng.binomial(1, 0.5, SLOW).astype(float).tolist(),
    )

    def steps():
        for report in reports:
            assigner.observe(assigner.choose(rng), report)

    return f"`{policy!r}`", arms, duration(best_times(steps, repeat=3)[0] / SLOW)


def reliability(rng):
    rule, scale = (
        bt.ResponsibleBandit((0.2, 0.8), math.sqrt(0.16 + 2), 1000),
        bt.Laplace(1, fold=False).scale,
    )
    rewards, rows = bernoulli(rule.means), empty_rows(rule.n)

    def simulated(policy):
        assigner = policy.start(2, scale)
        logs = (draw_log(assigner, rewards, scale, rows, rng) for _ in range(TRIALS))
        return np.mean([abs(rule.utility(log.arm, log.report) - 0.5) <= 1 for log in logs])

    return [
        ("`ResponsibleBandit`, by its finite-n law", rule.reliability(1)),
        ("`ResponsibleBandit`, simulated", simulated(rule)),
        ("`EpsilonGreedy(0.1)`, simulated", simulated(bt.EpsilonGreedy())),
    ]


def run():
    rng = np.random.default_rng(0)
    rules = [bt.Uniform(), bt.EpsilonGreedy(), bt.PlayTheWinner(), bt.Thompson()]
    live = [live_step(rule, 2, rng) for rule in rules] + [live_step(bt.Thompson(), 3, rng)]
    header = ["arms", "Python loop, pulls/s", "compiled, pulls/s", "times faster"]
    return "\n\n".join(
        [
            table(header, [drawing(arms, rng) for arms in (2, 3, 8)]),
            table(["rule", "arms", "live step"], live),
            table(["rule", "P(|T - c| <= 1)"], reliability(rng)),
        ]
    )
