"""The result for several outcomes, or for the segments of an experiment."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bandittest.core.page import MAX_TABLE_ROWS, Page, number
from bandittest.core.types import Ints
from bandittest.results import wording
from bandittest.results.adjust import adjusted
from bandittest.results.comparison import leading_decision
from bandittest.results.experiments import Comparisons
from bandittest.results.findings import DEFAULT_LOOKS, Decision, Findings
from bandittest.results.interaction import interactions

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Scorecard(Comparisons):
    """Each arm's effect on each outcome, or in each segment.

    Tables start with any ``by`` columns, ``outcome`` if there are several, and the segment.

    Attributes
    ----------
    adjust : str
        How p-values were adjusted: in `tidy`, over an experiment's arms, outcomes and segments.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> result = test.fit("outcome + I(risk > 2) ~ rx", "data/indo_rct.csv")
    >>> result.tidy()[["outcome", "estimate", "pvalue_adjusted"]].round(4)
           outcome  estimate  pvalue_adjusted
    0      outcome   -0.0779           0.0094
    1  I(risk > 2)    ...           ...
    """

    experiments: Ints = field(repr=False)
    by: int
    segment: str | None
    split: tuple[str, ...] = field(default=(), repr=False)

    @property
    def decision(self) -> Decision:
        """The first of "reject", "continue", "futility" and "not rejected" that any row has."""
        return leading_decision(self._tidy)

    @cached_property
    def interaction(self) -> pd.DataFrame | None:
        """The test that effects are the same in all segments; None without segments.

        It has a row for each experiment and outcome, and is adjusted across those rows. At a fixed
        size the ``statistic`` is Wald's chi-square. Under a sequential design the test asks whether
        the segments' intervals overlap, and holds over all looks.
        """
        if self.segment is None:
            return None
        # Segments are the last key, so the segments of an experiment's outcome lie together.
        new = ~self.keys.iloc[:, :-1].assign(_=self.experiments).duplicated().to_numpy()
        table = interactions(self.parts, new.cumsum() - 1)
        pvalue = table["pvalue"].to_numpy()
        table["pvalue_adjusted"] = adjusted(pvalue, np.zeros(len(table), int), self._across)
        table = self._keyed(np.flatnonzero(new)[table.index], table)
        return table.drop(columns=table.columns[self.keys.shape[1] - 1])

    def history(self, looks: int = DEFAULT_LOOKS) -> pd.DataFrame:
        """Return each comparison at each of its looks, with no adjustment for the others."""
        return self._histories(looks, None).drop(columns="decision")

    @property
    def _families(self) -> Ints:
        return self.experiments

    @property
    def _outcomes(self) -> bool:
        return self.keys.shape[1] > self.by + bool(self.segment)

    def _draw(self, ax: Axes) -> None:
        from bandittest.plots import intervals

        design, table = self.parts[0].design, self.tidy()
        if not self._outcomes:
            return super()._draw(ax)
        level = wording.level(design) + " adjusted" * (self.adjust != "none")
        effect = wording.effect(design, "arm", "its control" if self.by else self._control)
        scale = table["outcome"] if design.measure == "difference" else None
        return intervals.scorecard(table, scale, design.margin, level, effect, ax)

    @property
    def _control(self) -> str:
        return str(self.parts[0].log.labels[0])

    def _page(self) -> Page:
        first, table = self._typical, self._tidy
        design, control = first.design, "its control" if self.by else self._control
        several = table["arm"].nunique() > 1
        arm = "each arm" if several else str(table["arm"].iloc[0])
        named = wording.setting(first)
        if self._outcomes:
            adjusters = ", ".join(first.log.names.covariates)
            named = [f"Adjusted for {adjusters}"] * bool(adjusters) + named[1:]
        named.extend(self.split)
        together = f" that hold together; p-values adjusted by {self.adjust}"
        heading = (
            f"Effects: {wording.effect(design, arm, control)} ({wording.level(design)} "
            f"intervals{'' if self.adjust == 'none' else together})"
        )
        shown = self._effects(several)
        if len(shown) > MAX_TABLE_ROWS:
            shown, heading = shown.iloc[table["pvalue"].argsort()], f"{heading}, smallest p first"
        count = self.keys.iloc[:, self.by].nunique()
        what = [f"{count:,} outcomes"] * self._outcomes
        what += [f"segments of {self.segment}"] * bool(self.segment)
        what += [f"{self.experiments.max() + 1:,} experiments"] * bool(self.by)
        return Page(
            f"Scorecard: {', '.join(what)}",
            [
                [*wording.hypotheses(design, arm, control), *named, f"Tests: {self._methods}"],
                [heading],
                shown,
                *self._differences(),
                *self._closing(),
                [self._verdict(several)],
            ],
        )

    @property
    def _methods(self) -> str:
        return ", ".join(self._tidy["method"].unique())

    def _effects(self, several: bool) -> pd.DataFrame:
        def figures(part: Findings) -> pd.DataFrame:
            log, means = part.log, wording.arms(part, part.arms())["mean"]
            columns = {"baseline": means.to_numpy()[log.pairs[0]]}
            if log.covariates is not None:
                removed = map(wording.percent, part.variance_removed.round(3))
                columns["variance removed"] = log.contrasts.spread(np.array(list(removed)))
            return pd.DataFrame(columns | {"part": np.full(log.pairs.shape[1], part)})

        table, keys = self._tidy, self.keys.shape[1]
        extra = self._gather(list(map(figures, self.parts)), "contrasts").iloc[:, keys:]
        amounts = wording.effects(extra["part"].tolist(), table)
        front = table.iloc[:, : keys + several]
        columns = pd.DataFrame({"rows": table["nobs"], **extra.drop(columns="part"), **amounts})
        columns["pvalue" if self.adjust == "none" else "adjusted p"] = table["pvalue_adjusted"]
        return pd.concat([front, columns], axis=1).set_axis(table["decision"] == "reject")

    def _differences(self) -> list[list[str] | pd.DataFrame]:
        if (table := self.interaction) is None:
            return []
        heading = f"Test that the effects differ by {self.segment}, which the arm must not affect"
        if len(table) > 1 or self.by:
            return [[f"{heading}:"], table.sort_values("pvalue").dropna(axis=1, how="all")]
        method, statistic, df, pvalue = table.iloc[0][["method", "statistic", "df", "pvalue"]]
        how = f"Wald chi-square = {number(statistic)} on {df:g} df"
        how = how if method == "Wald" else "overlap of the intervals"
        return [[f"{heading}: {how}, {wording.pvalue(pvalue)}"]]

    def _verdict(self, several: bool) -> str:
        first, table = self.parts[0], self._tidy
        rejects, across = table["decision"] == "reject", ""
        if self.by:  # as with one outcome, a verdict allows for the number of experiments
            holds = (self.overall["pvalue_adjusted"] <= first.design.alpha).to_numpy()
            rejects &= holds[self._overall_rows]
            across = " The table is adjusted within each experiment, and this across them too."
        rejected = table[rejects].iloc[:, : self.keys.shape[1] + several]
        names = [" / ".join(map(str, row)) for row in rejected.astype(object).to_numpy()]
        decision = leading_decision(table[rejects == (table["decision"] == "reject")])
        verdict = wording.verdict(first, decision, names) + across
        if self.interaction is None:
            return verdict
        differ = (self.interaction["pvalue_adjusted"] <= first.design.alpha).any()
        return f"{verdict} Effects are {'' if differ else 'not '}shown to differ by {self.segment}."
