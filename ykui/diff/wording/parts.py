"""The parts that a report is made of. They hold plain text, and can be shown in a terminal or as Markdown."""

from collections.abc import Sequence

from attrs import frozen


@frozen
class Listing:
    """A heading with a row for each thing. One without rows is not shown."""

    heading: str
    rows: Sequence[str]
    most: int = 20  # Unless all are asked for, the rest are only counted.
    is_alarm: bool = False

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
    colour: str | None = None


Part = Listing | Table | Verbatim | Sentence
