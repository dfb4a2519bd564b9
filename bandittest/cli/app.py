"""The entry point. Commands import the library when they run, so that --help stays quick."""

import io
import sys
from collections.abc import Sequence
from typing import Any, TextIO

from cyclopts import App

from bandittest.cli import bound, estimate, power, privatize, simulate, test, trial
from bandittest.cli.output import COMMAND
from bandittest.errors import BanditTestError

app = App(name="bandittest", help="Inference on adaptive and privacy-protected trials.")
app.command(test.test)
app.command(estimate.estimate)
app.command(privatize.privatize)
app.command(power.power)
app.command(simulate.simulate)
app.command(trial.app)
app.command(bound.bound)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command; an error is one message and a non-zero exit."""
    sys.stdout, sys.stderr = _pipe_safe(sys.stdout), _pipe_safe(sys.stderr)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label need not fit the locale's encoding, and a file's name goes out as it came in.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    COMMAND.set(sys.argv[1:] if arguments is None else arguments)
    try:
        app(arguments, result_action="return_value")
    except (BanditTestError, OSError) as error:
        sys.exit(f"error: {error}")


class _Pipe(io.FileIO):
    """Output whose reader may leave, as `head` does, while the command finishes its files."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _pipe_safe(stream: TextIO) -> TextIO:
    if stream is None or stream not in (sys.__stdout__, sys.__stderr__) or stream.isatty():
        return stream
    stream.flush()
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
