"""The parts of the output of `ykui diff`. They hold plain text, and can be shown in a terminal or as Markdown."""

from collections.abc import Sequence

from attrs import frozen


@frozen
class Listing:
    """A heading with a list of rows. `page.py` leaves out a listing that has no rows."""

    heading: str
    rows: Sequence[str]
    most: int = 20  # The number of rows that are shown without --all. Further rows are only counted.
    is_alarm: bool = False  # It is bad news, so a terminal shows the heading in red.

    def shown_rows(self, show_all: bool) -> list[str]:
        if show_all or len(self.rows) <= self.most:
            return list(self.rows)
        return [*self.rows[: self.most], f"and {len(self.rows) - self.most:,} more (--all shows them)"]


@frozen
class Table:
    """The first two columns hold text, and the others hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@frozen
class Verbatim:
    """A heading with lines whose spaces matter, or that are meant to be copied."""

    heading: str
    lines: Sequence[str]


@frozen
class Sentence:
    text: str
    colour: str | None = None  # For a terminal, such as "green". Markdown ignores it.


Part = Listing | Table | Verbatim | Sentence
