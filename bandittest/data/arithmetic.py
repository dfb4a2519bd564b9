"""Arithmetic on columns, computed from its syntax tree so that nothing is ever run as code."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bandittest.core.types import Floats
from bandittest.data.tokens import FUNCTIONS
from bandittest.errors import InputError

_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def tree(code: str) -> ast.expr:
    """Parse masked code."""
    return ast.parse(code, mode="eval").body


def evaluate(
    node: ast.expr,
    columns: Mapping[str, Floats],
    cap: Callable[[str, Floats, float], Floats] | None = None,
) -> Any:
    """Compute an expression, or raise `SyntaxError` if it is anything but arithmetic.

    `cap` is given the code of its first argument, that argument's values, and the quantile.
    """

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(float(number)):
                return np.float64(number)
            case ast.Name(name) if name in columns:
                return columns[name]
            case ast.UnaryOp(operator, operand):
                return _OPERATORS[type(operator)](value(operand))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in _OPERATORS
            ):
                return np.asarray(_OPERATORS[type(operator)](value(left), value(right)), float)
            case ast.Call(ast.Name(name), [argument], []) if name in ("I", *FUNCTIONS):
                return value(argument) if name == "I" else getattr(np, name)(value(argument))
            case ast.Call(ast.Name("cap"), [argument, share], []) if (
                cap and np.ndim(inner := value(argument)) and not np.ndim(q := value(share))
            ):
                if not 0 < q <= 1:
                    raise InputError(
                        f"The share in cap() must lie between 0 and 1, not {q:g}. To cap the "
                        "highest 0.1% of rows, write cap(spend, 0.999)."
                    )
                return cap(ast.unparse(argument), inner, float(q))
        raise SyntaxError(ast.unparse(node))

    with np.errstate(all="ignore"):
        return value(node)
