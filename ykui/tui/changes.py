"""The keys that try a change and save it, and the question that is asked before an unsaved change is dropped."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from textual.app import SuspendNotSupported

from yksched.config.model import Config
from yksched.errors import InputError
from yksched.files import check_replaceable
from yksched.trace import SIMULATED_TRACE, is_trace_name
from ykui.playback import changes
from ykui.playback.commands import WriteTrace
from ykui.playback.player import Player
from ykui.playback.saving import Save, plan_save
from ykui.playback.setup import RunSetup
from ykui.tui.debugger import Debugger
from ykui.tui.dialogs import Choice, Confirm, typed_path

# Calls its first argument in another thread, and passes the result to its second argument in this one.
Loader = Callable[[Callable[[], Any], Callable[[Any], None]], None]


class ChangeKeys:
    """Each player has its own."""

    def __init__(self, player: Player, debugger: Debugger, load: Loader) -> None:
        self._player = player
        self._debugger = debugger
        self._load = load
        self._tried: RunSetup | None = None
        self._unsaved: tuple[str, ...] = ()  # In words.
        self._saved_configs: dict[Path, Config] = {}  # What was last put into each file.
        self._refused_edits: dict[str, str] = {}  # By the text before the edit, so that the user can go on editing.

    def unless_unsaved(self, action: str, proceed: Callable[[], object]) -> None:
        """Proceed at once if that loses nothing. Otherwise ask first."""
        if not self._unsaved:
            proceed()
            return
        listed = "".join(f"  {each}\n" for each in self._unsaved)
        how = "press n, then w" if self._player.setup is self._tried else "press n, then x, then w"
        self._ask(Confirm("A change is not saved", f"{listed}{action} and lose it? To save it, {how}.", proceed))

    def try_config(self, path: str) -> None:
        """Try the config in this file or, with no path, edit the present one."""
        if path:
            self._load(partial(changes.with_config_file, self._player.setup, typed_path(path)), self._try)
        else:
            self._debugger.app.call_later(self._edit)  # The prompt must close first.

    def choose_remedy(self) -> None:
        remedies = self._debugger.body.side.remedies
        if not remedies:
            self._debugger.tell("There is no remedy yet. Press Enter on a pod that waits.")
            return

        def take(index: int) -> None:
            remedy = remedies[index]
            self._try(changes.with_remedy(self._player.setup, remedy.events, remedy.change.removesuffix(".")))

        self._ask(Choice("Try a remedy", [remedy.change for remedy in remedies], take))

    def write(self, name: str) -> None:
        """Raises ValueError if the name cannot be used."""
        path = typed_path(name)
        try:
            if is_trace_name(path):
                self._write_trace(path)
            else:
                self._write_change(path)
        except InputError as error:
            raise ValueError(str(error)) from None
        except OSError as error:
            raise ValueError(f"{path} cannot be written: {error.strerror}") from None

    def _ask(self, dialog: Choice | Confirm) -> None:
        app = self._debugger.app
        app.clear_notifications()  # They would cover the dialog.
        app.call_later(app.push_screen, dialog)  # A prompt may still be closing.

    def _try(self, trial: changes.Trial) -> None:
        """A change adds to the run that is shown. If that is the first run, the other one is replaced."""
        if self._player.setup is self._tried:
            self._switch_to(trial)
        else:
            self.unless_unsaved("Start again from the first run", partial(self._switch_to, trial))

    def _switch_to(self, trial: changes.Trial) -> None:
        assert trial.setup.changes is not None
        self._tried = trial.setup
        self._unsaved = trial.setup.changes.tried
        self._player.try_run(trial.setup)
        for warning in trial.warnings:
            self._debugger.warn(warning)

    def _edit(self) -> None:
        setup = self._player.setup
        original = changes.config_text(setup)
        text = self._text_from_editor(self._refused_edits.get(original, original))
        if text is None:
            return
        self._refused_edits.pop(original, None)
        if text == original:
            self._debugger.tell("The config was not changed.")
            return
        try:
            self._try(changes.with_edited_config(setup, text))
        except InputError as error:
            self._refused_edits[original] = text
            self._debugger.tell(f"{error}\nPress t and Enter to go on editing it.", error=True)

    def _text_from_editor(self, text: str) -> str | None:
        try:
            with self._debugger.app.suspend():
                try:  # An error must not pass through `suspend`, which would then not restore the screen.
                    return click.edit(text, extension=".yaml", require_save=False)
                except (click.ClickException, OSError, ValueError) as error:
                    failure = str(error)
        except SuspendNotSupported:
            failure = "this terminal cannot be handed to an editor"
        self._debugger.tell(f"The config could not be edited: {failure}", error=True)
        return None

    def _write_trace(self, path: Path) -> None:
        write = partial(self._player.send, WriteTrace(path))
        try:
            check_replaceable(path, SIMULATED_TRACE, advice="Replace it?")
        except InputError as error:
            self._ask(Confirm("The file exists", str(error), write))
        else:
            write()

    def _write_change(self, path: Path) -> None:
        setup = self._player.setup
        save = plan_save(setup, path, self._saved_configs.get(path.resolve()))
        if save.question:
            question = "\n".join(filter(None, (save.remark, save.question)))
            self._ask(Confirm("Save the change", question, partial(self._save, setup, save), diff=save.diff))
        else:
            self._save(setup, save)

    def _save(self, setup: RunSetup, save: Save) -> None:
        try:
            save.write()
        except InputError as error:
            self._debugger.tell(str(error), error=True)
            return
        if setup.changes:
            self._saved_configs[save.path.resolve()] = setup.changes.config
        if setup is self._tried and self._unsaved:
            self._unsaved = save.left_out
        if save.left_out and not save.question:  # A question has said so already.
            self._debugger.warn(f"{save.outcome}\n{save.remark}")
        else:
            self._debugger.tell(save.outcome)
