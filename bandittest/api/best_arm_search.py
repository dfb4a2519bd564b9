"""A private search for the best arm, step by step."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bandittest.api.best_arm_result import BestArmResult
from bandittest.bestarm.keeping import InMemory, InStore, Receipt
from bandittest.bestarm.live import Progress, record
from bandittest.bestarm.rounds import END
from bandittest.core.types import Floats, Label
from bandittest.errors import DataError, InputError, TrialError

MAX_REQUEST = 1_000_000  # rewards in one call of pull, so that memory stays bounded


class BestArmSearch:
    """A search that asks for rewards in rounds, and waits for them. `start_best_arm` makes one.

    Threads may share it, and so may processes if it has a store.

    Examples
    --------
    >>> import bandittest as bt
    >>> search = bt.start_best_arm(["old", "new"], epsilon=1, rng=1)
    >>> while not search.done:
    ...     for arm, size in search.requests().items():
    ...         search.observe(arm, [0.8 if arm == "new" else 0.2] * size)
    >>> search.result().best
    'new'
    """

    def __init__(self, keeper: InMemory | InStore) -> None:
        self._keeper = keeper
        # Rewards that `run` failed to save, under the position of the search that requested them.
        self._unsaved: dict[tuple[int, ...], Floats] = {}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> BestArmSearch:
        """Open the store of a search, which others may be using too.

        Examples
        --------
        >>> import bandittest as bt
        >>> _ = bt.start_best_arm(3, epsilon=1, store="search.db")
        >>> bt.BestArmSearch.load("search.db").done
        False
        """
        return cls(InStore(path))

    @property
    def done(self) -> bool:
        """Whether the search has named an arm or run out of pulls."""
        return self._keeper.current().round.kind == END

    def requests(self) -> dict[Label, int]:
        """Return the rewards that each arm still owes this round; empty once the search is done.

        It reserves nothing: people whose rewards are on their way are still counted.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.start_best_arm(["old", "new"], epsilon=1).requests()
        {'old': 17, 'new': 17}
        """
        progress, labels = self._keeper.current(), self._keeper.settings.arms
        owed = np.bincount(progress.round.arms, progress.waiting)
        return {labels[arm]: int(owed[arm]) for arm in np.flatnonzero(owed)}

    def observe(self, arm: Label, rewards: ArrayLike, *, key: str | int | None = None) -> None:
        """Take some or all of the rewards that an arm owes. With a store, they are then on disk.

        Parameters
        ----------
        arm : label
            The arm that was pulled.
        rewards : float or array_like
            Rewards in [0, 1], each from a new person, in any order.
        key : str or int, optional
            A name for this call, such as the person's id. A call that repeats a key changes
            nothing, so it is safe to retry when a crash left its outcome in doubt.

        Examples
        --------
        >>> import bandittest as bt
        >>> search = bt.start_best_arm(["old", "new"], epsilon=1)
        >>> search.observe("old", 1, key="patient 7")
        >>> search.observe("old", 1, key="patient 7")
        >>> search.requests()
        {'old': 16, 'new': 17}
        """
        try:
            index = self._places[arm]
        except KeyError, TypeError:
            shown = ", ".join(map(repr, self._keeper.settings.arms[:10]))
            raise InputError(f"The search has no arm {arm!r}. Its arms include {shown}.") from None
        if isinstance(key, bool) or not isinstance(key, str | int | np.integer | None):
            raise InputError(f"key must be text or a whole number, not {key!r}.")
        values = _rewards(rewards, f"observe({arm!r}, ...) was given")
        if values.size:
            receipt = None if key is None else Receipt(str(key), index, values.size)
            self._take(index, values, receipt, fresh=False)

    def run(self, pull: Callable[[Any, int], ArrayLike]) -> BestArmResult:
        """Finish the search; ``pull(arm, size)`` returns `size` fresh rewards in [0, 1].

        Any exception is raised as it is, with this search as its attribute ``search``.

        Examples
        --------
        >>> import bandittest as bt
        >>> search = bt.start_best_arm(2, epsilon=1, rng=1)
        >>> search.run(lambda arm, size: [arm] * size).best
        1
        """
        check_pull(pull)
        try:
            while (progress := self._keeper.current()).round.kind != END:
                batch = progress.waiting.nonzero()[0][0]
                arm, size = progress.round.arms[batch], int(progress.waiting[batch])
                label, size = self._keeper.settings.arms[arm], min(size, MAX_REQUEST)
                rewards = (
                    self._unsaved.pop(_get_position(progress), None) if self._unsaved else None
                )
                if rewards is None:
                    rewards = _rewards(pull(label, size), f"pull({label!r}, {size}) returned", size)
                try:
                    self._take(arm, rewards, None, fresh=True)
                except TrialError:
                    self._unsaved = {_get_position(progress): rewards}
                    raise
        except BaseException as error:
            vars(error)["search"] = self
            error.add_note("The search so far is this error's .search; .search.run(pull) goes on.")
            raise
        return self.result()

    def result(self) -> BestArmResult:
        """Return the outcome, or before the end the private estimates from finished rounds.

        Examples
        --------
        >>> import bandittest as bt
        >>> result = bt.start_best_arm(2, epsilon=1).result()
        >>> result.done, result.best, result.pulls
        (False, None, 0)
        """
        settings, (search, _, current, *_) = self._keeper.settings, self._keeper.current()
        done = current.kind == END
        return BestArmResult(
            best=settings.arms[current.leader] if done and current.leader >= 0 else None,
            arm_pulls=tuple(search.pulls.tolist()),
            estimates=tuple(np.where(search.pulls > 0, search.means.clip(0, 1), np.nan).tolist()),
            done=done,
            **settings._asdict(),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return BestArmSearch, (self._keeper,)

    @cached_property
    def _places(self) -> dict[Label, int]:
        return {label: arm for arm, label in enumerate(self._keeper.settings.arms)}

    def _take(self, arm: int, rewards: Floats, receipt: Receipt | None, fresh: bool) -> None:
        """Record rewards. `fresh` ones were drawn for the arm's next batch, and need no dealing."""
        settings = self._keeper.settings

        def change(progress: Progress, rng: np.random.Generator | None) -> Progress:
            batches = ((progress.round.arms == arm) * progress.waiting).nonzero()[0]
            owed = progress.waiting[batches].tolist()
            if rewards.size > sum(owed):
                raise _surplus(settings.arms[arm], rewards.size, sum(owed), progress)
            whole = fresh and rewards.size <= owed[0]
            return record(settings, progress, batches[:1] if whole else batches, rewards, rng)

        self._keeper.update(change, receipt)


