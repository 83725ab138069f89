"""Every quirk, with its sentence, its ticket and its releases. The tables of docs/quirks.md are checked against it.

An `Entry` has a sentence that tells users what they will notice, the releases that have the quirk, and upstream's
ticket about it. Upstream's newest code still has the *lasting* quirks. A later release changed the *release* quirks.
"""

from collections.abc import Mapping

from yksched.rules.entries import Entry
from yksched.rules.lasting_quirks import LASTING_QUIRKS
from yksched.rules.quirks import Quirk
from yksched.rules.release_quirks import RELEASE_QUIRKS

CATALOGUE: Mapping[Quirk, Entry] = LASTING_QUIRKS | RELEASE_QUIRKS
