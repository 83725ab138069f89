"""Chooses the release of YuniKorn for the scenario, and says why.

Every import calls it once, after all inputs were read. The reason becomes one of the import's remarks.
"""

from yksched.rules import DEFAULT_RULES, Rules, nearest_release
from ykui.importers.draft import Draft


def choose_release(draft: Draft) -> Rules:
    """The release that --yunikorn names, or else the one nearest to the inputs' version, or else the default."""
    notes = draft.notes
    chosen = draft.options.rules
    version = draft.install.version
    told = f"{draft.install.version_origin} names version {version}"
    nearest = nearest_release(version or "")  # None if there is no version, or if it is not a version number.

    if chosen is not None:
        if nearest is not None and nearest.rules != chosen:
            notes.assume(f"The release is YuniKorn {chosen.release}, as you asked, although {told}")
        return chosen
    if nearest is None:
        reason = "no input names a version"
        if version:
            reason = f"{told}, which is no release"
        notes.assume(f"The release is YuniKorn {DEFAULT_RULES.release}, since {reason}; --yunikorn chooses another")
        return DEFAULT_RULES
    if nearest.exact:
        notes.assume(f"The release is YuniKorn {nearest.rules.release}, since {told}")
    else:
        notes.assume(f"The release is YuniKorn {nearest.rules.release}, the nearest that ykui models: {told}")
    return nearest.rules
