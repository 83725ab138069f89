"""The last line of the main screen, which lists the most useful keys."""

from typing import Any

from textual.screen import Screen
from textual.widgets import Footer


class KeyFooter(Footer):
    """Textual builds its footer again whenever a dialog closes, which is slow. This one does so only for new keys."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: list[tuple[str, str]] | None = None  # Each key, with its description.

    def bindings_changed(self, screen: Screen[Any]) -> None:
        """Textual calls this whenever the keys may have changed."""
        keys = [(key, active.binding.description) for key, active in screen.active_bindings.items()]
        if keys == self._shown:
            return
        super().bindings_changed(screen)
        if screen.app.app_focus:  # While the terminal has no focus, the call above does not update the footer.
            self._shown = keys
