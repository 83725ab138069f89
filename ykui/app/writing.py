"""The key `w`: it writes the trace of a run, or the scenario of a fork."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from yksched.errors import InputError
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.trace.files import SIMULATED_TRACE, is_trace_name
from ykui.app.debugger import Debugger
from ykui.app.dialogs.confirm import Confirm
from ykui.app.dialogs.prompt import typed_path
from ykui.playback.commands import WriteTrace
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup

_FORK_HEADER = b"# A fork of a live cluster, saved by ykui.\n"
_SAVED_FORK = OutputKind("a fork that ykui saved", lambda beginning: beginning.startswith(_FORK_HEADER))


def write_file(debugger: Debugger, player: Player, name: str) -> None:
    """The ending of the name says what is written. Raises ValueError if the name will not do."""
    path = typed_path(name)
    if is_trace_name(path):
        _write_or_ask(debugger, path, SIMULATED_TRACE, partial(player.send, WriteTrace(path)))
    elif player.setup.is_fork and path.suffix in (".yaml", ".yml"):
        _write_or_ask(debugger, path, _SAVED_FORK, partial(_write_scenario, debugger, player.setup, path))
    else:
        raise ValueError("The name must end in .jsonl or .jsonl.gz. For a fork, it may also end in .yaml.")


def _write_or_ask(debugger: Debugger, path: Path, kind: OutputKind, write: Callable[[], None]) -> None:
    """Replace ykui's own earlier output of this kind at once. Before replacing any other file, ask."""
    try:
        check_replaceable(path, kind, advice="Replace it?")
    except InputError as error:
        # Later, because the prompt for the name must close first.
        debugger.app.call_later(debugger.app.push_screen, Confirm("The file exists", str(error), write))
    except OSError as error:
        raise ValueError(f"{path} cannot be written: {error.strerror}") from None
    else:
        write()


def _write_scenario(debugger: Debugger, setup: RunSetup, path: Path) -> None:
    assert setup.fork_text is not None
    try:
        with replacing(path) as stream:
            stream.write(_FORK_HEADER + setup.fork_text.encode())
    except InputError as error:
        debugger.tell(str(error), error=True)
        return
    if setup.scenario.rollout:
        debugger.tell(f"Wrote {path}. It has the cluster's config, and not the one that you are trying.")
    else:
        debugger.tell(f"Wrote {path}.")
