"""Reads the nodes of a recording, with their changes, as the nodes of a history. `importing.py` calls it.

Each node has two timelines. Its *states* have its capacity and its cordon, and are None while it is gone. Its *details*
have its labels and taints. A `Timeline` has two lists of equal length: each of its `values` holds from the matching
entry of `times` on. Times are milliseconds of the wall clock.
"""

from collections import Counter

from yksched.constraints import Taint
from yksched.resources import Resource
from yksched.scenario import NodeGroup
from ykui.importers.history.observed import NodeChange, ObservedNode
from ykui.importers.notes import Notes
from ykui.importers.recording.taints import lasting_taints
from ykui.recording.model import Recording, Timeline, Topic


def observed_nodes(recording: Recording, notes: Notes) -> list[ObservedNode]:
    return [_node(name, recording, notes) for name in recording.timelines[Topic.NODE]]


def _node(name: str, recording: Recording, notes: Notes) -> ObservedNode:
    states = recording.timeline(Topic.NODE, name)
    details = recording.timeline(Topic.NODE_DETAILS, name)
    labels, taints = _labels_and_taints(name, details, recording, notes)
    changes = _changes(name, states, details, recording)
    group = NodeGroup(
        name,
        changes[0].capacity,
        occupied=_usual_occupied(name, states, recording, notes),
        labels=labels,
        taints=taints,
        cordoned=changes[0].cordoned,
    )
    joined = None
    if states.times[0] > recording.began_at:
        joined = states.times[0]
    left = None
    if states.values[-1] is None:
        left = states.times[-1]
    return ObservedNode(node=group, joined=joined, left=left, changes=changes)


def _changes(name: str, states: Timeline, details: Timeline, recording: Recording) -> list[NodeChange]:
    """The node's capacity and cordon at each time at which one of its timelines has a new value.

    A node that is gone for a while, as all are when the scheduler restarts, counts as cordoned meanwhile.
    """
    changes = []
    capacity = states.values[0]["capacity"]
    for at in sorted({*states.times, *details.times}):
        state = states.at_or_first(at)
        if state is None and at >= states.times[-1]:  # The node has left, and does not come back.
            break
        if state:
            capacity = state["capacity"]
        is_cordoned = state is None or state["cordoned"] or recording.is_cordoned_in_kubernetes(name, at)
        changes.append(NodeChange(at, capacity, is_cordoned))
    return changes or [NodeChange(states.times[0], capacity, cordoned=False)]


def _labels_and_taints(
    name: str, details: Timeline, recording: Recording, notes: Notes
) -> tuple[dict[str, str], tuple[Taint, ...]]:
    """The labels and taints that the node had longest. A new node often has a taint for its first seconds."""
    if not details.times:
        notes.omit("The labels and taints of nodes that the recorder never learned", name)
        return {}, ()
    if recording.learned_late(name):
        notes.assume("Nodes whose labels and taints the recorder learned late had them from the start", name)
    usual = details.values[_longest_held(details, recording.ended_at)]
    taints = lasting_taints(usual)
    if any(lasting_taints(value) != taints or value["labels"] != usual["labels"] for value in details.values):
        notes.omit("Changes to the labels and taints of nodes. Each has those that it had longest", name)
    return usual["labels"], taints


def _usual_occupied(name: str, states: Timeline, recording: Recording, notes: Notes) -> Resource:
    """What other schedulers' pods held on the node for the longest time."""
    time_with: Counter[tuple[tuple[str, int], ...]] = Counter()
    for value, length in zip(states.values, _lengths(states, recording.ended_at), strict=True):
        if value:
            time_with[tuple(sorted(value["occupied"].items()))] += length
    if len(time_with) > 1:
        notes.omit("Changes in what other schedulers' pods hold. Each node has its most usual amount", name)
    usual, _ = time_with.most_common(1)[0]
    return dict(usual)


def _longest_held(timeline: Timeline, end: int) -> int:
    """The position, in the timeline, of the value that held longest."""
    lengths = _lengths(timeline, end)
    return lengths.index(max(lengths))


def _lengths(timeline: Timeline, end: int) -> list[int]:
    """For how long each value held. The last one holds until `end`."""
    ends = [*timeline.times[1:], end]
    return [until - since for since, until in zip(timeline.times, ends, strict=True)]
