"""A design and its fit in one call."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, overload

from bandittest.api.designs import FitOptions, SequentialTest, split
from bandittest.api.docstrings import with_shared_options
from bandittest.core.types import Alternative, Bounds, Label
from bandittest.data.read import Data
from bandittest.design.looks import Looks
from bandittest.design.options import Assignment
from bandittest.privacy.mechanism import Mechanism
from bandittest.results.adjust import Adjustment
from bandittest.results.comparison import Comparison
from bandittest.results.experiments import Comparisons


class CompareOptions(FitOptions, total=False):
    """The keywords of `SequentialTest` and of its `fit`."""

    margin: float
    alternative: Alternative | None
    alpha: float
    assignment: Assignment
    looks: Looks | Literal["any"] | int | Sequence[float] | None
    n: int | None
    method: str | None
    measure: Literal["difference", "lift", "ratio", "odds-ratio"]
    shares: Sequence[float] | Mapping[Label, float] | None
    missing: Literal["bound", "ignore"]
    mechanism: Mechanism | None
    bounds: Bounds | None
    total: float | None
    sigma: float | None
    adjust: Adjustment


@overload
def compare(
    formula: str, data: Data, *, by: None = None, **options: Unpack[CompareOptions]
) -> Comparison | Any: ...
@overload
def compare(
    formula: str, data: Data, *, by: str | Sequence[str], **options: Unpack[CompareOptions]
) -> Comparisons: ...
@with_shared_options
def compare(
    formula: str,
    data: Data,
    *,
    by: str | Sequence[str] | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison | Comparisons:
    """Test each arm against the control, and whether any arm differs.

    Parameters
    ----------
    <log>
    <by>
    <design>
    <adjust>

    Returns
    -------
    Comparison, Comparisons with `by`, or a Scorecard for several outcomes or segments

    Examples
    --------
    >>> import bandittest as bt
    >>> counts = {"arm": ["control", "a", "b"], "yes": [50, 55, 80], "asked": [500] * 3}
    >>> result = bt.compare("yes / asked ~ arm", counts, assignment="randomized")
    >>> result.tidy()[["arm", "estimate", "pvalue_adjusted"]].round(4)
      arm  estimate  pvalue_adjusted
    0   a      0.01           0.6060
    1   b      0.06           0.0096
    """
    design, rest = split(options, SequentialTest)
    result: Comparison | Comparisons = SequentialTest(**design).fit(formula, data, by=by, **rest)
    return result
