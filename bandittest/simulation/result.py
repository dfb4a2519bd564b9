"""The result of a simulation."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandittest.core.page import Page, number
from bandittest.core.types import Bools, Floats
from bandittest.results import wording
from bandittest.results.base import Result
from bandittest.simulation.wording import question, truth
from bandittest.simulation.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Columns = dict[str, NDArray[Any]]


def columns_of(
    world: World, rows: Floats, estimate: Floats, statistic: Floats, pvalue: Floats, covered: Bools
) -> Columns:
    """Return a block of the table of runs, from arrays by run and then by arm or contrast."""
    least = np.arange(len(rows)), pvalue.argmin(axis=1)
    rejects, counts = pvalue <= world.design.alpha, rows.astype(np.int64)
    columns = {
        "estimate": estimate[least],
        "statistic": statistic[least],
        "pvalue": pvalue[least],
        "reject": rejects.any(axis=1),
        "covered": covered.all(axis=1),
        "nobs": counts.sum(axis=1),
        "treated": counts[:, 1:].sum(axis=1),
    }
    if world.truth.delay:
        columns["enrolled"] = np.minimum(columns["nobs"] + world.truth.delay, world.n)
    for arm in range(1, world.arms) if world.arms > 2 else ():
        own = {"estimate": estimate, "pvalue": pvalue, "reject": rejects, "rows": counts[:, 1:]}
        columns |= {f"{name}_{arm}": values[:, arm - 1] for name, values in own.items()}
    return columns


@dataclass(frozen=True, eq=False)
class Simulation(Result):
    """How a design fared over many simulated trials.

    Attributes
    ----------
    method : str
        The method that ran; "randomized" stands for Welch's, the score and the exact test.
    rejection_rate, rejection_error : float
        The share of runs that rejected the null for any arm, and its Monte Carlo standard error.
    coverage, coverage_error : float
        The share of runs in which every interval held its true effect, and its Monte Carlo error.
    refusal_rate : float
        The share of runs whose log was refused. They neither reject nor count for coverage.
    mean_rows : float
        The mean size of a run, which is below n where the test stops early. It counts rows
        whose reports were still to come.
    runs : DataFrame
        A row for each run: estimate, statistic, pvalue, reject, covered, nobs and treated, and
        with a delay, enrolled. With several arms the first three are of the arm with the least
        adjusted p-value, and arm 1 has estimate_1, pvalue_1, reject_1 and rows_1, and so on.

    Examples
    --------
    >>> import bandittest as bt
    >>> result = bt.simulate(bt.SequentialTwoArmTest(), (0.2, 0.8), n=1000, runs=100, rng=1)
    >>> result.rejection_rate, len(result.runs)
    (1.0, 100)
    """

    method: str
    rejection_rate: float
    rejection_error: float
    coverage: float
    coverage_error: float
    refusal_rate: float
    mean_rows: float
    runs: pd.DataFrame = field(repr=False)
    world: World = field(repr=False)

    @classmethod
    def of(cls, runs: pd.DataFrame, world: World) -> Simulation:
        """Summarise the runs."""
        answered = runs["pvalue"].notna()
        rejection, coverage = _rate(runs["reject"]), _rate(runs["covered"][answered])
        refused, rows = float((~answered).mean()), float(runs.get("enrolled", runs["nobs"]).mean())
        return cls(world.method.name, *rejection, *coverage, refused, rows, runs, world)

    @property
    def arms(self) -> pd.DataFrame:
        """Each arm's true mean, mean number of reports and rate of rejection, control first."""
        world, runs = self.world, self.runs
        columns = [(f"rows_{arm}", f"reject_{arm}") for arm in range(1, world.arms)]
        rows, rejects = zip(*columns if world.arms > 2 else [("treated", "reject")], strict=True)
        rates, errors = zip(*(_rate(runs[name]) for name in rejects), strict=True)
        table = {
            "arm": world.labels,
            "mean": world.means,
            "mean_rows": [(runs["nobs"] - runs["treated"]).mean(), *runs[list(rows)].mean()],
            "rejection_rate": [math.nan, *rates],
            "rejection_error": [math.nan, *errors],
        }
        return pd.DataFrame(table)

    def tidy(self) -> pd.DataFrame:
        """Return the rates as a table of one row; of several arms, arm 1 has rejection_rate_1."""
        rates = {name: value for name, value in vars(self).items() if isinstance(value, float)}
        for arm in range(1, self.world.arms) if self.world.arms > 2 else ():
            rates[f"rejection_rate_{arm}"] = float(self.runs[f"reject_{arm}"].mean())
        return pd.DataFrame(
            [{"method": self.method, "n": self.world.n, "runs": len(self.runs)} | rates]
        )

    def _draw(self, ax: Axes) -> None:
        from bandittest.plots import planning

        if self.world.stopping.sequential:  # runs stop at alpha, so other levels mean nothing
            stops = self.runs.query("reject")["nobs"].to_numpy()
            planning.rejections_by_row(stops, len(self.runs), self.world.n, ax)
        else:
            planning.rejections_by_level(
                self.runs["pvalue"].to_numpy(), self.world.design.alpha, ax
            )
        ax.set_title(self._page().title)

    def _page(self) -> Page:
        world, design, several = self.world, self.world.design, self.world.arms > 2
        default = (
            "the strategy"
            if design.follows_strategy
            else "a fair lot"
            if several
            else "a fair coin"
        )
        if design.shares is not None:
            default = f"lot, in shares of {', '.join(map(number, world.shares))}"
        setting = [
            *question(world),
            *truth(world),
            f"Rows: {world.n:,}, assigned by {world.policy or design.policy or default}",
            f"Looks: {world.stopping.describe()}",
            wording.privacy(design),
        ]
        treated = "treated and reported" if world.truth.delay else "treated"
        found = [
            f"Rejection rate at {design.alpha:g}{', for any arm' * several}: "
            + _with_error(self.rejection_rate, self.rejection_error),
            f"Coverage of the {wording.level(design)} interval{'s together' * several}: "
            + _with_error(self.coverage, self.coverage_error),
            f"Mean rows: {number(self.mean_rows)}, "
            f"of which {treated}: {number(self.runs['treated'].mean())}",
        ]
        if self.refusal_rate:
            found.append(f"Logs refused, or with an empty arm: {number(self.refusal_rate)}")
        if several and world.stopping.sequential:
            found.append(
                "Note: a trial stops at its first rejection, which ends every arm's chance."
            )
        found += wording.tuning(design, world.stopping)
        title = f"{len(self.runs):,} simulated trials, {self.method} test"
        return Page(title, [setting, found, *[self.arms] * several])


def _rate(events: pd.Series[bool]) -> tuple[float, float]:
    rate = float(events.mean())
    return rate, math.sqrt(rate * (1 - rate) / max(len(events), 1))


def _with_error(rate: float, error: float) -> str:
    return f"{rate:.4f} (Monte Carlo error {error:.4f})"
