"""Adjusted p-values, for any number of families in one pass."""

from typing import Literal

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Ints

type Adjustment = Literal["holm", "bonferroni", "fdr_bh", "fdr_by", "dunnett", "none"]


def adjusted(pvalue: Floats, family: Ints, method: Adjustment) -> Floats:
    """Adjust within each family, as statsmodels' ``multipletests`` does for one."""
    assert method != "dunnett"  # which needs more than p-values
    if method == "none":
        return pvalue
    size = np.bincount(family)[family]
    if method == "bonferroni":
        return np.minimum(pvalue * size, 1)
    # Holm steps down from the least p-value, and the other two step up from the greatest.
    order = np.lexsort((pvalue if method == "holm" else -pvalue, family))
    p, size, family = pvalue[order], size[order], family[order]
    remaining = size - (np.arange(len(p)) - np.searchsorted(family, family))
    if method == "holm":
        steps = pd.Series(p * remaining).groupby(family).cummax()
    else:
        harmonic = np.cumsum(1 / np.arange(1, len(p) + 1))[size - 1] if method == "fdr_by" else 1
        steps = pd.Series(p * size * harmonic / remaining).groupby(family).cummin()
    result = np.empty(len(p))
    result[order] = np.minimum(steps, 1)
    return result
