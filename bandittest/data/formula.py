"""The formula: which columns play which part.

As in R, the left side is arithmetic, which Python parses, and the right side is the algebra of
terms, which formulaic parses. Both see only what `tokens.mask` lets through.
"""

import ast
import functools
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from bandittest.core.limits import MAX_COVARIATE_COLUMNS, MAX_FORMULA_LENGTH
from bandittest.data import tokens
from bandittest.data.arithmetic import evaluate, tree
from bandittest.data.tokens import FORMS
from bandittest.errors import InputError

type Kind = Literal["reward", "counts", "cbind", "ratio", "stats"]
type Terms = tuple[tuple[str, ...], ...]

_SIDES = re.compile(r"([^~|]+)~([^~|]+)(?:\|(x\d+))?")
_COLUMN = re.compile(r"x\d+|C\(x\d+\)")
_SUM = re.compile(r"[-+ ()x\d]+")


class Outcome(NamedTuple):
    """One outcome, as it was written and in `parts` that are each arithmetic on columns.

    The parts are the reward; successes and trials; successes and failures for "cbind"; the
    numerator and the denominator; or the mean, the standard deviation and the count.
    """

    code: str
    kind: Kind
    parts: tuple[str, ...]

    @property
    def form(self) -> str:
        """What `Names.form` calls it."""
        if self.kind == "reward":
            return "column" if _COLUMN.fullmatch(self.code) else "arithmetic"
        return "counts" if self.kind == "cbind" else self.kind


@dataclass(frozen=True)
class Formula:
    """The columns that a formula names.

    Attributes
    ----------
    columns : tuple of str
        Every name. In `outcomes` and `terms`, ``x0`` stands for the first of them, and so on.
    segment : str or None
        The column that is crossed with the arm.
    terms : tuple of tuple of str
        The covariates, each a product of factors such as ``x2``, ``C(x3)`` or ``log(x4)``.
    """

    columns: tuple[str, ...]
    outcomes: tuple[Outcome, ...]
    arm: str | None
    segment: str | None
    batch: str | None
    terms: Terms

    def sources(self, code: str) -> dict[str, str]:
        """Map each stand-in that `code` uses to its column."""
        return tokens.sources(code, self.columns)

    def spell(self, code: str) -> str:
        """Put the user's names back into `code`."""
        return tokens.spell(code, self.columns)


def parse_formula(text: str, arm: bool = True) -> Formula:
    """Parse a formula without evaluating any of it. Without an `arm`, every term is a covariate.

    Examples
    --------
    >>> formula = parse_formula("clicks / views ~ `page version` + log(age) | day")
    >>> formula.outcomes[0].kind, formula.arm, formula.batch, formula.terms
    ('counts', 'page version', 'day', (('log(x3)',),))
    """
    if not isinstance(text, str):
        raise InputError(f"The formula must be text, not a {type(text).__name__}. {FORMS}")
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"A formula may have {MAX_FORMULA_LENGTH:,} characters, not {len(text):,}."
        )
    try:
        return _parse(text, arm)
    except SyntaxError, RecursionError, MemoryError:  # Python's parser runs out of stack.
        hint = "A cap is written cap(spend, 0.999), on the left." if "cap(" in text else FORMS
        raise InputError(f"Cannot read the arithmetic in the formula {text!r}. {hint}") from None


@functools.lru_cache(maxsize=256)
def _parse(text: str, has_arm: bool) -> Formula:
    code, columns = tokens.mask(text)
    if not (sides := _SIDES.fullmatch(code)):
        raise InputError(f"Cannot read the formula {text!r}. {FORMS}")
    left, right, batch = sides.groups()
    outcomes = tuple(dict.fromkeys(_outcome(node, text) for node in _summands(tree(left), text)))
    terms, arm, segment = _terms(right, text), None, None
    if has_arm:
        arm, segment, terms = _arm(terms, text)
    roles = [left, arm, segment, batch, " ".join(map(" ".join, terms))]
    names = [list(tokens.sources(role or "", columns).values()) for role in roles]
    for name in columns:
        if sum(name in role for role in names) > 1:
            raise InputError(
                f"{name!r} plays two parts in {text!r}. Name the outcome, the arm, the segment "
                "and the batch once each. For a change, write I(after - before) ~ arm or "
                "after ~ arm + before."
            )
    arm, segment, batch = (role[0] if role else None for role in names[1:4])
    return Formula(columns, outcomes, arm, segment, batch, tuple(sorted(terms, key=len)))


def _summands(node: ast.expr, text: str) -> list[ast.expr]:
    """Part the outcomes, which + joins."""
    match node:
        case ast.BinOp(ast.BinOp(op=ast.Add() | ast.Sub()) as left, ast.Add() | ast.Sub()) if type(
            left.op
        ) is not type(node.op):
            raise InputError(
                f"On the left of {text!r}, + joins outcomes. Put each sum or difference in I()."
            )
        case ast.BinOp(left, ast.Add(), right):
            return [*_summands(left, text), *_summands(right, text)]
    return [node]


