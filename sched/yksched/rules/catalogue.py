"""Every quirk, with its sentence, its ticket and its releases. The tables of docs/quirks.md are checked against it."""

from collections.abc import Mapping

from yksched.rules.entries import Entry
from yksched.rules.lasting_quirks import LASTING_QUIRKS
from yksched.rules.quirks import Quirk
from yksched.rules.release_quirks import RELEASE_QUIRKS

CATALOGUE: Mapping[Quirk, Entry] = LASTING_QUIRKS | RELEASE_QUIRKS
