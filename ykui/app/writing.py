"""The key `w`: it writes the trace of a run, or the scenario of a fork."""

from pathlib import Path

from yksched.errors import InputError
from yksched.files import replacing
from yksched.trace.files import is_trace_name
from ykui.app.debugger import Debugger
from ykui.app.dialogs.prompt import typed_path
from ykui.playback.commands import WriteTrace
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup


def write_file(debugger: Debugger, player: Player, name: str) -> None:
    """The ending of the name says what is written. Raises ValueError if the name will not do."""
    path = typed_path(name)
    try:
        if path.exists():
            raise ValueError(f"{path} exists; give the name of a new file")
        if is_trace_name(path):
            player.send(WriteTrace(path))
        elif player.setup.is_fork and path.suffix in (".yaml", ".yml"):
            _write_scenario(debugger, player.setup, path)
        else:
            raise ValueError("The name must end in .jsonl or .jsonl.gz. For a fork, it may also end in .yaml.")
    except (InputError, OSError) as error:
        raise ValueError(str(error)) from None


def _write_scenario(debugger: Debugger, setup: RunSetup, path: Path) -> None:
    assert setup.fork_text is not None
    with replacing(path) as stream:
        stream.write(setup.fork_text.encode())
    if setup.scenario.rollout:
        debugger.tell(f"Wrote {path}. It has the cluster's config, and not the one that you are trying.")
    else:
        debugger.tell(f"Wrote {path}.")
