"""A summary's layout, as text and as HTML."""

import html
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

WIDTH = 88
MAX_TABLE_ROWS = 20

_FIGURE = re.compile(r"-?(inf|[\d,.]+(e[+-]\d+)?)?(%| pt| points)?")
# Colours are translucent, so that they suit a dark notebook too.
_TINT = "background:rgba(31,119,180,.14)"
_RULE = "border-bottom:1px solid rgba(128,128,128,.3)"


def number(value: float) -> str:
    """Format a number as summaries show it."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def printable(text: object) -> str:
    """Spell out control characters, so that a label cannot steer a terminal or break a line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


@dataclass(frozen=True)
class Page:
    """A title over blocks; a block is a table, or a paragraph given as its lines.

    A table's index is not shown. If it is boolean, it says which rows to highlight.
    """

    title: str
    blocks: Sequence[Sequence[str] | pd.DataFrame]

    def text(self) -> str:
        """Lay the page out for a terminal."""
        parts = [printable(self.title)]
        for block in self.blocks:
            if isinstance(block, pd.DataFrame):
                parts.append(_text_table(block))
            elif block:
                parts.append("\n".join(map(_wrap, block)))
        return "\n\n".join(parts)

    def html(self) -> str:
        """Lay the page out for a notebook, with any verdict first."""
        parts = [f"<h3>{html.escape(self.title)}</h3>"]
        for block in self.blocks:
            if isinstance(block, pd.DataFrame):
                parts.append(html_table(block))
            elif block and block[0].startswith("Verdict:"):
                style = f"{_TINT};padding:.6em .8em;font-weight:600"
                parts.insert(1, f'<p style="{style}">{_lines(block)}</p>')
            elif block:
                parts.append(f"<p>{_lines(block)}</p>")
        # The classes stop MathJax from reading a label such as "$5 to $10" as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_table(table: pd.DataFrame, most: int = MAX_TABLE_ROWS) -> str:
    """Lay out the first rows of a table. Styles are inline, as notebooks may drop a sheet."""
    (names, *rows), figures = _cells(table, most)
    marked = set(table.index[:most].to_numpy().nonzero()[0]) if table.index.dtype == bool else ()

    def line(cells: list[str], tag: str, style: str) -> str:
        sides = (f"text-align:{'right' if figure else 'left'}" for figure in figures)
        inner = "".join(
            f'<{tag} style="{side};padding:.25em .7em">{html.escape(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f'<tr style="{style}">{inner}</tr>'

    styles = (f"{_RULE};{_TINT}" if i in marked else _RULE for i in range(len(rows)))
    body = "".join(line(row, "td", style) for row, style in zip(rows, styles, strict=True))
    return (
        '<table style="border-collapse:collapse;font-variant-numeric:tabular-nums">'
        f"<thead>{line(names, 'th', _RULE)}</thead><tbody>{body}</tbody></table>"
    )


def _text_table(table: pd.DataFrame) -> str:
    rows, figures = _cells(table, MAX_TABLE_ROWS)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [f"{{:{'>' if f else '<'}{w}}}" for f, w in zip(figures, widths, strict=True)]
    return "\n".join("  ".join(pads).format(*row).rstrip() for row in rows)


def _lines(block: Sequence[str]) -> str:
    return "<br>".join(html.escape(printable(line)) for line in block)


def _wrap(line: str) -> str:
    return textwrap.fill(printable(line), WIDTH, subsequent_indent="  ", break_on_hyphens=False)


def _cells(table: pd.DataFrame, most: int) -> tuple[list[list[str]], list[bool]]:
    """Return the header and the rows as text, and which columns hold figures."""
    rows = [list(map(_cell, row)) for row in table.head(most).itertuples(index=False)]
    figures = [all(_FIGURE.fullmatch(row[i]) for row in rows) for i in range(table.shape[1])]
    if (hidden := len(table) - most) > 0:
        rows.append([f"({hidden:,} more)"] + [""] * (table.shape[1] - 1))
    return [list(map(printable, table.columns)), *rows], figures


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else number(value)  # an arm without rows has no mean
    return "-" if value is None else printable(value)
