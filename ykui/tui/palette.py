"""What the command palette offers: actions, ways to sort, themes, scenarios, and the names in the cluster."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

from attrs import frozen
from rich.text import Text
from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.widgets import Input

from ykui.shipped import shipped_paths
from ykui.tui.debugger import Debugger
from ykui.tui.keys import keys_in
from ykui.tui.widgets.schemes import SCHEMES
from ykui.wording.text import harmless

_LONGEST_QUERY = 200
_KIND_WIDTH = 10


@frozen
class _Offer:
    kind: str
    title: str
    run: Callable[[], object]
    note: str = ""  # Its key, or a few words about it.

    def score(self, words: tuple[str, ...]) -> float:
        """0 unless it has all the words. It is higher the more of the title they make up."""
        if not all(word in f"{self.kind} {self.title}".lower() for word in words):
            return 0
        title = self.title.lower()
        return (1 + sum(len(word) for word in words if word in title)) / (1 + len(title))

    def display(self, words: tuple[str, ...] = ()) -> Text:
        """A Text, since the palette would read a string as markup."""
        title = Text(harmless(self.title).replace("\n", " "), style="not bold")
        if words:
            title.highlight_words(words, "bold underline", case_sensitive=False)
        return Text.assemble((self.kind.ljust(_KIND_WIDTH), "dim not bold"), title, (f"  {self.note}", "dim not bold"))


class _Offers(Provider):
    @property
    def _debugger(self) -> Debugger:
        return cast(Debugger, self.screen)

    async def discover(self) -> Hits:
        for offer in (*self._actions(), *self._themes()):
            yield DiscoveryHit(offer.display(), offer.run, text="")

    async def search(self, query: str) -> Hits:
        words = tuple(query[:_LONGEST_QUERY].lower().split())
        found = await self._debugger.find_names(words)
        names = [_Offer(each.kind, name, partial(self._debugger.explain, each)) for each, name in found.items()]
        for offer in (*self._actions(), *self._themes(), *self._scenarios(), *names):
            if score := offer.score(words):
                yield Hit(score, offer.display(words), offer.run, text="")

    def _actions(self) -> Iterator[_Offer]:
        debugger = self._debugger
        for key in keys_in(debugger.context, debugger.pane_keys):
            if key.command:
                label = key.names if key.names.isdigit() else key.label
                yield _Offer("action", key.command, partial(debugger.run_action, key.action), label)
        if table := debugger.body.table:
            for column, (title, letter) in table.sortable_columns().items():
                yield _Offer("action", f"Sort by {title}", partial(table.sort_by, column), letter and f"Alt+{letter}")

    def _themes(self) -> Iterator[_Offer]:
        for name, scheme in SCHEMES.items():
            yield _Offer("theme", name, partial(self.app.run_action, f"theme({name!r})"), scheme.description)

    def _scenarios(self) -> Iterator[_Offer]:
        for path in shipped_paths():
            yield _Offer("scenario", path.stem, partial(self.app.run_action, f"open_file({str(path)!r})"))


class Palette(CommandPalette):
    def __init__(self) -> None:
        super().__init__([_Offers], placeholder="An action, pod, app, queue, node, scenario or theme")

    def on_mount(self) -> None:
        self.set_focus(self.query_one(Input))  # Textual would do so later, and keys typed ahead would be lost.

    async def on_input_submitted(self, _event: Input.Submitted) -> None:
        """An Enter that was typed ahead must choose among the hits for the whole text, so wait for those."""
        searches = [worker for worker in self.workers if worker.node is self and not worker.is_cancelled]
        if searches:
            await self.workers.wait_for_complete(searches)
