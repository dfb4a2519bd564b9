"""Covariates: each factor's values, and the model matrix that they make."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_COVARIATE_COLUMNS
from bandittest.core.types import Floats, Ints
from bandittest.data.codes import cross
from bandittest.data.computed import compute
from bandittest.data.formula import Formula
from bandittest.data.labels import read_labels
from bandittest.data.numbers import mostly_words, parse_numbers
from bandittest.data.spans import Spans
from bandittest.data.table import Cells, Table
from bandittest.data.times import parse_times
from bandittest.errors import DataError


def read_factors(table: Table, formula: Formula) -> pd.DataFrame:
    """Return a column for each factor of the covariates: floats, or the codes of categories."""
    factors = dict.fromkeys(factor for term in formula.terms for factor in term)
    return pd.DataFrame({factor: _factor(table, formula, factor) for factor in factors}, copy=False)


def _factor(table: Table, formula: Formula, factor: str) -> Any:
    sources = formula.sources(factor)
    if factor not in sources and not factor.startswith("C("):
        return compute(table, formula, factor)
    [name] = sources.values()
    dtype = table.frame[name].dtype
    if factor in sources and dtype.kind in "mM":
        return parse_times(table, name).values
    if factor in sources and (table.untyped or not isinstance(dtype, pd.CategoricalDtype)):
        values, words = parse_numbers(table, name)
        if not mostly_words(values, words, table.weights):
            remedy = f"Correct or empty the cell, or write C({name}) if these are categories."
            table.refuse(name, words, f"which is not a number. {remedy}")
            return values
    codes, labels = read_labels(table, name)
    return pd.Categorical.from_codes(codes, pd.RangeIndex(len(labels)))


class Term(NamedTuple):
    """A product of factors: each row's `value`, in the one of `width` columns that is its `level`.

    None stands for a value of 1 or a single column, and a level of -1 for no column.
    """

    value: Floats | None
    level: Ints | None
    width: int


class Covariates(NamedTuple):
    """A model matrix without the intercept and the arm, kept as terms so that dummies are free."""

    terms: tuple[Term, ...]

    @property
    def width(self) -> int:
        """The number of columns."""
        return sum(term.width for term in self.terms)

    def take(self, index: Ints | slice) -> Covariates:
        """Select rows."""
        return Covariates(
            tuple(
                Term(*(None if x is None else x[index] for x in (value, level)), width)  # type: ignore[arg-type, call-arg]
                for value, level, width in self.terms
            )
        )

    def columns(self, index: Ints | slice, rows: int) -> Floats:
        """Return the matrix of these `rows`, transposed."""
        matrix, start = np.zeros((self.width, rows)), 0
        for value, level, width in self.take(index).terms:
            if level is None:
                matrix[start] = value
            else:
                at = np.flatnonzero(level >= 0)
                matrix[start + level[at], at] = 1 if value is None else value[at]
            start += width
        return matrix


def multiply_out(factors: pd.DataFrame, formula: Formula, rows: Spans) -> Covariates:
    """Make the terms of complete rows; each experiment numbers its own categories."""
    terms = {term: _term([factors[factor] for factor in term], rows) for term in formula.terms}
    covariates = Covariates(tuple(terms.values()))
    if covariates.width > MAX_COVARIATE_COLUMNS:
        widest = formula.spell(":".join(max(terms, key=lambda term: terms[term].width)))
        raise DataError(
            f"The covariates make {covariates.width:,} columns, and the limit is "
            f"{MAX_COVARIATE_COLUMNS:,}. Leave out {widest}, or group its values."
        )
    return covariates


def _term(factors: list[Cells], rows: Spans) -> Term:
    value: Floats | None = None
    level: Ints | None = None
    for cells in factors:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            outer = rows.owner if level is None else level
            level = cross(outer, np.asarray(cells.cat.codes), len(cells.cat.categories))[0]
        else:
            value = cells.to_numpy() if value is None else value * cells.to_numpy()
    if level is None or not len(level):
        return Term(value, level, int(level is None))
    # The arms' means stand in for the first of a set of dummies.
    first = rows.reduce(np.minimum, level, 0).astype(np.intp) + (value is None)
    level = level - rows.spread(first)
    return Term(value, level, int(level.max()) + 1)
