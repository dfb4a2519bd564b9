"""Columns that a formula computes from others."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Ints
from bandittest.data.arithmetic import evaluate, tree
from bandittest.data.formula import Formula
from bandittest.data.numbers import read_numbers
from bandittest.data.table import Fault, Table

type Reader = Callable[[Table, str], Floats]


def compute(
    table: Table,
    formula: Formula,
    code: str,
    read: Reader = read_numbers,
    experiment: Ints | None = None,
) -> Floats:
    """Return each row's value of `code`, which is missing where any of its columns is.

    A cap is the quantile within each `experiment`, over all its arms.
    """
    sources = formula.sources(code)
    columns = {stand_in: read(table, name) for stand_in, name in sources.items()}
    if code in columns:
        return columns[code]
    gaps = functools.reduce(np.logical_or, map(np.isnan, columns.values()))

    def cap(inner: str, values: Floats, quantile: float) -> Floats:
        known, name = pd.Series(np.where(gaps, np.nan, values)), formula.spell(inner)
        groups = np.zeros(len(known), np.intp) if experiment is None else experiment
        own = known if experiment is None else known.groupby(experiment)
        limit, least = (np.atleast_1d(x)[groups] for x in (own.quantile(quantile), own.min()))
        above = known.to_numpy() > limit
        table.notes.append(
            f"{name} is capped at each experiment's {quantile:g} quantile."
            if experiment is not None
            else f"{name} is capped at {limit.max(initial=-np.inf):.6g}, its {quantile:g} quantile "
            f"over all arms. Rows above that: {above.sum():,}."
        )

        def wiped_out(row: int) -> str:
            share = above[(groups == groups[row]) & ~gaps].mean()
            # About a tenth of those rows, as a round share.
            tail = 10 ** np.round(np.log10(share / 10))
            return (
                f"cap({name}, {quantile:g}) would wipe out the outcome: the cap is "
                f"{limit[row]:.6g}, as only {100 * share:.3g}% of the rows lie above that, such as "
                f"{table.where(row)}. Raise the share, as in cap({name}, {1 - tail:.12g}), or "
                "drop the cap."
            )

        # A few refunds below a cap of 0 do not save the sales above it.
        if len(lost := np.flatnonzero(above & ((limit == least) | (limit == 0)))):
            table.faults.append(Fault(lost, wiped_out))
        return np.asarray(np.minimum(values, limit))

    values = evaluate(tree(code), columns, cap)
    table.refuse(
        next(iter(sources.values())),
        ~(gaps | np.isfinite(values)),
        f"where {formula.spell(code)} is not a finite number. Use another function.",
    )
    return np.where(gaps, np.nan, values)
