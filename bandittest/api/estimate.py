"""One mean or prevalence, or a model of it."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from bandittest.api.docstrings import with_shared_options
from bandittest.core import checks
from bandittest.core.types import Bounds, Label
from bandittest.data.experiments import Experiments, read_experiments
from bandittest.data.read import Data, read_log
from bandittest.data.reading import NaValues
from bandittest.design.looks import Looks
from bandittest.design.options import Design
from bandittest.errors import DataError, DesignError
from bandittest.methods.one_group.infer import infer_groups
from bandittest.privacy.mechanism import Mechanism
from bandittest.results.estimate import Estimate


@with_shared_options
def estimate(
    formula: str,
    data: Data,
    *,
    mechanism: Mechanism | None = None,
    bounds: Bounds | None = None,
    link: Literal["logit", "identity"] | None = None,
    alpha: float = 0.05,
    looks: Literal["any"] | None = None,
    n: int | None = None,
    by: str | Sequence[str] | None = None,
    cluster: str | Literal[False] | None = None,
    event: Label | None = None,
    cumulative: bool | None = None,
    time: str | None = None,
    dayfirst: bool | None = None,
    sheet: str | Sequence[str] | None = None,
    na_values: NaValues | None = None,
) -> Estimate:
    """Estimate the true mean or prevalence behind some reports, or how it follows covariates.

    Parameters
    ----------
    formula : str
        ``"y ~ 1"`` or ``"yes / asked ~ 1"`` for a mean, and ``"y ~ age + region"`` for a model.
    <data>
    mechanism : Laplace, Gaussian or RandomizedResponse, optional
        How the answers were privatised.
    bounds : (float, float), optional
        The least and the greatest possible answer. Answers that are 0 or 1 need none.
    link : {"logit", "identity"}, optional
        A logistic or a linear model. With covariates it is logistic for yes-or-no reports, and
        else linear.
    alpha : float, default 0.05
        The probability that an interval misses, over all looks together.
    looks : "any", optional
        Lets a mean be looked at after every row. Unstated, the size was fixed in advance.
    n : int, optional
        With `looks`, the planned rows of a group, or its clusters. The interval is then nearly as
        narrow at `n` as one of fixed size.
    by : str or list of str, optional
        The columns that tell groups apart. One that fails does not stop the rest.
    cluster : str or False, optional
        The column of groups within which rows are correlated, such as villages.
    event : optional
        The answer that counts as 1, if answers are words.
    <cumulative>
    time : str, optional
        The column that puts running totals in order.
    <dayfirst, sheet, na_values>

    Examples
    --------
    >>> import bandittest as bt
    >>> survey = bt.RandomizedResponse.crosswise(0.25)
    >>> result = bt.estimate("same / asked ~ 1", {"same": [325], "asked": [500]}, mechanism=survey)
    >>> round(result.estimate, 4), round(result.stderr, 4)
    (0.2, 0.0427)
    """
    checks.one_of("link", link, (None, "logit", "identity"))
    design = Design(mechanism=mechanism, bounds=bounds, alpha=alpha, looks=looks, n=n)
    if design.looks not in (None, Looks("any")) or (n and not design.looks):
        raise DesignError(
            "An estimate is for a fixed size, or for looks='any' with or without n=. The latter "
            "also holds at named looks."
        )
    reading: dict[str, Any] = {
        "cluster": cluster,
        "event": event,
        "cumulative": cumulative,
        "time": time,
        "dayfirst": dayfirst,
        "sheet": sheet,
        "na_values": na_values,
        "bounds": design.bounds,
    }
    keys, faults, log = _read(formula, data, by, reading)
    if log.names.batch:
        raise DesignError(f"An estimate has no batches. Give by={log.names.batch!r} for groups.")
    if log.names.denominator:
        raise DesignError(
            "An estimate is of a mean. For a share of trials that come in groups, write "
            "'successes / trials ~ 1' with cluster=."
        )
    if log.experiments:
        found = infer_groups(design, log, link, np.delete(np.arange(len(keys)), list(faults)))
        refusals = found.case.remarks.refusals
        if by is None and refusals:
            raise refusals[0]
        faults |= {number: str(error) for number, error in refusals.items()}
    if len(faults) == len(keys):
        raise DataError(f"No group could be estimated. The first: {faults[0]}")
    return Estimate(found, keys, faults)


def _read(
    formula: str, data: Data, by: str | Sequence[str] | None, reading: dict[str, Any]
) -> Experiments:
    if by is not None:
        return read_experiments(formula, data, by, arm=False, **reading)
    return Experiments(pd.DataFrame(index=[0]), {}, read_log(formula, data, arm=False, **reading))
