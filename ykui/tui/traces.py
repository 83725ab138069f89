"""The app for two trace files. They have no scenario to play, so it is the Compare view alone."""

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding

from ykui.playback.comparison import Comparison
from ykui.tui.dialogs import Help
from ykui.tui.footer import Item, KeyFooter
from ykui.tui.keys import ALWAYS, PANE_RANK, TOPICS, Entry, Key, pane_entry
from ykui.tui.panes.compare.drawing import Titles
from ykui.tui.panes.compare.pane import MOVING_KEYS, Compared, ComparisonPane
from ykui.tui.widgets.pane import WithScrollbar, next_in
from ykui.tui.widgets.schemes import SCHEMES, remembered_theme, textual_theme

_ACTIONS = ("move", "turn_page", "move_to_edge", "app.next_theme", "app.help", "app.quit")
_GENERAL = tuple(
    entry for entries in TOPICS.values() for entry in entries if entry.keys[0].action.partition("(")[0] in _ACTIONS
)
_OWN = tuple(map(pane_entry, MOVING_KEYS))


class _Footer(KeyFooter):
    def items(self, width: int) -> list[Item]:
        return _items(_OWN, PANE_RANK) + _items(_GENERAL, ALWAYS)

    async def run_key(self, key: Key) -> None:
        await self.app.run_action(key.action)


def _items(entries: tuple[Entry, ...], rank: int) -> list[Item]:
    return [Item(entry.keys, entry.keys[0].hints[0].text, rank) for entry in entries if entry.keys[0].hints]


class TracesApp(App[None]):
    TITLE = "ykui"
    CSS_PATH = "ykui.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [
        *(Binding(key.names, key.action.removeprefix("app.")) for entry in _GENERAL for key in entry.keys),
        Binding("enter", "pane_key('a')"),
        Binding("ctrl+c", "copy_or_quit", priority=True),
    ]

    def __init__(self, comparison: Comparison, titles: Titles) -> None:
        super().__init__()
        for scheme in SCHEMES.values():
            self.register_theme(textual_theme(scheme))
        self.theme = remembered_theme()
        self.pane = ComparisonPane()
        self._compared = Compared(comparison, titles)
        self._first_difference = comparison.differences[0] if comparison.differences else 0

    def compose(self) -> ComposeResult:
        yield WithScrollbar("traces", self.pane.widget)
        yield _Footer()

    def on_mount(self) -> None:
        self.pane.selected = self._first_difference
        self.pane.show(self._compared)

    def on_key(self, event: events.Key) -> None:
        is_ours = any(event.character in keys.keys for keys in MOVING_KEYS)
        if is_ours and event.character and not isinstance(self.screen, Help):
            self.pane.press(event.character)

    def action_pane_key(self, key: str) -> None:
        self.pane.press(key)

    def action_move(self, rows: int) -> None:
        self.pane.move(rows)

    def action_turn_page(self, pages: int) -> None:
        self.pane.move_by_pages(pages)

    def action_move_to_edge(self, direction: int) -> None:
        assert self._compared.comparison
        self.pane.move(direction * self._compared.comparison.length)

    def action_next_theme(self) -> None:
        self.theme = next_in(list(SCHEMES), self.theme)

    def action_help(self) -> None:
        self.push_screen(Help({"Compare": _OWN, "General": _GENERAL}))

    def action_copy_or_quit(self) -> None:
        if text := self.screen.get_selected_text():
            self.copy_to_clipboard(text)
            self.screen.clear_selection()
        else:
            self.exit()
