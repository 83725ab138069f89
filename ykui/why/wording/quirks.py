"""The sentences that name a quirk of YuniKorn, for an explanation in which the quirk plays a part.

The `CATALOGUE` has each quirk's description, and the release that fixes it.
"""

from collections.abc import Iterable

from yksched.rules import CATALOGUE, MASTER, Quirk
from ykui.text import Section, SectionKind
from ykui.why.wording.sections import section


def quirk_lines(quirks: Iterable[Quirk]) -> list[str]:
    """One line for each quirk, without repeats."""
    lines = []
    for quirk in dict.fromkeys(quirks):
        line = f"This is a YuniKorn quirk ({quirk.label}). {CATALOGUE[quirk].sentence}"
        if fix := _fix(quirk):
            line += f" It is {fix}."
        lines.append(line)
    return lines


def quirk_section(quirks: Iterable[Quirk]) -> list[Section]:
    return section("Quirks", quirk_lines(quirks), SectionKind.QUIRK)


def _fix(quirk: Quirk) -> str:
    """Such as "fixed in 1.8 (YUNIKORN-3139)". Empty if no release has fixed the quirk."""
    entry = CATALOGUE[quirk]
    if entry.fixed_in is None:
        return ""
    words = f"fixed in {entry.fixed_in}"
    if entry.fixed_in == MASTER:  # Upstream's development branch.
        words += ", which is not released yet"
    if entry.ticket:
        words += f" ({entry.ticket})"
    return words
