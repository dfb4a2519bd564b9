"""The algorithms by name. Each runs as Python on live arms and compiled on simulated ones."""

import math
from typing import Literal, NamedTuple

from bandittest.bestarm.elimination import start_dp_se, step_dp_se
from bandittest.bestarm.mixture import start_mixture, step_mixture
from bandittest.bestarm.rounds import Start, Step
from bandittest.bestarm.toptwo import start_adap_tt, start_ttucb, step_adap_tt, step_ttucb
from bandittest.core import checks
from bandittest.core.types import Label
from bandittest.errors import InputError

type AlgorithmName = Literal["mixture", "adap-tt", "dp-se", "ttucb"]


class Algorithm(NamedTuple):
    """The two functions that rounds.py describes."""

    start: Start
    step: Step


ALGORITHMS: dict[str, Algorithm] = {
    "mixture": Algorithm(start_mixture, step_mixture),
    "adap-tt": Algorithm(start_adap_tt, step_adap_tt),
    "dp-se": Algorithm(start_dp_se, step_dp_se),
    "ttucb": Algorithm(start_ttucb, step_ttucb),
}


class Settings(NamedTuple):
    """The checked arguments of a live search."""

    arms: tuple[Label, ...]
    algorithm: AlgorithmName
    epsilon: float
    alpha: float
    tolerance: float
    max_pulls: int
    seeded: bool


def check_algorithm(name: str, epsilon: float, tolerance: float) -> None:
    """Require an algorithm that can keep this privacy budget and use this tolerance."""
    if checks.one_of("algorithm", name, ALGORITHMS) == "ttucb" and math.isfinite(epsilon):
        raise InputError(
            f"'ttucb' is not private, so it cannot keep epsilon={epsilon:g}. "
            "Use algorithm='mixture', or give up privacy with epsilon=inf."
        )
    if tolerance and name != "mixture":
        raise InputError(
            f"{name!r} looks only for the exact best arm. Use algorithm='mixture' with a tolerance."
        )
