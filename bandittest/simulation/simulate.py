"""Simulate a design under any assignment rule."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from bandittest.api.docstrings import with_options_of
from bandittest.core import checks
from bandittest.core.limits import MAX_LOGGED_ROWS, MAX_RUNS, MAX_SIMULATED_ROWS
from bandittest.core.types import Seed
from bandittest.design.options import Design
from bandittest.errors import DesignError, InputError
from bandittest.policies.base import Policy
from bandittest.privacy.curator import NoisySums
from bandittest.simulation import logs, releases
from bandittest.simulation.blocks import SHORT_CUTS
from bandittest.simulation.result import Columns, Simulation
from bandittest.simulation.runner import run_blocks
from bandittest.simulation.world import Truth, World

# A block has about this many rows, and at most this many runs: compiled, and in Python.
_BLOCK = {True: (2_500_000, 1250), False: (100_000, 100)}
# Long trials that may stop early often do, and then only a block of many is worth its overhead.
_LEAST_WATCHED = 25
# A curator's release takes as long as this many rows.
_RELEASE = 100


def simulate(
    test: Design,
    means: Sequence[float],
    n: int | None = None,
    *,
    policy: Policy | None = None,
    sd: float | Sequence[float] | None = None,
    drift: float = 0.0,
    r2: float | None = None,
    cluster_size: int | None = None,
    icc: float | None = None,
    delay: int = 0,
    logged: Literal["batch", "propensity"] | None = None,
    runs: int = 10_000,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Simulation:
    """Measure how often a design rejects, and how often its interval holds the truth.

    A sequential trial stops when it rejects for any arm, or gives up on all. Unless its looks are
    named, it is looked at after each batch, or each time it has grown by 1% if that is less often
    (by 5%, with a covariate or clusters).

    Parameters
    ----------
    test : SequentialTwoArmTest or SequentialTest
        The design, with its privacy mechanism. Given more arms, the first adjusts by Holm's method.
    means : list of float
        Each arm's true mean, control first.
    n : int, optional
        The rows of each trial, in place of the design's own `n`.
    policy : Policy, optional
        The rule that assigns the arms; by default, whatever would in a live trial.
    sd : float or list of float, optional
        The standard deviation of continuous rewards, or each arm's. They follow a beta law within
        bounds and a normal one without. Rewards are binary unless it is given.
    drift : float, default 0
        How far all means rise from the first row to the last.
    r2 : float, optional
        The share of the true rewards' variance that a covariate explains. The test adjusts for it.
    cluster_size : int, optional
        The rows of each cluster. Arms are assigned to whole clusters.
    icc : float, optional
        The correlation between two true rewards of a cluster.
    delay : int, default 0
        The rows that are assigned before a row's report reaches the rule and the test. A declared
        rule's log is then analysed by its probabilities.
    logged : {"batch", "propensity"}, optional
        Analyse each log with its batches, or with its probabilities of assignment.
    runs : int, default 10,000
        The number of trials.
    rng : int or Generator, optional
        The seed, which gives the same result on any number of cores.
    n_jobs : int, optional
        The number of cores; all of them unless given here or by `joblib.parallel_config`.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(margin=0.6, total=1, mechanism=bt.Laplace(1))
    >>> result = bt.simulate(test, means=(0.2, 0.8), n=100, rng=1)
    >>> round(result.rejection_rate, 2)
    0.05
    """
    world = World.of(test, means, n, Truth(policy, sd, drift, r2, cluster_size, icc, delay, logged))
    return simulate_world(world, runs, rng, n_jobs)


def simulate_world(world: World, runs: int, rng: Seed, n_jobs: int | None = None) -> Simulation:
    """Run `simulate` on arguments that have been checked."""
    rule = world.assigner().rule
    if checks.whole("runs", runs, 1, MAX_RUNS) * world.n > MAX_SIMULATED_ROWS:
        raise InputError(f"runs times n may be at most {MAX_SIMULATED_ROWS:,}. Lower runs=.")
    if world.names.batch and rule.batch_size == 1:
        raise DesignError("logged='batch' needs a policy with a batch_size above 1.")

    if isinstance(world.design.mechanism, NoisySums):
        cells = len(releases.batches(world)) * world.arms * _RELEASE
        size = max(_BLOCK[True][0] // max(cells, world.n * (world.truth.sd is not None)), 1)
        return _gather(
            world, run_blocks(partial(releases.released_block, world), runs, size, rng, n_jobs)
        )

    plain = world.arms == 2 and not (world.truth.drift or world.truth.delay)
    by_sums = plain and not world.hypothesis.measure.relative
    short_cut = SHORT_CUTS.get(type(world.method)) if by_sums else None
    if not short_cut:
        checks.whole("n, for a trial that is simulated as a log,", world.n, 2, MAX_LOGGED_ROWS)
    block = partial(short_cut or logs.logged_block, world)
    fast = rule.custom is None and bool(short_cut or world.method.stacks)
    rows, most = _BLOCK[fast]
    stops_early = fast and world.stopping.sequential and not short_cut
    size = min(max(rows // world.n, _LEAST_WATCHED if stops_early else 1), most)
    parts = run_blocks(block, runs, size, rng, n_jobs, "threads" if fast else "processes")
    return _gather(world, parts)


def _gather(world: World, parts: list[Columns]) -> Simulation:
    table = pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    return Simulation.of(table, world)


@with_options_of(simulate)
def simulate_log(
    test: Design,
    means: Sequence[float],
    n: int | None = None,
    *,
    policy: Policy | None = None,
    sd: float | Sequence[float] | None = None,
    drift: float = 0.0,
    r2: float | None = None,
    cluster_size: int | None = None,
    icc: float | None = None,
    delay: int = 0,
    rng: Seed = None,
) -> pd.DataFrame:
    """Draw one simulated log of `n` rows.

    Parameters
    ----------
    <test, means, n, policy, sd, drift, r2, cluster_size, icc, delay>
    rng : int or Generator, optional
        The seed.

    Returns
    -------
    DataFrame
        The columns arm, reward (privatised, under a mechanism), batch and propensity, and where
        they were asked for, covariate and cluster. Under a curator, its releases by arm and batch.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest()
    >>> log = bt.simulate_log(test, (0.3, 0.6), n=500, policy=bt.Thompson(uniform=0.4), rng=1)
    >>> test.fit("reward ~ arm", log, propensity="propensity").reject
    True
    """
    world = World.of(test, means, n, Truth(policy, sd, drift, r2, cluster_size, icc, delay))
    if isinstance(test.mechanism, NoisySums):
        return releases.table(world, releases.draw_releases(world, 1, checks.generator(rng)))
    checks.whole("n, for a log,", world.n, 2, MAX_LOGGED_ROWS)
    names = world.names._replace(batch="batch", propensity="propensity")
    log = logs.draw_logs(world, names, world.n, [checks.generator(rng)])
    columns = {
        "arm": pd.Categorical.from_codes(log.arm, pd.Index(world.labels), ordered=True),
        "reward": log.reward,
        "batch": log.batch,
        "propensity": log.propensity,
        "covariate": log.covariates and log.covariates.terms[0].value,
        "cluster": log.cluster,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})
