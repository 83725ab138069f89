"""Candidates that change how the scheduler behaves, and give nobody more resources.

The search for remedies calls `pack_nodes`, `turn_off_backoff` and `let_it_preempt` with the situation of a waiting pod.
Before a trial, `edit` makes the change in a copy of the config.
A candidate can come in several sizes, such as 1 to 5 more nodes. `Candidate.of_one_size` makes one that has only one.
"""

from collections.abc import Iterator

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.explain.findings import NoNode
from yksched.explain.remedies.candidates import Candidate, ConfigChange, Timing
from yksched.explain.remedies.makers.queue_changes import SetProperty, settings_if_unlisted
from yksched.explain.remedies.situation import Situation
from yksched.scheduler.preemption.obstacles import Obstacle
from yksched.scheduler.state.nodes import Veto
from yksched.scheduler.state.queues import Queue


@frozen
class PackNodes(ConfigChange):
    """Fills one node before the next, so that the free room is not spread over many nodes."""

    def edit(self, editor: ConfigEditor) -> None:
        editor.set_node_policy("binpacking")


@frozen
class TurnOnPreemption(ConfigChange):
    """Turns preemption on for the whole partition."""

    def edit(self, editor: ConfigEditor) -> None:
        editor.partition()["preemption"]["enabled"] = True


def set_property(queue: Queue, name: str, value: str) -> SetProperty:
    """The change that sets one of this queue's `properties` in the config."""
    return SetProperty(queue=queue.path, unlisted=settings_if_unlisted(queue), name=name, value=value)


def pack_nodes(situation: Situation) -> Iterator[Candidate]:
    """Turns binpacking on. That moves no running pod, so it helps only if it is on from the start."""
    assert isinstance(situation.finding, NoNode)
    if Veto.FULL in situation.finding.nodes and not situation.scheduler.nodes.binpacking:
        yield Candidate.of_one_size(PackNodes(), Timing.FROM_THE_START)


def turn_off_backoff(situation: Situation) -> Iterator[Candidate]:
    """The property is the number of misses after which an app is backed off. The value 0 turns the back-off off."""
    if situation.backed_off:
        yield Candidate.of_one_size(set_property(situation.leaf, "application.unschedasks.backoff", "0"))


def let_it_preempt(situation: Situation) -> Iterator[Candidate]:
    """Changes a setting that keeps preemption from helping: it is turned off, its delay is not over, or a fence."""
    status = situation.preemption
    if status is None:
        return
    if status.obstacle is Obstacle.SWITCHED_OFF:
        yield Candidate.of_one_size(TurnOnPreemption())
    if status.obstacle is Obstacle.DELAY_NOT_OVER:
        yield Candidate.of_one_size(set_property(situation.leaf, "preemption.delay", "1s"))
    # `scope` is the queue inside which victims are looked for. If `fenced` is set, that queue is a fence.
    fence = situation.scheduler.queue(status.scope or "")
    if status.fenced and status.obstacle is not None and fence is not None:
        yield Candidate.of_one_size(set_property(fence, "preemption.policy", "default"))