def _outcome(node: ast.expr, text: str) -> Outcome:
    kind, parts = _form(node)
    outcome = Outcome(ast.unparse(node), kind, tuple(map(ast.unparse, parts)))
    if kind in ("counts", "cbind") and not all(map(_SUM.fullmatch, outcome.parts)):
        raise InputError(
            f"In {text!r}, successes and trials must be columns or their sums. Write I(a / b) "
            "for each row's own quotient, or ratio(a, b) for the ratio of two sums."
        )
    if not all(map(_names_a_column, parts)):
        raise InputError(
            f"An outcome of {text!r} names no column. On the left, + joins outcomes, "
            "so a sum goes in I()."
        )
    for part in outcome.parts:
        _check_arithmetic(part, capped=kind in ("reward", "ratio"))
    return outcome


def _form(node: ast.expr) -> tuple[Kind, list[ast.expr]]:
    match node:
        case ast.Call(
            ast.Name("cbind"), [ast.Name(a) as yes, ast.BinOp(n, ast.Sub(), ast.Name(b))]
        ) if a == b:
            return "counts", [yes, n]
        case ast.Call(ast.Name("cbind"), [_, _] as parts):
            return "cbind", parts
        case ast.Call(ast.Name("ratio"), [_, _] as parts):
            return "ratio", parts
        case ast.Call(ast.Name("stats"), [_, _, _] as parts):
            return "stats", parts
        case ast.BinOp(yes, ast.Div(), n) if all(map(_names_a_column, (yes, n))):
            return "counts", [yes, n]
    return "reward", [node]


def _names_a_column(node: ast.expr) -> bool:
    return bool(re.search(r"\bx\d", ast.unparse(node)))


def _check_arithmetic(code: str, capped: bool = False) -> None:
    """Compute `code` for no rows, which fails unless it is arithmetic on columns."""
    columns = dict.fromkeys(re.findall(r"\bx\d+", code), np.empty(0))
    if not np.ndim(evaluate(tree(code), columns, (lambda _, x, q: x) if capped else None)):
        raise SyntaxError(code)


def _terms(code: str, text: str) -> Terms:
    """Expand the right side, once its size is known to be within the limit."""
    code = re.sub(r"^1\.0(\+|$)", "", code)
    if not code or _COLUMN.fullmatch(code):  # formulaic takes a seventh of a second to load
        return ((code,),) if code else ()
    from formulaic.errors import FormulaicError  # type: ignore[import-untyped]
    from formulaic.parser import DefaultFormulaParser  # type: ignore[import-untyped]

    parser = DefaultFormulaParser(include_intercept=False)
    try:
        if _size(parser.get_ast(code)) > MAX_COVARIATE_COLUMNS:
            raise InputError(
                f"A formula may expand to {MAX_COVARIATE_COLUMNS:,} covariates at most."
            )
        expanded = parser.get_terms(code).root
    except FormulaicError:
        raise InputError(
            f"Cannot read the covariates of {text!r}. Join columns and calls such as C(site), "
            "log(age) or I(age**2) with +, : or *."
        ) from None
    terms = tuple(tuple(factor.expr for factor in term.factors) for term in expanded)
    for factor in {factor for term in terms for factor in term if not _COLUMN.fullmatch(factor)}:
        _check_arithmetic(factor)
    return terms


def _size(node: Any) -> int:
    """Return the most terms that formulaic's tree can expand to; it may use only +, : and *."""
    from formulaic.errors import FormulaSyntaxError

    if not hasattr(node, "args") and node is not None and node.kind.value != "value":
        return 1
    if len(getattr(node, "args", ())) != 2 or node.operator.symbol not in ("+", ":", "*"):
        raise FormulaSyntaxError(str(node))
    a, b = _size(node.args[0]), _size(node.args[1])
    return {"+": a + b, ":": a * b, "*": a + b + a * b}[node.operator.symbol]


def _arm(terms: Terms, text: str) -> tuple[str, str | None, Terms]:
    """Return the first term, the one that is crossed with it, and the others."""
    if not terms or len(terms[0]) > 1 or not _COLUMN.fullmatch(arm := terms[0][0]):
        raise InputError(
            f"Cannot read the formula {text!r}: the first term after ~ must be the arm. {FORMS}"
        )
    crossed = [term for term in terms[1:] if arm in term]
    others = [factor for term in crossed for factor in term if factor != arm]
    if len(others) > 1 or not all(map(_COLUMN.fullmatch, others)):
        raise InputError(
            f"In {text!r}, the arm may be crossed with one column of segments, as in "
            "y ~ arm * country + age. Make one column of the segments that you want."
        )
    rest = tuple(term for term in terms[1:] if term not in (*crossed, tuple(others)))
    return arm, others[0] if others else None, rest
