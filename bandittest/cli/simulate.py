"""``bandittest simulate``."""

from pathlib import Path
from typing import Annotated, Any, Literal

import bandittest as bt
from bandittest.cli.design import DesignOptions, Several, Tuned, rule
from bandittest.cli.output import OutputOptions
from bandittest.cli.power import Adjust, numbers
from bandittest.errors import InputError


def simulate(
    *,
    means: Annotated[tuple[float, ...], Several],
    policy: str | None = None,
    sd: Annotated[tuple[str, ...], Several] = (),
    drift: float = 0.0,
    r2: float | None = None,
    cluster_size: int | None = None,
    icc: float | None = None,
    delay: int = 0,
    adjust: Adjust = "holm",
    logged: Literal["batch", "propensity"] | None = None,
    tuned: Tuned = None,
    runs: int = 10_000,
    rng: int | None = None,
    n_jobs: int | None = None,
    log: Path | None = None,
    design: DesignOptions = DesignOptions(),
    output: OutputOptions = OutputOptions(),
) -> None:
    """Measure a design's rejection rate and coverage on simulated trials of --n rows.

    Parameters
    ----------
    means
        Each arm's true mean, control first.
    policy
        The rule that assigns the arms, such as "Thompson(batch_size=50)"; by default, whatever
        would in a live trial.
    sd
        The standard deviation of continuous rewards, or each arm's; binary unless it is given.
    drift
        How far all means rise from the first row to the last.
    r2
        The share of the true rewards' variance that a covariate explains.
    cluster_size
        The rows of each cluster; arms are assigned to whole clusters.
    icc
        The correlation between two true rewards of a cluster.
    delay
        The rows that are assigned before a row's report reaches the rule and the test.
    adjust
        The adjustment for testing several arms.
    logged
        Analyse each log with its batches, or with its probabilities of assignment.
    runs
        The number of trials.
    rng
        The seed, which gives the same result on any number of cores.
    n_jobs
        The number of cores; all unless given.
    log
        Also write one simulated log to this new CSV file.
    """
    from bandittest.core.files import write_whole
    from bandittest.results.export import to_csv

    if design.n is None:
        raise InputError("simulate needs --n, the rows of each trial.")
    if log is not None and log.exists():
        raise InputError(f"{log} exists. Give --log a new file.")
    options = design.options()
    options["n"] = design.n if design.is_tuned(tuned) else None
    test = bt.SequentialTest(**options, adjust=adjust)
    truth: dict[str, Any] = {
        "n": design.n,
        "policy": policy and rule(policy),
        "sd": numbers(",".join(sd)) if sd else None,
        "drift": drift,
        "r2": r2,
        "cluster_size": cluster_size,
        "icc": icc,
        "delay": delay,
        "rng": rng,
    }
    found = bt.simulate(test, means, logged=logged, runs=runs, n_jobs=n_jobs, **truth)
    output.show(found)
    if log is not None:
        write_whole(log, to_csv(bt.simulate_log(test, means, **truth)))
