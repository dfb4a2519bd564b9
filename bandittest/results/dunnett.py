"""Dunnett's (1955) adjustment for comparing several arms with one control.

The contrasts are independent but for the control's error, so the chance that any is as extreme as
a given one is an integral over that error. It is applied to each contrast's own p-value, which
keeps the allowances for unequal variances, few rows and skewness.
"""

import numpy as np
from scipy import special

from bandittest.core.types import Floats
from bandittest.data.spans import Spans

_NODES = np.linspace(-9, 9, 361)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
# Taking a correlation for less than it is errs on the safe side, and keeps the integrand smooth.
_MOST_SHARED = 0.99
# Further out the nodes miss the integrand, and Bonferroni's bound is all but exact.
_TAIL = 1e-12
MAX_CONTRASTS = 200


def pvalues(pvalue: Floats, shared: Floats, contrasts: Spans, sides: int) -> Floats:
    """Adjust each experiment's p-values; `shared` is the control's part of each variance."""
    rank = np.arange(len(pvalue)) - contrasts.spread(contrasts.starts)
    result = pvalue.copy()
    for place in range(contrasts.sizes.max()):
        own, each = rank == place, np.ones(len(contrasts.sizes))
        each[contrasts.sizes > place] = pvalue[own]
        result[own] = _any(each, shared, contrasts, sides)[contrasts.sizes > place]
    return result


def level(alpha: Floats, shared: Floats, contrasts: Spans, sides: int) -> Floats:
    """Return the level of each contrast at which its experiment errs at the rate `alpha`."""
    each = alpha / contrasts.sizes
    for _ in range(8):  # The rate is nearly proportional to the level, so this rises to it fast.
        each = each * alpha / _any(each, shared, contrasts, sides)
    return np.asarray(contrasts.spread(each))


def _any(pvalue: Floats, shared: Floats, contrasts: Spans, sides: int) -> Floats:
    """Return the chance under the null that an experiment has a p-value as small as its own."""
    z = contrasts.spread(-special.ndtri(pvalue / sides))[:, None]
    shared = np.nan_to_num(shared).clip(0, _MOST_SHARED)[:, None]
    centre, spread = np.sqrt(shared) * _NODES, np.sqrt(1 - shared)
    beyond = special.ndtr((centre - z) / spread) + (sides - 1) * special.ndtr(
        (-centre - z) / spread
    )
    none = contrasts.total(np.log1p(-beyond.clip(None, 1 - 1e-16)))
    most = np.minimum(pvalue * contrasts.sizes, 1)
    return np.where(pvalue < _TAIL, most, np.clip(-np.expm1(none) @ _WEIGHTS, pvalue, most))
