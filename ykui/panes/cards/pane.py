"""Draws the row of boxes under the header. Each box is a card: a figure with a sparkline of its recent values.

A `Line` is a list of coloured pieces of text. `ink` makes one piece, and `spread` puts a part at each end of a line.
"""

from itertools import zip_longest

from textual.content import Content

from ykui.panes.base.canvas import Canvas
from ykui.panes.base.charts import sparkline
from ykui.panes.base.lines import Line, cut, ink, spread
from ykui.panes.base.pane import Pane
from ykui.panes.base.tones import Tone
from ykui.panes.cards.request import Card, CardsRequest

_TONES = (Tone.INFO, Tone.SPECIAL, Tone.WARN, Tone.COOL, Tone.GOOD, Tone.BAD)  # One for each card that there can be.
_USUAL_COUNT = 5  # A real cluster that exports the tried counts has one card more.
_AROUND_BORDER_TITLE = 6  # The columns that Textual's border needs beside a title.


class CardBox(Canvas):
    """One sparkline with its figures. The stylesheet gives it a border."""

    def __init__(self, tone: Tone) -> None:
        super().__init__()
        self._tone = tone
        self._card: Card | None = None

    def show(self, card: Card | None) -> None:
        if card != self._card:
            self._card = card
            self.redraw()

    def draw(self, width: int, height: int) -> list[Line]:
        """The figures on the first line, and the sparkline under them.

        `card.aside` is the card's second figure. If it does not fit on the first line, it is put on the border.
        """
        card = self._card
        if card is None:
            return []
        value = ink(cut(card.value, width), Tone.DIM)
        if card.series:
            value = ink(cut(card.value, width), self._tone, bold=True)
        aside_fits = len(card.value) + len(card.aside) < width
        self._label_border(card, subtitle="" if aside_fits else card.aside)
        lines = [spread([value], [ink(card.aside, Tone.DIM)], width)]
        lines += [[ink(row, self._tone)] for row in sparkline(card.series, width, height - 1)]
        return lines

    def _label_border(self, card: Card, subtitle: str) -> None:
        """Set only what has changed, since each change paints the whole card again."""
        title = card.title
        if card.short_title and len(title) + _AROUND_BORDER_TITLE > self.outer_size.width:
            title = card.short_title
        if title != self.border_title:
            self.border_title = Content(title)
            self.styles.min_width = len(card.short_title or card.title) + _AROUND_BORDER_TITLE
        if len(subtitle) + _AROUND_BORDER_TITLE > self.outer_size.width:
            subtitle = ""  # A number that is cut short would mislead.
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = Content(subtitle)


class CardsPane(Pane[tuple[Card, ...]]):
    """A row of boxes. It draws nothing itself."""

    NAME = "cards"

    def __init__(self) -> None:
        super().__init__()
        self._boxes = [CardBox(tone) for tone in _TONES]
        for box in self._boxes[_USUAL_COUNT:]:
            box.display = False
        for box in self._boxes:
            self.widget.compose_add_child(box)

    def request(self) -> CardsRequest:
        """Ask for as many bars as one box has columns, without the 2 of its border."""
        return CardsRequest(bars=max(1, self.widget.size.width // _USUAL_COUNT - 2))

    def show(self, data: tuple[Card, ...] | None) -> None:
        """Give each box its card, and hide the boxes that get none. With no data, the boxes are only emptied."""
        for box, card in zip_longest(self._boxes, data or ()):
            if data and box.display != (card is not None):
                box.display = card is not None
            box.show(card)
