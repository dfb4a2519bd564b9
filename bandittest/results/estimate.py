"""The result of `estimate`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bandittest.core import checks
from bandittest.core.page import Page, number
from bandittest.core.types import Floats
from bandittest.errors import InputError
from bandittest.methods.one_group.infer import Estimation
from bandittest.methods.one_group.mean import is_exact
from bandittest.results import wording
from bandittest.results.base import Result
from bandittest.results.two_arms import ConfidenceInterval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_ERRORS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Estimate(Result):
    """A mean or a prevalence, or a model's coefficients, for one group or each of several.

    Examples
    --------
    >>> import bandittest as bt
    >>> result = bt.estimate("yes / asked ~ 1", {"yes": [12], "asked": [80]})
    >>> result.estimate, round(result.confidence_interval().high, 4), result.nobs
    (0.15, 0.2474, 80)
    """

    found: Estimation = field(repr=False)
    keys: pd.DataFrame = field(repr=False)
    faults: Mapping[int, str] = field(repr=False)

    @property
    def estimate(self) -> float:
        """The one estimate; it is unbiased, so privacy noise can carry it past the bounds."""
        return self._only(self._table["estimate"].to_numpy())

    @property
    def stderr(self) -> float:
        """Its standard error."""
        return self._only(self._table["stderr"].to_numpy())

    @property
    def nobs(self) -> int:
        """The people used, in all groups together."""
        return int(self.found.case.arms.rows.sum())

    @property
    def link(self) -> str | None:
        """The model's link, or None for a mean."""
        return self.found.link

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The groups that could not be estimated, each with the reason."""
        failed = sorted(self.faults)
        reasons = pd.DataFrame({"error": pd.Series([self.faults[i] for i in failed], dtype="str")})
        return self._keyed(failed, reasons)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the figures should know."""
        case, table = self.found.case, self._table
        scale, log = case.hypothesis.scale, case.reported
        dropped, noisy = log.dropped.sum(), bool(case.design.mechanism and not self.link)
        unit = scale.unit_reward(table[["estimate", "low", "high"]].to_numpy().T)
        side, low, high = np.sign(unit - 0.5) * (abs(unit - 0.5) > 0.5 + 1e-9) * noisy
        impossible = (low > 0) | (high < 0)
        beyond = side[~impossible].any()
        notes = {
            f"Rows dropped for a missing value: {dropped:,}.": dropped,
            "The privacy noise has carried an estimate past the bounds. It is left unbiased; "
            "judge by the part of its interval that is possible.": beyond,
            "An interval lies wholly outside the bounds, which noise alone seldom does. The design "
            "or compliance with it is in doubt: check the stated mechanism, how the answers are "
            "coded, and whether people followed the instructions.": impossible.any(),
            "An interval has no limits: it rests on one row or cluster, or on answers that do not "
            "vary. If they are yes or no, say so with bounds=.": np.isinf(table["high"]).any(),
            "A term that the others determine has no estimate.": table["estimate"].isna().any(),
        }
        failures = [
            f"Not estimated, {', '.join(map(str, keys))}: {error}"
            for *keys, error in self.errors.head(MAX_ERRORS_SHOWN).to_numpy()
        ]
        if (more := len(self.faults) - len(failures)) > 0:
            failures.append(f"{more:,} more groups were not estimated; errors lists them.")
        checked = dict.fromkeys(note for own in case.remarks.notes.values() for note in own)
        applying = (note for note, applies in notes.items() if applies)
        return *applying, *checked, *log.names.notes, *failures

    def confidence_interval(self, confidence_level: float | None = None) -> ConfidenceInterval:
        """Return the one interval, at the level 1 - alpha unless another is given."""
        return ConfidenceInterval(*map(self._only, self._limits(confidence_level)))

    def tidy(self) -> pd.DataFrame:
        """Return a row for each group and term. A model's have a p-value against 0."""
        return self._table.copy()

    def __repr__(self) -> str:
        if len(self._table) > 1:
            return f"Estimate({len(self._table):,} estimates, nobs={self.nobs})"
        return f"Estimate(estimate={self.estimate}, stderr={self.stderr}, nobs={self.nobs})"

    def _only(self, values: Floats) -> float:
        if len(values) > 1:
            raise InputError(f"There are {len(values):,} estimates. tidy() lists them.")
        return float(values[0])

    def _limits(self, level: float | None = None) -> Floats:
        level = 1 - self.found.case.design.alpha if level is None else level
        level = checks.real("confidence_level", level, 0, 1)
        return np.hstack([part.limits(level) for part in self.found.parts])

    @cached_property
    def _table(self) -> pd.DataFrame:
        case, link, parts = self.found
        terms = ["Intercept", *case.log.names.covariates] if link else ["mean"]
        low, high = self._limits()
        table = {
            "term": terms * len(case.numbers),
            "estimate": np.concatenate([part.estimate for part in parts]),
            "stderr": np.concatenate([part.stderr for part in parts]),
            "low": low,
            "high": high,
        }
        if pvalues := [part.pvalue for part in parts if part.pvalue is not None]:
            table["pvalue"] = np.concatenate(pvalues)
        table["nobs"] = case.arms.rows.astype(np.int64).repeat(len(terms))
        return self._keyed(case.numbers.repeat(len(terms)).tolist(), pd.DataFrame(table))

    def _keyed(self, groups: list[int], table: pd.DataFrame) -> pd.DataFrame:
        front = self.keys.iloc[groups].rename(columns={name: f"by_{name}" for name in table})
        return pd.concat([front.reset_index(drop=True), table], axis=1)

    @property
    def _subject(self) -> str:
        case = self.found.case
        scale, reward = case.hypothesis.scale, case.log.names.reward
        kind = "prevalence" if scale.binary and (scale.low, scale.width) == (0, 1) else "mean"
        true = "true " if case.design.mechanism else ""
        return f"{true}{'log odds' if self.link == 'logit' else kind} of {reward}"

    def _page(self) -> Page:
        case, table = self.found.case, self._table
        names, level = case.log.names, wording.level(case.design)
        event = "" if names.event is None else f", counting {names.event} as 1"
        setting = [f"Outcome: {names.reward}{event}", wording.privacy(case.design)]
        answer: list[list[str] | pd.DataFrame] = [
            [f"Estimates, each with its own {level} interval:"],
            table if self.link else table.drop(columns="term"),
        ]
        if len(table) == 1:
            low, high = map(number, self.confidence_interval())
            figures = f"{number(self.estimate)} (standard error {number(self.stderr)})"
            answer = [
                [
                    f"Estimate: {figures}, from {self.nobs:,} rows",
                    f"{level} interval: {low} to {high}",
                ]
            ]
        kind = {None: "Estimate", "logit": "Logistic model", "identity": "Linear model"}
        return Page(
            f"{kind[self.found.link]} of the {self._subject}",
            [
                [*setting, f"Looks: {case.stopping.describe()}", f"Intervals: {self._method}"],
                *answer,
                [self._assumptions, *(f"Note: {note}" for note in self.notes)],
            ],
        )

    @property
    def _method(self) -> str:
        case = self.found.case
        if case.stopping.sequential:  # only a mean has looks
            limits = "binomial" if is_exact(case) else "Student's t, allowing for skewness"
            return f"{limits}, widened to hold at all looks together"
        if is_exact(case) and self.link != "identity":
            return "Wald, from the expected information" if self.link else "Clopper-Pearson"
        errors = "clustered" if case.log.names.cluster else "robust"
        return f"Student's t{f' with {errors} errors' * bool(self.link)}, allowing for skewness"

    @property
    def _assumptions(self) -> str:
        case = self.found.case
        cluster = case.log.names.cluster
        parts = {
            f"each {cluster!r} is independent of the others": cluster,
            "rows are independent people": not cluster,
            "they are a fair sample of those whom the estimate is about": True,
            "everyone followed the privacy mechanism": case.design.mechanism,
            "the model's form is right": self.link == "logit",
        }
        return f"Assumes: {'; '.join(part for part, applies in parts.items() if applies)}."

    def _draw(self, ax: Axes) -> None:
        from bandittest.plots.estimates import estimates

        table, width = self._table, self.keys.shape[1]
        labels = table.iloc[:, : width + bool(self.link or not width)]
        level = wording.level(self.found.case.design)
        estimates(table, labels, self._subject, level, bool(self.link), ax)
