"""Chooses the rules with which ykui explains a real cluster, from the version that the cluster reports."""

from attrs import frozen

from yksched.rules import DEFAULT_RULES, Rules, nearest_release


@frozen
class Release:
    """The rules that ykui uses for one cluster.

    `version` is the version that the cluster reports, and may be empty. `note` tells the user how `rules` were chosen.
    """

    version: str
    rules: Rules
    note: str


def choose_release(version: str, wanted: Rules | None = None) -> Release:
    """Choose the release that ykui models and that is nearest to `version`.

    `wanted` is the user's choice with --yunikorn. If there is one, it is used whatever the version is.
    """
    said = "The cluster does not tell its version."
    if version:
        said = f"The cluster's build information says YuniKorn {version}."
    if wanted:
        return Release(version, wanted, f"{said} ykui uses the rules of {wanted.release}, as --yunikorn asks.")
    nearest = nearest_release(version)
    if nearest is None:
        note = f"{said} ykui assumes {DEFAULT_RULES.release}; --yunikorn chooses another release."
        return Release(version, DEFAULT_RULES, note)
    if not nearest.exact:
        note = f"{said} ykui does not model that release, and uses the nearest, {nearest.rules.release}."
        return Release(version, nearest.rules, note)
    return Release(version, nearest.rules, f"{said} ykui uses the rules of {nearest.rules.release}.")
