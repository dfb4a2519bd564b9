"""The fits themselves, by statsmodels."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import special
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from bandittest.core.scale import Scale
from bandittest.core.types import Floats
from bandittest.errors import DataError

# Fitted log odds stay within this, unless the likelihood has no maximum.
MOST_LOG_ODDS = 15


class Fit(NamedTuple):
    """Coefficients, and for each row its residual and how fast its mean follows the predictor.

    Both are in standard deviations of a report, where the model states those.
    """

    coefficients: Floats
    covariance: Floats
    gain: Floats
    residual: Floats


class ReportLogit(families.links.Logit):  # type: ignore[misc]
    """The log odds of the true answer, given the mean report (van den Hout et al., 2007)."""

    def __init__(self, scale: Scale) -> None:
        self.intercept, self.slope = scale.intercept, scale.slope

    def __call__(self, mean: Floats) -> Any:
        """Return the log odds."""
        return super().__call__((mean - self.intercept) / self.slope)

    def deriv(self, mean: Floats) -> Any:
        """Return their derivative."""
        return super().deriv((mean - self.intercept) / self.slope) / self.slope

    def inverse(self, log_odds: Floats) -> Any:
        """Return the mean report."""
        return self.intercept + self.slope * special.expit(log_odds)


def linear(rewards: Floats, design: Floats, count: Floats) -> Fit:
    """Fit debiased reports by least squares."""
    fit = WLS(rewards, design, count).fit()
    residual = fit.resid * (abs(fit.resid).max() > 1e-13 * abs(rewards).max())
    return Fit(fit.params, fit.normalized_cov_params, np.ones(len(count)), residual)


def logistic(reports: Floats, design: Floats, count: Floats, scale: Scale) -> Fit:
    """Fit yes-or-no reports by maximum likelihood, and others by nonlinear least squares."""
    link, kind = ReportLogit(scale), families.Binomial if scale.binary else families.Gaussian
    family, start = kind(link, check_link=False), np.zeros(design.shape[1])
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        model = GLM(reports, design, family, freq_weights=count)
        try:
            fit = model.fit(start, maxiter=200, tol=1e-9, tol_criterion="params")
        except ValueError:  # weights that have run to nothing
            fit = None
    # Far rows of a sound fit may be all but certain, so long as the others fix every coefficient.
    if not (fit and fit.converged and _spans(design, abs(design @ fit.params) < MOST_LOG_ODDS)):
        raise DataError(
            "The logistic model has no finite fit: for some values of the covariates, the answers "
            "put the true rate at 0 or 1, or beyond. Use fewer or coarser covariates, "
            "link='identity', or by= for each group's own rate."
        )
    sd = np.sqrt(family.variance(fit.mu))
    return Fit(
        fit.params, fit.normalized_cov_params, 1 / link.deriv(fit.mu) / sd, (reports - fit.mu) / sd
    )


def _spans(design: Floats, rows: Any) -> bool:
    return bool(rows.any() and np.linalg.matrix_rank(design[rows], rtol=1e-8) == design.shape[1])
