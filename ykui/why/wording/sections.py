"""Builds the sections of an explanation."""

from collections.abc import Iterable

from ykui.text import Section, SectionKind


def section(heading: str, lines: Iterable[str], kind: SectionKind = SectionKind.PLAIN) -> list[Section]:
    """A list with this one section, or an empty list if it has no lines. So callers can join sections with `+`."""
    kept = tuple(line for line in lines if line)
    if not kept:
        return []
    return [Section(heading, kept, kind)]
