"""Adjusting the comparisons of one experiment together, over its arms, outcomes and segments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Ints
from bandittest.errors import DesignError
from bandittest.results import dunnett
from bandittest.results.adjust import Adjustment, adjusted
from bandittest.results.findings import Findings

# Limits are solved once for each level, so very many levels are rounded down to steps of this size.
_LEVELS, _STEP = 20, 0.02


def contrasts(parts: Sequence[Findings], families: Ints, adjust: Adjustment) -> pd.DataFrame:
    """Join the parts' tidy tables; `families` gives a family for each experiment's number."""
    own = [families[part.case.numbers] for part in parts]
    family = np.concatenate([p.log.contrasts.spread(f) for p, f in zip(parts, own, strict=True)])
    cuts = np.cumsum([part.log.pairs.shape[1] for part in parts])[:-1]
    alpha = parts[0].design.alpha
    if adjust == "dunnett":  # among arms, and Bonferroni's over outcomes and segments
        sizes = np.bincount(np.concatenate(own))
        pvalues, levels = zip(
            *map(_dunnett, parts, (sizes[f] for f in own), strict=True), strict=True
        )
    else:
        pvalue = np.concatenate([part.analysis.pvalue for part in parts])
        pvalues = tuple(np.split(adjusted(pvalue, family, adjust), cuts))
        sizes = np.bincount(family)[family] if adjust != "none" else np.ones_like(family)
        levels = tuple(np.split(alpha / sizes, cuts))
    table = pd.concat([part.contrasts("none") for part in parts], ignore_index=True)
    alone = np.split(table[["low", "high"]].to_numpy().T, cuts, axis=1)
    low, high = np.hstack(list(map(_limits, parts, alone, levels, strict=True)))
    return table.assign(
        pvalue_adjusted=np.concatenate(pvalues),
        low_adjusted=low,
        high_adjusted=high,
        decision=np.concatenate(list(map(Findings.decisions, parts, pvalues, strict=True))),
    )


def _dunnett(part: Findings, times: Ints) -> tuple[Floats, Floats]:
    shared, spans, sides = part.analysis.shared, part.log.contrasts, part.case.hypothesis.sides
    if shared is None or spans.sizes.max() > dunnett.MAX_CONTRASTS:
        raise DesignError(
            "adjust='dunnett' needs a test with standard errors, and at most "
            f"{dunnett.MAX_CONTRASTS} arms beside the control. Give adjust='holm'."
        )
    pvalue = dunnett.pvalues(part.analysis.pvalue, shared, spans, sides) * spans.spread(times)
    level = dunnett.level(part.design.alpha / times, shared, spans, sides)
    if len(np.unique(level)) > _LEVELS:
        level = np.exp(np.floor(np.log(level) / _STEP) * _STEP)
    return np.minimum(pvalue, 1), level


def _limits(part: Findings, alone: Floats, level: Floats) -> Floats:
    """Return each contrast's limits at its own level, given those at the design's."""
    limits = alone.copy()
    for alpha in np.unique(level[level != part.design.alpha]).tolist():
        limits[:, level == alpha] = np.array(part.interval(1 - alpha))[:, level == alpha]
    return limits
