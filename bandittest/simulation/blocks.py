"""Blocks of runs for the methods that need only each arm's sums."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bandittest.core.compiled import compiled
from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import Aggregates
from bandittest.design.hypothesis import Hypothesis
from bandittest.methods.base import Method
from bandittest.methods.betting import evidence
from bandittest.methods.betting.arms import Arm
from bandittest.methods.betting.evidence import Watch, log_evidence, rejects
from bandittest.methods.betting.method import Betting
from bandittest.methods.randomized import Randomized, pair_test
from bandittest.methods.strategic import statistic as strategic
from bandittest.methods.strategic.method import Strategic
from bandittest.policies.assigner import Assigner
from bandittest.simulation import loops
from bandittest.simulation.logs import looks
from bandittest.simulation.loops import load
from bandittest.simulation.result import Columns, columns_of
from bandittest.simulation.world import World


def betting_block(world: World, runs: int, rng: np.random.Generator) -> Columns:
    """Run trials that stop as soon as the betting test rejects."""
    assigner, ends, hypothesis = world.assigner(), _ends(runs), world.hypothesis
    loop = assigner.fastest(loops.betting_runs)
    watch = evidence.watch_for(hypothesis)
    loop(_source(world, assigner), watch, looks(world.n, assigner.rule.batch_size), ends, rng)
    below, above = np.zeros((2, runs))
    compiled(_weigh)(watch, ends, below, above)
    statistic, pvalue = evidence.verdict(hypothesis, below, above)
    return _columns(world, ends, statistic, pvalue, _betting_covers(world, hypothesis, ends))


def strategic_block(world: World, runs: int, rng: np.random.Generator) -> Columns:
    """Run the strategic test, on arms that the strategy or another rule picks."""
    assigner, null = world.assigner(), strategic.null_of(world.design, world.n)
    rule = None if world.policy is None and world.design.follows_strategy else assigner.rule
    ends, walks = _ends(runs), np.empty((runs, len(strategic.Walk._fields)))
    assigner.fastest(loops.strategic_runs)(_source(world, assigner), null, rule, ends, walks, rng)
    pvalue = strategic.judge(null, world.scale, walks, ends)[0]
    covered = _betting_covers(world, replace(world.hypothesis, alternative="two-sided"), ends)
    centre = (null.strategy.left_mean + null.strategy.right_mean) / 2
    estimate = strategic.estimates(null, ends) * world.scale.effect_unit
    return _columns(world, ends, centre + walks[:, 0], pvalue, covered) | {"estimate": estimate}


def randomized_block(world: World, runs: int, rng: np.random.Generator) -> Columns:
    """Run a classical test; a run that leaves an arm empty has no answer."""
    assigner, ends = world.assigner(), _ends(runs)
    assigner.fastest(loops.fixed_runs)(_source(world, assigner), world.n, ends, rng)
    answered = ends[:, :, 0].min(axis=1) > 0
    statistic, pvalue, low, high = np.full((4, runs), np.nan)
    if answered.any():
        pairs = Aggregates(*ends[answered].T[:4])
        analysis = pair_test(pairs, world.hypothesis, world.design.method)
        statistic[answered], pvalue[answered] = analysis.statistic, analysis.pvalue
        low[answered], high[answered] = analysis.limits(1 - world.design.alpha)
        low, high = world.hypothesis.open_side(low, high)
    return _columns(world, ends, statistic, pvalue, (low <= world.gap) & (world.gap <= high))


SHORT_CUTS: dict[type[Method], Callable[[World, int, np.random.Generator], Columns]] = {
    Betting: betting_block,
    Strategic: strategic_block,
    Randomized: randomized_block,
}


def _ends(runs: int) -> Floats:
    return np.zeros((runs, 2, len(Arm._fields)))


def _source(world: World, assigner: Assigner) -> loops.Source:
    return assigner.rule, assigner.state, assigner.state.copy(), world.rewards, world.scale


def _columns(
    world: World, ends: Floats, statistic: Floats, pvalue: Floats, covered: Bools
) -> Columns:
    rows, mean = ends[:, :, 0], ends[:, :, 1]
    gap = np.where(rows.min(axis=1) > 0, mean[:, 1] - mean[:, 0], np.nan)
    estimate = gap[:, None] * world.scale.effect_unit
    return columns_of(world, rows, estimate, statistic[:, None], pvalue[:, None], covered[:, None])


def _betting_covers(world: World, hypothesis: Hypothesis, ends: Floats) -> Bools:
    """Tell where the interval holds the truth, which is where the test would not reject it."""
    missed = np.zeros(len(ends), bool)
    compiled(_rejections)(evidence.watch_for(replace(hypothesis, margin=world.gap)), ends, missed)
    return ~missed


def _rejections(watch: Watch, ends: Floats, rejected: Bools) -> None:
    for run in range(len(ends)):
        rejected[run] = rejects(watch, load(ends[run, 0]), load(ends[run, 1]))


def _weigh(watch: Watch, ends: Floats, below: Floats, above: Floats) -> None:
    for run in range(len(ends)):
        control, treated = load(ends[run, 0]), load(ends[run, 1])
        below[run] = log_evidence(watch.bets, control, treated, -watch.margin, 0.0)
        above[run] = log_evidence(watch.bets, treated, control, watch.margin, 0.0)
