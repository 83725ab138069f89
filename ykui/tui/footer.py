"""The last line: the keys that are most useful for what is on the screen. A click on one presses it.

Textual's Footer makes a widget for each key, which is too slow to do again on each change of tab.
"""

from attrs import frozen
from textual import events

from ykui.tui.keys import ALWAYS, Context, Key, keys_in
from ykui.tui.widgets.canvas import Canvas
from ykui.tui.widgets.lines import Line, blank, styled
from ykui.tui.widgets.pane import PaneKeys
from ykui.tui.widgets.theme import PANEL, Tone


@frozen
class Item:
    """One word of the footer, with the keys that go with it."""

    keys: tuple[Key, ...]
    text: str
    rank: int

    @property
    def width(self) -> int:
        return sum(len(key.label) + 1 for key in self.keys) + len(self.text) + 2


def footer_items(context: Context, pane_keys: tuple[PaneKeys, ...], width: int) -> list[Item]:
    """As many as fit."""
    keys_by_hint: dict[tuple[int, str], list[Key]] = {}
    for key in keys_in(context, pane_keys):
        if hint := next((hint for hint in key.hints if hint.needs in context), None):
            keys_by_hint.setdefault((hint.rank, hint.text), []).append(key)
    items = [Item(tuple(keys), text, rank) for (rank, text), keys in keys_by_hint.items()]
    items.sort(key=lambda item: item.rank)
    room = width - sum(item.width for item in items if item.rank >= ALWAYS)
    shown = []
    for item in items:
        if item.rank >= ALWAYS or item.width <= room:
            shown.append(item)
            room -= item.width
    return shown


class KeyFooter(Canvas):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__(id="footer")
        self._situation: tuple[Context, tuple[PaneKeys, ...]] = Context.ANY, ()
        self._key_of_column: list[Key | None] = []

    def show(self, context: Context, pane_keys: tuple[PaneKeys, ...]) -> None:
        if (context, pane_keys) != self._situation:
            self._situation = context, pane_keys
            self.redraw()

    def items(self, width: int) -> list[Item]:
        return footer_items(*self._situation, width)

    def draw(self, width: int, height: int) -> list[Line]:
        items = self.items(width)
        spare = max(0, width - sum(item.width for item in items))
        parts: list[tuple[str, Tone, Key | None]] = []
        for item in items:
            if item.rank >= ALWAYS and spare:
                parts.append((" " * spare, Tone.DIM, None))
                spare = 0
            parts += [(f" {key.label}", Tone.ACCENT, key) for key in item.keys]
            parts.append((f" {item.text} ", Tone.DIM, item.keys[0]))
        self._key_of_column = [key for text, _, key in parts for _ in text]
        line = [styled(text, tone, PANEL, bold=tone is Tone.ACCENT) for text, tone, _ in parts]
        return [[*line, blank(width, PANEL)]]

    async def on_click(self, event: events.Click) -> None:
        if event.x < len(self._key_of_column) and (key := self._key_of_column[event.x]):
            await self.run_key(key)

    async def run_key(self, key: Key) -> None:
        await self.screen.run_action(key.action)
