"""``bandittest bound``."""

from typing import Annotated, Any, Literal

from cyclopts import Parameter

import bandittest as bt
from bandittest.cli.output import OutputOptions
from bandittest.errors import InputError


def bound(
    *,
    means: Annotated[tuple[float, ...], Parameter(consume_multiple=True, negative=())],
    epsilon: float,
    alpha: float = 0.01,
    simulate: Annotated[bool, Parameter(negative=())] = False,
    tolerance: float | None = None,
    algorithm: Literal["mixture", "adap-tt", "dp-se", "ttucb"] | None = None,
    runs: int | None = None,
    rng: int | None = None,
    n_jobs: int | None = None,
    output: OutputOptions = OutputOptions(),
) -> None:
    """Bound the pulls needed to find the best arm privately, and simulate how many to plan for.

    Parameters
    ----------
    means
        Each arm's success probability, such as 0.75 0.7 0.5.
    epsilon
        The privacy budget of the whole search; inf for no privacy.
    alpha
        The largest allowed probability of naming a wrong arm.
    simulate
        Also simulate searches, for the number of pulls to plan for.
    tolerance
        Simulate searches for any arm within this much of the best, so that ties end too.
    algorithm
        The algorithm to simulate; mixture unless given.
    runs
        The number of simulated searches; 1,000 unless given.
    rng
        The seed, which gives the same result on any number of cores.
    n_jobs
        The number of cores; all unless given.
    """
    options: dict[str, Any] = {
        "tolerance": tolerance,
        "algorithm": algorithm,
        "runs": runs,
        "rng": rng,
        "n_jobs": n_jobs,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if simulate:
        output.show(bt.simulate_best_arm(means, epsilon, alpha, **given))
    elif given:
        raise InputError(f"--{next(iter(given)).replace('_', '-')} needs --simulate.")
    else:
        output.show(bt.best_arm_bound(means, epsilon, alpha))
