"""Simulated searches for the best Bernoulli arm, by the code that runs live ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bandittest.api.best_arm import start_best_arm
from bandittest.api.best_arm_bound import BestArmBound, best_arm_bound, draw_bounds
from bandittest.api.docstrings import with_options_of
from bandittest.bestarm.algorithms import AlgorithmName, check_algorithm
from bandittest.bestarm.arguments import (
    MIN_GAP,
    check_alpha,
    check_any_means,
    check_epsilon,
    check_tolerance,
)
from bandittest.bestarm.elimination import start_dp_se, step_dp_se
from bandittest.bestarm.live import seeded_noise
from bandittest.bestarm.mixture import start_mixture, step_mixture
from bandittest.bestarm.releases import release
from bandittest.bestarm.rounds import END, Start, Step, count_pulls, new_search
from bandittest.bestarm.toptwo import STRIDE, start_adap_tt, start_ttucb, step_adap_tt, step_ttucb
from bandittest.core.compiled import compiled, kernel
from bandittest.core.limits import MAX_SIMULATED_ROWS, MAX_STEPS
from bandittest.core.page import Page, number
from bandittest.core.types import Floats, Ints, Seed
from bandittest.errors import InputError
from bandittest.results.base import Result
from bandittest.simulation.runner import run_blocks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type World = tuple[np.random.Generator, Floats]  # randomness, and the arms' means
type Settings = tuple[float, float, float, int]  # epsilon, alpha, tolerance and max_pulls

STEPS_PER_BLOCK = 2e7


@dataclass(frozen=True, eq=False)
class BestArmSimulation(Result):
    """Many simulated searches on one problem.

    Attributes
    ----------
    means, epsilon, alpha, tolerance
        The problem.
    algorithm : str
        The algorithm that searched.
    pulls : ndarray
        Each run's pulls.
    answers : ndarray
        The arm that each run named, or -1 if it reached the limit on pulls undecided.
    """

    means: tuple[float, ...]
    epsilon: float
    alpha: float
    tolerance: float
    algorithm: AlgorithmName
    pulls: Ints = field(repr=False)
    answers: Ints = field(repr=False)
    _bound: BestArmBound | None = field(repr=False)

    @property
    def bound(self) -> BestArmBound:
        """The problem's lower bounds. A search with a tolerance has none."""
        if not self._bound:
            raise InputError(
                "The lower bounds are for naming the exact best arm. Leave out the tolerance, or "
                "use the simulated pulls alone."
            )
        return self._bound

    @property
    def runs(self) -> int:
        """The number of searches."""
        return self.pulls.size

    @property
    def mean_pulls(self) -> float:
        """The average pulls of a search."""
        return float(self.pulls.mean())

    @property
    def standard_error(self) -> float:
        """The simulation's standard error of `mean_pulls`."""
        return float(self.pulls.std() / math.sqrt(self.runs - 1)) if self.runs > 1 else math.inf

    @property
    def pulls_to_plan(self) -> int:
        """The pulls within which 90% of the searches ended."""
        return int(np.quantile(self.pulls, 0.9, method="higher"))

    @property
    def error_rate(self) -> float:
        """The share of searches that named an arm further from the best than the tolerance."""
        # The slack keeps 0.7 within 0.05 of 0.75, whatever the rounding.
        wrong = max(self.means) - np.array(self.means) > self.tolerance * (1 + 1e-9)
        return float(np.mean((self.answers >= 0) & wrong[self.answers]))

    @property
    def undecided_rate(self) -> float:
        """The share of searches that reached the limit on pulls."""
        return float(np.mean(self.answers < 0))

    def tidy(self) -> pd.DataFrame:
        """Return one row with the simulated figures, and the bounds or the tolerance."""
        problem = {
            "arms": len(self.means),
            "epsilon": self.epsilon,
            "alpha": self.alpha,
            "tolerance": self.tolerance,
        }
        return (self._bound.tidy() if self._bound else pd.DataFrame([problem])).assign(
            algorithm=self.algorithm,
            runs=self.runs,
            mean_pulls=self.mean_pulls,
            standard_error=self.standard_error,
            pulls_to_plan=self.pulls_to_plan,
            error_rate=self.error_rate,
            undecided_rate=self.undecided_rate,
        )

    def _draw(self, ax: Axes) -> None:
        from bandittest.plots import bestarm

        if self._bound:
            bestarm.simulated(self.algorithm, "C0", {self.epsilon: self.pulls}, ax)
            draw_bounds(self._bound, [self.epsilon], ax)
        else:
            bestarm.by_run(self.pulls, ax)
            ax.set_title(f"{self.runs:,} searches for an arm within {self.tolerance:g} of the best")

    def _page(self) -> Page:
        lines = [
            f"{self.algorithm}, in {self.runs:,} simulated runs: {number(self.mean_pulls)} pulls "
            f"on average (standard error {number(self.standard_error)})",
            f"plan for {self.pulls_to_plan:,} pulls: 90% of the runs ended within that",
            f"wrong arm named: {self.error_rate:.2%} of the runs",
        ]
        if self.undecided_rate:
            lines.append(f"undecided, so the pulls above are too few: {self.undecided_rate:.2%}")
        if self._bound:
            return Page("Pulls to find the best arm", [*self._bound._blocks(), lines])
        problem = f"{len(self.means):,} arms, epsilon = {self.epsilon:g}, alpha = {self.alpha:g}"
        return Page(
            f"Pulls to find an arm within {self.tolerance:g} of the best", [[problem], lines]
        )


