"""How a gang stands."""

from collections.abc import Iterator

from yksched.explain.findings import Gang
from ykui.text import amounts, clock, listing, span
from ykui.why.wording.quirks import quirk_lines


def oversize_lines(gang: Gang) -> Iterator[str]:
    for group in gang.groups:
        for pods in group.oversized:
            yield (
                f"The {pods.group} pods ({amounts(pods.request)}) are larger than their placeholders "
                f"({amounts(group.size)}), so YuniKorn throws those away and the pods queue like any other."
            )


def gang_lines(gang: Gang | None, now: int) -> Iterator[str]:
    if gang is None:
        return
    outcome = "fails" if gang.hard else "goes on as an ordinary app"
    if gang.timed_out:
        yield f"It timed out after {span(gang.timeout)}, and {'failed' if gang.hard else 'went on as an ordinary app'}."
    elif gang.gathering and gang.deadline is not None:
        yield f"It has {span(gang.deadline - now)} left to gather; at {clock(gang.deadline)} it {outcome}."
    elif not gang.gathering and gang.deadline is not None:
        yield f"It has gathered. Placeholders still unused at {clock(gang.deadline)} expire."
    for group in gang.groups if gang.gathering or gang.deadline is not None else ():
        missing = f"; missing {listing(group.missing)}" if group.missing else ""
        yield f"  {group.name}: {group.held} of {group.members} placeholders hold a node{missing}"
    yield from oversize_lines(gang)
    yield from quirk_lines(gang.quirks)
