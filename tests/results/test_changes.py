"""Which apps gain and lose, and what the judge finds, between results that are written down here."""

import pytest

from yksched.results.changes import AppChange, Harm, changes_between, new_harm
from yksched.results.conditions import parse_conditions
from yksched.results.judge import Untested, matches, why_untested
from yksched.results.model import (
    AppResult,
    Certainty,
    ClusterResult,
    Ending,
    LostWork,
    Outcome,
    QueueResult,
    Result,
    Wait,
    WaitList,
)

FINE = AppResult(
    queue="root.a",
    outcome=Outcome.RUNNING,
    submitted_ms=0,
    started_ms=0,
    finished_ms=None,
    wait=Wait(60_000),
    started=2,
    running=2,
    waiting=0,
    not_started=0,
    stuck=0,
    preempted=0,
    restarts=0,
    lost=LostWork(),
    setback_ms=0,
)
REJECTED = FINE._replace(outcome=Outcome.REJECTED, queue=None, wait=None)
FAILED = FINE._replace(outcome=Outcome.FAILED)
like = FINE._replace


def stuck(pods, **more):
    return like(**{"stuck": pods, "not_started": pods, "wait": Wait(60_000, Certainty.NEVER)} | more)


def result(waits=None, ending=Ending.SETTLED, pending=0, **apps):
    """`waits` has the one wait of each queue."""
    summed_up = {path: WaitList([ms]).summed_up() for path, ms in (waits or {}).items()}
    queues = {path: QueueResult(waits=each, known_waits=each) for path, each in summed_up.items()}
    return Result(0, ending, apps, queues, ClusterResult(0, 0), decisions=0, pending=pending)


def condition(text):
    return parse_conditions(text)[0]


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        (stuck(1), stuck(2), True),
        (stuck(2), stuck(1), False),
        (stuck(1), stuck(1, started=1), False),
        (stuck(1), stuck(1, outcome=Outcome.NEVER_STARTED), True),
        (like(gave_up=True), stuck(1), True),
        (like(gave_up=True), like(gave_up=True, started=1), True),
        (like(gave_up=True), like(gave_up=True, not_started=5), False),
        (like(gave_up=True), like(gave_up=True, started=3), False),
    ],
)
def test_an_app_that_starved_before_is_harmed_only_if_it_starves_more(before, after, is_new):
    assert new_harm(before, after) is (Harm.STARVED if is_new else None)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (FINE, like(wait=Wait(61_000)), "loss"),
        (FINE, like(wait=Wait(60_999)), ""),
        (FINE, like(wait=Wait(59_000)), "gain"),
        (FINE, like(wait=Wait(10_000, Certainty.AT_LEAST)), ""),  # It may really be longer.
        (like(setback_ms=9_000), like(setback_ms=5_000), "gain"),
        (stuck(1, wait=Wait(1, Certainty.NEVER)), like(wait=Wait(90_000)), "gain"),
        (stuck(2), stuck(1), ""),
        (FAILED, FAILED._replace(wait=Wait(1_000)), ""),
        (FAILED, FAILED._replace(wait=Wait(90_000)), ""),
        (FINE, like(wait=Wait(0), lost=LostWork(pods=1)), "loss"),
        (FINE, like(wait=Wait(0), lost=LostWork(pods=1), restarts=1), "gain"),
        (like(lost=LostWork(pods=1), restarts=1), like(lost=LostWork(pods=1)), "loss"),
    ],
)
def test_what_is_a_gain_and_what_is_a_loss(before, after, verdict):
    change = AppChange("x", before, after)
    assert (change.is_gain, change.is_loss) == (verdict == "gain", verdict == "loss")


def test_an_app_ends_later_only_if_it_ends_on_both_sides():
    assert AppChange("x", like(finished_ms=4), like(finished_ms=9)).ends_later_ms == 5
    assert AppChange("x", like(finished_ms=4), FINE).ends_later_ms is None


def test_harm_and_rescue_are_listed_before_any_change_of_wait():
    before = result(slow=FINE, slower=FINE, refused=FINE, fast=FINE, admitted=REJECTED, moved=FINE, out=REJECTED)
    after = result(
        slow=like(wait=Wait(70_000)),
        slower=like(wait=Wait(80_000)),
        refused=REJECTED,
        fast=like(wait=Wait(0)),
        admitted=FINE,
        moved=like(queue="root.b"),
        out=REJECTED._replace(submitted_ms=1),
    )
    losses, gains, moved, accepted = (
        [change.app for change in getattr(changes_between(before, after), part)]
        for part in ("losses", "gains", "moved", "accepted")
    )
    assert (losses, gains) == (["refused", "slower", "slow"], ["admitted", "fast"])
    assert (moved, accepted) == (["moved"], ["admitted"])


@pytest.mark.parametrize(("queue", "found"), [("root.a", ["root.a"]), ("root.b", ["root.a"]), ("root.c", [])])
def test_harm_to_an_app_that_has_moved_counts_for_both_its_queues(queue, found):
    harmed = matches(condition(f"{queue}:starved"), result(x=stuck(1, queue="root.b")), result(x=FINE))
    assert [match.queue for match in harmed] == found


def test_a_new_queue_is_compared_with_the_one_that_most_of_its_apps_came_from_and_an_old_one_with_itself():
    in_b, in_new = like(queue="root.b"), like(queue="root.new")
    before = result({"root.a": 10, "root.b": 20}, v=REJECTED, w=FINE, x=FINE, y=in_b, z=in_b)
    after = result({"root.b": 50, "root.new": 50}, u=in_new, v=in_new, w=in_b, x=in_new, y=in_new, z=in_new)
    found = matches(condition("longest>+1ms"), after, before)
    assert [(match.queue, match.before) for match in found] == [("root.b", Wait(20)), ("root.new", Wait(20))]


@pytest.mark.parametrize(
    ("text", "before", "after", "holds"),
    [
        ("p95<-50%", 100, 49, True),
        ("p95<-50%", 100, 50, False),
        ("p95<-30ms", 100, 70, False),
        ("p95>+0%", 0, 0, False),
        ("p95>=+0%", 0, 0, True),
    ],
)
def test_a_fall_and_no_change_at_all(text, before, after, holds):
    assert bool(matches(condition(text), result({"root.a": after}), result({"root.a": before}))) is holds


@pytest.mark.parametrize(
    ("text", "started", "pending", "untested"),
    [
        ("starved", 1, 1, Untested.TRACE_ENDS),
        ("starved", 2, 1, None),
        ("starved", 1, 0, None),
        ("failed", 1, 1, None),
        ("preempted>0", 1, 1, None),
    ],
)
def test_a_trace_cannot_rule_out_starvation_if_it_ends_with_fewer_starts_and_pods_pending(
    text, started, pending, untested
):
    after = result({"root.a": 0}, Ending.TRACE, pending, x=like(started=started))
    assert why_untested(condition(text), after, result(x=FINE, gone=FINE)) is untested
