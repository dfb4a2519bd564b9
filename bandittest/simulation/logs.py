"""Runs that are drawn as whole logs, and analysed together by the code behind `fit`."""

import math

import numpy as np

from bandittest.core.types import Floats, Ints
from bandittest.data.covariates import Covariates, Term
from bandittest.data.log import Log, Names
from bandittest.design.case import Case, Remarks
from bandittest.methods.brownian import LOOK_GROWTH
from bandittest.methods.infer import infer
from bandittest.methods.score.method import ScoreMethod
from bandittest.results import family
from bandittest.results.findings import Findings
from bandittest.simulation.draw import Rows, draw_log, empty_rows
from bandittest.simulation.result import Columns, columns_of
from bandittest.simulation.world import World

# Few re-runs keep a rerandomization test exact, and cost it little power.
RERUNS = 199
# The rows that are held at a time, unless one run has more.
HELD_ROWS = 1_000_000
# A trial that may stop at any row is drawn to this length, and only if it goes on, again to a
# multiple of that.
FIRST_STAGE, STAGE_GROWTH = 10_000, 8
# With covariates or clusters each look is analysed afresh, so looks come this much further apart.
REFITTED_GROWTH = 1.05
_FIGURES = ["estimate", "statistic", "pvalue_adjusted", "low_adjusted", "high_adjusted"]


def looks(n: int, batch_size: int = 1, growth: float = LOOK_GROWTH) -> Ints:
    """Return the numbers of rows at which a trial that may stop at any row is looked at."""
    rows = growth ** np.arange(math.log(n, growth) + 1)
    return np.unique(np.minimum(np.ceil(rows / batch_size) * batch_size, n)).astype(np.int64)


def logged_block(world: World, runs: int, rng: np.random.Generator) -> Columns:
    """Run trials to their first stop, and test each there; a refused log has no answer."""
    method, stopping, names = world.method, world.stopping, world.names
    growth = REFITTED_GROWTH if names.covariates or names.cluster else LOOK_GROWTH
    grid = looks(world.n, world.assigner().rule.batch_size * world.truth.unit, growth)
    watched = method if isinstance(method, ScoreMethod) and stopping.sequential else None
    stage = FIRST_STAGE if watched and not stopping.named else world.n
    seeds, going = rng.integers(2**63, size=runs), np.arange(runs)
    rows = np.full((runs, world.arms), np.nan)
    figures = np.full((len(_FIGURES), runs, world.arms - 1), np.nan)
    while len(going):
        seen = grid[: np.searchsorted(grid, stage) + 1]
        for some in np.array_split(going, min(len(going) * seen[-1] // HELD_ROWS + 1, len(going))):
            log = draw_logs(world, names, seen[-1], [_generator(seed) for seed in seeds[some]])
            if watched:
                settings = Remarks(), None, RERUNS, rng
                case = Case(world.design, world.hypothesis, stopping, log, some, *settings)
                stops = log.rows.starts[:, None] + seen
                log = log.head(watched.first_stop(case, stops, world.level))
            over = np.flatnonzero((log.rows.sizes < seen[-1]) | (seen[-1] == world.n))
            if len(over):
                rows[some[over]], figures[:, some[over]] = answers(world, log.select(over), rng)
        going, stage = np.flatnonzero(np.isnan(rows[:, 0])), stage * STAGE_GROWTH
    estimate, statistic, pvalue, low, high = figures
    covered = (low <= world.effects) & (world.effects <= high)
    return columns_of(world, rows, estimate, statistic, pvalue, covered)


def draw_logs(world: World, names: Names, rows: int, rngs: list[np.random.Generator]) -> Log:
    """Draw the first `rows` of a log from each generator, with the columns that `names` has."""
    design, scale, assigner, total = world.design, world.scale, world.assigner(), rows * len(rngs)
    # A declared rule's own probabilities spare replaying it.
    chances = bool(names.propensity or (design.looks and design.rule and not world.policy))
    drawn, covariate = empty_rows(total, chances), np.empty(total if names.covariates else 0)
    rewards = world.rewards._replace(drift=world.rewards.drift * (rows - 1) / (world.n - 1))
    for run, rng in enumerate(rngs):
        span = slice(run * rows, (run + 1) * rows)
        own = Rows._make(column[span] for column in drawn)
        # Streams of their own, so that a longer draw of the same run begins with the same rows.
        streams = np.random.default_rng(rng.integers(2**63)).spawn(2) if names.covariates else []
        draw_log(assigner, rewards, scale, own, rng, world.truth.delay, covariate[span])
        if streams:
            covariate[span] = _covariate(world, own.arm, covariate[span], *streams)
    reward = scale.report(drawn.report)
    if design.bounds and not design.mechanism:  # exact at the bounds
        reward = np.interp(drawn.report, (0, 1), design.bounds)
    batch = None
    if names.batch:
        batch = drawn.batch + np.repeat(np.arange(len(rngs)) * (drawn.batch[-1] + 1), rows)
    return Log.of(
        world.labels,
        drawn.arm,
        reward,
        len(rngs),
        batch=batch,
        time=None if batch is None else batch.astype(np.float64),
        propensity=drawn.propensity if chances else None,
        cluster=np.arange(total) // world.truth.unit if names.cluster else None,
        covariates=Covariates((Term(covariate, None, 1),)) if names.covariates else None,
        names=names,
    )


def _covariate(
    world: World,
    arm: Ints,
    reward: Floats,
    of_rows: np.random.Generator,
    of_clusters: np.random.Generator,
) -> Floats:
    """Draw a standardised covariate that explains r2 of each arm's true rewards, at every level."""
    r2, (_, means, _, drift, size, icc) = world.truth.r2 or 0, world.rewards
    mean = means[arm] + drift * np.arange(len(arm)) / (world.n - 1)
    surprise = (reward - mean) / np.maximum(world.unit_sd, 1e-100)[arm]
    noise = of_rows.normal(0, math.sqrt(1 - icc), len(arm))
    if icc:
        noise += of_clusters.normal(0, math.sqrt(icc), len(arm) // size).repeat(size)
    return np.asarray(math.sqrt(r2) * surprise + math.sqrt(1 - r2) * noise)


def answers(world: World, log: Log, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return each run's rows by arm, and each of `_FIGURES` by run and contrast."""
    rows = log.sums(None, log.arm, len(log.labels)).reshape(-1, world.arms)
    figures = np.full((len(_FIGURES), log.experiments, world.arms - 1), np.nan)
    if len(usable := np.flatnonzero((rows.min(axis=1) > 0) | world.method.idle_arm)):
        for answer in infer(world.design, log.select(usable), None, RERUNS, rng, usable)[0]:
            found, analysis = Findings(*answer), answer.analysis
            if world.arms == 2:  # spares building a table
                own = np.array(
                    [found.estimate, analysis.statistic, analysis.pvalue, *found.interval()]
                )
            else:
                table = family.contrasts([found], np.arange(log.experiments), world.adjust)
                own = table[_FIGURES].to_numpy().T
            figures[:, answer.case.numbers] = own.reshape(len(_FIGURES), -1, world.arms - 1)
    return rows, figures


def _generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))
