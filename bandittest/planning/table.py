"""A plan for each combination of listed arguments."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd
from pandas.api.types import is_list_like

from bandittest.core import checks
from bandittest.core.limits import MAX_PLANS
from bandittest.core.page import Page, number
from bandittest.errors import DesignError, InputError
from bandittest.planning import signed
from bandittest.planning.plan import Plan, draw_curves
from bandittest.planning.request import Request
from bandittest.results import wording
from bandittest.results.base import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CURVES = 10
_ASKED = [
    "mechanism",
    "epsilon",
    "trusts",
    "baseline",
    "sd",
    "arms",
    "r2",
    "cluster_size",
    "icc",
    "per_day",
]


@dataclass(frozen=True, eq=False)
class Plans(Result):
    """Several plans.

    Attributes
    ----------
    plans : sequence of Plan
        In the order of the rows of `tidy`.
    failures : sequence of str
        Why any combination has no plan.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> [plan.n for plan in bt.solve_power(test, 0.5, 0.1, power=[0.8, 0.9]).plans]
    [776, 1038]
    """

    plans: Sequence[Plan[Any]]
    failures: Sequence[str] = ()

    def tidy(self) -> pd.DataFrame:
        """Return a row for each plan."""
        return pd.DataFrame([plan.record() for plan in self.plans])

    def __repr__(self) -> str:
        return f"Plans({len(self.plans):,} plans, {len(self.failures):,} failures)"

    @property
    def _asked(self) -> pd.DataFrame:
        """What tells the plans apart: their arguments, and the options of their designs."""
        designs = pd.DataFrame([vars(plan.request.test) for plan in self.plans], dtype=object)
        designs = designs.drop(columns=["mechanism", "n"]).map(str)
        designs["looks"] = [
            plan.world.stopping.describe().split(" with a planned")[0] for plan in self.plans
        ]
        return pd.concat([designs, self.tidy()[_ASKED]], axis=1)

    def _page(self) -> Page:
        first, table, asked = self.plans[0], self.tidy(), self._asked
        varies, stopping = asked.nunique(dropna=False) > 1, first.world.stopping
        answers = table[
            ["effect", "n", "n_control", "n_treatment", "clusters", "days", "batch_size", "power"]
        ]
        if any(plan.world.stopping.sequential for plan in self.plans):
            answers = answers.join(table[["expected_n", "expected_n_null"]])
        shared = table[[name for name in _ASKED[3:] if not varies[name]]].iloc[0].dropna()
        given = (f"{name} {x if isinstance(x, tuple) else number(x)}" for name, x in shared.items())
        setting = [f"For all: {', '.join(given)}"] if len(shared) else []
        if not varies["mechanism"] and not varies["epsilon"]:
            setting.append(wording.privacy(first.test))
        if not varies[["margin", "alternative", "measure", "total"]].any():
            setting = [*wording.hypotheses(first.test, "treatment", "control"), *setting]
        level = "" if varies["alpha"] else f" at alpha = {first.test.alpha:g}"
        notes = [f"Power{level}, by {'; '.join(table['method'].unique())}"]
        if table["arms"].max() > 2:
            notes.append(
                "Of several arms, it is that of one arm with the effect, after adjustment."
            )
        if any(plan.request.waits_for_control for plan in self.plans):
            notes.append(f"Note: {signed.NOTE}")
        if varies["trusts"]:
            notes.append(
                "Whoever is trusted sees the true rewards; epsilon holds against the rest."
            )
        if not varies["looks"]:
            notes += wording.tuning(first.test, stopping)
        methods = dict.fromkeys(plan.world.method.name for plan in self.plans)
        return Page(
            f"Plans for the {' or '.join(methods)} test",
            [
                setting,
                asked.loc[:, varies].join(answers.dropna(axis=1, how="all")),
                [*notes, *self.failures],
            ],
        )

    def _draw(self, ax: Axes) -> None:
        asked = self._asked.assign(effect=self.tidy()["effect"])
        asked = asked.loc[:, asked.nunique(dropna=False) > 1].rename(columns={"epsilon": "ε"})
        names = [_spelled(row.to_dict()) or "the plan" for _, row in asked.iterrows()]
        curves = [(name, plan, plan.test) for name, plan in zip(names, self.plans, strict=True)]
        draw_curves(curves[:MAX_CURVES], ax)


def plan_each(solve: Callable[[Request, Any], Plan[Any]], **arguments: Any) -> Plan[Any] | Plans:
    """Make one plan, or a table if any argument is a list. A tuple of sds is one value."""
    checks.generator(rng := arguments.pop("rng"))  # a formula would never look at it
    lists = {
        name: list(itertools.islice(value, MAX_PLANS + 1))
        for name, value in arguments.items()
        if is_list_like(value) and not (name == "sd" and isinstance(value, tuple))
    }
    if not 0 < math.prod(map(len, lists.values())) <= MAX_PLANS:
        raise InputError(f"The lists must make from 1 to {MAX_PLANS:,} combinations.")
    plans, failures = [], []
    for values in itertools.product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        asked = arguments | chosen
        power = asked.pop("power")
        try:
            plans.append(solve(Request(**asked, rng=rng), power and checks.real("power", power)))
        except DesignError as error:
            failures.append((chosen, error))
    if not plans:
        raise failures[0][1]
    notes = [f"No plan for {_spelled(chosen)}: {error}" for chosen, error in failures]
    return Plans(plans, notes) if lists else plans[0]


def _spelled(arguments: dict[Any, Any]) -> str:
    def spell(name: str, value: Any) -> str:
        if name == "test":
            return str(value.mechanism or "no privacy")
        return (
            str(value)
            if name == "mechanism"
            else f"{name} {number(value) if isinstance(value, float) else value}"
        )

    return ", ".join(itertools.starmap(spell, arguments.items()))
