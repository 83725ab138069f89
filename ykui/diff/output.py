"""The parts that a report of `diff` is made of, and their form in a terminal and in GitHub's Markdown."""

import re
from collections.abc import Sequence

from attrs import frozen

from ykui.console import say, say_prose, say_table

# These characters have a meaning in Markdown, unless a backslash comes before them.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
# A backslash does not stop these from becoming a mention, a link or an emoji. Only a code span does.
_ACTIVE = re.compile(r"[@#]|://|www\.|:\w+:", re.IGNORECASE)
# As the first word of a line, these could begin a list or underline a heading.
_STARTS_A_BLOCK = re.compile(r"[-+=]+$|[0-9]+[.)]$")
_BACKTICKS = re.compile(r"`+")


@frozen
class Listing:
    heading: str
    rows: Sequence[str]
    most: int = 20  # Without --all, further rows are only counted.
    is_alarm: bool = False

    def shown_rows(self, show_all: bool) -> list[str]:
        if show_all or len(self.rows) <= self.most:
            return list(self.rows)
        return [*self.rows[: self.most], f"and {len(self.rows) - self.most:,} more (--all shows them)"]


@frozen
class Figures:
    """A table with two columns of text, and then columns of figures."""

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
    colour: str | None = None  # For a terminal only.


Part = Listing | Figures | Verbatim | Sentence


def say_parts(parts: Sequence[Part], show_all: bool) -> None:
    for position, part in enumerate(parts):
        if position > 0:
            say()
        _say_part(part, show_all)


def _say_part(part: Part, show_all: bool) -> None:
    match part:
        case Listing():
            say_prose(part.heading, colour="red" if part.is_alarm else "cyan")
            for row in part.shown_rows(show_all):
                say_prose(row, "  ", hanging="  ")
        case Verbatim():
            say(part.heading, "cyan")
            for line in part.lines:
                say(f"  {line}")
        case Figures():
            say_table(part.header, part.rows, text_columns=2)
        case Sentence():
            say_prose(part.text, colour=part.colour)


def markdown(parts: Sequence[Part], show_all: bool) -> str:
    """Names come from the user's files, so all text is escaped."""
    return "\n\n".join(["### What this change does to scheduling", *(_block(part, show_all) for part in parts)])


def _block(part: Part, show_all: bool) -> str:
    match part:
        case Listing():
            rows = [f"- {_text(row)}" for row in part.shown_rows(show_all)]
            return "\n".join([f"**{_text(part.heading)}**", "", *rows])
        case Verbatim():
            content = "\n".join(part.lines)
            fence = _fence_for(content, shortest=3)
            return f"**{_text(part.heading)}**\n\n{fence}text\n{content}\n{fence}"
        case Figures():
            alignment = "| :-- | :-- |" + "".join(" --: |" for _ in part.header[2:])
            return "\n".join([_row(part.header), alignment, *map(_row, part.rows)])
        case Sentence():
            return _text(part.text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    """Plain text as Markdown that shows just that text."""
    words = [_word(word) for word in text.split()]
    # A single word stays plain. In a table, a lone "-" stands for a missing figure, and begins no list.
    if len(words) > 1 and _STARTS_A_BLOCK.match(words[0]):
        words[0] = _code(words[0])
    return " ".join(words)


def _word(word: str) -> str:
    if _ACTIVE.search(word):
        return _code(word.replace("|", r"\|"))  # A bar ends a table's cell even inside a code span.
    return _MARKUP.sub(r"\\\g<0>", word)


def _code(text: str) -> str:
    """The text as a code span. Markdown drops the two spaces, which keep the fence apart from the text's backticks."""
    fence = _fence_for(text, shortest=1)
    return f"{fence} {text} {fence}"


def _fence_for(text: str, shortest: int) -> str:
    """A row of at least `shortest` backticks that is longer than any row of backticks in the text."""
    longest_inside = max(map(len, _BACKTICKS.findall(text)), default=0)
    return "`" * max(shortest, longest_inside + 1)
