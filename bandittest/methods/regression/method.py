"""Least squares on the arm and covariates, with HC2 or clustered standard errors."""

from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bandittest.checks.shares import steady_shares
from bandittest.checks.size import planned_size
from bandittest.core.types import Bools, Floats
from bandittest.data.aggregates import Aggregates, aggregate
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Log, Names
from bandittest.data.units import linearised
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods import effects, skewness
from bandittest.methods.analysis import Analysis, ArmMeans, Overall
from bandittest.methods.base import CLUSTER, COVARIATES, ESTIMANDS, RULE, Method, Power, Scenario
from bandittest.methods.fixed_power import student_power
from bandittest.methods.least_squares import (
    ALIASED,
    Fit,
    common_variance,
    least_squares,
    remark_on,
    separable,
)
from bandittest.methods.regression import sandwich
from bandittest.methods.skewness import Spread


class Regression(Method):
    """Compares each arm's adjusted mean with its control's."""

    name = "regression"
    accepts = ESTIMANDS | {COVARIATES, CLUSTER, RULE}
    checks = (planned_size, steady_shares)

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve a randomized trial with covariates or clusters."""
        return design.is_randomized and (COVARIATES in features or CLUSTER in features)

    def needs(self, design: Design, names: Names) -> Needs | None:
        """Need the moments, which give CR2 exactly and HC2 if no row has much leverage."""
        return Needs(leverage=not names.cluster)

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against its control."""
        fit = least_squares(log := linearised(case.log))
        variance, df = sandwich.variances(log, fit, contrasts=True)
        arms, units = _residuals(case, fit)
        arms = arms._replace(mean=fit.plain_mean)
        share = Spread.plain((arms.squares / fit.size**2)[log.pairs]).shared
        parts = np.array([share, 1 - share])
        spread, df = self._spread(case, fit, arms, variance, df, parts, units[log.pairs])
        common = common_variance(log, fit) if case.hypothesis.measure.relative else 0.0
        pair = fit.mean[log.pairs], 1 / fit.size[log.pairs]
        means = effects.TwoMeans(*pair, spread, separable(log, fit), common)
        remark_on(case, fit)
        test, widened = effects.student_test(case.hypothesis, means, df, case.signed)
        unknown = log.contrasts.total(np.isinf(test.stderr) & (test.pvalue == 1))
        case.note(log.contrasts.total(widened) > 0, skewness.NOTE)
        case.note(
            unknown > 0,
            lambda i: (
                f"{unknown[i]:,.0f} of {log.contrasts.sizes[i]:,} comparisons have no standard "
                "error: an arm has one row or one cluster, the covariates determine it, or the "
                "rewards do not vary."
            ),
        )
        # The Wald test inverts the estimated covariance, which takes ample data in every arm.
        usable = np.where(widened | np.isinf(test.stderr), 0, df)
        clusters = {} if log.cluster is None else {"clusters": int(log.cluster.max()) + 1}
        return Analysis(
            method=self.name,
            title=f"Regression with {'clustered' if clusters else 'robust'} standard errors",
            symbol="t",
            **test._asdict(),
            assumes="fixed probabilities, a size fixed in advance, and covariates that the arm "
            "cannot affect",
            overall=partial(_wald, log, fit, means.estimate, variance, usable),
            means=partial(_means, case, fit, arms, units),
            details={"df": float(np.maximum(df, 1).min()), **clusters},
        )

    def power(self, scenario: Scenario, n: float) -> Power:
        """Use the noncentral t, on the variance that covariates and clusters leave."""
        return student_power(scenario, n)

    def _spread(
        self,
        case: Case,
        fit: Fit,
        arms: Aggregates,
        variance: Floats,
        df: Floats,
        parts: Floats,
        units: Floats,
    ) -> tuple[Spread, Floats]:
        pairs = case.log.pairs
        # Those degrees assume equal variances; Welch's are fewer where a small arm varies most.
        doubt = (parts**2 / np.maximum(units - 1, 1e-9)).sum(axis=0)
        step, scale = 1 / fit.size[pairs], case.hypothesis.scale
        spread = Spread.of(parts * variance, step, arms.take(pairs), scale)
        return spread, df / np.maximum(df * doubt, 1)


class TextbookRegression(Regression):
    """HC2 or CR2 with Satterthwaite's degrees of freedom, and no allowance for skewness."""

    pins = ("regression",)
    accepts = ESTIMANDS | {COVARIATES, CLUSTER}
    limitation = "A textbook regression is for one look at a trial with fixed shares."
    stacks = False

    def serves(self, design: Design, features: list[str]) -> bool:
        """Serve only when pinned."""
        return False

    def _spread(
        self,
        case: Case,
        fit: Fit,
        arms: Aggregates,
        variance: Floats,
        df: Floats,
        parts: Floats,
        units: Floats,
    ) -> tuple[Spread, Floats]:
        exact = sandwich.satterthwaite(case.log, fit)
        return Spread.plain(parts * variance), np.where(df > 0, exact, 0)


def _residuals(case: Case, fit: Fit) -> tuple[Aggregates, Floats]:
    """Aggregate the residuals of each arm's rows or clusters, and count those."""
    log, arms, (units, unit, size, _) = case.log, len(fit.size), case.units
    if unit is None or size is None:
        return aggregate(fit.residual, log.arm, arms, log.count, centre=0.0), fit.size
    totals = aggregate(log.sums(fit.residual, unit, len(size)), units.arm, arms, centre=0.0)
    return totals, fit.size**2 / np.bincount(units.arm, size**2)  # unequal ones count as fewer


def _wald(log: Log, fit: Fit, estimate: Floats, variance: Floats, df: Floats) -> Overall:
    count, least = log.contrasts.sizes, log.contrasts.reduce(np.minimum, df, 0.0)
    ample: Bools = least > 2 * count
    if not ample.any():
        return Overall("Wald F", least * np.nan, least * np.nan)
    padded = np.zeros((len(count), count.max()))
    padded[np.arange(count.max()) < count[:, None]] = estimate
    covariance = variance[:, None, None] if count.max() == 1 else sandwich.covariances(log, fit)
    inverse = np.linalg.pinv(covariance, hermitian=True)
    # Hotelling's correction, since clusters estimate the covariances too.
    least = np.where(ample, least, np.nan)
    remaining = least if log.cluster is None else least - count + 1
    statistic = np.einsum("ei,eij,ej->e", padded, inverse, padded) * remaining / least / count
    pvalue: Any = special.fdtrc(count, remaining, statistic)
    return Overall("Wald F", statistic, pvalue)


def _means(case: Case, fit: Fit, arms: Aggregates, units: Floats) -> ArmMeans:
    variance, df = sandwich.variances(case.log, fit, contrasts=False)
    spread = skewness.own_spread(variance, 1 / fit.size, arms, case.hypothesis.scale)
    known = (abs(fit.aliased) < ALIASED).all(axis=0)
    return skewness.student_means(fit.mean, spread, np.minimum(df, units - 1) * known)
