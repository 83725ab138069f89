"""What the catalogue says about one quirk, and the ranges of releases that it can name."""

from typing import NamedTuple

MASTER = "master"  # Upstream's unreleased commit be3bb487, from just after the branch for 1.9 was made.
RELEASE_NAMES = ("1.6", "1.7", "1.8", "1.9", MASTER)  # The oldest first.

ONLY_1_6 = ("1.6",)
ONLY_1_8 = ("1.8",)
UP_TO_1_7 = ("1.6", "1.7")
UP_TO_1_8 = ("1.6", "1.7", "1.8")
UP_TO_1_9 = ("1.6", "1.7", "1.8", "1.9")
FROM_1_7 = ("1.7", "1.8", "1.9", MASTER)
FROM_1_8 = ("1.8", "1.9", MASTER)
FROM_1_9 = ("1.9", MASTER)


class Entry(NamedTuple):
    """One quirk in the catalogue."""

    sentence: str  # What an operator notices.
    releases: tuple[str, ...] = RELEASE_NAMES  # Those that have the quirk, the oldest first.
    ticket: str | None = None  # Upstream's ticket that ended the quirk, or its pull request that would end it.

    @property
    def fixed_in(self) -> str | None:
        """The first release after those that have the quirk. None if `master` still has it."""
        last = self.releases[-1]
        if last == MASTER:
            return None
        return RELEASE_NAMES[RELEASE_NAMES.index(last) + 1]
