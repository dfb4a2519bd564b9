"""Rating scales whose ends have value labels, as in 1 = Poor, 2, 3, 4, 5 = Great."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from bandittest.core.types import Bounds
from bandittest.data.table import Cells, Table, fold, quote

_NO_ANSWER = re.compile(
    r"refus|declin|missing|unknown|unsure|undecided|skip|applic|invalid|blank|prefer not|rather not"
    r"|(n.?t|not) (know|say|choose|apply|ask|answer|sure|stated|report|record|ascertain|avail)"
    r"|\bno (answer|response|reply|opinion|data)|non-?response|^(n/?a|nap|dk|rf|niu|iap|other)\b"
)
# Any other top, such as 9, may be a code for no answer unless the values run up to it.
_USUAL_TOPS = (5, 10, 100)


class Anchor(str):
    """A value label that names a point of a scale: text as a label, and `code` as a number."""

    code: float


def anchored(cells: Cells, labels: Mapping[Any, str], unlabelled: Sequence[float]) -> Cells:
    """Mark the labels on the scale that the `unlabelled` values lie in, if both ends have one."""
    answers, least, most = _select_answers(labels), min(unlabelled), max(unlabelled)
    low = max((code for code in answers if code < least), default=None)
    high = min((code for code in answers if code > most), default=None)
    scale = low is not None and high is not None and _are_ends(low, high, most)
    anchors = {}
    for code, text in answers.items():
        # As text, "None" would be a missing value.
        if (scale and low <= code <= high) or (code, fold(text)) == (0, "none"):
            anchors[text] = Anchor(text)
            anchors[text].code = float(code)
    marked = cells.copy()
    marked[:] = [anchors.get(cell, cell) for cell in cells]
    return marked


def get_scale_codes(labels: Mapping[Any, str], bounds: Bounds) -> dict[str, float]:
    """Return each label's code, if both `bounds` have a label. No cell affects the result."""
    answers, (low, high) = _select_answers(labels), bounds
    if low not in answers or high not in answers:
        return {}
    return {text: float(code) for code, text in answers.items() if low <= code <= high}


def _select_answers(labels: Mapping[Any, str]) -> dict[Any, str]:
    """Return the labels of single numeric codes, other than those that mean no answer."""
    texts = list(labels.values())
    return {
        code: text
        for code, text in labels.items()
        if not isinstance(code, str)
        and texts.count(text) == 1
        and not _NO_ANSWER.search(fold(text))
    }


def _are_ends(low: float, high: float, most: float) -> bool:
    return low in (0, 1, -high) and (high in _USUAL_TOPS or high <= min(most + 1, 11))


def as_codes(table: Table, name: str) -> Cells:
    """Replace the anchors in a column of objects by their numbers, and say which they were."""
    cells = table.frame[name]
    if not (found := sorted({(cell.code, cell) for cell in cells if isinstance(cell, Anchor)})):
        return cells
    pairs = ", ".join(f"{quote(text)} as {code:g}" for code, text in found)
    table.notes.append(f"Value labels of {name!r} read as their codes: {pairs}.")
    return cells.map(lambda cell: cell.code if isinstance(cell, Anchor) else cell)
