"""How YuniKorn behaves: its quirks, and what differs from release to release."""

from yksched.rules.catalogue import CATALOGUE
from yksched.rules.entries import MASTER, Entry
from yksched.rules.quirks import Quirk
from yksched.rules.release_quirks import RELEASE_QUIRKS
from yksched.rules.releases import DEFAULT_RULES, RELEASES, NearestRelease, Rules, nearest_release

__all__ = [
    "CATALOGUE",
    "DEFAULT_RULES",
    "MASTER",
    "RELEASES",
    "RELEASE_QUIRKS",
    "Entry",
    "NearestRelease",
    "Quirk",
    "Rules",
    "nearest_release",
]
