"""Remedies as text and as JSON: what to change, when the pod then starts, and who pays.

`ykui why` and the debugger show them below the explanation of a pod.
`Remedies` is the result so far of a search for remedies. Its `t` is the time that was asked about, here called `now`.
A `Remedy` has changes that are made at the time `at`, which can be before `now`. The pod then starts at `starts_at`.
A `LaterFix` is a quirk that harms the pod, and that a later release of YuniKorn does not have.
"""

from collections.abc import Iterator
from typing import Any

from attrs import asdict

from yksched.explain.remedies import AddNodes, EndApp, EnlargeNode, LaterFix, Loss, Remedies, Remedy
from yksched.scenario import event_to_data
from ykui.text import Section, SectionKind, clock, listing, plural, span
from ykui.why.wording.changes import instruction
from ykui.why.wording.quirks import quirk_lines
from ykui.why.wording.sections import section

_LOSSES_SHOWN = 3


def tried_sections(remedies: Remedies) -> list[Section]:
    """What was learned by trying copies of the run: remedies, and what a later release would do."""
    parts = section("What would unblock it", remedy_lines(remedies), SectionKind.REMEDY)
    return parts + section("In a later release", map(later_fix_line, remedies.later_fixes), SectionKind.QUIRK)


def remedy_lines(remedies: Remedies) -> list[str]:
    """The lines of "What would unblock it". There are none for a pod that needs no remedy.

    The search is `done` when it has stopped. It is also `cut_short` if it stopped because its processor time ran out.
    """
    if not remedies.needed:
        return []
    lines = []
    for number, remedy in enumerate(remedies.found, 1):
        change, outcome = what_to_change(remedy, remedies.t), _outcome(remedy, remedies.t)
        lines.append(f"{number}. {change} {outcome} {who_pays(remedy)}")
    if not remedies.done:
        return [*lines, "Trying changes on a copy of the run…"]
    if not lines and not remedies.cut_short:
        lines.append(_none_helps(remedies))
    lines.append(_without_a_change(remedies))
    if remedies.cut_short:
        lines.append("The time ran out before the search was complete. 'ykui why --remedy-time' allows more.")
    return [line for line in lines if line]


def what_to_change(remedy: Remedy, now: int) -> str:
    """One sentence. It says so if the change had to be made before `now`."""
    words = "; and ".join(instruction(change) for change in remedy.changes)
    if remedy.at >= now:
        return f"{words[0].upper()}{words[1:]}."
    if remedy.at == 0:
        return f"From the start of the run: {words}."
    return f"Earlier, at {clock(remedy.at)}: {words}."


def _outcome(remedy: Remedy, now: int) -> str:
    """When the pod starts with this remedy."""
    if remedy.starts_at < now:
        return f"Had it been so, the pod would have started at {clock(remedy.starts_at)}."
    if remedy.at < now:
        return f"Had it been so, the pod would start at {clock(remedy.starts_at)}."
    words = f"The pod then starts {span(remedy.starts_at - now)} later, at {clock(remedy.starts_at)}"
    if remedy.starts_at == now:
        words = "The pod then starts at once"
    if remedy.pods_ahead:
        words += f", with {plural(remedy.pods_ahead, 'other pod')} going first"
    return f"{words}."


def who_pays(remedy: Remedy) -> str:
    """What the change costs by itself, and which apps do worse than without it.

    The runs with and without the change were compared up to the time `cost.until`.
    """
    cost = remedy.cost
    prices = list(_own_prices(remedy))
    prices += [_loss(loss) for loss in cost.losses[:_LOSSES_SHOWN]]
    if more := len(cost.losses[_LOSSES_SHOWN:]):
        prices.append(f"{plural(more, 'more app does', 'more apps do')} worse")
    end = clock(cost.until)
    if cost.losses:
        return f"Who pays, up to {end}: {'; '.join(prices)}."
    if prices:
        return f"Who pays: {'; '.join(prices)}. No other app does worse up to {end}."
    return f"No other app does worse up to {end}."


def _own_prices(remedy: Remedy) -> Iterator[str]:
    """What the changes cost by themselves, such as more nodes, apart from their effect on other apps."""
    for change in remedy.changes:
        if isinstance(change, AddNodes):
            yield f"the cluster grows by {plural(change.nodes.size, 'node')}"
        if isinstance(change, EnlargeNode):
            yield f"{change.node} must be replaced by a larger machine"
        if isinstance(change, EndApp):
            yield f"{change.app} loses {_pods_of(change)}"


def _pods_of(ended: EndApp) -> str:
    counts = {"running pod": ended.running, "pending pod": ended.pending}
    return listing([plural(count, noun) for noun, count in counts.items() if count])


def _loss(loss: Loss) -> str:
    """How one app does worse with the remedy than without it. The counts are of its pods."""
    if loss.fails:
        return f"{loss.app} fails"
    harms = []
    if loss.preempted:
        harms.append(f"{plural(loss.preempted, 'more pod')} preempted")
    if loss.not_started:
        harms.append(f"{plural(loss.not_started, 'more pod')} still waiting")
    if loss.delayed:
        harms.append(f"{plural(loss.delayed, 'pod')} started up to {span(loss.longest_delay)} later")
    return f"{loss.app} in {loss.queue} has {listing(harms)}"


def _none_helps(remedies: Remedies) -> str:
    if not remedies.tried:
        return "ykui knows no change that could start it sooner."
    return f"No change started it sooner, in {plural(remedies.tried, 'try', 'tries')} on a copy of the run."


def _without_a_change(remedies: Remedies) -> str:
    """What becomes of the pod if nothing is changed. It is empty if the search did not find that out."""
    if remedies.starts_anyway_at is not None:
        return f"Without a change, it starts at {clock(remedies.starts_anyway_at)}."
    if remedies.never_starts:
        return "Without a change, it never starts."
    # The run without a change was simulated only up to the time `looked_until`.
    if remedies.looked_until is not None and remedies.looked_until > remedies.t:
        return f"Without a change, it still waits at {clock(remedies.looked_until)}."
    return ""


def later_fix_line(fix: LaterFix) -> str:
    """What the quirk does to this pod, as a run without it has shown."""
    outcome = f"starts at {clock(fix.starts_at)}"
    if fix.spared:  # The pod was a victim, and is none in the run without the quirk.
        outcome = "is not preempted"
    return f"{quirk_lines([fix.quirk])[0]} In a run without it, this pod {outcome}."


def remedies_json(remedies: Remedies) -> dict[str, Any]:
    """The keys that remedies add to the JSON of `ykui why`."""
    if not remedies.needed:
        return {"remedies": []}
    found = [_remedy_json(remedy, remedies.t) for remedy in remedies.found]
    result = {
        "remedies": found,
        "remedies_cut_short": remedies.cut_short,
        "starts_anyway_at": remedies.starts_anyway_at,
    }
    if found:
        result["unblock"] = found[0]["change"]
    return result


def _remedy_json(remedy: Remedy, now: int) -> dict[str, Any]:
    return {
        "change": what_to_change(remedy, now),
        "at": remedy.at,
        "starts_at": remedy.starts_at,
        "who_pays": who_pays(remedy),
        "losses": [asdict(loss) for loss in remedy.cost.losses],
        "events": [event_to_data(event) for event in remedy.events],  # They make the change in a scenario.
    }
