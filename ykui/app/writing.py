"""The key `w`: it writes the trace of a run, the change that is being tried, or the scenario of a fork.

A `RunSetup` says how the run was opened: its scenario, and any change that the user is trying in it.
A *fork* here is a real cluster that was copied into the simulator, so its scenario has no file yet.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import frozen

from yksched.errors import InputError
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.scenario import scenario_to_yaml
from yksched.trace import SIMULATED_TRACE, is_trace_name
from ykui.app.debugger import Debugger
from ykui.app.dialogs.confirm import Confirm
from ykui.app.dialogs.prompt import typed_path
from ykui.playback.commands import WriteTrace
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup


@frozen
class _Document:
    """A YAML file to write. Its first line says that ykui wrote it, so that `w` may replace it later."""

    description: str
    text: str

    @property
    def first_line(self) -> bytes:
        return f"# {self.description.capitalize()}, saved by ykui.\n".encode()

    @property
    def kind(self) -> OutputKind:
        """How `check_replaceable` recognises an earlier file of this kind."""
        return OutputKind(f"{self.description} that ykui saved", lambda start: start.startswith(self.first_line))


def write_file(debugger: Debugger, player: Player, name: str) -> None:
    """The prompt of `w` calls this with the name that the user typed. Its suffix decides what is written.

    Raises ValueError if the name cannot be used, and the prompt then shows the message.
    """
    path = typed_path(name)
    if is_trace_name(path):
        _write_or_ask(debugger, path, SIMULATED_TRACE, partial(player.send, WriteTrace(path)))
    elif path.suffix in (".yaml", ".yml"):
        document = _document_of(player.setup)
        _write_or_ask(debugger, path, document.kind, partial(_write_document, debugger, document, path))
    else:
        raise ValueError("The name must end in .jsonl, .jsonl.gz or .yaml.")


def _document_of(setup: RunSetup) -> _Document:
    if setup.tried_config is not None:
        return _Document("a queue config", setup.tried_config)
    if setup.change:  # Such as more nodes, which no config can hold.
        return _Document("a scenario with a change", scenario_to_yaml(setup.scenario))
    if setup.fork_text is not None:
        return _Document("a fork of a cluster", setup.fork_text)
    raise ValueError("This run has no change to save. Press t to try one, or x to flip to the one that you tried.")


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


def _write_document(debugger: Debugger, document: _Document, path: Path) -> None:
    try:
        with replacing(path) as stream:
            stream.write(document.first_line + document.text.encode())
    except InputError as error:
        debugger.tell(str(error), error=True)
    else:
        debugger.tell(f"Wrote {document.description} to {path}.")
