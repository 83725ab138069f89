"""The lives of pods and apps, from events that are written by hand. Times are in milliseconds."""

import pytest

from ykui.observed.api import Page, Position
from ykui.observed.events import Change, Detail, Event, Kind, decisions_in
from ykui.observed.lives import AppLife, Ending, PodLife
from ykui.observed.poller import Poll
from ykui.observed.snapshot import Snapshot
from ykui.observed.tracking import AppTracker, PodTracker


def poll(at, *events):
    return Poll(
        snapshot=Snapshot(now=at, version="", queues={}, apps=(), nodes=()),
        config="",
        pages=[Page(list(events), Position())],
        at=at,
        previous_at=at - 1000,
        position=Position(),
        interruption=None,
        errors={},
    )


def of_app(at, change, detail, pod=""):
    return Event(Kind.APP, change, detail, "job", pod, "", at)


def asked(at, pod):
    return of_app(at, Change.ADD, Detail.APP_REQUEST, pod)


def started(at, pod):
    return of_app(at, Change.ADD, Detail.APP_ALLOC, pod)


def on_node(at, pod, node):
    return Event(Kind.NODE, Change.ADD, Detail.NODE_ALLOC, node, pod, "", at)


def follow(events, cut):
    """As two polls, of which the first ends after `cut` events."""
    tracker = PodTracker((), {}.get)
    tracker.follow(poll(1000, *events[:cut]))
    tracker.follow(poll(2000, *events[cut:]))
    return tracker


@pytest.mark.parametrize("cut", range(7))
def test_a_pod_that_swaps_on_the_same_node_gets_that_node_wherever_a_poll_ends(cut):
    events = [
        asked(10, "placeholder"),
        on_node(20, "placeholder", "n"),
        started(20, "placeholder"),
        asked(30, "real"),
        of_app(40, Change.REMOVE, Detail.ALLOC_REPLACED, "placeholder"),
        started(40, "real"),
    ]
    tracker = follow(events, cut)
    assert tracker.find("real") == PodLife(
        "real", "job", asked_at=30, started_at=40, start_is_exact=True, node="n", replaces="placeholder"
    )
    assert [(each.op, each.pod, each.node) for each in decisions_in(events, tracker.find)] == [
        ("allocate", "job/placeholder", "n"),
        ("release", "job/placeholder", "n"),
        ("allocate", "job/real", "n"),
    ]


def test_a_pod_that_swaps_onto_another_node_is_on_that_one():
    events = [
        on_node(20, "placeholder", "n"),
        started(20, "placeholder"),
        on_node(35, "real", "other"),
        of_app(40, Change.REMOVE, Detail.ALLOC_REPLACED, "placeholder"),
        started(40, "real"),
    ]
    assert follow(events, cut=2).find("real").node == "other"


def test_a_pod_that_starts_long_after_a_placeholder_left_does_not_replace_it():
    tracker = follow([started(20, "placeholder"), of_app(40, Change.REMOVE, Detail.ALLOC_REPLACED, "placeholder")], 0)
    tracker.follow(poll(60_000, asked(59_500, "late"), started(59_600, "late")))
    assert tracker.find("late").replaces is None


def test_another_schedulers_pod_has_only_a_node_event_and_is_not_followed():
    assert follow([on_node(20, "foreign", "n")], cut=0).pods == {}


def test_a_pod_that_vanishes_ends_at_the_poll_before_until_an_event_corrects_that():
    tracker = follow([asked(10, "pod"), started(20, "pod")], cut=0)
    tracker.follow(poll(9000))
    assert (tracker.find("pod").ended_at, tracker.find("pod").why) == (8000, Ending.UNKNOWN)
    tracker.follow(poll(10_000, of_app(8500, Change.REMOVE, Detail.ALLOC_CANCEL, "pod")))
    assert (tracker.find("pod").ended_at, tracker.find("pod").why) == (8500, Ending.FINISHED)


def test_an_id_that_is_submitted_again_within_one_poll_has_two_lives():
    events = [
        of_app(10, Change.ADD, Detail.APP_NEW),
        of_app(20, Change.REMOVE, Detail.NONE),
        of_app(30, Change.ADD, Detail.APP_NEW),
    ]
    tracker = AppTracker((), {}.get)
    tracker.follow(poll(1000, *events))
    assert tracker.apps == [AppLife("job", 10, ended_at=20, end_is_exact=True), AppLife("job", 30)]
