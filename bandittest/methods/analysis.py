"""What a method answers, on the unit scale."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bandittest.core.types import Bools, Floats
from bandittest.design.stopping import Final

# From a confidence level to lower and upper limits. It must pickle: use functools.partial.
type Limits = Callable[[float], tuple[Floats, Floats]]


class Overall(NamedTuple):
    """Each experiment's test that all its arms are alike; a p-value is NaN where it fails."""

    method: str
    statistic: Floats
    pvalue: Floats


class ArmMeans(NamedTuple):
    """Each arm's mean, with two-sided limits."""

    mean: Floats
    limits: Limits


class Progress(NamedTuple):
    """Where each contrast of a sequential test stands.

    Attributes
    ----------
    futile, ended : ndarray of bool
        Whether it has crossed the futility boundary, and reached the plan's last look.
    boundaries : callable
        Returns the critical value of the statistic, and the one for futility.
    """

    futile: Bools
    ended: Bools
    boundaries: Callable[[], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class Analysis:
    """A method's answer. Arrays have an entry for each contrast, and in a history for each look.

    Attributes
    ----------
    method : str or tuple of str
        The method's name, or one for each contrast.
    title : str
        The summary's heading.
    symbol : str
        The statistic's name; empty if it would only mislead.
    estimate, statistic, pvalue : ndarray
        Never NaN. A contrast about which the log says nothing has a p-value of 1.
    limits : callable
        Honours the alternative through `Hypothesis.tail`; the caller opens the unused side.
        A limit may be infinite, but the interval never has zero width.
    assumes : str
        What the guarantee rests on, to follow the word "Assumes:".
    stderr : ndarray or None
        The estimate's standard error, if the method has one.
    shared : ndarray or None
        The part of each estimate's variance, from 0 to 1, that comes from its control.
    overall, means : callable or None
        The method's own overall test and per-arm means, computed when `compare` asks.
    progress : Progress or None
        None for a test of fixed size.
    final : callable or None
        From a contrast and a confidence level to the inference that allows for stopping.
    two_sided : bool
        Whether the interval has both limits even under a one-sided alternative.
    dual : bool
        Whether the p-value is that at which the limits reach the margin.
    bias : ndarray or None
        What the bounds for missing outcomes add to the lower and upper limit; of a ratio, factors.
    near_zero : ndarray of bool or None
        Where doubt about the sign of the control's mean holds back a relative measure's test.
    details : mapping
        Figures particular to the method, free of units, about the first experiment.
    """

    method: str | tuple[str, ...]
    title: str
    symbol: str
    estimate: Floats
    statistic: Floats
    pvalue: Floats
    limits: Limits
    assumes: str
    stderr: Floats | None = None
    shared: Floats | None = None
    overall: Callable[[], Overall] | None = None
    means: Callable[[], ArmMeans] | None = None
    progress: Progress | None = None
    final: Callable[[int, float], Final] | None = None
    two_sided: bool = False
    dual: bool = True
    bias: Floats | None = None
    near_zero: Bools | None = None
    details: Mapping[str, float] = field(default_factory=dict)
