"""Trials under a curator, drawn a batch at a time. A rule sees only the releases."""

from typing import Any, cast

import numpy as np
import pandas as pd

from bandittest.core import checks
from bandittest.core.limits import MAX_LOGGED_ROWS
from bandittest.core.types import Floats, Ints
from bandittest.data.curator.columns import ROWS, SPREAD, TOTAL
from bandittest.data.curator.releases import Releases
from bandittest.data.log import Names
from bandittest.data.spans import Spans
from bandittest.design.case import Case, Remarks
from bandittest.errors import DesignError
from bandittest.methods.curator.method import Curated
from bandittest.methods.curator.schedule import batch_sizes
from bandittest.policies.state import BLOCKS, FIXED
from bandittest.privacy.curator import NoisySums
from bandittest.simulation.logs import RERUNS, answers
from bandittest.simulation.result import Columns, columns_of
from bandittest.simulation.world import World

MAX_BATCHES = 10_000


def batches(world: World) -> Ints:
    """Return the rows of each batch."""
    step = world.assigner().rule.batch_size
    if step > 1 and world.n > step * MAX_BATCHES:
        raise DesignError(f"At most {MAX_BATCHES:,} releases are simulated. Raise batch_size=.")
    return batch_sizes(world.design, world.stopping, world.arms, world.n, step)


def released_block(world: World, runs: int, rng: np.random.Generator) -> Columns:
    """Run trials to their first stop, and test each there."""
    if not isinstance(method := world.method, Curated):
        raise DesignError("A curator's betting test is not simulated or planned. Drop method=.")
    log = draw_releases(world, runs, rng)
    if world.stopping.sequential:
        assert log.batch is not None
        each = np.arange(log.batch[-1] + 1).reshape(runs, -1)
        settings = np.arange(runs), Remarks(), None, RERUNS, rng
        case = Case(world.design, world.hypothesis, world.stopping, log, *settings)
        stops = method.first_stop(case, log.batch.searchsorted(each, "right"), world.level)
        log = cast(Releases, log.head(stops))
    rows, (estimate, statistic, pvalue, low, high) = answers(world, log, rng)
    covered = (low <= world.effects) & (world.effects <= high)
    return columns_of(world, rows, estimate, statistic, pvalue, covered)


def draw_releases(world: World, runs: int, rng: np.random.Generator) -> Releases:
    """Draw every release of some trials."""
    if world.truth.delay:
        raise DesignError("A curator's trial is simulated without delay=. Drop it.")
    sizes, curator = batches(world), cast(NoisySums, world.design.mechanism)
    first, middles = world.assigner().exact(), (sizes.cumsum() - (sizes + 1) / 2) / (world.n - 1)
    learners = [] if first.rule.kind in (FIXED, BLOCKS) else range(runs)
    rules = [world.assigner().exact() for _ in learners]
    rows = np.zeros((runs, len(sizes), world.arms), np.int64)
    sums = np.zeros((2, *rows.shape))
    for batch, size in enumerate(sizes):
        for rule in rules or [first]:
            rule.prepare(0)
        chances = np.array([rule.chances() for rule in rules or [first]])
        rows[:, batch] = rng.multinomial(size, chances / chances.sum(axis=1)[:, None], runs)
        means = world.rewards.means + world.rewards.drift * middles[batch]
        noisy = curator.noisy_sums(_exact_sums(world, curator, rows[:, batch], means, rng), rng)
        sums[: len(noisy), :, batch] = noisy
        for rule, counts, totals in zip(rules, rows[:, batch], noisy[0], strict=False):
            for arm in np.flatnonzero(counts).tolist():
                rule.record(arm, totals[arm] / counts[arm], int(counts[arm]))
    (run, batch_of, arm_of), count = np.nonzero(rows), rows[rows > 0].astype(np.float64)
    return Releases(
        labels=world.labels * runs,
        arms=Spans.of(np.full(runs, world.arms)),
        rows=Spans.of(np.bincount(run)),
        arm=run * world.arms + arm_of,
        reward=world.scale.true_mean(sums[0][rows > 0] / count),
        dropped=np.zeros(runs * world.arms, np.int64),
        unassigned=np.zeros(runs, np.int64),
        control_guessed=np.zeros(runs, bool),
        count=count,
        batch=run * len(sizes) + batch_of,
        names=Names("total", batch="batch"),
        spread=sums[1][rows > 0],
    )


def table(world: World, log: Releases) -> pd.DataFrame:
    """Return one trial's releases as `Curator.release` would."""
    assert log.count is not None
    arm = pd.Categorical.from_codes(log.arm, pd.Index(world.labels), ordered=True)
    sums: dict[str, Any] = {"arm": arm, "batch": log.batch, ROWS: log.count.astype(np.int64)}
    sums |= {TOTAL: log.reward * log.count, SPREAD: log.spread * world.scale.width**2}
    return pd.DataFrame(sums).drop(columns=[SPREAD] * world.scale.binary)


def _exact_sums(
    world: World, curator: NoisySums, rows: Ints, means: Floats, rng: np.random.Generator
) -> Floats:
    if world.truth.sd is None or curator.binary:  # rounded to yes or no, only the mean matters
        total = rng.binomial(rows, means) * curator.steps
        return np.array([total] if curator.binary else [total, 0 * total], np.float64)
    checks.whole("n, for continuous rewards under a curator,", world.n, 2, MAX_LOGGED_ROWS)
    cell, size = np.repeat(np.arange(rows.size), rows.ravel()), means * (1 - means)
    size, arm = size / world.rewards.sd**2 - 1, cell % world.arms
    rewards = world.scale.true_mean(rng.beta((means * size)[arm], ((1 - means) * size)[arm]))
    return curator.exact_sums(rewards, cell, rows.size, rng).reshape(2, *rows.shape)
