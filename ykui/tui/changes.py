"""The key `w`: it writes the trace of a run, the change that is being tried, or the scenario of a fork."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from attrs import frozen
from textual.app import SuspendNotSupported

from yksched.config.loading import load_config, parse_config
from yksched.config.model import Config
from yksched.errors import InputError
from yksched.files import OutputKind, check_replaceable, replacing
from yksched.scenario.writing import scenario_to_yaml
from yksched.trace import SIMULATED_TRACE, is_trace_name
from ykui.playback import setup as trying
from ykui.playback.commands import Try, WriteTrace
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.tui.debugger import Debugger
from ykui.tui.dialogs import Choice, Confirm, typed_path
from ykui.wording.text import listing

# WAS app.trying
# The keys `t` and `r`: they open a changed run, to compare with the unchanged one.
#
# `t` takes a queue config from a file or from the user's editor, and `r` takes a remedy from the side pane.
# Both send the player a `Try` command with the changed run.

# A loader calls its first argument in another thread, and passes the resulting setup to its second argument.
Loader = Callable[[Callable[[], RunSetup], Callable[[RunSetup], None]], None]


class ChangeTrier:
    """The app has one, and calls `try_config` for `t` and `choose_remedy` for `r`."""

    def __init__(self, debugger: Debugger, load: Loader) -> None:
        self._debugger = debugger
        self._load = load
        # If the last edit was not a valid config, this maps the text before that edit to the text after it.
        # So the user can go on editing, and loses nothing.
        self._refused_edit: dict[str, str] = {}

    def try_config(self, player: Player, path: str) -> None:
        """Try the config in this file. If `path` is empty, the user edits the present config."""
        if path:
            self._load(partial(_with_file, player.setup, typed_path(path)), lambda setup: player.send(Try(setup)))
        else:
            self._debugger.app.call_later(self._edit, player)  # Later, because the prompt must close first.

    def choose_remedy(self, player: Player) -> None:
        remedies = self._debugger.body.side.remedies
        if not remedies:
            self._debugger.tell("There is no remedy yet. Press Enter on a pod that waits.")
            return

        def take(index: int) -> None:
            remedy = remedies[index]
            player.send(Try(trying.with_events(player.setup, remedy.events, remedy.change.removesuffix("."))))

        self._debugger.app.push_screen(Choice("Try a remedy", [remedy.change for remedy in remedies], take))

    def _edit(self, player: Player) -> None:
        setup = player.setup
        original = trying.config_text(setup)
        text = self._text_from_editor(self._refused_edit.get(original, original))
        if text is None:
            return
        self._refused_edit = {}
        if text == original:
            self._debugger.tell("The config was not changed.")
            return
        try:
            config = parse_config(text, "the edited config", setup.scenario.rules)
            player.send(Try(trying.with_config(setup, config, _change_in_words(setup, config), text)))
        except InputError as error:
            self._refused_edit = {original: text}
            self._debugger.tell(f"{error}\nPress t and Enter to go on editing it.", error=True)

    def _text_from_editor(self, text: str) -> str | None:
        """Let the user edit the text in $VISUAL or $EDITOR. If that fails, tell the user and return None."""
        failure = None
        edited = None
        try:
            with self._debugger.app.suspend():
                try:  # An error must not pass through `suspend`, which would then not restore the screen.
                    edited = click.edit(text, extension=".yaml", require_save=False)
                except (click.ClickException, OSError, ValueError) as error:
                    failure = str(error)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed to an editor"
        if failure:
            self._debugger.tell(f"The config could not be edited: {failure}", error=True)
        return edited


def _with_file(setup: RunSetup, path: Path) -> RunSetup:
    config = load_config(path, setup.scenario.rules)
    return trying.with_config(setup, config, _change_in_words(setup, config))


def _change_in_words(setup: RunSetup, config: Config) -> str:
    """Such as "root.ml guaranteed.vcore: 192 → 256"."""
    # These are slow to import, and most users never need them.
    from ykui.diff.sections import values_of
    from ykui.diff.settings import changed_settings

    before = setup.scenario.rollout or setup.scenario.config
    parts = []
    for change in changed_settings(before, config):
        name = " ".join(filter(None, (change.queue, change.key)))
        parts.append(f"{name}: {' → '.join(values_of(change))}")
    return listing(parts) or "a config with the same settings"


# WAS app.writing
# The key `w`: it writes the trace of a run, the change that is being tried, or the scenario of a fork.
#
# A `RunSetup` says how the run was opened: its scenario, and any change that the user is trying in it.
# A *fork* here is a real cluster that was copied into the simulator, so its scenario has no file yet.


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
