"""One `Rules` value for each release of YuniKorn. Other code reads its fields, and compares no version numbers."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve, frozen

from yksched.rules.catalogue import CATALOGUE, MASTER, RELEASE_NAMES, RELEASE_QUIRKS
from yksched.rules.quirks import Quirk


@frozen
class Rules:
    """How one release decides. A field is true if the release has the quirk of that name. `master` has none."""

    release: str

    # Up to 1.9
    removed_property_sticks: bool = False

    # Up to 1.8
    reload_skips_inheritance: bool = False
    only_exact_maximum_fences: bool = False
    reservation_never_times_out: bool = False
    zero_capacity_is_scored: bool = False
    nested_root_resets_limit_check: bool = False

    # Only 1.8, which has the first quota preemption
    quota_delay_old_name: bool = False
    quota_check_in_cycle: bool = False
    parent_quota_repeats: bool = False
    quota_deadline_ignores_usage: bool = False
    raised_quota_ignores_new_delay: bool = False
    running_pod_sets_no_deadline: bool = False
    quota_amount_ignores_guarantees: bool = False
    quota_parts_round: bool = False
    quota_spares_originators: bool = False
    quota_overshoots: bool = False

    # Up to 1.7
    no_quota_preemption: bool = False
    no_group_resolver: bool = False
    no_backoff: bool = False
    every_miss_spends_an_attempt: bool = False
    credit_is_judged_whole: bool = False
    old_reservation_is_never_displaced: bool = False
    preempted_placeholder_expires: bool = False
    daemon_preempts_leaving_placeholder: bool = False
    hidden_victim_is_not_counted: bool = False
    every_app_is_marked_at_once: bool = False

    # Only 1.6
    age_is_submission_time: bool = False
    forgotten_ask_stays_listed: bool = False
    occupied_counts_at_once: bool = False
    draining_leaf_takes_apps: bool = False
    limits_load_twice: bool = False
    recovery_queue_takes_properties: bool = False

    def has(self, quirk: Quirk) -> bool:
        if quirk in RELEASE_QUIRKS:
            return bool(getattr(self, quirk))
        return self.release in CATALOGUE[quirk].releases

    def switched(self, quirk: Quirk) -> "Rules":
        """A copy with one release quirk on if it was off, or off if it was on. It shows the effect of that quirk."""
        return evolve(self, **{quirk.value: not self.has(quirk)})  # type: ignore[arg-type]

    def differences(self, other: "Rules") -> list[Quirk]:
        """The release quirks that only one of the two has."""
        return [quirk for quirk in RELEASE_QUIRKS if self.has(quirk) != other.has(quirk)]


def _rules_of(release: str) -> Rules:
    flags = {quirk.value: release in entry.releases for quirk, entry in RELEASE_QUIRKS.items()}
    return Rules(release, **flags)


RELEASES: Mapping[str, Rules] = {release: _rules_of(release) for release in RELEASE_NAMES}
DEFAULT_RULES = RELEASES["1.9"]


class NearestRelease(NamedTuple):
    """The release that is used for a version. `exact` is False if ykui does not model that version."""

    rules: Rules
    exact: bool


def nearest_release(version: str) -> NearestRelease | None:
    """The release for a version such as 1.8.0 or v1.10.0-SNAPSHOT. None if the text does not begin with a version."""
    wanted = _major_and_minor(version)
    if wanted is None:
        return None
    modelled = {_major_and_minor(name): rules for name, rules in RELEASES.items() if name != MASTER}
    if wanted in modelled:
        return NearestRelease(modelled[wanted], exact=True)
    # A version that is too old gets the oldest release. Any other unknown version gets `master`.
    if all(number is not None and wanted < number for number in modelled):
        return NearestRelease(RELEASES[RELEASE_NAMES[0]], exact=False)
    return NearestRelease(RELEASES[MASTER], exact=False)


def _major_and_minor(version: str) -> tuple[int, int] | None:
    match = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})", version.strip())
    return (int(match[1]), int(match[2])) if match else None
