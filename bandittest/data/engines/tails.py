"""The extreme rewards that trimming bounds leave out when the arms lose unequal shares of rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandittest.data.engines.needs import EveryRow
from bandittest.data.engines.plan import Plan
from bandittest.data.formula import Outcome
from bandittest.data.numbers import parse_numbers
from bandittest.data.rows import Rows
from bandittest.data.table import Table

REASON = "the arms lose unequal shares of them, and missing='ignore' was not given"
# A tail is taken this many times as long as needed, and longer by so many of the first rows.
_MARGIN, _SPARE = 1.5, 10
_LEAST_HEAD = 200


class Trimming(NamedTuple):
    """One outcome's complete lines, and by experiment and arm the rows that may be trimmed."""

    lines: pd.DataFrame
    rows: pd.Series[float]

    @classmethod
    def of(cls, rows: Rows) -> Trimming:
        """Set each arm against every other, since any may prove to be the control."""
        lines = pd.DataFrame({part: rows.numbers[part] for part in ("reward", "observed")}).assign(
            experiment=rows.groups.group if rows.groups else 0,
            arm=rows.arm.codes,
            all=rows.numbers["count"],
            kept=rows.numbers["count"] * ~rows.incomplete(),
        )[rows.arm.codes >= 0]
        arms = lines.groupby(["experiment", "arm"], as_index=False)[["all", "kept"]].sum()
        pairs = arms.merge(arms, on="experiment", suffixes=("", "_other"))
        own, other = pairs["kept"] / pairs["all"], pairs["kept_other"] / pairs["all_other"]
        pooled = (pairs["kept"] + pairs["kept_other"]) / (pairs["all"] + pairs["all_other"])
        noise = pooled * (1 - pooled) * (1 / pairs["all"] + 1 / pairs["all_other"])
        uneven = (own > other) & (other > 0) & ((own - other) ** 2 > noise)
        pairs = pairs.assign(trimmed=pairs["kept"] * (1 - other / own))[uneven]
        return cls(lines, pairs.groupby(["experiment", "arm"])["trimmed"].max())

    def with_tails(self, plan: Plan, name: str, head: Table, keys: Sequence[str]) -> Plan:
        """Keep as keys the values that the first rows put in the tails of any arm."""
        share = _MARGIN * (self.rows / self._kept(-np.inf, np.inf)).max()
        values = pd.Series(parse_numbers(replace(head, faults=[]), name)[0], head.frame.index)
        arms = values.groupby([head.frame[key] for key in keys], observed=True)
        sizes = arms.count()
        ample = sizes >= min(_LEAST_HEAD, sizes.max())
        share = min(share + _SPARE / sizes[ample].min(), 0.5)
        low = np.nextafter(arms.quantile(share)[ample].max(), np.inf)
        high = np.nextafter(arms.quantile(1 - share)[ample].min(), -np.inf)
        variable = plan.variables[name]._replace(low=float(low), high=float(high))
        return replace(plan, variables={**plan.variables, name: variable})

    def check(self, plan: Plan, name: str) -> None:
        """Raise `EveryRow` unless the plan's tails hold all the rows that may be trimmed."""
        *_, low, high = plan.variables[name]
        for tail in (self._kept(-np.inf, low), self._kept(high, np.inf)):
            if not (tail.reindex(self.rows.index) >= self.rows).all():
                raise EveryRow(REASON)

    def _kept(self, low: float, high: float) -> pd.Series[float]:
        lines = self.lines[self.lines["reward"].between(low, high, "neither")]
        lines = lines if np.isinf([low, high]).all() else lines[lines["observed"]]
        return lines.groupby(["experiment", "arm"])["kept"].sum()


def trimmed_column(outcome: Outcome, variables: Sequence[str]) -> str:
    """Return the variable that an outcome is. The tails of any other have to come from rows."""
    if not outcome.code.isalnum():
        raise EveryRow(REASON)
    return variables[0]