@with_options_of(start_best_arm)
def simulate_best_arm(
    means: ArrayLike,
    epsilon: float,
    alpha: float = 0.01,
    algorithm: AlgorithmName = "mixture",
    runs: int = 1000,
    rng: Seed = None,
    n_jobs: int | None = None,
    *,
    tolerance: float = 0.0,
) -> BestArmSimulation:
    """Simulate `identify_best_arm` on Bernoulli arms, to learn how many pulls it takes.

    Parameters
    ----------
    means : array_like
        Each arm's success probability. Without a tolerance, one must be the highest.
    <epsilon, alpha, algorithm, tolerance>
    runs : int
        The number of searches.
    rng : int or Generator, optional
        A seed gives the same result for any `n_jobs`.
    n_jobs : int, optional
        The number of workers, as in joblib.

    Examples
    --------
    >>> import bandittest as bt
    >>> simulation = bt.simulate_best_arm([0.6, 0.4], epsilon=0.1, rng=1)
    >>> simulation.bound.samples < simulation.mean_pulls < simulation.pulls_to_plan
    True
    >>> simulation.error_rate <= 0.01
    True
    >>> bt.simulate_best_arm([0.5, 0.5], epsilon=1, tolerance=0.05, rng=1).undecided_rate
    0.0
    """
    values, epsilon, alpha = check_any_means(means), check_epsilon(epsilon), check_alpha(alpha)
    tolerance = check_tolerance(tolerance, values.size)
    check_algorithm(algorithm, epsilon, tolerance)
    bound = None if tolerance else best_arm_bound(values, epsilon, alpha)
    time = _rough_time(bound, algorithm) if bound else _tolerant_time(values, epsilon, tolerance)
    expected = time * math.log(values.size / alpha)
    # A round looks at every arm. The top-two algorithms take many rounds, and the others few.
    stepwise = algorithm in ("adap-tt", "ttucb")
    steps = values.size * (min(expected, 10 * STRIDE * values.size) if stepwise else 20_000)
    steps = max(steps, 100 * values.size**2 if tolerance else 0)  # a bet for every pair
    if expected > MAX_SIMULATED_ROWS / 100 or steps > MAX_STEPS:
        raise InputError(
            f"{algorithm!r} would take about {expected:.0e} pulls a run on these {values.size:,} "
            "arms, too many to simulate. Widen the smallest gap or the tolerance, raise epsilon, "
            "or settle for the lower bound."
        )
    settings = (epsilon, alpha, tolerance, MAX_SIMULATED_ROWS)
    block = partial(_block, _LOOPS[algorithm], values, settings)
    blocks = run_blocks(block, runs, math.ceil(STEPS_PER_BLOCK / steps), rng, n_jobs)
    pulls, answers = np.concatenate(blocks, axis=1)
    return BestArmSimulation(
        tuple(values.tolist()), epsilon, alpha, tolerance, algorithm, pulls, answers, bound
    )


