"""The options that say how a table is to be read."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pandas.api.types import is_bool, is_list_like

from bandittest.core.types import Bounds, Label
from bandittest.data.engines.needs import Head, Needs, Watch
from bandittest.data.log import Names
from bandittest.errors import InputError

type NaValues = Label | Sequence[Label] | Mapping[str, Label | Sequence[Label]]


@dataclass(frozen=True)
class Reading:
    """What the user said about the data, beyond the formula.

    Attributes
    ----------
    control, event : optional
        The arm to compare with, and the outcome that counts as 1. Text finds the number or the
        boolean that it spells.
    time, propensity, cluster : str, optional
        The names of further columns. `propensity` may also map each arm to its own column.
    arms : list, optional
        The arms to keep. Rows of any other are passed over.
    sheet : str or list of str, optional
        The sheets of a workbook to read.
    na_values : list or dict, optional
        Further values that mean "missing", in all the columns in use or by column.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Unstated, the column must show it.
    dismissed : frozenset of str
        Those of `time`, `propensity` and `cluster` that were given as False, and are now None.
    cumulative : bool, optional
        Whether counts or summaries are running totals. Unstated, they must not look so.
    bounds : (float, float), optional
        The design's least and greatest reward, which summaries must fit.
    needs : callable, optional
        From the columns' names to what the analysis must see in aggregates, or None if they will
        not do. Without it, an engine gives every row.
    watch : callable, optional
        From an engine's first rows to the unnamed columns that the checks must see.
    """

    control: Label | None = None
    event: Label | None = None
    time: str | None = None
    propensity: str | Mapping[Label, str] | None = None
    cluster: str | None = None
    arms: Sequence[Label] | None = None
    sheet: str | Sequence[str] | None = None
    na_values: NaValues | None = None
    dayfirst: bool | None = None
    dismissed: frozenset[str] = frozenset()
    cumulative: bool | None = None
    bounds: Bounds | None = None
    needs: Callable[[Names], Needs | None] | None = None
    watch: Callable[[Head], Watch] | None = None

    def __post_init__(self) -> None:
        false = {o: None for o in ("time", "propensity", "cluster") if getattr(self, o) is False}
        vars(self).update(false, dismissed=self.dismissed.union(false))
        for option, name in self.columns.items():
            check_name(option, name)
        for option, label in [("control", self.control), ("event", self.event)]:
            if not isinstance(label, Hashable):
                raise InputError(f"{option}= must be one label, not a {type(label).__name__}.")
        by_column = isinstance(self.na_values, Mapping)
        for option in ("arms", "sheet") if by_column else ("arms", "sheet", "na_values"):
            if (given := getattr(self, option)) is not None:
                values = listed(given)
                if isinstance(given, dict) or not all(isinstance(v, Hashable) for v in values):
                    raise InputError(f"{option}= must be a value or a list of plain values.")
                object.__setattr__(self, option, values)
        if self.arms is not None and len(self.arms) < 2:
            raise InputError("arms= must list at least two arms.")
        for option in ("dayfirst", "cumulative"):
            if (given := getattr(self, option)) is not None and not is_bool(given):
                raise InputError(f"{option}= must be True or False, not {given!r}.")

    @property
    def columns(self) -> dict[str, str]:
        """The columns that the options name, by option."""
        given: dict[str, Any] = {
            "time": self.time,
            "propensity": self.propensity,
            "cluster": self.cluster,
        }
        if isinstance(self.propensity, Mapping) and self.propensity:
            given |= {f"propensity[{arm!r}]": name for arm, name in self.propensity.items()}
            del given["propensity"]
        return {option: name for option, name in given.items() if name is not None}


def listed(given: Any) -> tuple[Any, ...]:
    """Return the values of an option that takes none, one or several."""
    return () if given is None else tuple(given) if is_list_like(given) else (given,)


def check_name(option: str, name: object) -> None:
    """Refuse anything but the name of a column."""
    if not isinstance(name, str) or not name:
        raise InputError(f"{option}= must be the name of a column, not a {type(name).__name__}.")
