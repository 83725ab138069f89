"""The entry point of the `ykui` command, which sets up the Python process."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from ykui.tuning import tune_for_command

_ENDED_BY_SIGNAL = 128  # A shell adds the number of the signal to this.


def main() -> None:
    """Run the command line in `sys.argv`, and exit."""
    tune_for_command()
    from ykui.cli.commands import run_command_line  # Imports make many objects too, so they come after that.

    with _cleaning_up_on_signals():
        code = run_command_line()
    sys.exit(code)


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise SystemExit, so that temporary files are deleted before the process ends."""
    numbers = [signal.SIGTERM]
    if sys.platform != "win32":
        numbers.append(signal.SIGHUP)
    # A signal that is being ignored, as under nohup, stays ignored.
    handled = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in handled:
        signal.signal(number, _exit_on_signal)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    sys.exit(_ENDED_BY_SIGNAL + number)
