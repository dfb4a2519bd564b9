"""The errors that bandittest raises."""

from typing import Any


class BanditTestError(Exception):
    """The root of every error that bandittest raises.

    Examples
    --------
    >>> import bandittest as bt
    >>> issubclass(bt.InputError, bt.BanditTestError)
    True
    """


class InputError(BanditTestError, ValueError):
    """An argument, a formula or a log that cannot be used.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.SequentialTwoArmTest(alpha=5)
    Traceback (most recent call last):
    bandittest.errors.InputError: alpha must be a number in (0, 1), not 5.
    """


class DataError(InputError):
    """A log, a file or a report that cannot be read as it stands.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.compare("y ~ arm", {"y": [0, 1], "group": ["a", "b"]})
    Traceback (most recent call last):
    bandittest.errors.DataError: ...
    """


class DesignError(InputError):
    """A design that has no valid method, or that the log contradicts.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.SequentialTwoArmTest(total=1, alternative="two-sided")
    Traceback (most recent call last):
    bandittest.errors.DesignError: The strategic test (total=) has no two-sided form...
    """


class TrialError(BanditTestError):
    """A live trial or search that cannot take a step, such as a second outcome for a unit.

    Attributes
    ----------
    trial : Trial or None
        The trial with every row observed so far, when `SequentialTwoArmTest.run` was interrupted.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.SequentialTwoArmTest(bounds=(0, 1)).start().observe(1)
    Traceback (most recent call last):
    bandittest.errors.TrialError: No arm is waiting for a report. Call next_arm() first.
    """

    trial: Any = None
