"""The sentences that name a quirk of YuniKorn, or one that a later release has fixed."""

from collections.abc import Iterable

from yksched.explain.remedies.results import LaterFix
from yksched.rules import CATALOGUE, MASTER, Quirk
from ykui.text import Section, SectionKind, clock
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


def later_fix_line(fix: LaterFix) -> str:
    """What the quirk does to this pod, as a run without it has shown."""
    outcome = f"starts at {clock(fix.starts_at)}"
    if fix.spared:
        outcome = "is not preempted"
    return f"{quirk_lines([fix.quirk])[0]} In a run without it, this pod {outcome}."


def quirk_section(quirks: Iterable[Quirk]) -> list[Section]:
    return section("Quirks", quirk_lines(quirks), SectionKind.QUIRK)


def _fix(quirk: Quirk) -> str:
    """Such as "fixed in 1.8 (YUNIKORN-3139)". Empty if no release has fixed the quirk."""
    entry = CATALOGUE[quirk]
    if entry.fixed_in is None:
        return ""
    words = f"fixed in {entry.fixed_in}"
    if entry.fixed_in == MASTER:
        words += ", which is not released yet"
    if entry.ticket:
        words += f" ({entry.ticket})"
    return words
