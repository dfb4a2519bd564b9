"""Covariates as named columns, for a model whose coefficients are themselves reported."""

import math
import re

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_COEFFICIENTS
from bandittest.data.formula import Formula
from bandittest.data.labels import read_labels
from bandittest.data.table import Table
from bandittest.errors import DataError


def named_columns(
    table: Table, formula: Formula, factors: pd.DataFrame
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Return the model matrix without its intercept, and names such as "region[T.north]".

    Each category is set against the first. A row that lacks a factor is NaN throughout.
    """
    from formulaic import model_matrix  # type: ignore[import-untyped]

    # formulaic sees only stand-ins and codes, never the user's text.
    codes, complete = factors.columns.tolist(), factors.notna().all(axis=1).to_numpy()
    frame = factors[complete].set_axis([f"f{i}" for i in range(len(codes))], axis=1)
    widths, labels = dict.fromkeys(codes, 1), {}
    for code, name in zip(codes, frame, strict=True):
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            frame[name] = frame[name].cat.remove_unused_categories()
            [column] = formula.sources(code).values()
            widths[code], labels[code] = frame[name].nunique(), read_labels(table, column).values
    if sum(math.prod(map(widths.__getitem__, term)) for term in formula.terms) > MAX_COEFFICIENTS:
        raise DataError(
            f"A model may have {MAX_COEFFICIENTS:,} coefficients, and these covariates make more. "
            "Group their values, or give by= for each group's own estimate."
        )
    if not complete.any():
        return factors, ()  # the reader says which columns are empty
    terms = (":".join(f"f{codes.index(code)}" for code in term) for term in formula.terms)
    matrix = model_matrix(" + ".join(terms), frame, context={}).drop(columns="Intercept")
    values = np.full((len(factors), matrix.shape[1]), np.nan)
    values[complete] = matrix

    def spell(found: re.Match[str]) -> str:
        code = codes[int(found[1])]
        level = f"[{found[2] or ''}{labels[code][int(found[3])]}]" if found[3] else ""
        return formula.spell(code) + level

    if not matrix.shape[1]:
        raise DataError("The covariates have one value only. For a plain mean, write 'y ~ 1'.")
    names = (re.sub(r"f(\d+)(?:\[(T\.)?(\d+)\])?", spell, name) for name in matrix)
    return pd.DataFrame(values, columns=list(matrix)), tuple(names)
