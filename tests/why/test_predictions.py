"""What `why` says of a pending pod is what the scheduler then does with it."""

import random

import pytest

from tests.support.recorded import label
from tests.why.helpers import sample_of_scenarios
from yksched import Op, load_scenario
from yksched.decisions import Cause
from yksched.engine.checkpoints import Checkpoint
from yksched.engine.time_machine import END, TimeMachine
from yksched.errors import InputError
from yksched.explain.blockers import Blockers
from yksched.explain.cycles import record_step
from yksched.explain.findings import InLine, Reason
from yksched.explain.past import before_decision
from yksched.explain.pods import explain_pod
from yksched.explain.preemption import why_no_preemption
from yksched.rules.releases import RELEASES
from yksched.scheduler.cycle import Pass
from yksched.scheduler.gates import Gate

CYCLES_OF_EACH_KIND = 3
REASONS_FOR_GATE = {
    Gate.QUEUE_APPS: {Reason.MAX_APPLICATIONS},
    Gate.USER_APPS: {Reason.USER_LIMIT, Reason.GROUP_LIMIT},
    Gate.BACKOFF: {Reason.BACKOFF},
    Gate.USER_LIMIT: {Reason.USER_LIMIT, Reason.GROUP_LIMIT},
    Gate.QUEUE_LIMIT: {Reason.QUEUE_MAX, Reason.CLUSTER_FULL},
}


def cycles_to_check(time_machine, seed):
    """The index of a decision, for a few cycles of each kind of decision."""
    by_kind = {}
    for index, decision in enumerate(time_machine.decisions):
        if decision.apps_tried is not None:
            by_kind.setdefault(decision.op, []).append(index)
    chance = random.Random(seed)
    for indexes in by_kind.values():
        yield from chance.sample(indexes, min(len(indexes), CYCLES_OF_EACH_KIND))


def check_cycle(time_machine, index):
    before = before_decision(time_machine, index)
    after = Checkpoint.of(before).restore()
    story = record_step(after)
    if any(changes_things_midway(decision, story) for decision in story.decisions):
        return
    check_the_pod_that_is_placed(time_machine, before, story)
    check_the_pod_that_preempts(time_machine, before, story)
    check_the_pods_passed_over(before, story)


def changes_things_midway(decision, story):
    """After such a decision the cycle goes on in another state than the one that `why` saw."""
    if decision.op is Op.UNRESERVE:
        return decision.cause not in (Cause.POD_PLACED, Cause.RESERVATION_MOVED)
    if decision.op is Op.PREEMPT:
        acting_pods = {each.by or each.pod for each in story.decisions if each.pod}
        return acting_pods != {decision.by}
    return decision.op is Op.EXPIRE


def check_the_pod_that_is_placed(time_machine, before, story):
    """It was said to be next, on that very node."""
    for decision in story.decisions:
        if decision.op in (Op.ALLOCATE, Op.REPLACE):
            assert explain_pod(time_machine, decision.pod, before).finding == InLine(node=decision.node)


def check_the_pod_that_preempts(time_machine, before, story):
    """It was said to take those very victims, now."""
    preemptions = [decision for decision in story.decisions if decision.by]
    if preemptions:
        status = explain_pod(time_machine, preemptions[0].by, before).preemption
        assert (status.obstacle, status.at) == (None, story.t)
        assert set(status.victims) == {decision.pod for decision in preemptions}


def check_the_pods_passed_over(before, story):
    """A pod that the cycle skips was said to be stopped by that very check. Its search for victims fails as said."""
    blockers, pods = Blockers(before.scheduler), before.workload.pods
    placed = {decision.pod for decision in story.decisions if decision.op in (Op.ALLOCATE, Op.REPLACE)}
    for leaf in story.leaves:
        if leaf.during is not Pass.NORMAL:
            continue
        for app in leaf.apps:
            for ask in before.scheduler.apps[app.app].pending:
                in_another_pass = ask.reserved or (ask.template.task_group and not ask.template.placeholder)
                if app.gate and not in_another_pass:
                    assert blockers.of(ask).reason in REASONS_FOR_GATE[app.gate]
            for visit in app.asks:
                if visit.pod not in placed and visit.gate is not Gate.PLACEHOLDER:
                    check_one_pod_passed_over(blockers, pods[visit.pod], visit)


def check_one_pod_passed_over(blockers, ask, visit):
    reason = blockers.of(ask).reason
    if visit.gate:
        assert reason in REASONS_FOR_GATE[visit.gate]
    else:
        assert reason not in (Reason.IN_LINE, Reason.BACKOFF, Reason.MAX_APPLICATIONS)
    if visit.search:
        assert why_no_preemption(blockers, ask).obstacle is visit.search.obstacle


@pytest.mark.parametrize("path", sample_of_scenarios(70, seed=13), ids=label)
def test_why_predicts_the_next_cycle(path):
    release = random.Random(label(path)).choice(list(RELEASES))
    try:
        time_machine = TimeMachine(load_scenario(path, RELEASES[release]))
    except InputError:  # That release refuses the config.
        time_machine = TimeMachine(load_scenario(path))
    time_machine.seek(END)
    for index in cycles_to_check(time_machine, label(path)):
        check_cycle(time_machine, index)
