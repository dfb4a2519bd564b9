"""The columns in which a release records its curator. Their names are a stored format.

`binary` needs no column: a release has a ``spread`` exactly when it is false.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bandittest.data.numbers import read_numbers
from bandittest.data.table import Table, heading
from bandittest.errors import DesignError
from bandittest.privacy.curator import NoisySums

SETTINGS = ("epsilon", "low", "high", "fill")
# A spreadsheet or a single-precision file rounds the recorded values.
RELATIVE_TOLERANCE = 1e-6


def get_settings(curator: NoisySums) -> dict[str, float]:
    """Return the value of each column of settings."""
    values = curator.epsilon, *curator.bounds, float(curator.fill or 0)
    return dict(zip(SETTINGS, values, strict=True))


def has_settings(column_names: Iterable[str]) -> bool:
    """Return whether the names include every column of settings."""
    return set(SETTINGS) <= set(map(heading, column_names))


def read_checked_settings(curator: NoisySums, table: Table) -> pd.DataFrame:
    """Return each row's settings, NaN if unrecorded, or raise if they differ from `curator`."""
    whole = table.widen(np.arange(len(table.frame)))
    if not has_settings(whole.frame.columns):
        return pd.DataFrame(np.nan, range(len(table.frame)), SETTINGS)
    whole = whole.narrow(SETTINGS)
    recorded = pd.DataFrame({name: read_numbers(whole, name) for name in SETTINGS})
    declared = list(get_settings(curator).values())
    differs = recorded.notna() & ~np.isclose(recorded, declared, RELATIVE_TOLERANCE, atol=0)
    if differs.any(axis=None):
        index = int(differs.any(axis=1).argmax())
        raise DesignError(
            f"The sums in {table.where(index)} were released with "
            f"{_format_settings(*recorded.iloc[index])}, but this curator has "
            f"{_format_settings(*declared)}. Declare the curator that released them (--epsilon, "
            "--bounds, --fill). Sums with different settings cannot share a table or be added up."
        )
    return recorded


def _format_settings(epsilon: float, low: float, high: float, fill: float) -> str:
    return f"epsilon={epsilon:.10g}, bounds=({low:.10g}, {high:.10g}), fill={fill:.10g}"
