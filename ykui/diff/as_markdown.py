"""A `Report`, which is all that `diff` found about two runs, as a comment for a pull request in GitHub's Markdown.

`ykui diff --format markdown` prints it. `wording/page.py` chooses the words, and this file gives them their form.
Names come from the user's files, so all text is escaped, and GitHub does not read any of it as markup.
"""

import re
from collections.abc import Sequence

from ykui.diff.report import Report
from ykui.diff.wording.page import page, verdict
from ykui.diff.wording.parts import Listing, Part, Sentence, Table, Verbatim

# These characters have a meaning in Markdown, unless a backslash comes before them.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$]")
# A backslash does not stop these from becoming a mention, a link or an emoji. Only a code span does.
_ACTIVE = re.compile(r"[@#]|://|www\.|:\w+:", re.IGNORECASE)
# As the first word of a line, these could begin a list or underline a heading.
_STARTS_A_BLOCK = re.compile(r"[-+=]+$|[0-9]+[.)]$")
_BACKTICKS = re.compile(r"`+")


def report_markdown(report: Report, show_all: bool) -> str:
    """The whole comment. The verdict on --fail-if comes first, where the reader of a comment looks first."""
    parts = page(report, show_all)
    if report.conditions:
        parts.insert(0, verdict(report))
    blocks = ["### What this change does to scheduling"]
    blocks += [_block(part, show_all) for part in parts]
    return "\n\n".join(blocks)


def _block(part: Part, show_all: bool) -> str:
    match part:
        case Listing():
            rows = [f"- {_text(row)}" for row in part.shown_rows(show_all)]
            return "\n".join([f"**{_text(part.heading)}**", "", *rows])
        case Verbatim():
            content = "\n".join(part.lines)
            fence = _fence_for(content, shortest=3)
            return f"**{_text(part.heading)}**\n\n{fence}text\n{content}\n{fence}"
        case Table():
            # The first two columns hold text, and are aligned left. The others hold figures, and are aligned right.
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
