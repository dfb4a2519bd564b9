"""The columns of a raw log and of its releases."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bandittest.data.reading import check_name, listed
from bandittest.data.table import heading
from bandittest.errors import InputError

ROWS, TOTAL, SPREAD = "rows", "total", "spread"

_NAME = r"\s*(?:`([^`]+)`|([\w.]+))\s*"
_FORMULA = re.compile(rf"{_NAME}(?:/{_NAME})?~{_NAME}(?:\|{_NAME})?")


class Columns(NamedTuple):
    """The names in ``outcome / rows ~ arm | batch``, and those that tell experiments apart."""

    outcome: str
    rows: str | None
    arm: str
    batch: str | None
    by: tuple[str, ...]

    @classmethod
    def parse(cls, formula: object, by: str | Sequence[str] | None) -> Columns | None:
        """Return the names, or None if the formula has any other form."""
        if not (isinstance(formula, str) and (found := _FORMULA.fullmatch(formula))):
            return None
        for name in listed(by):
            check_name("by", name)
        outcome, rows, arm, batch = (found[i] or found[i + 1] for i in (1, 3, 5, 7))
        columns = cls(outcome, rows, arm, batch, listed(by))
        # A reward that was also a label would be published as one.
        names = [heading(name) for name in (outcome, rows, *columns.public) if name]
        if len(set(names)) < len(names):
            raise InputError(f"A column plays two parts in {formula!r} and by=. Name each once.")
        return columns

    @property
    def named(self) -> list[str]:
        """The outcome and the public columns."""
        return [self.outcome, *self.public]

    @property
    def public(self) -> list[str]:
        """The columns whose labels name a release, the arm last."""
        return [*self.by, *filter(None, [self.batch]), self.arm]
