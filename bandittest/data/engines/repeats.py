"""Whether an identifier that the call did not name shows the rows to be repeated measures.

Grouping by it would take memory for every unit. So the engine counts the rows of just the units
among the first rows, wherever those lie, which samples each unit in proportion to its size.
"""

from collections.abc import Sequence
from numbers import Number
from uuid import UUID

import pandas as pd

from bandittest.data.engines.needs import EveryRow
from bandittest.data.engines.plan import Plan
from bandittest.data.engines.source import Source
from bandittest.data.files.arrow import as_frame
from bandittest.data.numbers import MISSING
from bandittest.data.table import to_text
from bandittest.errors import DesignError

# Up to this many rows are fetched, to see whether the rewards of a unit go together.
MOST_ROWS = 2**21
_UNITS = 2000
# The variance grows at most as the rows of a row's unit do, and by this much is harmless.
_HARMLESS = 1.1
# How far from chance to always a unit's rows must share their arm.
_LOYAL = 0.5


def refuse_repeats(source: Source, name: str, arm: str, by: Sequence[str], rows: int) -> None:
    """If a column repeats within arms, ask for all the `rows`, or refuse if they are too many."""
    values = source.head.frame[name].dropna().astype(object)
    if not all(issubclass(kind, str | bytes | Number | UUID) for kind in set(map(type, values))):
        return  # Records and lists are not identifiers.
    values = values.drop_duplicates()
    values = values[~to_text(values).str.lower().isin(MISSING)]
    if values.empty:
        return
    among = {name: values.iloc[:: -(-len(values) // _UNITS)].tolist()}
    plan = Plan(tuple(dict.fromkeys([*by, name, arm])), among=among)
    cells = as_frame(source.cells(plan, ordered=False))
    if cells.empty:  # The values that the engine returned differ from those that it stores.
        raise EveryRow(f"the engine cannot filter {name!r} by value, and cluster= was not given")
    cells = cells.dropna()
    *keys, unit, own = (cells[plan.label("key", key)] for key in (*by, name, arm))
    size, experiment = cells["rows"].astype(float), keys or [pd.Series(0, cells.index)]
    units = pd.DataFrame({"size": size, "pairs": size * (size - 1)})
    units = units.groupby([*experiment, unit]).sum()
    arms, level = size.groupby([*experiment, own]), list(range(len(experiment)))
    total = units["size"].groupby(level=level)
    chance = (arms.sum() ** 2).groupby(level=level).sum() / total.sum() ** 2
    together = (units["pairs"] / (units["size"] * (units["size"] - 1))).groupby(level=level).mean()
    # A column with one value in an arm names the arm itself.
    several = arms.size().groupby(level=level).min() > 1
    found = (together - chance > _LOYAL * (1 - chance)) & several & (total.mean() > _HARMLESS)
    if found.any() and rows <= MOST_ROWS:
        raise EveryRow(f"{name!r} repeats within arms, and cluster= was not given")
    if found.any():
        raise DesignError(
            f"The rows are not independent: the values of column {name!r} repeat within arms, "
            f"about {total.mean()[found].max():,.1f} times each. Give cluster={name!r}. If it does "
            "not name what was assigned to an arm, give cluster=False."
        )