def _rough_time(bound: BestArmBound, algorithm: AlgorithmName) -> float:
    """Guess a run's pulls for each nat. The baselines take no account of a small variance."""
    if algorithm == "mixture":
        return 3 * bound.t_epsilon
    gaps = max(bound.means) - np.sort(bound.means)[:-1]
    time = float(np.sum(gaps**-2.0)) + bound.t_tv / bound.epsilon
    return (5 if algorithm == "ttucb" else 30) * time


def _tolerant_time(means: Floats, epsilon: float, tolerance: float) -> float:
    """Guess the same for a search with a tolerance, which widens every gap."""
    gaps = np.maximum(means.max() - np.sort(means)[:-1] + tolerance, MIN_GAP)
    return 3 * float(np.sum((2 * means.max() * (1 - means.min()) / gaps + 1 / epsilon) / gaps))


def _block(
    loop: Callable[[World, Settings, int], Ints],
    means: Floats,
    settings: Settings,
    runs: int,
    rng: np.random.Generator,
) -> Ints:
    return compiled(loop)((rng, means), settings, runs)


@kernel
def search_repeatedly(
    start: Start, step: Step, world: World, settings: Settings, runs: int
) -> Ints:
    """Return two rows: each run's pulls, and its answer."""
    (rng, means), (epsilon, alpha, tolerance, max_pulls) = world, settings
    outcomes, values = np.empty((2, runs), np.int64), np.empty(2 * means.size, np.int64)
    for run in range(runs):
        search = new_search(means.size, epsilon, alpha, tolerance, max_pulls)
        state, current = start(search)
        while current.kind != END:
            for batch in range(current.arms.size):
                values[batch] = _successes(rng, means[current.arms[batch]], current.sizes[batch])
                last = batch == current.arms.size - 1
                release(current, values, batch, last, epsilon, _perturb, rng)
            count_pulls(search, current)
            current = step(search, state, current, values)
        outcomes[0, run], outcomes[1, run] = search.pulls.sum(), current.leader
    return outcomes


@kernel
def _successes(rng: np.random.Generator, mean: float, size: int) -> int:
    return int(rng.random() < mean) if size == 1 else rng.binomial(size, mean)


@kernel
def _perturb(rng: np.random.Generator, value: int, epsilon: float) -> int:
    return value + seeded_noise(rng, epsilon)


# One entry point each, because compiled code cannot be handed a function from Python.
def _mixture(world: World, settings: Settings, runs: int) -> Ints:
    return search_repeatedly(start_mixture, step_mixture, world, settings, runs)


def _adap_tt(world: World, settings: Settings, runs: int) -> Ints:
    return search_repeatedly(start_adap_tt, step_adap_tt, world, settings, runs)


def _dp_se(world: World, settings: Settings, runs: int) -> Ints:
    return search_repeatedly(start_dp_se, step_dp_se, world, settings, runs)


def _ttucb(world: World, settings: Settings, runs: int) -> Ints:
    return search_repeatedly(start_ttucb, step_ttucb, world, settings, runs)


_LOOPS: dict[AlgorithmName, Callable[[World, Settings, int], Ints]] = {
    "mixture": _mixture,
    "adap-tt": _adap_tt,
    "dp-se": _dp_se,
    "ttucb": _ttucb,
}
