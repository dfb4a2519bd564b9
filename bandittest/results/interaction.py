"""The test that each arm's effect is the same in all segments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, special

from bandittest.core.types import Floats, Ints
from bandittest.results.findings import Findings

# An interval that reaches further than this, beside the Wald interval, sets the standard error.
_SLACK = 1.1
_MAX_CELLS = 2_000
# The tails at which the intervals are tried, eight to a decade at first.
_TAILS = np.concatenate([np.geomspace(0.25, 1e-5, 36), np.geomspace(3e-6, 1e-12, 10)])


def interactions(parts: Sequence[Findings], families: Ints) -> pd.DataFrame:
    """Test each family of segments; `families` gives one for each experiment's number."""
    rows = pd.concat([_contrasts(part, families) for part in parts], ignore_index=True)
    wald = not parts[0].case.stopping.sequential and all(
        p.analysis.shared is not None for p in parts
    )
    if wald and rows["family"].value_counts().max() <= _MAX_CELLS:
        cells = np.hstack([_cells(part) for part in parts])
        codes = rows[["segment", "arm"]].apply(lambda column: pd.factorize(column)[0]).to_numpy().T
        tests = {
            family: _wald(*codes[:, own], *cells[:, own])
            for family, own in rows.groupby("family").indices.items()
        }
        table = pd.DataFrame.from_dict(tests, "index", columns=["statistic", "df", "pvalue"])
        table.insert(0, "method", "Wald")
        return table
    return _overlap(parts, rows)


def _contrasts(part: Findings, families: Ints) -> pd.DataFrame:
    log = part.log
    segment = log.contrasts.spread(part.case.numbers)
    arm = [str(log.labels[i]) for i in log.pairs[1]]
    return pd.DataFrame({"family": families[segment], "segment": segment, "arm": arm})


def _cells(part: Findings) -> Floats:
    """Return each estimate, its control's and its arm's variance, and the units behind each.

    Last come the least and the most by which missing outcomes may move the estimate.
    A ratio is on the scale of its logarithm, where a control's error is the same for all arms.
    """
    analysis, hypothesis, units = part.analysis, part.case.hypothesis, part.case.units.log
    assert analysis.stderr is not None
    assert analysis.shared is not None
    limits = np.array(analysis.limits(1 - 0.025 * hypothesis.sides)) * part.unit
    estimate, stderr = part.estimate, analysis.stderr * part.unit
    bias = np.zeros(limits.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        if hypothesis.measure.relative:
            ratio = estimate - hypothesis.measure.least
            estimate, stderr = np.log(ratio), stderr / ratio
            limits = np.log(limits - hypothesis.measure.least)
        if analysis.bias is not None:
            relative = hypothesis.measure.relative
            bias = np.log(analysis.bias) if relative else analysis.bias * part.unit
        # Rare events and skewness show in the interval, and not in the standard error.
        reach = abs(limits - bias - estimate).max(axis=0) / special.ndtri(0.975)
        variance = np.maximum(np.where(np.isinf(stderr), 0, stderr), reach / _SLACK) ** 2
        shared = analysis.shared.clip(0.01, 0.99)
    people = units.sums(None, units.arm, len(units.labels))[units.pairs]
    return np.array([estimate, variance * shared, variance * (1 - shared), *people, *bias])


def _wald(segment: Ints, arm: Ints, *cells: Floats) -> tuple[float, int, float]:
    """Fit a level for each segment and an effect for each arm, and test what is left over.

    The p-value allows for the variances being estimates (Johansen, 1980).
    """
    known = np.isfinite(cells).all(axis=0) & (cells[1] > 0)
    if not known.any():
        return 0.0, 0, 1.0
    estimate, control, treated, controls, people, *bias = (values[known] for values in cells)
    segments, arms = (np.equal.outer(x[known], np.unique(x[known])) for x in (segment, arm))
    means = segments.T / segments.sum(axis=0)[:, None]
    # Each segment's control comes first, at 0.
    design = np.block(
        [[np.eye(len(means)), np.zeros((len(means), arms.shape[1]))], [segments, arms]]
    )
    sd = np.sqrt(np.append(means @ control, treated))
    basis, singular, _ = np.linalg.svd(design / sd[:, None], full_matrices=False)
    basis = basis[:, singular > 1e-10 * singular[0]]
    z, df = np.append(np.zeros(len(means)), estimate) / sd, len(basis) - basis.shape[1]
    if df == 0:
        return 0.0, 0, 1.0
    statistic = _least_misfit(basis, z, np.pad(bias, [(0, 0), (len(means), 0)]) / sd)
    units = np.maximum(np.append(means @ controls, people) - 1, 1)
    doubt = np.sum((1 - (basis**2).sum(axis=1)) ** 2 / units)
    scale = df + 2 * doubt - 6 * doubt / (df + 2)
    return statistic, df, float(special.fdtrc(df, df * (df + 2) / (3 * doubt), statistic / scale))


def _least_misfit(basis: Floats, z: Floats, bias: Floats) -> float:
    """Return the least sum of squares that the `basis` leaves, as each z moves within its `bias`.

    The true bias is among those tried, so missing outcomes cannot pass for an interaction.
    """

    def misfit(moves: Floats) -> tuple[float, Floats]:
        left = z + moves - basis @ (basis.T @ (z + moves))
        return float(left @ left), 2 * left

    if not bias.any():
        return misfit(0 * z)[0]
    bounds = optimize.Bounds(bias[0].clip(None, 0), bias[1].clip(0))
    return float(optimize.minimize(misfit, 0 * z, method="L-BFGS-B", jac=True, bounds=bounds).fun)


def _overlap(parts: Sequence[Findings], rows: pd.DataFrame) -> pd.DataFrame:
    """Reject when intervals that hold together leave some arm no effect common to all segments.

    This holds wherever the intervals do, and so over all looks.
    """
    arms = [rows["family"], rows["arm"]]
    compared = rows.groupby(arms)["segment"].transform("size") > 1
    misses = 2 * compared.groupby(rows["family"]).sum()
    table = pd.DataFrame({"method": "overlap", "statistic": np.nan, "df": np.nan}, misses.index)
    pvalue, exact = np.ones(len(table)), parts[0].design.alpha / misses[misses > 0].unique()
    for tail in sorted([*_TAILS, *exact.clip(None, 0.25) * (1 - 1e-9)], reverse=True):
        level = 1 - tail * parts[0].case.hypothesis.sides
        limits = np.hstack([np.array(part.analysis.limits(level)) * part.unit for part in parts])
        low, high = (pd.Series(limit).groupby(arms) for limit in limits)
        apart = (low.max() > high.min()).groupby(level=0).any().to_numpy()
        if not apart.any():
            break
        pvalue[apart] = np.minimum(tail * misses[apart], 1)
    return table.assign(pvalue=pvalue)
