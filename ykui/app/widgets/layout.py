"""Sharing a table's width among its columns."""

from collections.abc import Sequence

from ykui.session.frames import Heading

GAP = 2
BAR_WIDTHS = range(9, 25)
# Names and prose are cut down to these before a column is dropped, and further only when none is left to drop.
_NAME, _PROSE = 26, 12
_NARROWEST = 6


def share_width(headings: Sequence[Heading], wanted: Sequence[int], bars: set[int], room: int) -> dict[int, int]:
    """The width of each column that is shown. One that wants nothing is left out."""
    shown = [index for index, want in enumerate(wanted) if want]

    def widths(name: int, prose: int, bar: int = BAR_WIDTHS[0]) -> dict[int, int]:
        caps = {i: room if headings[i].numeric else prose if headings[i].prose else name for i in shown}
        return {index: bar if index in bars else min(wanted[index], cap) for index, cap in caps.items()}

    def fits(name: int, prose: int, bar: int = BAR_WIDTHS[0]) -> bool:
        return sum(widths(name, prose, bar).values()) + GAP * (len(shown) - 1) <= room

    for index in sorted(shown, key=lambda index: -headings[index].spare):
        if headings[index].spare and not fits(_NAME, _PROSE * (2 if headings[index].spare > 1 else 1)):
            shown.remove(index)
    longest = min(room, max(wanted, default=0))
    name = next((cap for cap in range(longest, _NARROWEST, -1) if fits(cap, min(cap, _PROSE))), _NARROWEST)
    prose = next((cap for cap in range(longest, _NARROWEST, -1) if fits(name, cap)), _NARROWEST)
    return widths(name, prose, next((bar for bar in reversed(BAR_WIDTHS) if fits(name, prose, bar)), BAR_WIDTHS[0]))
