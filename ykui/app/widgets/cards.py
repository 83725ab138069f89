"""The row of sparklines, each with its value."""

from ykui.app.look import LINE, Line, fit, ink, sparkline, spread
from ykui.app.widgets.canvas import Canvas
from ykui.session.frames import Card, Frame, Tone

_TONES = (Tone.INFO, Tone.SPECIAL, Tone.WARN, Tone.COOL, Tone.GOOD, Tone.BAD)
_USUAL_COUNT = 5


class Cards(Canvas):
    @property
    def spark_width(self) -> int:
        return max(1, self.size.width // _USUAL_COUNT)

    def draw(self, frame: Frame, width: int, height: int) -> list[Line]:
        lines: list[Line] = [[] for _ in range(height)]
        count = len(frame.cards)
        for number, (card, tone) in enumerate(zip(frame.cards, _TONES, strict=False)):
            own = width * (number + 1) // count - width * number // count
            for line, part in zip(lines, _card(card, tone, own, height), strict=False):
                line += part
        return lines


def _card(card: Card, tone: Tone, width: int, height: int) -> list[Line]:
    pad = " " if width >= 20 else ""
    inner = max(0, width - 2 - 2 * len(pad))
    title = f" {card.title if len(card.title) + 4 <= width else card.short_title or card.title} "[: max(0, width - 2)]
    value = ink(fit(card.value, min(inner, len(card.value))), tone if card.series else Tone.DIM, bold=bool(card.series))
    figures = spread([value], [ink(card.aside, Tone.DIM)], inner)
    below = f" {card.aside} " if card.aside and len(figures) == 1 and len(card.aside) + 4 <= width else ""
    figures += [ink(" " * (inner - len(value.text)))] if len(figures) == 1 else []
    rows = [figures, *([ink(row, tone)] for row in sparkline(card.series, inner, max(0, height - 3)))]
    return [
        [ink("╭", LINE), ink(title, Tone.DIM), ink("─" * (width - 2 - len(title)) + "╮", LINE)],
        *([ink(f"│{pad}", LINE), *row, ink(f"{pad}│", LINE)] for row in rows),
        [ink("╰" + "─" * (width - 2 - len(below)), LINE), ink(below, Tone.DIM), ink("╯", LINE)],
    ]
