"""The allow-list: what a formula may hold, checked before any parser sees it."""

import itertools
import re

from bandittest.core.limits import MAX_FORMULA_DEPTH
from bandittest.errors import InputError

FUNCTIONS = ("abs", "exp", "log", "log10", "log1p", "log2", "sqrt")
FORMS = (
    "Write reward ~ arm, reward ~ arm + age + C(site), reward ~ arm | batch, "
    "successes / trials ~ arm, ratio(spend, visits) ~ arm or stats(mean, sd, n) ~ arm, "
    "with back quotes around a name such as `time on page`."
)
_CALLS = (
    {"factor": "C", "as.factor": "C"}
    | {name: name for name in ("C", "I", "cap", "cbind", "ratio", "stats")}
    | {prefix + name: name for name in FUNCTIONS for prefix in ("", "np.")}
)
_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?![\w.])
    | (?P<call>[\w.]+)\s*\(
    | (?P<name>[\w.]*\w[\w.]*)
    | (?P<operator>[<>=!]=|[-+*/^:~|(),<>])
    | \S""",
    re.VERBOSE,
)


def mask(text: str) -> tuple[str, tuple[str, ...]]:
    """Rebuild a formula from allowed tokens alone, with ``x0``, ``x1``, ... for its names.

    Also return the names. No character of one reaches a parser.
    """
    columns: dict[str, str] = {}
    code, operand = "", False
    for token in _TOKEN.finditer(text):
        if token.lastgroup is None or (token["call"] and token["call"] not in _CALLS):
            raise InputError(
                f"{token[0]!r} is not allowed in a formula. {FORMS} "
                f"Columns may be put in C, I, cap, {', '.join(FUNCTIONS)}."
            )
        if operand and (not token["operator"] or token[0] == "("):
            raise InputError(f"An operator is missing before {token[0]!r} in {text!r}. {FORMS}")
        if name := token["quoted"] or token["name"]:
            code += columns.setdefault(name, f"x{len(columns)}")
        elif token["number"]:
            code += repr(float(token[0]))
        else:
            code += _CALLS[token["call"]] + "(" if token["call"] else token[0].replace("^", "**")
        operand = not (token["call"] or token["operator"]) or token[0] == ")"
    depths = itertools.accumulate((char == "(") - (char == ")") for char in code)
    if max(depths, default=0) > MAX_FORMULA_DEPTH:
        raise InputError(f"A formula may nest brackets {MAX_FORMULA_DEPTH} deep at most.")
    return code, tuple(columns)


def sources(code: str, columns: tuple[str, ...]) -> dict[str, str]:
    """Map each stand-in that `code` uses to its column."""
    return {f"x{i}": columns[int(i)] for i in re.findall(r"\bx(\d+)", code)}


def spell(code: str, columns: tuple[str, ...]) -> str:
    """Put the user's names back into `code`."""
    code = re.sub(r"\.0\b", "", code)
    return re.sub(r"\bx(\d+)", lambda found: columns[int(found[1])], code)
