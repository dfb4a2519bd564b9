"""The probability that each row had of the arm that it got."""

from collections.abc import Mapping

import numpy as np

from bandittest.core.types import Floats, Label
from bandittest.data.codes import Coded
from bandittest.data.labels import same_label
from bandittest.data.numbers import read_numbers
from bandittest.data.table import Table, listing, quote
from bandittest.errors import DataError

_ROUNDING = 0.005  # of a probability that was logged to two decimals


def read_propensity(
    table: Table, given: str | Mapping[Label, str], arm: Coded, people: Floats | int
) -> Floats:
    """Read one column, or pick from each arm's. A line without `people` may hold anything."""
    if isinstance(given, str):
        chance, owners = read_numbers(table, given), {given: np.ones(len(table.frame), bool)}
    else:
        columns, chance = _each_arms(table, given), np.full(len(table.frame), np.nan)
        owners = {name: np.zeros(len(chance), bool) for name in columns}
        for code, label in enumerate(arm.values):
            if not any(found := same_label(label, list(given))):
                raise DataError(
                    f"propensity= has no column for the arm {quote(label)}, only for "
                    f"{listing(list(given))}. Add it, or keep the others with arms=."
                )
            name, own = list(given.values())[found.index(True)], arm.codes == code
            chance[own], owners[name] = columns[name][own], owners[name] | own
    bad = ((chance <= 0) | (chance > 1)) & (people != 0)
    for name, own in owners.items():
        table.refuse(name, bad & own, "but the probability of a row's own arm must be in (0, 1].")
    return chance


def _each_arms(table: Table, given: Mapping[Label, str]) -> dict[str, Floats]:
    columns = {name: read_numbers(table, name) for name in given.values()}
    for name, chance in columns.items():
        table.refuse(name, (chance < 0) | (chance > 1), "but a probability must be in [0, 1].")
    total = np.nansum([columns[name] for name in given.values()], axis=0)
    table.refuse(
        next(iter(columns)),
        total > 1 + _ROUNDING * len(given),
        f"where {listing(list(given.values()))} add up to more than 1. Each must be the "
        "probability that the row had of getting one arm.",
    )
    return columns
