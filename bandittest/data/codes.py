"""Small integer codes for the values of a column, in as few passes as possible."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bandittest.core.types import Floats, Ints
from bandittest.data.table import Cells

# Up to this many values, one comparison for each is quicker than numpy's bincount.
_FEW = 8
_BLOCK = 2**15
_NARROW_FLOATS: dict[int, type[np.floating[Any]]] = {2: np.float16, 4: np.float32}


class Coded(NamedTuple):
    """Each row's index into a list of plain values, or -1 where it has none."""

    codes: Ints
    values: list[Any]


def encode(cells: Cells) -> Coded:
    """Code a column. Every value occurs in it; those of a categorical keep their order."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _used(
            np.asarray(cells.cat.codes),
            _to_labels(cells.dtype.categories, cells.dtype.categories.dtype),
        )
    if (codes := small_integers(cells, below=_FEW)) is not None:
        return _used(codes, list(range(codes.max() + 1)))
    codes, values = pd.factorize(cells)
    plain = _to_labels(values, cells.dtype)
    if values.dtype == object:
        plain = [v.item() if isinstance(v, np.number | np.bool_ | np.str_) else v for v in plain]
    return Coded(codes.astype(_dtype(len(plain))), plain)


def get_narrow_float_type(dtype: Any) -> type[np.floating[Any]] | None:
    """Return float16 or float32 if a NumPy, nullable or Arrow `dtype` has that precision."""
    dtype = dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype
    return _NARROW_FLOATS.get(dtype.itemsize) if dtype.kind == "f" else None


def to_shortest_decimal(value: np.floating[Any]) -> float:
    """Return the decimal that a narrow float represents: 0.1, not 0.10000000149011612."""
    return float(value if value.is_integer() else str(value))


def _to_labels(values: Any, dtype: Any) -> list[Any]:
    """Convert the distinct `values` of a column of type `dtype` to Python objects."""
    if float_type := get_narrow_float_type(dtype):
        return list(map(to_shortest_decimal, values.to_numpy(float_type)))
    return list(values.tolist())


def small_integers(cells: Cells, below: int) -> NDArray[Any] | None:
    """Return a column at one byte a row, if it is of integers from 0 to below a power of two."""
    if not isinstance(cells.dtype, np.dtype) or cells.dtype.kind not in "iu" or cells.empty:
        return None
    values = cells.to_numpy()
    fits = all(0 <= np.bitwise_or.reduce(part) < below for part in (values[:100], values))
    return values.astype(np.int8) if fits else None


def numbered(column: Coded) -> Floats:
    """Return the codes as floats, with NaN where a row has none."""
    return np.where(column.codes < 0, np.nan, column.codes)


def _used(codes: Ints, values: list[Any]) -> Coded:
    used = tally(codes, len(values)) > 0
    return Coded(recode(codes, used.cumsum() - 1), [values[i] for i in np.flatnonzero(used)])


def _dtype(size: int) -> np.dtype[Any]:
    return np.min_scalar_type(-size - 1)


def cross(outer: Ints, inner: Ints, size: int) -> tuple[Ints, Ints]:
    """Code the pairs of two codes in sorted order, where `inner` is below `size`.

    Also return each pair that occurs, as ``outer * size + inner``.
    """
    key = np.multiply(outer, size, dtype=np.int64)
    key += inner
    if not len(key) or key.max() > 4 * len(key):
        return pd.factorize(key, sort=True)
    used = np.zeros(key.max() + 1, bool)
    used[key] = True
    return key if used.all() else (used.cumsum() - 1)[key], np.flatnonzero(used)


def tally(codes: Ints, size: int, weights: Floats | None = None) -> Ints:
    """Count the rows that have each code from 0 to ``size - 1``; a line may stand for many."""
    if size <= _FEW and weights is None:
        return np.array([np.count_nonzero(codes == code) for code in range(size)], np.intp)
    return np.bincount(np.add(codes, 1, dtype=np.intp), weights, size + 1)[1:].astype(np.intp)


def recode(codes: Ints, new: Ints) -> Ints:
    """Replace each code by its entry in `new`; -1 stays."""
    if np.array_equal(new, np.arange(len(new))):
        return codes
    return lookup(codes, new.astype(_dtype(len(new))), -1)


def lookup[T: np.generic](codes: Ints, entries: NDArray[T], missing: float) -> NDArray[T]:
    """Return each row's entry, or `missing` where its code is -1."""
    entries = np.append(entries, entries.dtype.type(missing))
    if not entries.any():
        return np.zeros(len(codes), entries.dtype)
    result = np.empty(len(codes), entries.dtype)
    # Block by block, as numpy first widens the codes to eight bytes.
    for start in range(0, len(codes), _BLOCK):
        block = slice(start, start + _BLOCK)
        entries.take(codes[block], out=result[block], mode="wrap")
    return result
