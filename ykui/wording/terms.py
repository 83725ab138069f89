"""The words that explanations are built from: amounts, vetoes, endings and quirks."""

from collections.abc import Iterable, Mapping

from yksched.cluster.jobs import Deletion
from yksched.decisions import Cause, Why
from yksched.explain.findings import APPLICATIONS, Excess
from yksched.rules.catalogue import CATALOGUE, MASTER
from yksched.rules.quirks import Quirk
from yksched.scheduler.predicates import Veto
from ykui.wording.text import Section, SectionKind, amount, listing, ordered, plural, section

_MOST_RESOURCES = 8

# Each can follow "3 nodes are". "Full" is avoided, because a node without room for one large pod can be half empty.
VETOES = {
    Veto.TOO_SMALL: "too small",
    Veto.FULL: "short of room",
    Veto.RESERVED: "reserved for another pod",
    Veto.CORDONED: "cordoned",
    Veto.SELECTOR: "not selected",
    Veto.TAINT: "tainted",
    Veto.MAX_PER_NODE: "at max_per_node",
}

# Each can follow the name of a pod.
ENDINGS: dict[str, str] = {
    Why.FINISHED: "finished",
    Why.PREEMPTED: "was preempted",
    Why.REPLACED: "gave its place to a real pod",
    Why.EXPIRED: "expired unused",
    Why.NODE_REMOVED: "lost its node",
    Why.EVICTED: "was evicted by consolidation",
    Why.KILLED: "was killed with its app",
    Why.OWNER_DELETED: "was deleted with its owner",
    Deletion.UNTIL_GROUP_DONE: "was no longer needed, and was deleted",
    Deletion.WITHDRAWN: "was withdrawn by its driver",
    Deletion.OVER_QUOTA: "was given up for lack of room in a ResourceQuota",
}

# Why a reservation ended, or a placeholder expired.
_CAUSES = {
    Cause.POD_PLACED: "the pod got a node",
    Cause.RESERVATION_MOVED: "preemption cleared another node for the pod",
    Cause.NO_HEADROOM_FOR_TOO_LONG: "it was over two hours old, and the pod had no headroom",
    Cause.DISPLACED_BY_PREEMPTOR: "the pod was over two hours old, and a pod of a higher priority tried to preempt",
    Cause.DISPLACED_BY_REQUIRED_POD: "another pod can run only on this node",
    Cause.NODE_REMOVED: "the node was removed",
    Cause.POD_DELETED: "the pod was deleted",
    Cause.GANG_TIMED_OUT: "the gang did not gather in time",
    Cause.UNUSED_AT_TIMEOUT: "no real pod had taken its place when the gang's time ran out",
    Cause.APP_COMPLETING: "its app had finished, and had been Completing for 30 s",
    Cause.SMALLER_THAN_POD: "it is smaller than the real pod that should take its place",
}


def quantity(resource: str, value: int) -> str:
    """Such as "6 cores", "3Gi of memory" or "2 nvidia.com/gpu"."""
    number = amount(resource, value)
    if resource == "vcore":
        return "1 core" if number == "1" else f"{number} cores"
    if resource == APPLICATIONS:
        return plural(value, "app")
    if resource == "pods":
        return plural(value, "pod slot")
    has_unit = not number.replace(",", "").isdecimal()
    return f"{number} of {resource}" if has_unit else f"{number} {resource}"


def quantities(resources: Mapping[str, int]) -> str:
    """Such as "6 cores and 3Gi of memory"."""
    return listing([quantity(name, resources[name]) for name in ordered(resources)], _MOST_RESOURCES)


def sums(over: Iterable[Excess]) -> str:
    """Used, asked and limit, such as "vcore 4 + 1 > 4"."""
    parts = []
    for each in over:
        name = each.resource
        parts.append(f"{name} {amount(name, each.used)} + {amount(name, each.asked)} > {amount(name, each.limit)}")
    return "; ".join(parts)


def veto_counts(counts: Mapping[Veto, int]) -> str:
    """Such as "4 too small, 1 cordoned"."""
    return ", ".join(f"{counts[veto]:,} {VETOES[veto]}" for veto in Veto if counts.get(veto))


def because(cause: Cause | None) -> str:
    """The end of a sentence, such as ", because the node was removed"."""
    return f", because {_CAUSES[cause]}" if cause else ""


def and_others(name: str, others: int) -> str:
    """The name of a row that stands for several identical pods."""
    return f"{name} and {others:,} like it" if others else name


def quirk_line(quirk: Quirk) -> str:
    entry = CATALOGUE[quirk]
    line = f"This is a YuniKorn quirk ({quirk.label}). {entry.sentence}"
    if entry.fixed_in is None:
        return line
    unreleased = ", which is not released yet" if entry.fixed_in == MASTER else ""
    ticket = f" ({entry.ticket})" if entry.ticket else ""
    return f"{line} It is fixed in {entry.fixed_in}{unreleased}{ticket}."


def quirk_lines(quirks: Iterable[Quirk]) -> list[str]:
    return [quirk_line(quirk) for quirk in dict.fromkeys(quirks)]


def quirk_section(quirks: Iterable[Quirk]) -> list[Section]:
    return section("Quirks", quirk_lines(quirks), SectionKind.QUIRK)
