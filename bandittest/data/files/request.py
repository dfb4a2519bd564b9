"""What is asked of a file, whatever its kind."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from bandittest.core.types import Label
from bandittest.data.table import heading, locate


class Request(NamedTuple):
    """The columns to read.

    Attributes
    ----------
    spare : frozenset of str
        Headings that the file may lack, as its path or its sheet then gives their value.
    measure : str or None
        A column of which only the numbers matter, not how they are spelled.
    everything : bool
        Whether the file is to be copied: every column and blank row is kept, and nothing mended.
    """

    names: Sequence[str]
    sheets: Sequence[Label] = ()
    spare: frozenset[str] = frozenset()
    measure: str | None = None
    everything: bool = False

    def find(self, header: Sequence[Hashable]) -> dict[str, int]:
        """Locate the names in a header, but for spare ones that it lacks."""
        absent = self.spare and self.spare - set(map(heading, header))
        return locate([name for name in self.names if heading(name) not in absent], header)
