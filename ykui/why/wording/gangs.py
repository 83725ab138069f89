"""The lines that describe the state of a gang. They are the section "Gang" for a pod, an app or a decision.

A gang has until its `deadline` to gather. After that, a *hard* gang fails, and any other goes on as an ordinary app.
If a gang has gathered, its deadline is the time at which its unused placeholders expire.
"""

from collections.abc import Iterator

from yksched.explain import Gang, TaskGroup
from ykui.text import amounts, clock, listing, span
from ykui.why.wording.quantities import quantities


def gang_lines(gang: Gang | None, now: int) -> Iterator[str]:
    """Its deadline, and how many placeholders of each task group have a node."""
    if gang is None:
        return
    if gang.gathering:
        yield f"The whole gang needs {quantities(gang.total)} at the same time."
    yield _deadline(gang, now)
    if gang.gathering or gang.deadline is not None:
        yield from map(_task_group_row, gang.groups)
    yield from oversize_lines(gang)


def _deadline(gang: Gang, now: int) -> str:
    """What the gang's timeout has done, or will do. It is empty if no timer runs and none has run out."""
    if gang.timed_out and gang.hard:
        return f"It timed out after {span(gang.timeout)}, and failed."
    if gang.timed_out:
        return f"It timed out after {span(gang.timeout)}, and went on as an ordinary app."
    if gang.deadline is None:
        return ""
    deadline = clock(gang.deadline)
    if gang.completing:  # Completing is YuniKorn's state for an app that has no real pod left.
        return f"Its app is Completing, so the placeholders that are left expire at {deadline}."
    if not gang.gathering:
        return f"It has gathered. Placeholders that are still unused at {deadline} expire."
    time_left = f"It has {span(gang.deadline - now)} left to gather."
    if gang.hard:
        return f"{time_left} At {deadline} it fails."
    return f"{time_left} At {deadline} it goes on as an ordinary app."


def _task_group_row(group: TaskGroup) -> str:
    row = f"  {group.name}: {group.held} of {group.members} placeholders hold a node"
    if group.missing:
        row += f"; missing {listing(group.missing)}"
    return row


def oversize_lines(gang: Gang) -> Iterator[str]:
    """One line for each group of real pods that are larger than their placeholders, and so cannot use them."""
    for group in gang.groups:
        for pods in group.oversized:
            yield (
                f"The {pods.group} pods ({amounts(pods.request)}) are larger than their placeholders "
                f"({amounts(group.size)}). So YuniKorn throws those away, and the pods wait like any other."
            )
