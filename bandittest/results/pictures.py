"""Which picture shows a test's findings."""

from typing import TYPE_CHECKING, Literal, get_args

import pandas as pd

from bandittest.core import checks
from bandittest.errors import InputError
from bandittest.methods.strategic.method import Strategic
from bandittest.results import wording
from bandittest.results.findings import DEFAULT_LOOKS, Findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type Kind = Literal["intervals", "history", "boundaries"]

POINTS = 2000
# A history shows the arms with the least p-values, up to this many.
MAX_LINES = 10


def draw(findings: Findings, table: pd.DataFrame, ax: Axes, kind: Kind | None) -> None:
    """Draw one experiment, whose tidy rows are `table`."""
    from bandittest.plots import sequential

    checks.one_of("kind", kind, (None, *get_args(Kind.__value__)))
    case, log = findings.case, findings.log
    if kind is None and isinstance(findings.method, Strategic):
        return _strategic(findings, findings.method, ax)
    if kind is None and case.stopping.sequential and case.ordered.all():
        kind = "boundaries" if findings.design.looks or len(table) > 1 else "history"
    if kind in (None, "intervals"):
        return forest(findings, table, log.labels[0], ax)

    history = findings.history(DEFAULT_LOOKS)
    if history.empty:
        raise InputError("There is no look to draw yet.")
    history = history[history["arm"].isin(table.nsmallest(MAX_LINES, "pvalue")["arm"])]
    title, time = (findings.analysis.title, log.names.reward), log.names.time or "rows"
    if kind == "history":
        level = wording.level(findings.design)
        return sequential.intervals(
            history,
            findings.design.margin,
            level,
            title,
            time,
            ax,
            wording.effect(findings.design, "{arm}", "{control}"),
        )
    signs = {"two-sided": (1, -1), "less": (-1,), "greater": (1,)}[findings.design.direction]
    symbol = findings.analysis.symbol
    return sequential.boundaries(history, signs if symbol == "z" else (1,), symbol, title, time, ax)


def forest(findings: Findings, table: pd.DataFrame, control: object, ax: Axes) -> None:
    """Draw the interval of each row of a tidy table."""
    from bandittest.plots import intervals

    design = findings.design
    effect = wording.effect(design, "arm", str(control))
    intervals.forest(
        table, design.margin, wording.level(design), findings.log.names.reward, effect, ax
    )


def _strategic(findings: Findings, method: Strategic, ax: Axes) -> None:
    from bandittest.distribution.family import BanditDistribution  # loads scipy.stats
    from bandittest.plots import strategic

    (walk, pull), analysis = method.path(findings.case, POINTS), findings.analysis
    q, alpha = analysis.details["q"] or 1.0, findings.design.alpha
    density = BanditDistribution(pull / q, loc=walk[0], scale=q).pdf
    critical = min(analysis.details["critical_value"], 10 * q)
    strategic.path(walk, len(findings.log.arm), density, critical, alpha, ax)
    ax.set_title(f"{analysis.title}: {wording.pvalue(analysis.pvalue.item())}")