def check_pull(pull: object) -> None:
    """Require a function that draws rewards."""
    if not callable(pull):
        raise InputError("pull must be a function pull(arm, size) that returns rewards.")


def _get_position(progress: Progress) -> tuple[int, ...]:
    """Return a key that changes with every reward taken, so that none is taken twice."""
    return int(progress.search.pulls.sum()), *progress.waiting.tolist()


def _rewards(given: ArrayLike, source: str, size: int | None = None) -> Floats:
    # No message here may quote a reward, nor chain an exception that does.
    try:
        rewards = np.array(given, dtype=float, ndmin=1)
    except TypeError, ValueError, OverflowError:
        rewards = None
    if rewards is None or rewards.ndim > 1 or size not in (None, rewards.size):
        raise DataError(f"{source} something other than a list of numbers, one for each pull.")
    if np.ma.is_masked(given) or np.count_nonzero((rewards >= 0) & (rewards <= 1)) < rewards.size:
        raise DataError(
            f"{source} a reward that is missing or outside [0, 1]. "
            "Rescale and clip the rewards first, and give missing ones a fixed value."
        )
    return rewards


def _surplus(label: Label, given: int, owed: int, progress: Progress) -> TrialError:
    if progress.round.kind == END:
        return TrialError("The search is done and takes no more rewards. Call result().")
    return TrialError(
        f"Arm {label!r} owes {owed:,} more rewards in this round, not {given:,}, so none was "
        "taken. Pull each arm only as often as requests() says."
    )
