"""The keys `t` and `r`: they open a changed run, to compare with the unchanged one.

`t` takes a queue config from a file or from the user's editor, and `r` takes a remedy from the side pane.
Both send the player a `Try` command with the changed run.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from textual.app import SuspendNotSupported

from yksched.config import Config, load_config, parse_config
from yksched.errors import InputError
from ykui.app.debugger import Debugger
from ykui.app.dialogs.choice import Choice
from ykui.app.dialogs.prompt import typed_path
from ykui.playback import trying
from ykui.playback.commands import Try
from ykui.playback.player import Player
from ykui.playback.setup import RunSetup
from ykui.text import listing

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
    from ykui.diff.settings import changed_settings
    from ykui.diff.wording.config import values_of

    before = setup.scenario.rollout or setup.scenario.config
    parts = []
    for change in changed_settings(before, config):
        name = " ".join(filter(None, (change.queue, change.key)))
        parts.append(f"{name}: {' → '.join(values_of(change))}")
    return listing(parts) or "a config with the same settings"
