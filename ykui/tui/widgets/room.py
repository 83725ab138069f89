"""Bars for what a pod needs, against the room that is free where it was stopped."""

from collections.abc import Iterable, Mapping

from attrs import frozen

from yksched.explain.decisions import DecisionStory
from yksched.explain.findings import (
    Backoff,
    Excess,
    Finding,
    GangWaiting,
    InLine,
    NoNode,
    OverLimit,
    OverQuota,
    Reason,
)
from yksched.resources import Amounts
from yksched.scheduler.state.nodes import Node
from ykui.tui.widgets.lines import Line, fit, paragraph, styled
from ykui.tui.widgets.theme import Tone
from ykui.wording.text import ordered, rounded

_LONGEST_LABEL = 8
_SHORTEST_BAR = 4
_LONGEST_BAR = 36


@frozen
class Need:
    resource: str
    asked: int
    free: int


@frozen
class Room:
    place: str  # Such as "On node-4".
    needs: tuple[Need, ...]


def room_for(finding: Finding, request: Amounts, nodes: Mapping[str, Node]) -> Room | None:
    """None if room is not the question. Of a node that is not in `nodes`, it has only what is lacking."""
    match finding:
        case NoNode(nearest=miss) if miss:
            needs = _on_node(request, nodes[miss.node].free) if miss.node in nodes else _under_limit(miss.lacks)
            place = f"On {miss.node}, {'its required node' if finding.required_node else 'the nearest miss'}"
        case InLine(node=str(name)) if name in nodes:
            place, needs = f"On {name}", _on_node(request, nodes[name].free)
        case OverLimit():
            place, needs = _limit_place(finding), _under_limit(finding.over)
        case OverQuota():
            place, needs = f"Under the ResourceQuota {finding.quota}", _under_limit(finding.over)
        case Backoff():
            return room_for(finding.otherwise, request, nodes)
        case GangWaiting(blocker=Finding() as blocker, blocked=str(placeholder)):
            return room_lacking(blocker, placeholder)
        case _:
            return None
    return Room(place, needs) if needs else None


def room_lacking(finding: Finding, pod: str) -> Room | None:
    """For a pod other than the one that was asked about."""
    room = room_for(finding, {}, {})
    return room and Room(f"{room.place}, for {pod}", room.needs)


def room_of_choice(story: DecisionStory) -> Room | None:
    """On the node that a cycle chose for a pod, as the cycle found it."""
    visit, node = story.choice and story.choice.visit, story.decision.node
    if not visit or not visit.nodes or node is None:
        return None
    needs = _on_node(visit.request, visit.nodes[visit.nodes.names.index(node)].free)
    return Room(f"On {node}, just before", needs) if needs else None


def _limit_place(finding: OverLimit) -> str:
    if finding.reason is Reason.CLUSTER_FULL:
        return "On all nodes together"
    if finding.reason is Reason.QUEUE_MAX:
        return f"Under the maximum of {finding.queue}"
    return f"Under the limit of {finding.user or finding.group} in {finding.queue}"


def _on_node(request: Amounts, free: Amounts) -> tuple[Need, ...]:
    """Every pod asks for a slot, so that is shown only if none is free."""
    needs = [Need(name, request[name], max(0, free.get(name, 0))) for name in ordered(request) if request[name]]
    return tuple(need for need in needs if need.resource != "pods" or need.asked > need.free)


def _under_limit(over: Iterable[Excess]) -> tuple[Need, ...]:
    return tuple(Need(each.resource, each.asked, max(0, each.limit - each.used)) for each in over)


def room_lines(room: Room, width: int) -> list[Line]:
    labels = ["cpu" if need.resource == "vcore" else need.resource.rpartition("/")[2] for need in room.needs]
    figures = [
        f"needs {rounded(need.resource, need.asked)}, {rounded(need.resource, need.free)} free" for need in room.needs
    ]
    label_width = min(_LONGEST_LABEL, max(map(len, labels)))
    bar_width = max(_SHORTEST_BAR, min(_LONGEST_BAR, width - label_width - max(map(len, figures)) - 4))
    lines = paragraph(room.place, width, Tone.DIM)
    for need, label, figure in zip(room.needs, labels, figures, strict=True):
        mark = styled(" ✗ ", Tone.BAD) if need.asked > need.free else styled(" ✓ ", Tone.GOOD)
        lines.append([styled(fit(label, label_width) + " "), *_bar(need, bar_width), mark, styled(figure)])
    return lines


def _bar(need: Need, width: int) -> Line:
    """The part of the need that is met, and then what is lacking or else what is to spare. Either is always seen."""
    if need.asked > need.free:
        met = min(width - 1, round(width * need.free / need.asked))
        return [styled("■" * met, Tone.GOOD), styled("□" * (width - met), Tone.BAD)]
    met = max(1, round(width * need.asked / max(1, need.free)))
    return [styled("■" * met, Tone.GOOD), styled("─" * (width - met), Tone.FAINT)]
